"""Formulas for the operators that compute: on each element, or along axes."""

from __future__ import annotations

import math
from collections.abc import Sequence

import ml_dtypes

from goldtest.semantics.affine.formulas.building import (
    Axes,
    Exprs,
    LazyArray,
    binary,
    combined,
    elementwise,
    is_same_extent,
    product,
    require,
)
from goldtest.semantics.model import tir
from goldtest.semantics.model.types import FLOAT32, ValueType, value_type


def of_floats(name: str, x: LazyArray) -> LazyArray:
    require(x.type.kind == "float")
    return widened(x).call(name).cast(x.type) if name == "erf" else x.call(name)


def gelu(x: LazyArray) -> LazyArray:
    return x * (of_floats("erf", x * math.sqrt(0.5)) * 0.5 + 0.5)


def gelu_tanh(x: LazyArray) -> LazyArray:
    inner = x * math.sqrt(2 / math.pi) * (x * 0.044715 * x + 1)
    return x * 0.5 * (of_floats("tanh", inner) + 1)


def where(condition: LazyArray, a: LazyArray, b: LazyArray) -> LazyArray:
    require(condition.type.kind == "bool" and a.type is b.type)
    return elementwise(lambda c, x, y: tir.Select(x.type, c, x, y, False), condition, a, b)


def start_of(name: str, kind: ValueType) -> float:
    """What a fold starts from. A maximum of floats starts from the least finite one."""
    require(kind.kind != "bool")
    most = kind.high if kind.is_integer else float(ml_dtypes.finfo(kind.dtype).max)
    return {"add": 0, "mul": 1, "min": most, "max": kind.low if kind.is_integer else -most}[name]


def fold(name: str, x: LazyArray, *, axis: Axes, keepdims: bool = True) -> LazyArray:
    return x.reduce(name, range(x.ndim) if axis is None else axis, start_of(name, x.type), keepdims)


def mean(x: LazyArray, *, axis: Axes, keepdims: bool = True) -> LazyArray:
    require(x.type.kind == "float")
    count = product(x.shape if axis is None else [x.shape[each] for each in axis])
    divisor = (
        tir.Const(x.type, count.value) if isinstance(count, tir.Const) else tir.cast(count, x.type)
    )
    return fold("add", x, axis=axis, keepdims=keepdims) / x.like((), lambda _: divisor)


def softmax(x: LazyArray, *, axis: int) -> LazyArray:
    powers = of_floats("exp", x - fold("max", x, axis=[axis]))
    return powers / fold("add", powers, axis=[axis])


def layer_norm(
    x: LazyArray,
    gamma: LazyArray,
    beta: LazyArray,
    *,
    axes: list[int],
    epsilon: float,
    center: bool,
    scale: bool,
) -> LazyArray:
    require(center and scale and are_sorted(axes, x.ndim))
    deviation = widened(x) - mean(widened(x), axis=axes)
    normal = deviation * (mean(deviation * deviation, axis=axes) + epsilon).call("rsqrt")
    return normal.cast(x.type) * gamma.along(axes, x.ndim) + beta.along(axes, x.ndim)


def rms_norm(x: LazyArray, weight: LazyArray, *, axes: list[int], epsilon: float) -> LazyArray:
    require(are_sorted(axes, x.ndim))
    wide = widened(x)
    scale = (mean(wide * wide, axis=axes) + epsilon).call("rsqrt")
    return (scale * wide * widened(weight).along(axes, x.ndim)).cast(x.type)


def matmul(a: LazyArray, b: LazyArray, *, out_dtype: str | None) -> LazyArray:
    kind = value_type(out_dtype) if out_dtype else a.type
    require(is_same_extent(a.shape[-1], b.shape[-min(b.ndim, 2)]))
    if a.ndim > 1 and b.ndim > 1:
        a = a.along(range(a.ndim), a.ndim + 1)
        b = b.along([*range(b.ndim - 2), -2, -1], b.ndim + 1)
    elif b.ndim > 1:
        a = a.along([0], 2)
    depth = -2 if b.ndim > 1 else -1
    return fold("add", a.cast(kind) * b.cast(kind), axis=[depth], keepdims=False)


def widened(x: LazyArray) -> LazyArray:
    require(x.type.kind == "float")
    return x.cast(FLOAT32) if x.type.bits < 32 else x


def are_sorted(axes: Sequence[int], ndim: int) -> bool:
    return [axis % ndim for axis in axes] == sorted({axis % ndim for axis in axes})


def leakyrelu(x: LazyArray, *, alpha: float) -> LazyArray:
    require(x.type.kind == "float")
    return where(combined("gt", x, 0), x, x * alpha)


def prelu(x: LazyArray, slope: LazyArray, *, axis: int) -> LazyArray:
    return where(combined("gt", x, 0), x, x * slope.along([axis], x.ndim))


def log_softmax(x: LazyArray, *, axis: int) -> LazyArray:
    shifted = x - fold("max", x, axis=[axis])
    return shifted - of_floats("log", fold("add", of_floats("exp", shifted), axis=[axis]))


def variance(x: LazyArray, *, axis: Axes, keepdims: bool = True) -> LazyArray:
    deviation = x - mean(x, axis=axis)
    return mean(deviation * deviation, axis=axis, keepdims=keepdims)


def filled(number: int, shape: Exprs, *, dtype: str) -> LazyArray:
    return LazyArray([], tuple(shape), lambda _: tir.Const(value_type(dtype), number))


def filled_like(number: int, x: LazyArray, *, dtype: str | None) -> LazyArray:
    return filled(number, x.shape, dtype=dtype or x.type.name)


def triangle(comparison: str, x: LazyArray, diagonal: tir.Expr) -> LazyArray:
    require(isinstance(diagonal, tir.Expr))
    is_kept = x.like(x.shape, lambda i: binary(comparison, binary("sub", i[-1], i[-2]), diagonal))
    return where(is_kept, x, filled_like(0, x, dtype=None))
