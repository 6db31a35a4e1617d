"""Conversions between real numbers and their quantized form."""

from __future__ import annotations

from goldtest.semantics.interpreter.relax.element_types import finite_range, is_float
from goldtest.semantics.interpreter.relax.operators.elementwise import clip
from goldtest.semantics.interpreter.relax.operators.table import operator
from goldtest.semantics.interpreter.relax.tensor import Tensor, apply


@operator("quantize")
def quantize(x: Tensor, scale: Tensor, zero: Tensor, *, out_dtype: str, axis: int) -> Tensor:
    dtype = "float32" if "float32" in (x.dtype, scale.dtype) else x.dtype
    steps = x.cast(dtype) / _by_channel(scale, x, axis).cast(dtype)
    if not is_float(out_dtype):
        steps = apply("round", steps)
    return _saturated(steps.cast("float32") + _by_channel(zero, x, axis).cast("float32"), out_dtype)


@operator("dequantize")
def dequantize(x: Tensor, scale: Tensor, zero: Tensor, *, out_dtype: str, axis: int) -> Tensor:
    dtype = "float32" if is_float(x.dtype) or is_float(zero.dtype) else "int32"
    steps = x.cast(dtype) - _by_channel(zero, x, axis).cast(dtype)
    real = steps.cast("float32") * _by_channel(scale, x, axis).cast("float32")
    return real if out_dtype == "float32" else _saturated(real, out_dtype)


def _by_channel(parameter: Tensor, x: Tensor, axis: int) -> Tensor:
    return parameter.reshape(()) if parameter.size == 1 else parameter.along([axis], x.ndim)


def _saturated(x: Tensor, dtype: str) -> Tensor:
    return clip(x, *finite_range(dtype)).cast(dtype)
