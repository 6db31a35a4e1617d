"""Pointers, and buffers that are bound to memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from goldtest.semantics.interpreter.arithmetic import NIBBLES
from goldtest.semantics.interpreter.memory import Memory
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.interpreter.tensors import TensorView
from goldtest.semantics.interpreter.tir import layouts
from goldtest.semantics.interpreter.tir.lanes import take
from goldtest.semantics.model.layouts import Layout
from goldtest.semantics.model.types import ValueType
from goldtest.semantics.outcome import unsupported


@dataclass(frozen=True, slots=True)
class Pointer:
    """Points `offset` bytes into an object of `size` bytes, which starts at `base` in `memory`.

    `base` differs between lanes that each have their own copy of an allocation.
    """

    memory: Memory
    base: Value
    size: int
    offset: Value = 0

    @staticmethod
    def to(tensor: TensorView) -> Pointer:
        """The tensor's data pointer, to which a kernel has to add its byte offset."""
        tensor.check_fits()
        skipped = tensor.byte_offset
        return Pointer(tensor.memory, tensor.offset - skipped, skipped + tensor.size)

    def moved(self, distance: Value) -> Pointer:
        return replace(self, offset=self.offset + distance)


@dataclass(slots=True)
class View:
    """A buffer's memory and geometry. `strides` and `offset` count elements of type `element`.

    An access has to lie within the object that `data` points into, and within `shape` as well if
    `checks_axes`. `base`, `start` and `limit` count scalars. A `layout` applies after the strides.
    """

    data: Pointer
    element: ValueType
    shape: tuple[Value, ...]
    strides: tuple[Value, ...]
    offset: Value
    checks_axes: bool
    layout: Layout | None = None
    base: Value = field(init=False)
    start: Value = field(init=False)
    limit: int = field(init=False)

    def __post_init__(self) -> None:
        bits, data = scalar_bits(self.element), self.data
        size, in_byte = max(bits // 8, 1), max(8 // bits, 1)
        if np.count_nonzero(data.base % size | data.offset % size):
            raise unsupported("a buffer that is not aligned to its elements")
        self.base = data.base // size * in_byte
        self.start = data.offset // size * in_byte + self.offset * self.element.lanes
        self.limit = data.size // size * in_byte

    def flat_index(self, indices: Sequence[Value]) -> Value:
        """The distance of an element from the first, in elements."""
        total = None
        for index, stride in zip(indices, self.strides, strict=True):
            term = index if type(stride) is int and stride == 1 else index * stride
            total = term if total is None else total + term
        total = 0 if total is None else total
        return total if self.layout is None else layouts.address_of(self.layout, total)


def scalar_bits(element: ValueType) -> int:
    if element.dtype is None and element.name not in NIBBLES:
        raise unsupported(f"a buffer of {element.name}")
    return element.bits


def bytes_of(count: Value, element: ValueType) -> Value:
    """The distance in bytes that so many elements make."""
    bits = scalar_bits(element) * element.lanes
    if bits % 8 == 0:
        return count * (bits // 8)
    if np.any(count * bits % 8):
        raise unsupported(f"the address of an element of {element} that lies within a byte")
    return count * bits // 8


def compact_strides(shape: Sequence[Value]) -> tuple[Value, ...]:
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * shape[axis]
    return tuple(strides)


def narrowed(value: Value, indices: Value, axis: int) -> Value:
    """As `lanes.take`, for pointers and views too."""
    if isinstance(value, Pointer):
        base, offset = take(value.base, indices, axis), take(value.offset, indices, axis)
        return replace(value, base=base, offset=offset)
    if isinstance(value, View):
        return View(
            narrowed(value.data, indices, axis),
            value.element,
            tuple(take(extent, indices, axis) for extent in value.shape),
            tuple(take(stride, indices, axis) for stride in value.strides),
            take(value.offset, indices, axis),
            value.checks_axes,
            value.layout,
        )
    return take(value, indices, axis)
