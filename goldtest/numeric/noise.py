"""Estimates a computation's rounding error from pairs of runs that differ only by rounding."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import ml_dtypes
import numpy as np

from goldtest.numeric import trees
from goldtest.numeric.dtypes import Array, is_float
from goldtest.numeric.generators import Stream

# An element may be off by this many times its own measured error, or the tensor's typical one.
_TIMES_OWN = 2.0
_TIMES_TYPICAL = 8.0
# Elements from so many times smaller to so many times larger round as the typical one does.
_SPREAD = 16
_TIMES_LARGER = 4
_TINY = 1e-100
_CHUNK = 1 << 15


def distance(first: Array, second: Array) -> Array:
    """The absolute differences as float64. They are 0 where either side is not finite."""
    with np.errstate(all="ignore"):
        difference = np.abs(first.astype(np.float64) - second.astype(np.float64))
    return np.where(np.isfinite(difference), difference, 0.0)


def size(array: Array) -> Array:
    """The magnitudes as float64. They are 0 where they are not finite."""
    return distance(array, np.zeros(()))


def slack(
    samples: Sequence[Array],
    like: Array,
    times_typical: float | None = None,
    scales: Sequence[Array] = (),
) -> Array:
    """The error to allow in each element of `like`, given samples of its rounding error.

    An element's own error may be small by chance, so it also gets the tensor's typical one. It gets
    less of that if it is far smaller than the typical element, in size, samples and `scales` alike,
    and more if it is far larger.
    """
    allowed = np.zeros(like.shape)
    # A zero says nothing of its scale: a clamp or a cancellation may have made it.
    share = (size(like) == 0).astype(np.float64)
    if not like.size:
        return allowed
    samples = [sample for sample in samples if sample.shape == like.shape]
    for scale in (size(like), *samples, *(each for each in scales if each.shape == like.shape)):
        typical = _typical(scale)
        share = np.maximum(share, np.minimum(_SPREAD * scale / (typical or _TINY), 1))
        if typical:
            share = np.maximum(share, scale / typical / _TIMES_LARGER)
    # The more elements there are, the further out the worst one lies.
    times_typical = times_typical or max(_TIMES_TYPICAL, 2 * math.log(like.size + 1))
    for sample in samples:
        allowed = np.maximum(allowed, _TIMES_OWN * sample)
        if is_float(like.dtype):
            allowed = np.maximum(allowed, times_typical * _typical(sample) * share)
    return np.asarray(allowed)


def _typical(errors: Array) -> float:
    """The root mean square, less the largest tenth: a result that jumps says little of others."""
    kept = np.sort(errors, axis=None)[: math.ceil(errors.size * 0.9)]
    return float(np.sqrt(np.mean(np.square(kept))))


def nudged(values: Mapping[str, Any], seed: int) -> dict[str, Any]:
    """The arguments with each float moved by about a step, so that rounding falls otherwise."""
    stream = Stream(f"nudge {seed}")

    def nudge(array: Array) -> Array:
        moved = array.flatten()
        for start in range(0, moved.size, _CHUNK):
            part = moved[start : start + _CHUNK]
            steps = 4 * stream.fractions(part.size) - 2
            factors = 1 + steps * float(ml_dtypes.finfo(array.dtype).eps)
            part[:] = (part.astype(np.float64) * factors).astype(array.dtype)
        return moved.reshape(array.shape)

    return _with_floats(values, nudge)


def shifted(values: Mapping[str, Any], seed: int, step: float) -> dict[str, Any]:
    """The arguments in float64, each moved by up to half a relative `step`."""
    stream = Stream(f"shift {seed}")

    def shift(array: Array) -> Array:
        factors = 1 + step * (stream.fractions(array.size) - 0.5)
        return np.asarray(array.astype(np.float64) * factors.reshape(array.shape))

    return _with_floats(values, shift)


def doubled_magnitudes(values: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments with each float twice as large, and positive, so that nothing cancels."""
    return _with_floats(values, lambda array: np.asarray(np.abs(array) + np.abs(array)))


def widened(values: Mapping[str, Any], integers: bool) -> dict[str, Any]:
    """The arguments with floats as float64, and with `integers` as int64."""

    def widen(value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return value
        if is_float(value.dtype):
            return value.astype(np.float64)
        is_narrow = value.dtype.kind in "iu" and value.itemsize < 8
        return value.astype(np.int64) if integers and is_narrow else value

    return {name: trees.mapped(value, widen) for name, value in values.items()}


def _with_floats(values: Mapping[str, Any], change: Callable[[Array], Array]) -> dict[str, Any]:
    """The arguments, with each tensor of floats changed."""

    def changed(value: Any) -> Any:
        return change(value) if isinstance(value, np.ndarray) and is_float(value.dtype) else value

    with np.errstate(all="ignore"):
        return {name: trees.mapped(value, changed) for name, value in values.items()}


def is_finite(value: object) -> bool:
    """Whether an argument or a result holds no NaN and no infinity."""
    for leaf in trees.leaves(value).values():
        if isinstance(leaf, float | np.ndarray | np.generic):
            array = np.asarray(leaf)
            if is_float(array.dtype) and not np.isfinite(array).all():
                return False
    return True
