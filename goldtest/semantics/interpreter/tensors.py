"""Tensors in memory, as Relax passes them to kernels."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from goldtest.numeric.dtypes import Array, DType
from goldtest.semantics.interpreter.execution import Execution
from goldtest.semantics.interpreter.memory import Memory
from goldtest.semantics.model.types import ValueType, value_type
from goldtest.semantics.outcome import Faulted, FaultKind, Stop, unsupported


@dataclass(frozen=True)
class TensorView:
    """A tensor that starts `offset` bytes into `memory`.

    `dtype` is the type that the IR gives it. Its values are float64 where floats are wide, and
    objects where they may be terms. `byte_offset` is the part of `offset` that its data pointer
    does not include. It is compact unless it has `strides`, which count elements.
    """

    memory: Memory
    offset: int
    shape: tuple[int, ...]
    dtype: DType
    byte_offset: int = 0
    strides: tuple[int, ...] | None = None

    @staticmethod
    def of(execution: Execution, array: Array, name: str, dtype: DType | None = None) -> TensorView:
        """A new tensor that holds a copy of `array`."""
        view = TensorView.empty(execution, array.shape, dtype or array.dtype, name)
        arithmetic = execution.arithmetic
        cells = np.zeros(max(array.size, 1), arithmetic.cell_dtype(view.element))
        cells[: array.size] = arithmetic.stored(array.ravel(), view.element)
        view.memory.fill(view.element, cells)
        return view

    @staticmethod
    def empty(execution: Execution, shape: tuple[int, ...], dtype: DType, name: str) -> TensorView:
        """A new tensor that is uninitialised."""
        memory = Memory(execution, name, math.prod(shape) * dtype.itemsize)
        return TensorView(memory, 0, tuple(shape), dtype)

    @cached_property
    def element(self) -> ValueType:
        return value_type(self.dtype.name)

    @property
    def size(self) -> int:
        """The bytes from its first element to the end of its last."""
        if self.strides is None or 0 in self.shape:
            return math.prod(self.shape) * self.dtype.itemsize
        last = sum((n - 1) * stride for n, stride in zip(self.shape, self.strides, strict=True))
        return (last + 1) * self.dtype.itemsize

    def read(self) -> tuple[Array, Array | None]:
        """A copy of the values, and their poison codes if any is undefined."""
        values, codes = self.memory.read(self.element, self.addresses())
        if values.dtype != object:
            values = values.astype(self.memory.execution.arithmetic.dtype(self.element), copy=False)
        return values.reshape(self.shape), None if codes is None else codes.reshape(self.shape)

    def write(self, values: Array, poison: Array | None = None) -> None:
        codes = None if poison is None else np.broadcast_to(poison, self.shape).ravel()
        flat = np.broadcast_to(values, self.shape).ravel()
        self.memory.write(self.element, self.addresses(), flat, codes)

    def defined(self, label: str) -> Array:
        """The values. Ends the run if one is undefined; `label` is as in "the result B"."""
        values, codes = self.read()
        if codes is None:
            return values
        position = tuple(int(index) for index in np.argwhere(codes)[0])
        index = f"[{', '.join(map(str, position))}]" if position else ""
        stop = self.memory.execution.origins.fault(codes[position], label + index)
        if isinstance(stop.outcome, Faulted) and not stop.outcome.access:
            stop = Stop(replace(stop.outcome, access=self.memory.name + index))
        raise stop

    def check_fits(self) -> None:
        """Ends the run unless it lies within its memory."""
        if self.offset < 0 or self.offset + self.size > self.memory.size:
            message = (
                f"out of bounds: a tensor of {self.size} bytes at offset {self.offset} does not "
                f"fit in {self.memory.name}, which has {self.memory.size}"
            )
            raise Stop(Faulted(FaultKind.OUT_OF_BOUNDS, message))

    def addresses(self) -> Array:
        """Where in `memory` each element is, in the order of the indices."""
        self.check_fits()
        start, misalignment = divmod(self.offset, self.dtype.itemsize)
        if misalignment:
            raise unsupported("a tensor that is not aligned to its elements")
        self.memory.execution.spend(math.prod(self.shape))
        if self.strides is None:
            return np.arange(start, start + math.prod(self.shape))
        return np.ravel(start + np.tensordot(self.strides, np.indices(self.shape), 1))
