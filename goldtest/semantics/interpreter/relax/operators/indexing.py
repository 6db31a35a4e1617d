"""Gathers and scatters: operators that take their indices from a tensor."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from goldtest.semantics.interpreter.relax.element_types import is_float
from goldtest.semantics.interpreter.relax.gathering import (
    Place,
    along_axis,
    checked,
    gather,
    scatter,
)
from goldtest.semantics.interpreter.relax.operators.table import operator
from goldtest.semantics.interpreter.relax.tensor import Tensor, apply, select

#: The operation of the arithmetic for each `reduction` of a scatter.
_COMBINERS = {"update": None, "add": "add", "mul": "mul", "max": "max", "min": "min"}


@operator("take", mode=("fast", "nan", "wrap", "clip"))
def take(x: Tensor, indices: Tensor | int, *, axis: int | None, mode: str) -> Tensor:
    if not isinstance(indices, Tensor):
        indices = x.context.constant(indices, "int64")
    if axis is None:
        x, axis = x.flatten(), 0
    length = x.shape[axis]
    x.context.charge(x.size // max(length, 1) * indices.size)
    if mode == "nan":
        if not is_float(x.dtype):
            raise x.context.unsupported(f"NaN as an element of {x.dtype}")
        return x.take_or(indices.known("an index"), axis, x.scalar(math.nan))
    wide = "uint64" if indices.dtype == "uint64" else "int64"
    if mode == "wrap":
        indices = apply("floormod", indices.cast(wide), length)
    elif mode == "clip":
        indices = apply("min", apply("max", indices.cast(wide), 0), max(length - 1, 0))
    before = np.indices(x.shape[:axis], sparse=True)
    leading = [positions.reshape(positions.shape + (1,) * indices.ndim) for positions in before]
    return gather(x, [*leading, checked(indices, length)])


@operator("gather_elements")
def gather_elements(x: Tensor, indices: Tensor, *, axis: int) -> Tensor:
    return gather(x, along_axis(checked(indices, x.shape[axis]), axis))


@operator("gather_nd")
def gather_nd(x: Tensor, indices: Tensor, *, batch_dims: int) -> Tensor:
    batches = np.indices(indices.shape[:-1], sparse=True)[:batch_dims]
    return gather(x, [*batches, *_places(x.shape[batch_dims:], _coordinates(indices))])


@operator("index_tensor")
def index_tensor(x: Tensor, indices: Sequence[Tensor]) -> Tensor:
    return gather(x, _places(x.shape, indices))


@operator("index_put")
def index_put(x: Tensor, indices: Sequence[Tensor], new: Tensor, *, accumulate: bool) -> Tensor:
    return scatter(x, _places(x.shape, indices, from_end=True), new, "add" if accumulate else None)


@operator("scatter_elements", reduction=_COMBINERS)
def scatter_elements(
    x: Tensor, indices: Tensor, new: Tensor, *, axis: int, reduction: str
) -> Tensor:
    used = new.move(lambda a: a[tuple(slice(length) for length in indices.shape)])
    places = along_axis(checked(indices, x.shape[axis], from_end=True), axis)
    return scatter(x, places, used, _COMBINERS[reduction])


@operator("scatter_nd", reduction=_COMBINERS)
def scatter_nd(x: Tensor, indices: Tensor, new: Tensor, *, reduction: str) -> Tensor:
    return scatter(x, _places(x.shape, _coordinates(indices)), new, _COMBINERS[reduction])


@operator("one_hot")
def one_hot(indices: Tensor, on: float, off: float, *, depth: int, axis: int) -> Tensor:
    dtype = indices.context.result_dtype or "float32"
    values = [indices.context.constant(value, dtype) for value in (on, off)]
    indices.context.charge(depth)
    classes = indices.context.constant(np.arange(depth), "int64").along([axis], indices.ndim + 1)
    wanted = indices.cast("int64").move(lambda a: np.expand_dims(a, axis))
    return select(apply("eq", wanted, classes), *values)


@operator("reverse_sequence")
def reverse_sequence(x: Tensor, lengths: Tensor, *, seq_axis: int, batch_axis: int) -> Tensor:
    """A length beyond the axis reverses all of it, and a negative one nothing."""
    clamped = np.clip(lengths.known("a length").astype(np.float64), 0, x.shape[seq_axis])
    places: list[Place] = list(np.indices(x.shape, sparse=True))
    ends = clamped.astype(np.int64)[np.indices(x.shape)[batch_axis]]
    position = np.indices(x.shape)[seq_axis]
    places[seq_axis] = np.where(position < ends, ends - 1 - position, position)
    return gather(x, places)


def _coordinates(indices: Tensor) -> list[Tensor]:
    """The slices of `indices` along its last axis."""
    return [indices.take(np.array(i), -1) for i in range(indices.shape[-1])]


def _places(shape: Sequence[int], indices: Sequence[Tensor], from_end: bool = False) -> list[Place]:
    return [checked(index, length, from_end) for index, length in zip(indices, shape, strict=False)]
