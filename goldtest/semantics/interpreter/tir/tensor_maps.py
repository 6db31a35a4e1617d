"""Copies of boxes between a tensor in global memory and shared memory, as TMA makes them."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.interpreter.tir import access, layouts, pointers
from goldtest.semantics.interpreter.tir.access import Elements
from goldtest.semantics.interpreter.tir.expressions import choose, where
from goldtest.semantics.interpreter.tir.lanes import Mask
from goldtest.semantics.interpreter.tir.machine import Handler, Machine
from goldtest.semantics.interpreter.tir.packed import Structs
from goldtest.semantics.interpreter.tir.views import Pointer, bytes_of
from goldtest.semantics.model import tir
from goldtest.semantics.model.gpu import GpuOp
from goldtest.semantics.model.layouts import Swizzle
from goldtest.semantics.model.types import ValueType, value_type
from goldtest.semantics.outcome import FaultKind, Stop, unsupported

_FIELD = (0, 0)


@dataclass(frozen=True)
class TensorMap:
    """The innermost axis comes first, and `strides` count elements.

    With a `swizzle` of n, the 16-byte chunks of a row of 16 * 2**n bytes are permuted.
    """

    data: Pointer
    kind: ValueType
    shape: list[int]
    strides: list[int]
    box: list[int]
    swizzle: int
    fills_nan: bool


def _encode(m: Machine, call: tir.Intrinsic) -> int:
    handle, name, rank_expr, data, *rest = call.args
    kind, rank = value_type(pointers.text(name)), pointers.number(m, rank_expr, "a rank")
    numbers = [pointers.number(m, arg, "a field of a tensor map") for arg in rest]
    structs, size = m.evaluate(handle), bytes_of(1, kind)
    if len(numbers) != 4 * rank + 3 or not isinstance(structs, Structs) or kind.lanes > 1:
        raise unsupported(f"a tensor map of {kind} with these {len(call.args)} arguments")
    shape, strides = numbers[:rank], numbers[rank : 2 * rank - 1]
    box, steps = numbers[2 * rank - 1 : 3 * rank - 1], numbers[3 * rank - 1 : 4 * rank - 1]
    interleave, swizzle, _, fills_nan = numbers[-4:]
    pointer = pointers.pointer(m, data)
    rules = {
        "its rank is from 1 to 5": 1 <= rank <= 5,
        "its address and its strides are multiples of 16 bytes": not any(
            number % 16 for number in (pointer.offset, *strides)
        ),
        "its tensor is not empty": min(shape) > 0,
        "each side of its box is from 1 to 256": 0 < min(box) <= max(box) <= 256,
        "a row of its box is a multiple of 16 bytes": box[0] * size % 16 == 0,
        "a row of its box fits its swizzle": not swizzle or box[0] * size <= 16 << swizzle,
    }
    for rule, holds in rules.items():
        if not holds:
            text = f"a tensor map is encoded only if {rule}"
            raise Stop(m.now().fault(FaultKind.FAILED_ASSERTION, text, ()))
    if interleave or set(steps) != {1} or (swizzle and box[0] * size != 16 << min(swizzle, 3)):
        raise unsupported("a tensor map that interleaves, skips elements, or swizzles short rows")
    strides = [1, *(stride // size for stride in strides)]
    structs.fields[_FIELD] = TensorMap(pointer, kind, shape, strides, box, swizzle, bool(fills_nan))
    return 0


def _sides(m: Machine, call: tir.Intrinsic) -> tuple[TensorMap, Elements, Elements, Mask]:
    """The map, the box in shared and in global memory, and where it lies within the tensor."""
    structs = m.evaluate(call.args[1])
    tensor = structs.fields.get(_FIELD) if isinstance(structs, Structs) else None
    if not isinstance(tensor, TensorMap):
        raise unsupported("a tensor map that the function does not encode")
    starts = [m.integer(arg, "a coordinate") for arg in call.args[2:]]
    box, size = tensor.box, bytes_of(1, tensor.kind)
    if call.name == GpuOp.TENSOR_GATHER.value:
        row, column = np.divmod(np.arange(box[0] * len(starts[1:])), box[0])
        indices = [starts[0] + column, sum((row == i) * at for i, at in enumerate(starts[1:]))]
    else:
        within = np.unravel_index(np.arange(math.prod(box)), box, order="F")
        indices = [start + index for start, index in zip(starts, within, strict=False)]
    if len(indices) != len(box) or (call.name != GpuOp.TENSOR_GATHER.value and starts[len(box) :]):
        raise unsupported(f"{len(starts)} coordinates in a tensor map of rank {len(box)}")
    inside: Mask = True
    position: Value = 0
    for index, extent, stride in zip(indices, tensor.shape, tensor.strides, strict=True):
        inside = inside & (index >= 0) & (index < extent)
        position = position + index * stride

    shared = pointers.pointer(m, call.args[0])
    pointers.require_space(m, shared, "shared")
    pointers.require_aligned(m, shared, 128)
    offsets = shared.offset + np.arange(np.shape(position)[-1]) * size
    offsets = layouts.swizzled(offsets, Swizzle(7, 4, tensor.swizzle)) - shared.offset
    m.execution.spend(4 * np.shape(position)[-1] * m.lanes)
    in_shared = pointers.elements_at(shared, tensor.kind, offsets // size, call.args[0])
    in_global = pointers.elements_at(tensor.data, tensor.kind, position, call.args[1])
    return tensor, in_shared, in_global, inside


def _load(m: Machine, call: tir.Intrinsic) -> None:
    tensor, in_shared, in_global, inside = _sides(m, call)
    value: Value = m.arithmetic.constant(math.nan if tensor.fills_nan else 0, tensor.kind)
    filler = value
    with where(m, inside) as any_runs:
        if any_runs:
            value = access.read(m, in_global)
    access.write(m, in_shared, choose(m, inside, value, filler, tensor.kind))


def _store(m: Machine, call: tir.Intrinsic) -> None:
    _, in_shared, in_global, inside = _sides(m, call)
    with where(m, inside) as any_runs:
        if any_runs:
            access.write(m, in_global, access.read(m, in_shared))


INTRINSICS: dict[str, Handler] = {
    GpuOp.TENSOR_MAP.value: _encode,
    GpuOp.TENSOR_LOAD.value: _load,
    GpuOp.TENSOR_GATHER.value: _load,
    GpuOp.TENSOR_STORE.value: _store,
}
