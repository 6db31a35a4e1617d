"""Reductions and scans."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from goldtest.semantics.interpreter.relax.element_types import is_float
from goldtest.semantics.interpreter.relax.operators.table import operator
from goldtest.semantics.interpreter.relax.tensor import Shape, Tensor, apply, join

Axes = Sequence[int] | None


@operator("sum")
def total(x: Tensor, *, axis: Axes, keepdims: bool) -> Tensor:
    """A sum of bools is whether any is true."""
    return x.reduce("max" if x.dtype == "bool" else "add", axis, keepdims)


@operator("prod")
def product(x: Tensor, *, axis: Axes, keepdims: bool) -> Tensor:
    return x.reduce("mul", axis, keepdims)


@operator("max")
def largest(x: Tensor, *, axis: Axes, keepdims: bool) -> Tensor:
    return x.reduce("max", axis, keepdims)


@operator("min")
def smallest(x: Tensor, *, axis: Axes, keepdims: bool) -> Tensor:
    return x.reduce("min", axis, keepdims)


@operator("mean")
def mean(x: Tensor, *, axis: Axes, keepdims: bool = True) -> Tensor:
    count = x.size if axis is None else math.prod(x.shape[a] for a in axis)
    return x.reduce("add", axis, keepdims) / count


@operator("variance")
def variance(x: Tensor, *, axis: Axes, keepdims: bool = True) -> Tensor:
    if not is_float(x.dtype):
        raise x.context.unsupported("the variance of integers")
    deviation = x - mean(x, axis=axis)
    return mean(deviation * deviation, axis=axis, keepdims=keepdims)


@operator("std")
def std(x: Tensor, *, axis: Axes, keepdims: bool) -> Tensor:
    return apply("sqrt", variance(x, axis=axis, keepdims=keepdims))


@operator("collapse_sum_to")
def collapse_sum_to(x: Tensor, shape: Shape) -> Tensor:
    padded = (1,) * (x.ndim - len(shape)) + tuple(shape)
    axes = [axis for axis in range(x.ndim) if padded[axis] != x.shape[axis]]
    return x.reduce("add", axes).reshape(shape)


@operator("collapse_sum_like")
def collapse_sum_like(x: Tensor, target: Tensor) -> Tensor:
    return collapse_sum_to(x, target.shape)


@operator("cumsum")
def cumsum(x: Tensor, *, axis: int | None, dtype: str | None, exclusive: bool | None) -> Tensor:
    return _scan("add", 0, x.cast(dtype or x.dtype), axis, exclusive)


@operator("cumprod")
def cumprod(x: Tensor, *, axis: int | None, dtype: str | None, exclusive: bool | None) -> Tensor:
    return _scan("mul", 1, x.cast(dtype or x.dtype), axis, exclusive)


def _scan(name: str, identity: int, x: Tensor, axis: int | None, exclusive: bool | None) -> Tensor:
    if axis is None:
        return _scan(name, identity, x.flatten(), 0, exclusive)
    rows = x.move(lambda a: np.moveaxis(a, axis, -1))
    if exclusive:
        first = x.context.full((*rows.shape[:-1], 1), identity, x.dtype)
        rows = join(lambda parts: np.concatenate(parts, -1)[..., :-1], [first, rows])
    return rows.scan(name).move(lambda a: np.moveaxis(a, -1, axis))
