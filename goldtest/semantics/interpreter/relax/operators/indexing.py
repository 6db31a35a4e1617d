"""Gathers and scatters: operators that take their indices from a tensor."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.relax.element_types import is_float
from goldtest.semantics.interpreter.relax.operators.table import operator
from goldtest.semantics.interpreter.relax.tensor import Tensor, apply, join, select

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
    if mode == "wrap":
        indices = apply("floormod", indices.cast("int64"), length)
    elif mode == "clip":
        indices = apply("min", apply("max", indices.cast("int64"), 0), length - 1)
    return x.take(indices.indices(length), axis)


@operator("gather_elements")
def gather_elements(x: Tensor, indices: Tensor, *, axis: int) -> Tensor:
    places = _places_along(x, indices, axis)
    return x.move(lambda a: a[places])


@operator("gather_nd")
def gather_nd(x: Tensor, indices: Tensor, *, batch_dims: int) -> Tensor:
    batches = np.indices(indices.shape[:-1], sparse=True)[:batch_dims]
    places = (*batches, *_places(x.shape[batch_dims:], _coordinates(indices)))
    x.context.charge(indices.size * math.prod(x.shape[len(places) :]))
    return x.move(lambda a: a[places])


@operator("index_tensor")
def index_tensor(x: Tensor, indices: Sequence[Tensor]) -> Tensor:
    places = _places(x.shape, indices)
    count = math.prod(np.broadcast_shapes(*(index.shape for index in indices)))
    x.context.charge(count * math.prod(x.shape[len(places) :]))
    return x.move(lambda a: a[places])


@operator("index_put")
def index_put(x: Tensor, indices: Sequence[Tensor], new: Tensor, *, accumulate: bool) -> Tensor:
    return _scatter(x, _places(x.shape, indices, from_end=True), new, "add" if accumulate else None)


@operator("scatter_elements", reduction=_COMBINERS)
def scatter_elements(
    x: Tensor, indices: Tensor, new: Tensor, *, axis: int, reduction: str
) -> Tensor:
    used = new.move(lambda a: a[tuple(slice(length) for length in indices.shape)])
    return _scatter(x, _places_along(x, indices, axis, from_end=True), used, _COMBINERS[reduction])


@operator("scatter_nd", reduction=_COMBINERS)
def scatter_nd(x: Tensor, indices: Tensor, new: Tensor, *, reduction: str) -> Tensor:
    return _scatter(x, _places(x.shape, _coordinates(indices)), new, _COMBINERS[reduction])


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
    places = list(np.indices(x.shape, sparse=True))
    ends = lengths.indices(x.shape[seq_axis] + 1)[places[batch_axis]]
    position = places[seq_axis]
    places[seq_axis] = np.where(position < ends, ends - 1 - position, position)
    return x.move(lambda a: a[tuple(places)])


def _coordinates(indices: Tensor) -> list[Tensor]:
    """The slices of `indices` along its last axis."""
    return [indices.take(np.array(i), -1) for i in range(indices.shape[-1])]


def _places(
    shape: Sequence[int], indices: Sequence[Tensor], from_end: bool = False
) -> tuple[Array, ...]:
    pairs = zip(indices, shape, strict=False)
    return tuple(index.indices(length, from_end) for index, length in pairs)


def _places_along(
    x: Tensor, indices: Tensor, axis: int, from_end: bool = False
) -> tuple[Array, ...]:
    """The position of each element of `indices`, with its value in place along `axis`."""
    places = list(np.indices(indices.shape, sparse=True))
    places[axis] = indices.indices(x.shape[axis], from_end)
    return tuple(places)


def _scatter(x: Tensor, places: tuple[Array, ...], new: Tensor, combiner: str | None) -> Tensor:
    """Writes `new` into a copy of `x`. Writes to one place happen in the order of `new`."""
    targets = np.asarray(np.arange(x.size).reshape(x.shape)[places])
    values = new.broadcast_to(targets.shape).flatten()
    targets = targets.reshape(-1)
    result = x.flatten()
    waiting = np.arange(targets.size)
    while waiting.size:
        x.context.charge(x.size)
        distinct, first = np.unique(targets[waiting], return_index=True)
        written = values.take(waiting[first], 0)
        if combiner is not None:
            written = apply(combiner, result.take(distinct, 0), written)
        sources = np.arange(x.size)
        sources[distinct] = x.size + np.arange(distinct.size)
        result = join(np.concatenate, [result, written]).take(sources, 0)
        waiting = np.delete(waiting, first)
    return result.reshape(x.shape)
