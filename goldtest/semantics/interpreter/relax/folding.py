"""Fast ways to fold arrays of numbers. Each gives None where it does not apply.

Floats are added from left to right and rounded at each step, as a plain loop would. So a long
float16 sum loses what it loses in a build, and the wide run shows how much that is.
"""

from __future__ import annotations

import math

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter import folds
from goldtest.semantics.interpreter.execution import Execution
from goldtest.semantics.model.types import ValueType

_UFUNCS = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}
_FEW_RESULTS = 512


def scan(name: str, kind: ValueType, rows: Array) -> Array | None:
    """The running sum, product, maximum or minimum along the last axis."""
    if rows.dtype == object or kind.kind == "bool":
        return None
    if name in ("max", "min"):
        if kind.kind == "float" and np.isnan(rows).any():
            return None
    elif kind.is_integer and not kind.wraps:
        if name == "mul" or folds.magnitude(rows) * rows.shape[-1] > kind.high:
            return None
    running: Array = _UFUNCS[name].accumulate(rows, axis=-1, dtype=rows.dtype)
    return running


def matrix_product(execution: Execution, kind: ValueType, a: Array, b: Array) -> Array | None:
    """The product of two stacks of matrices, whose inner length is not 0."""
    if object in (a.dtype, b.dtype) or kind.kind == "bool":
        return None
    depth, settings = a.shape[-1], execution.settings
    stacks = math.prod(np.broadcast_shapes(a.shape[:-2], b.shape[:-2]))
    count = stacks * a.shape[-2] * depth * b.shape[-1]
    if settings.in_bulk and (dtype := folds.type_for_blas(kind, [a, b], depth)):
        execution.spend(count // folds.PRODUCTS_PER_OPERATION)
        product = np.matmul(a.astype(dtype, copy=False), b.astype(dtype, copy=False))
        return np.asarray(product).astype(a.dtype, copy=False)
    execution.spend(2 * count)
    if (
        kind.is_integer
        and not kind.wraps
        and folds.magnitude(a) * folds.magnitude(b) * depth > kind.high
    ):
        return None
    if kind.is_integer or settings.wide:
        return np.asarray(np.matmul(a, b))
    total = a[..., :, :1] * b[..., :1, :] + a.dtype.type(0)
    if total.size <= _FEW_RESULTS:
        products = a[..., :, None, :] * b.swapaxes(-1, -2)[..., None, :, :]
        products[..., 0] = total
        return np.asarray(np.add.accumulate(products, axis=-1, dtype=a.dtype)[..., -1])
    b = np.ascontiguousarray(b)
    for k in range(1, depth):
        total += a[..., :, k, None] * b[..., None, k, :]
    return np.asarray(total)
