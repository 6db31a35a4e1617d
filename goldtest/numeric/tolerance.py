"""How far a value may be from its reference."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import ml_dtypes
import numpy as np

from goldtest.numeric.dtypes import Array, DType, is_float

_DEFAULTS = {"float64": 1e-10, "float32": 1e-5, "float16": 1e-3, "bfloat16": 8e-3}
# A limit that is left out beside a written one follows that, as far as this.
_LOOSEST = {**_DEFAULTS, "float16": 1e-2, "bfloat16": 5e-2}
# However small a result is, its default tolerance is at most this share of its size.
_SHARES = {"float64": 1e-7, "float32": 1e-3, "float16": 1e-3, "bfloat16": 8e-3}
# Rounding tips few elements over to the next float8. More of them show another rounding mode.
_FEW_STEPS = 0.05
_CHUNK = 1 << 15


@dataclass(frozen=True)
class Tolerance:
    """`rtol` and `atol` as EXEC writes them; None takes the dtype's default.

    `scale` is the size of the result, if a default `atol` is to follow it. With `few_steps`,
    only a few elements of a float8 result may be a step off.
    """

    rtol: float | None = None
    atol: float | None = None
    scale: float | None = None
    few_steps: bool = False

    @property
    def is_written(self) -> bool:
        return self.rtol is not None or self.atol is not None

    def following(self, expected: Array, baselines: Sequence[Array]) -> Tolerance:
        """The tolerance for one result, under which neither zeros nor a baseline can pass."""
        if self.atol is not None or expected.dtype.name not in _SHARES:
            return self
        distances = [_largest_distance(expected, baseline) for baseline in (None, *baselines)]
        if distances[0] == 0:
            return self
        return replace(self, scale=min(distance for distance in distances if distance > 0))

    def wrong(self, actual: Array, expected: Array, slack: Array | None = None) -> Array:
        """Which elements differ, for two arrays of one shape and dtype.

        `slack` is an error that each element may have on top of the tolerance.
        """
        if not is_float(actual.dtype):
            # A bool that is neither 0 nor 1 was never written, and must not count as True.
            plain = np.uint8 if actual.dtype.kind == "b" else actual.dtype
            differs = np.asarray(actual.view(plain) != expected.view(plain))
            if slack is None:
                return differs
            error = np.abs(actual.view(plain).astype(np.float64) - expected.astype(np.float64))
            return np.asarray(differs & ((slack == 0) | (error > slack)))
        if self.few_steps and self._limits(actual.dtype) is None and actual.size:
            if (differs := EXACT.wrong(actual, expected, slack)).mean() > _FEW_STEPS:
                return differs
        got, want = actual.reshape(-1), expected.reshape(-1)
        wrong = np.zeros(got.size, bool)
        for start in range(0, got.size, _CHUNK):
            part = slice(start, start + _CHUNK)
            if got[part].tobytes() != want[part].tobytes():
                extra = 0.0 if slack is None else slack.reshape(-1)[part]
                wrong[part] = ~self._close(got[part], want[part], extra)
        return wrong.reshape(actual.shape)

    def _close(self, actual: Array, expected: Array, slack: Array | float) -> Array:
        with np.errstate(all="ignore"):
            got, want = actual.astype(np.float64), expected.astype(np.float64)
            error = np.abs(got - want)
            if self._limits(actual.dtype) is None:
                near = (steps(actual, expected) <= 1) | (error <= slack)
            else:
                near = error <= self._allowed(np.abs(want), actual.dtype) + slack
        finite = np.isfinite(got) & np.isfinite(want)
        same = (got == want) | (np.isnan(got) & np.isnan(want))
        return np.where(finite, near, same | np.isinf(slack))

    def _allowed(self, sizes: Array, dtype: DType) -> Array:
        """The error that elements of these sizes may have."""
        rtol, atol = self._limits(dtype) or (0.0, 0.0)
        allowed: Array = atol + rtol * sizes
        if self.scale is None:
            return allowed
        two_steps = 2 * float(ml_dtypes.finfo(dtype).eps)
        floor = 2 * float(ml_dtypes.finfo(dtype).smallest_subnormal)
        ceiling = self._share(dtype) * self.scale + floor + max(self.rtol or 0, two_steps) * sizes
        return np.minimum(allowed, ceiling)

    def _limits(self, dtype: DType) -> tuple[float, float] | None:
        if dtype.name not in _DEFAULTS and not self.is_written:
            return None
        default = _DEFAULTS.get(dtype.name, 0.0)
        written = max(self.rtol or 0, self.atol or 0)
        default = min(max(default, written), _LOOSEST.get(dtype.name, 0.0))
        rtol, atol = (default if limit is None else limit for limit in (self.rtol, self.atol))
        return rtol, atol

    def _share(self, dtype: DType) -> float:
        """The part of a small result's size that its default `atol` is."""
        _, atol = self._limits(dtype) or (0.0, 0.0)
        return _SHARES[dtype.name] * atol / _DEFAULTS[dtype.name]

    def describe(self, dtype: DType) -> str:
        if not is_float(dtype) or self == EXACT:
            return "compared exactly"
        limits = self._limits(dtype)
        if limits is None:
            return "one step allowed" + " in a few elements" * self.few_steps
        text = "rtol={:g}, atol={:g}".format(*limits)
        if self.scale is not None and self._share(dtype) * self.scale < limits[1]:
            text += f", but about {self._share(dtype) * self.scale:.2g} for values this small"
        return text


def _largest_distance(array: Array, other: Array | None) -> float:
    """The largest finite difference of two arrays' elements. None stands for zeros."""
    largest = 0.0
    flat = array.reshape(-1)
    with np.errstate(all="ignore"):
        for start in range(0, flat.size, _CHUNK):
            part = flat[start : start + _CHUNK].astype(np.float64)
            if other is not None:
                part -= other.reshape(-1)[start : start + _CHUNK].astype(np.float64)
            largest = max(largest, np.abs(part).max(initial=0, where=np.isfinite(part)))
    return float(largest)


EXACT = Tolerance(0.0, 0.0)


def steps(actual: Array, expected: Array) -> Array:
    """How many representable floats apart the elements are: the error in ULP."""
    a, b = (array.view(f"u{array.itemsize}").astype(np.uint64) for array in (actual, expected))
    unsigned = actual.dtype.name == "float8_e8m0fnu"
    sign = np.uint64(1 << (8 * actual.itemsize - (not unsigned)))
    size_a, size_b = a & (sign - np.uint64(1)), b & (sign - np.uint64(1))
    same_side = np.maximum(size_a, size_b) - np.minimum(size_a, size_b)
    return np.where((a & sign) == (b & sign), same_side, size_a + size_b)
