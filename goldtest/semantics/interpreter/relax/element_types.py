"""What operators need to know about a dtype, which they name by its text."""

from __future__ import annotations

import ml_dtypes

from goldtest.numeric.dtypes import DType
from goldtest.semantics.model.types import value_type
from goldtest.semantics.outcome import unsupported


def is_float(dtype: str) -> bool:
    return value_type(dtype).kind == "float"


def numpy_dtype(dtype: str) -> DType:
    element = value_type(dtype)
    if element.dtype is None or element.lanes > 1:
        raise unsupported(f"a Relax tensor of {dtype}")
    return element.dtype


def finite_range(dtype: str) -> tuple[float, float]:
    """The least and the greatest finite value."""
    if not is_float(dtype):
        return value_type(dtype).low, value_type(dtype).high
    limits = ml_dtypes.finfo(numpy_dtype(dtype))
    return float(limits.min), float(limits.max)
