"""Estimates a computation's rounding error from pairs of runs that differ only by rounding."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any

import ml_dtypes
import numpy as np

from goldtest.numeric.dtypes import Array, is_float
from goldtest.numeric.generators import Stream

# An element may be off by this many times its own measured error, or the tensor's typical one.
_TIMES_OWN = 2.0
_TIMES_TYPICAL = 8.0
_CHUNK = 1 << 15


def distance(first: Array, second: Array) -> Array:
    """The absolute differences as float64. They are 0 where either side is not finite."""
    with np.errstate(all="ignore"):
        difference = np.abs(first.astype(np.float64) - second.astype(np.float64))
    return np.where(np.isfinite(difference), difference, 0.0)


def slack(samples: Iterable[Array], like: Array) -> Array:
    """The error to allow in each element of `like`, given samples of its rounding error."""
    allowed = np.zeros(like.shape)
    for sample in samples:
        if sample.shape != like.shape or not sample.size:
            continue
        allowed = np.maximum(allowed, _TIMES_OWN * sample)
        if is_float(like.dtype):
            allowed = np.maximum(allowed, _TIMES_TYPICAL * _typical(sample))
    return np.asarray(allowed)


def _typical(errors: Array) -> float:
    """The root mean square, less the largest tenth: a result that jumps says little of others."""
    kept = np.sort(errors, axis=None)[: math.ceil(errors.size * 0.9)]
    return float(np.sqrt(np.mean(np.square(kept))))


def nudged(values: Mapping[str, Any], seed: int) -> dict[str, Any]:
    """The arguments with each float moved by about a step, so that rounding falls otherwise."""
    stream = Stream(f"nudge {seed}")

    def nudge(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(nudge, value))
        if not isinstance(value, np.ndarray) or not is_float(value.dtype):
            return value
        moved = value.flatten()
        for start in range(0, moved.size, _CHUNK):
            part = moved[start : start + _CHUNK]
            steps = 4 * stream.fractions(part.size) - 2
            factors = 1 + steps * float(ml_dtypes.finfo(value.dtype).eps)
            with np.errstate(all="ignore"):
                part[:] = (part.astype(np.float64) * factors).astype(value.dtype)
        return moved.reshape(value.shape)

    return {name: nudge(value) for name, value in values.items()}


def widened(values: Mapping[str, Any], floats: bool, integers: bool) -> dict[str, Any]:
    """The arguments in types that round less, or do not overflow."""

    def widen(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(widen, value))
        if not isinstance(value, np.ndarray):
            return value
        if floats and is_float(value.dtype):
            return value.astype(np.float64)
        if integers and value.dtype.kind in "iu" and value.itemsize < 8:
            return value.astype(np.int64)
        return value

    return {name: widen(value) for name, value in values.items()}


def is_finite(value: object) -> bool:
    """Whether an argument or a result holds no NaN and no infinity."""
    if isinstance(value, tuple | list):
        return all(map(is_finite, value))
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, np.ndarray | np.generic) and is_float(value.dtype):
        return bool(np.isfinite(value).all())
    return True
