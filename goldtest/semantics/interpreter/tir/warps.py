"""What the threads of a warp do together in TIRx: reductions, mma, ldmatrix and stmatrix."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.interpreter.tir import access, barriers, pointers, products, teams
from goldtest.semantics.interpreter.tir.access import Elements
from goldtest.semantics.interpreter.tir.collectives import gather
from goldtest.semantics.interpreter.tir.expressions import where
from goldtest.semantics.interpreter.tir.lanes import Lane, negate
from goldtest.semantics.interpreter.tir.machine import Handler, KernelState, Machine
from goldtest.semantics.model import tir
from goldtest.semantics.model.gpu import WARP, GpuOp
from goldtest.semantics.model.types import ValueType, value_type
from goldtest.semantics.outcome import Faulted, FaultKind, unsupported

_HALF = value_type("uint16")
_FOLDS = {"sum": "add", "max": "max", "min": "min"}


def _whole_warps(m: Machine, what: str) -> KernelState:
    """The kernel, after a check that no warp runs in part."""
    kernel, moment = pointers.kernel_of(m, what), m.now()
    if kernel.threads.size % WARP:
        raise unsupported(f"{what} in a block of {kernel.threads.size} threads")

    def describe(lane: Lane) -> Faulted:
        text = f"this thread reaches {what}, and another of its warp does not"
        return moment.fault(FaultKind.DIVERGENT_BARRIER, text, lane)

    neighbours = kernel.threads - kernel.threads % WARP + (kernel.threads + 1) % WARP
    m.check(negate(gather(kernel, m.mask, neighbours)), describe)
    return kernel


def _butterfly(m: Machine, call: tir.Intrinsic, value: Value, width: int) -> Value:
    """Gives each thread the fold of `value` over its run of `width` threads."""
    kernel, op = _whole_warps(m, "a reduction"), _FOLDS[pointers.text(call.args[1])]
    barriers.exchange(m, kernel, call.args[0])
    while width := width // 2:
        other = gather(kernel, value, kernel.threads ^ width)
        value = products.combined(m, call, op, call.type, value, other)
    return value


def _warp_reduce(m: Machine, call: tir.Intrinsic) -> Value:
    return _butterfly(m, call, m.evaluate(call.args[0]), _power_of_two(m, call))


def _power_of_two(m: Machine, call: tir.Intrinsic) -> int:
    count = pointers.number(m, call.args[2], "the width of a reduction")
    if not 0 < count <= WARP or count & (count - 1):
        raise unsupported(f"a reduction of the width {count}")
    return count


def _block_reduce(m: Machine, call: tir.Intrinsic) -> Value:
    """Each warp leaves its part in the scratch memory, and the first leaves the result there."""
    total, warps = _butterfly(m, call, m.evaluate(call.args[0]), WARP), _power_of_two(m, call)
    threads, pointer = _whole_warps(m, "a reduction").threads, pointers.pointer(m, call.args[3])

    def scratch(position: Value) -> Elements:
        return pointers.elements_at(pointer, call.type, position, call.args[3])

    with where(m, threads % WARP == 0):
        access.write(m, scratch(threads // WARP), total)
    barriers.barrier(m, "shared")
    with where(m, threads == 0):
        parts = access.read(m, scratch(np.arange(warps)))
        op = _FOLDS[pointers.text(call.args[1])]
        access.write(m, scratch(0), teams.fold(m, call, op, parts, np.arange(warps)[None]))
    barriers.barrier(m, "shared")
    return access.read(m, scratch(0))


def _elect(m: Machine, call: tir.Intrinsic) -> Value:
    """1 in the first thread of each warp."""
    threads = pointers.kernel_of(m, "elect_sync").threads
    return (threads % WARP == 0).astype(np.int64)


def _matrix_elements(m: Machine, call: tir.Intrinsic, count: int) -> Elements:
    """The 16-bit elements of `count` matrices of 8 x 8 that each thread gets or gives.

    Thread `8 * i + r` has the address of row `r` of matrix `i`. Thread `t` has the two elements
    at row `t // 4`, from column `t % 4 * 2` on, of each matrix or of its transpose.
    """
    kernel, rows = _whole_warps(m, "ldmatrix or stmatrix"), pointers.pointer(m, call.args[0])
    pointers.require_space(m, rows, "shared")
    lane, slot = kernel.threads % WARP, np.arange(2 * count)
    with where(m, lane < 8 * count):
        pointers.require_aligned(m, rows, 16)
    row, column = lane // 4, lane % 4 * 2 + slot % 2
    if pointers.number(m, call.args[1], "a modifier"):
        row, column = column, row
    offset = gather(kernel, rows.offset, kernel.threads - lane + slot // 2 * 8 + row)
    return pointers.elements_at(replace(rows, offset=offset), _HALF, column, call.args[0])


def _load_matrices(m: Machine, call: tir.Intrinsic) -> Value:
    return access.read(m, _matrix_elements(m, call, call.type.lanes // 2))


def _store_matrices(m: Machine, call: tir.Intrinsic) -> None:
    """It is one store of the whole warp, which every lane waits for."""
    value = m.evaluate(call.args[2])
    target = _matrix_elements(m, call, call.args[2].type.lanes // 2)
    barriers.synchronise_groups(m, WARP)
    access.write(m, target, value)
    barriers.synchronise_groups(m, WARP)


def _fragment(kernel: KernelState, name: str, kind: ValueType, depth: int) -> Array:
    """For each thread, the row-major positions of its elements of A, B or C in an m16n8 mma."""
    slot, lane = np.arange(kind.lanes), kernel.threads % WARP
    packed = 2 if name == "C" else 32 // kind.bits
    register, across = slot // packed, lane % 4 * packed + slot % packed
    if name == "B":
        return np.asarray((register * 4 * packed + across) * 8 + lane // 4)
    row, column = lane // 4 + register % 2 * 8, register // 2 * 4 * packed + across
    return np.asarray(row * (depth if name == "A" else 8) + column)


def _mma(m: Machine, call: tir.Intrinsic) -> Value:
    kernel, kind = _whole_warps(m, "an mma"), call.type.scalar
    depth = call.args[0].type.lanes * WARP // 16
    team, matrices = teams.Team(m, WARP), []
    for name, arg in zip("ABC", call.args, strict=True):
        value = products.converted(m, m.evaluate(arg), arg.type.scalar, kind)
        positions = _fragment(kernel, name, arg.type, depth)
        matrices.append(team.pooled(value, kind, positions, True, WARP * arg.type.lanes))
    with team.as_one():
        a, b, c = matrices
        total = products.multiply_add(m, call, kind, (a, b, c), (16, 8, depth))
    return team.dealt(total, _fragment(kernel, "C", call.type, depth))


def _thread_index(m: Machine, call: tir.Intrinsic) -> Value:
    return pointers.kernel_of(m, "a thread's index").indices.get(pointers.text(call.args[0]), 0)


def _thread_count(m: Machine, call: tir.Intrinsic) -> int:
    return pointers.kernel_of(m, "a count of threads").extents.get(pointers.text(call.args[0]), 1)


INTRINSICS: dict[str, Handler] = {
    GpuOp.THREAD_INDEX.value: _thread_index,
    GpuOp.THREAD_COUNT.value: _thread_count,
    GpuOp.THREAD_RANK.value: lambda m, call: pointers.kernel_of(m, "a thread's rank").threads,
    GpuOp.ELECT.value: _elect,
    GpuOp.WARP_REDUCE.value: _warp_reduce,
    GpuOp.BLOCK_REDUCE.value: _block_reduce,
    GpuOp.LOAD_MATRICES.value: _load_matrices,
    GpuOp.STORE_MATRICES.value: _store_matrices,
    GpuOp.MMA.value: _mma,
}
