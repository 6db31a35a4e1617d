"""Fast ways to fold arrays of numbers. Each gives None where it does not apply.

Floats are added from left to right and rounded at each step, as a plain loop would. So a long
float16 sum loses what it loses in a build, and the wide run shows how much that is.
"""

from __future__ import annotations

import numpy as np

from goldtest.numeric.dtypes import Array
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
        if name == "mul" or _magnitude(rows) * rows.shape[-1] > kind.high:
            return None
    running: Array = _UFUNCS[name].accumulate(rows, axis=-1, dtype=rows.dtype)
    return running


def matrix_product(kind: ValueType, a: Array, b: Array, wide: bool) -> Array | None:
    """The product of two stacks of matrices, whose inner length is not 0."""
    if object in (a.dtype, b.dtype) or kind.kind == "bool":
        return None
    depth = a.shape[-1]
    if kind.is_integer and not kind.wraps and _magnitude(a) * _magnitude(b) * depth > kind.high:
        return None
    if kind.is_integer or wide:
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


def _magnitude(integers: Array) -> int:
    return max(-int(integers.min(initial=0)), int(integers.max(initial=0)))
