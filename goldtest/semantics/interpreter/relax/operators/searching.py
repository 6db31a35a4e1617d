"""Operators that search or sort. Of equal elements, the first comes first."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.relax.element_types import is_float
from goldtest.semantics.interpreter.relax.gathering import Place, along_axis, checked, gather
from goldtest.semantics.interpreter.relax.operators.table import operator
from goldtest.semantics.interpreter.relax.tensor import Tensor, apply, select


@operator("argmax")
def argmax(x: Tensor, *, axis: int | None, keepdims: bool) -> Tensor:
    return _first(x, axis, keepdims, descending=True)


@operator("argmin")
def argmin(x: Tensor, *, axis: int | None, keepdims: bool) -> Tensor:
    return _first(x, axis, keepdims, descending=False)


@operator("argsort")
def argsort(x: Tensor, *, axis: int, descending: bool, dtype: str | None) -> Tensor:
    order = _order(x, axis, descending)
    indices = order if isinstance(order, Tensor) else x.context.constant(order, "int64")
    return indices.cast(dtype or "int32").depending_on(x, axis)


@operator("sort")
def sort(x: Tensor, *, axis: int, descending: bool) -> Tensor:
    return gather(x, along_axis(_order(x, axis, descending), axis)).depending_on(x, axis)


@operator("topk", ret_type=("both", "values", "indices"))
def topk(
    x: Tensor, *, k: int, axis: int, ret_type: str, largest: bool, dtype: str | None
) -> Tensor | tuple[Tensor, Tensor]:
    top = slice(k if k >= 1 else None)
    values = sort(x, axis=axis, descending=largest).slice(axis, top)
    indices = argsort(x, axis=axis, descending=largest, dtype=dtype).slice(axis, top)
    if ret_type == "both":
        return values, indices
    return values if ret_type == "values" else indices


@operator("median")
def median(
    x: Tensor, *, axis: Sequence[int] | None, keepdims: bool
) -> Tensor | tuple[Tensor, Tensor]:
    """The lower of the two middle elements. Along one axis, its index is a second result."""
    if not axis:
        middle = sort(x.flatten(), axis=0, descending=False).take(np.array((x.size - 1) // 2), 0)
        return middle.reshape((1,) * x.ndim) if keepdims else middle
    if len(axis) > 1:
        raise x.context.unsupported("a median over several axes")
    rank = (x.shape[axis[0]] - 1) // 2
    place = np.array([rank] if keepdims else rank)
    values = sort(x, axis=axis[0], descending=False)
    indices = argsort(x, axis=axis[0], descending=False, dtype="int64")
    return values.take(place, axis[0]), indices.take(place, axis[0])


@operator("bucketize")
def bucketize(x: Tensor, boundaries: Tensor, *, out_int32: bool, right: bool) -> Tensor:
    steps = boundaries.slice(0, slice(-1)) < boundaries.slice(0, slice(1, None))
    if not steps.known("a boundary").all():
        raise x.context.unsupported("boundaries that do not increase")
    passed = apply("ge" if right else "gt", x.reshape((*x.shape, 1)), boundaries)
    return passed.cast("int32" if out_int32 else "int64").reduce("add", [-1], keepdims=False)


@operator("nonzero")
def nonzero(x: Tensor) -> Tensor:
    places = np.nonzero(np.atleast_1d(x.cast("bool").known("the size of a result")))
    return x.context.constant(np.stack(places), "int64")


@operator("unique")
def unique(
    x: Tensor,
    ascending: bool,
    with_index: bool,
    with_inverse: bool,
    with_counts: bool,
    axis: int | None = None,
) -> Tensor | tuple[Tensor, ...]:
    if axis is None:
        x, axis = x.flatten(), 0
    keys = _comparable(x.known("the size of a result"), x.dtype)
    _, index, inverse, counts = np.unique(keys, True, True, True, axis=axis)
    order = np.arange(index.size) if ascending else np.argsort(index)
    values = x.take(index[order], axis)
    offered = [
        (with_index, index[order]),
        (with_inverse, np.argsort(order)[inverse.reshape(-1)]),
        (with_counts, counts[order]),
    ]
    extras = [x.context.constant(array, "int64") for wanted, array in offered if wanted]
    return (values, *extras) if extras else values


@operator("multinomial_from_uniform")
def multinomial_from_uniform(
    probabilities: Tensor, uniform: Tensor, rows: Tensor, *, dtype: str
) -> Tensor:
    chosen = gather(probabilities, [checked(rows.flatten(), probabilities.shape[0])])
    shares = chosen.known("a sample").astype(np.float64)
    if (shares < 0).any() or not np.allclose(shares.sum(axis=1), 1, atol=1e-2):
        raise chosen.context.unsupported("probabilities that are negative or do not add up to 1")
    passed = chosen.scan("add").slice(1, slice(-1)) <= uniform.cast(probabilities.dtype)
    return passed.cast(dtype).reduce("add", [1])


def _first(x: Tensor, axis: int | None, keepdims: bool, descending: bool) -> Tensor:
    """The index of the element that sorting would put first."""
    if axis is None:
        index = _first(x.flatten(), 0, False, descending)
        return index.reshape((1,) * x.ndim) if keepdims else index
    if x.shape[axis] == 0:
        raise x.context.unsupported("the index of the extreme of no elements")
    order = argsort(x, axis=axis, descending=descending, dtype="int64")
    return order.take(np.array([0] if keepdims else 0), axis)


def _order(x: Tensor, axis: int, descending: bool) -> Place:
    if x.symbolic:
        return _order_by_rank(x, axis, descending)
    x.context.charge(x.size)
    keys = _comparable(x.data, x.dtype)
    if is_float(x.dtype) and np.isnan(keys if x.poison is None else keys[x.poison == 0]).any():
        raise x.context.unsupported("the order of NaN among numbers")
    if descending:
        keys = -keys if is_float(x.dtype) else ~keys
    return np.argsort(keys, axis, kind="stable")


def _order_by_rank(x: Tensor, axis: int, descending: bool) -> Tensor:
    """Sorts without looking at values: an element's place is the number of those before it."""
    length = x.shape[axis]
    rows = x.move(lambda a: np.moveaxis(a, axis, -1))
    own, other = rows.move(lambda a: a[..., :, None]), rows.move(lambda a: a[..., None, :])
    low, high = (own, other) if descending else (other, own)
    wins_ties = x.context.constant(np.tri(length, k=-1), "bool")
    comes_before = select(wins_ties, low <= high, low < high)
    ranks = comes_before.cast("int64").reduce("add", [-1])
    positions = x.context.constant(np.arange(length), "int64")
    indices = select(apply("eq", ranks, positions), positions.along([0], 2), positions.scalar(0))
    return indices.reduce("max", [-2], keepdims=False).move(lambda a: np.moveaxis(a, -1, axis))


def _comparable(numbers: Array, dtype: str) -> Array:
    return numbers.astype(np.float64) if is_float(dtype) else numbers
