"""Accesses through addresses, as the instructions of a GPU make them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.interpreter.tir import access
from goldtest.semantics.interpreter.tir.access import Elements
from goldtest.semantics.interpreter.tir.lanes import Lane, at, both
from goldtest.semantics.interpreter.tir.machine import Handler, KernelState, Machine
from goldtest.semantics.interpreter.tir.views import Pointer, View
from goldtest.semantics.model import tir
from goldtest.semantics.model.gpu import GpuOp
from goldtest.semantics.model.types import ValueType
from goldtest.semantics.outcome import Faulted, FaultKind, unsupported

# A shared address has 32 bits: the offset, then the number of the allocation, then of the block.
_OFFSETS = 1 << 20
_ALLOCATIONS = 1 << 6


def kernel_of(m: Machine, what: str) -> KernelState:
    """The kernel, all of whose threads have a lane here. `what` needs it."""
    if m.kernel is None or m.kernel.narrowed:
        raise unsupported(f"{what} outside a kernel")
    if m.guard is not True:
        raise unsupported(f"{what} under a condition that depends on the data")
    return m.kernel


def text(expr: tir.Expr) -> str:
    if not isinstance(expr, tir.Text):
        raise unsupported("an instruction whose modifier is computed")
    return expr.value


def uniform(m: Machine, value: Value, what: str) -> int:
    """The one number that `value` is in all running lanes."""
    if not isinstance(value, np.ndarray):
        return int(value)
    values, running = np.broadcast_arrays(value, m.mask)
    values = values[running]
    if values.min() != values.max():
        raise unsupported(f"{what} that differs between threads")
    return int(values[0])


def number(m: Machine, expr: tir.Expr, what: str) -> int:
    return uniform(m, m.integer(expr, what), what)


def pointer(m: Machine, expr: tir.Expr) -> Pointer:
    """What a pointer or a shared address points to."""
    value = m.defined(expr, "an address")
    if isinstance(value, Pointer):
        return value
    if not isinstance(value, int | np.integer | np.ndarray) or m.arithmetic.is_symbolic(value):
        raise unsupported("a handle that is no known memory")
    if m.kernel is None:
        raise unsupported("a pointer that is made of a number")
    value = np.asarray(value).astype(np.int64)[()]
    index = uniform(m, value // _OFFSETS % _ALLOCATIONS, "the allocation of an address") - 1
    if not 0 <= index < len(m.kernel.addressed):
        raise unsupported("a pointer that is made of a number")
    own = m.kernel.addressed[index].moved(value % _OFFSETS)
    rank = value // (_OFFSETS * _ALLOCATIONS) - 1
    if np.all(rank < 0) or np.ndim(own.base) == 0:
        return own
    size = m.kernel.blocks_per_cluster
    blocks = np.arange(own.base.size).reshape(own.base.shape)
    blocks = np.where((rank < 0) | (rank >= size), blocks, blocks - blocks % size + rank)
    return replace(own, base=own.base.ravel()[blocks])


def _address(m: Machine, call: tir.Intrinsic) -> Value:
    kernel, target = kernel_of(m, "a shared address"), m.defined(call.args[0], "an address")
    if not isinstance(target, Pointer):
        return target
    if not target.memory.scope.startswith("shared"):
        raise unsupported(f"the address of {target.memory.name}, which is not shared, as a number")
    memories = [each.memory for each in kernel.addressed]
    if target.memory not in memories:
        memories.append(target.memory)
        kernel.addressed.append(replace(target, offset=0))
    index = memories.index(target.memory)
    is_own = np.all(target.base == kernel.addressed[index].base)
    is_outside = both(m.mask, (target.offset < 0) | (target.offset >= _OFFSETS)) is not False
    if index + 1 >= _ALLOCATIONS or is_outside or not is_own:
        raise unsupported(f"this address in {target.memory.name} as a number")
    return (index + 1) * _OFFSETS + target.offset


def _in_block(m: Machine, call: tir.Intrinsic) -> Value:
    size = kernel_of(m, "a cluster").blocks_per_cluster
    rank, moment = m.integer(call.args[1], "the rank of a block"), m.now()

    def describe(lane: Lane) -> Faulted:
        text = f"the block {at(rank, lane)} is outside a cluster of {size}"
        return moment.fault(FaultKind.OUT_OF_BOUNDS, text, lane)

    m.check((rank < 0) | (rank >= size), describe)
    blocks = _OFFSETS * _ALLOCATIONS
    return np.asarray(_address(m, call)).astype(np.int64)[()] % blocks + (rank + 1) * blocks


def require_aligned(m: Machine, target: Pointer, size: int) -> None:
    """An instruction traps at an address that is no multiple of the `size` that it needs."""
    moment = m.now()

    def describe(lane: Lane) -> Faulted:
        place = f"byte {at(target.offset, lane)} of {target.memory.name}"
        return moment.fault(FaultKind.MISALIGNED, f"{place} is no multiple of {size}", lane)

    m.check(target.offset % size != 0, describe)


def require_space(m: Machine, target: Pointer, space: str) -> None:
    """An instruction for one kind of memory goes astray in another. An empty `space` is any."""
    memory, moment = target.memory, m.now()
    text = f"an instruction for {space} memory gets {memory.name}, which is {memory.scope}"
    is_wrong = not memory.scope.startswith(space)
    m.check(is_wrong, lambda lane: moment.fault(FaultKind.OUT_OF_BOUNDS, text, lane))


def elements_at(target: Pointer, kind: ValueType, positions: Value, expr: tir.Expr) -> Elements:
    """The scalars of type `kind` at `positions` past an aligned pointer, which `expr` gave.

    Messages count them from the start of the allocation.
    """
    size = kind.bits // 8
    view = View(replace(target, offset=0), kind, (target.size // size,), (1,), 0, False)
    return Elements(target.memory.name, view, (target.offset // size + positions,), (expr,))


def _accessed(m: Machine, call: tir.Intrinsic, kind: ValueType) -> Elements:
    target = pointer(m, call.args[0])
    require_space(m, target, text(call.args[1]))
    require_aligned(m, target, kind.bits // 8 * kind.lanes)
    positions = np.arange(kind.lanes) if kind.lanes > 1 else 0
    return elements_at(target, kind.scalar, positions, call.args[0])


def _load(m: Machine, call: tir.Intrinsic) -> Value:
    return access.read(m, _accessed(m, call, call.type))


def _store(m: Machine, call: tir.Intrinsic) -> None:
    value = m.evaluate(call.args[2])
    access.write(m, _accessed(m, call, call.args[2].type), value)


INTRINSICS: dict[str, Handler] = {
    GpuOp.LOAD.value: _load,
    GpuOp.STORE.value: _store,
    GpuOp.ADDRESS.value: _address,
    GpuOp.IN_BLOCK.value: _in_block,
}
