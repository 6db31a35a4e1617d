"""Operators that make a tensor from sizes and scalars."""

from __future__ import annotations

import math

import numpy as np

from goldtest.semantics.interpreter.relax.element_types import is_float
from goldtest.semantics.interpreter.relax.operators.table import operator
from goldtest.semantics.interpreter.relax.tensor import OperatorContext, Shape, Tensor, select


@operator("full")
def full(shape: Shape, value: Tensor, *, dtype: str | None) -> Tensor:
    return value.cast(dtype or value.dtype).broadcast_to(shape)


@operator("full_like")
def full_like(x: Tensor, value: Tensor, *, dtype: str | None) -> Tensor:
    return full(x.shape, value, dtype=dtype or x.dtype)


@operator("zeros")
def zeros(shape: Shape, *, dtype: str, context: OperatorContext) -> Tensor:
    return context.full(shape, 0, dtype)


@operator("zeros_like")
def zeros_like(x: Tensor, *, dtype: str | None) -> Tensor:
    return x.context.full(x.shape, 0, dtype or x.dtype)


@operator("ones")
def ones(shape: Shape, *, dtype: str, context: OperatorContext) -> Tensor:
    return context.full(shape, 1, dtype)


@operator("ones_like")
def ones_like(x: Tensor, *, dtype: str | None) -> Tensor:
    return x.context.full(x.shape, 1, dtype or x.dtype)


@operator("eye")
def eye(rows: int, columns: int, diagonal: int, *, dtype: str, context: OperatorContext) -> Tensor:
    context.charge(rows * columns)
    return context.constant(np.eye(rows, columns, diagonal), dtype)


@operator("eye_like")
def eye_like(x: Tensor, diagonal: int, *, dtype: str | None) -> Tensor:
    return eye(x.shape[0], x.shape[1], diagonal, dtype=dtype or x.dtype, context=x.context)


@operator("arange")
def arange(
    start: float, end: float, step: float, *, dtype: str, context: OperatorContext
) -> Tensor:
    if step == 0 or (not is_float(dtype) and (start % 1 or step % 1)):
        raise context.unsupported(f"a range of {dtype} from {start} in steps of {step}")
    count = max(0, math.ceil((end - start) / step))
    context.charge(count)
    return context.constant(start + step * np.arange(count), dtype)


@operator("hamming_window")
def hamming_window(
    size: int, periodic: bool, alpha: float, beta: float, *, dtype: str, context: OperatorContext
) -> Tensor:
    if size == 1:
        return context.full((1,), 1, dtype)
    context.charge(size)
    period = size if periodic else size - 1
    return context.constant(alpha - beta * np.cos(2 * np.pi * np.arange(size) / period), dtype)


@operator("tril")
def tril(x: Tensor, diagonal: int) -> Tensor:
    kept = np.tri(x.shape[-2], x.shape[-1], diagonal, dtype=bool)
    return select(x.context.constant(kept, "bool"), x, x.scalar(0))


@operator("triu")
def triu(x: Tensor, diagonal: int) -> Tensor:
    kept = ~np.tri(x.shape[-2], x.shape[-1], diagonal - 1, dtype=bool)
    return select(x.context.constant(kept, "bool"), x, x.scalar(0))


@operator("shape_to_tensor")
def shape_to_tensor(shape: Shape, *, context: OperatorContext) -> Tensor:
    return context.constant(np.array(shape, np.int64), "int64")


@operator("size")
def size(x: Tensor) -> Tensor:
    return x.context.constant(x.size, "int64")
