"""Lays out a kernel's tensors with gaps, as far as symbolic strides and offsets allow them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from goldtest.semantics.interpreter.execution import Execution
from goldtest.semantics.interpreter.memory import Memory
from goldtest.semantics.interpreter.poison import NEVER_WRITTEN, Value
from goldtest.semantics.interpreter.tensors import TensorView
from goldtest.semantics.interpreter.tir import evaluate
from goldtest.semantics.model import BaseFunction, tir, walk
from goldtest.semantics.outcome import Faulted, FaultKind, Stop


def can_be_spread(function: BaseFunction | None) -> bool:
    """Whether a stride or an offset of a parameter is a variable."""
    if not isinstance(function, tir.PrimFunc):
        return False
    buffers = [param for param in function.params if isinstance(param, tir.Buffer)]
    return any(
        isinstance(e, tir.Var) for buffer in buffers for e in (buffer.offset, *buffer.strides)
    )


def spread(execution: Execution, function: tir.PrimFunc, arguments: Sequence[Value]) -> list[Value]:
    """The arguments, with each tensor copied to the strides and offset that `function` declares.

    A variable among those that nothing else gives a value leaves a gap, each of another width.
    """
    values: dict[tir.Var, Value] = {}
    tensors: dict[int, tuple[tir.Buffer, TensorView]] = {}
    for index, (param, argument) in enumerate(zip(function.params, arguments, strict=False)):
        if isinstance(param, tir.Var):
            values[param] = argument
        elif isinstance(argument, TensorView) and len(argument.shape) == len(param.shape):
            tensors[index] = param, argument
            sizes = zip(param.shape, argument.shape, strict=True)
            values.update((size, length) for size, length in sizes if isinstance(size, tir.Var))
    gaps = itertools.count(1)
    for param, tensor in tensors.values():
        _choose_values(execution, param, tensor.shape, values, gaps)
    placed = list(arguments)
    for index, (param, tensor) in tensors.items():
        offset, *strides = (evaluate(execution, e, values) for e in (param.offset, *param.strides))
        if all(isinstance(number, int) and number >= 0 for number in (offset, *strides)):
            placed[index] = _copy(tensor, offset, tuple(strides) or None)
    return placed


def _choose_values(
    execution: Execution,
    param: tir.Buffer,
    shape: tuple[int, ...],
    values: dict[tir.Var, Value],
    gaps: Iterator[int],
) -> None:
    """Gives each open stride a value past all that the known and the inner ones reach."""
    if isinstance(param.offset, tir.Var) and param.offset not in values:
        values[param.offset] = next(gaps) * param.offset_factor
    axes = list(zip(param.strides, shape, strict=False))
    for stride, _ in reversed(axes):
        if isinstance(stride, tir.Var) and stride not in values:
            known = [(e, length) for e, length in axes if _is_known(e, values)]
            reach = sum(evaluate(execution, e, values) * max(length - 1, 0) for e, length in known)
            values[stride] = reach + 1 + next(gaps)


def _is_known(expr: tir.Expr, values: dict[tir.Var, Value]) -> bool:
    return all(e in values for e in walk.subexpressions(expr) if isinstance(e, tir.Var))


def _copy(tensor: TensorView, offset: int, strides: tuple[int, ...] | None) -> TensorView:
    """A copy in that layout, or the tensor itself if two elements would share a place."""
    start = offset * tensor.dtype.itemsize
    memory = Memory(tensor.memory.execution, tensor.memory.name, 0)
    copy = TensorView(memory, start, tensor.shape, tensor.dtype, start, strides)
    memory.size, memory.inputs = start + copy.size, tensor.memory.inputs
    addresses = copy.addresses()
    if np.unique(addresses).size != addresses.size:
        return tensor
    copy.write(*tensor.read())
    return copy


def check_gaps(tensor: TensorView) -> None:
    """Ends the run if a store went before or between the elements of a spread tensor."""
    if tensor.strides is None and not tensor.byte_offset:
        return
    cells = np.arange(tensor.memory.size // tensor.dtype.itemsize)
    gaps = np.setdiff1d(cells, tensor.addresses())
    _, codes = tensor.memory.read(tensor.element, gaps)
    if gaps.size and (codes is None or np.any(codes != NEVER_WRITTEN)):
        message = f"out of bounds: a store goes between the elements of {tensor.memory.name}"
        raise Stop(Faulted(FaultKind.OUT_OF_BOUNDS, message))
