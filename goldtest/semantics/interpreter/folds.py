"""Folds many terms at once. Each function gives None where it does not apply."""

from __future__ import annotations

import math
import string
from collections.abc import Collection, Sequence

import numpy as np

from goldtest.numeric.dtypes import Array, DType
from goldtest.semantics.interpreter.arithmetic import Arithmetic, wrap
from goldtest.semantics.model.types import ValueType

#: BLAS does so many multiply-adds in the time of one operation.
PRODUCTS_PER_OPERATION = 32

_UFUNCS = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}
# With these, a float keeps its bits, as minus zero does not with plus zero.
_NEUTRAL = {"add": -0.0, "mul": 1.0, "max": -np.inf, "min": np.inf}


def in_order(
    arithmetic: Arithmetic, op: str, kind: ValueType, rows: Array, runs: Array | None
) -> Array | None:
    """What `op` makes of the rows, from first to last, bit for bit. Only those count that run."""
    if op not in _UFUNCS or kind.kind == "bool" or (kind.is_integer and op == "mul"):
        return None
    if runs is not None:
        if kind.kind == "float" and kind.bits < 16:
            return None  # It may have no infinity, or no minus zero.
        of_integers = {"add": 0, "max": kind.low, "min": kind.high}
        neutral = _NEUTRAL[op] if kind.kind == "float" else of_integers[op]
        rows = np.where(runs, rows, rows.dtype.type(neutral))
    if op in ("max", "min"):
        # Among these the order decides.
        if kind.kind == "float" and (np.isnan(rows) | ((rows == 0) & np.signbit(rows))).any():
            return None
        return np.asarray(_UFUNCS[op].reduce(rows))
    if kind.kind == "float":
        return np.asarray(_UFUNCS[op].accumulate(rows, dtype=rows.dtype)[-1])
    if not arithmetic.wraps(kind) and magnitude(rows) * len(rows) > kind.high:
        return None
    return np.asarray(wrap(rows.sum(axis=0), kind))


def sum_of_products(
    kind: ValueType, factors: Sequence[Array], summed: Collection[int]
) -> Array | None:
    """The factors' product, summed along some axes in any order, and in 32 bits at least.

    All have the same rank, and so has the result.
    """
    shape = np.broadcast_shapes(*(factor.shape for factor in factors))
    dtype = type_for_blas(kind, factors, math.prod(shape[axis] for axis in summed))
    if dtype is None:
        return None

    def letters(lengths: Sequence[int]) -> str:
        return "".join(string.ascii_letters[a] for a, length in enumerate(lengths) if length != 1)

    kept = [1 if axis in summed else length for axis, length in enumerate(shape)]
    formula = ",".join(letters(factor.shape) for factor in factors) + "->" + letters(kept)
    operands = [factor.squeeze().astype(dtype, copy=False) for factor in factors]
    total = np.asarray(np.einsum(formula, *operands, optimize=True)).reshape(kept)
    return total.astype(np.int64) if kind.is_integer else total


def type_for_blas(kind: ValueType, factors: Sequence[Array], terms: int) -> DType | None:
    """The float in which to add so many products. For integers it is exact, with no overflow."""
    if kind.kind == "float":
        return np.dtype(np.float64 if factors[0].dtype == np.float64 else np.float32)
    bound = terms * math.prod(map(magnitude, factors))
    return np.dtype(np.float64) if bound <= min(2**53, kind.high) else None


def magnitude(integers: Array) -> int:
    """The largest absolute value."""
    return max(-int(integers.min(initial=0)), int(integers.max(initial=0)))
