"""How far a value may be from its reference."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from goldtest.numeric.dtypes import Array, DType, is_float

_DEFAULTS = {"float64": 1e-10, "float32": 1e-5, "float16": 1e-2, "bfloat16": 5e-2}
_CHUNK = 1 << 15


@dataclass(frozen=True)
class Tolerance:
    """`rtol` and `atol` as EXEC writes them; None takes the dtype's default."""

    rtol: float | None = None
    atol: float | None = None

    def wrong(self, actual: Array, expected: Array) -> Array:
        """Which elements differ, for two arrays of one shape and dtype."""
        if not is_float(actual.dtype):
            # A bool that is neither 0 nor 1 was never written, and must not count as True.
            plain = np.uint8 if actual.dtype.kind == "b" else actual.dtype
            return np.asarray(actual.view(plain) != expected.view(plain))
        got, want = actual.reshape(-1), expected.reshape(-1)
        wrong = np.zeros(got.size, bool)
        for start in range(0, got.size, _CHUNK):
            part = slice(start, start + _CHUNK)
            if got[part].tobytes() != want[part].tobytes():
                wrong[part] = ~self._close(got[part], want[part])
        return wrong.reshape(actual.shape)

    def _close(self, actual: Array, expected: Array) -> Array:
        with np.errstate(all="ignore"):
            got, want = actual.astype(np.float64), expected.astype(np.float64)
            limits = self._limits(actual.dtype)
            if limits is None:
                near = steps(actual, expected) <= 1
            else:
                near = np.abs(got - want) <= limits[1] + limits[0] * np.abs(want)
        finite = np.isfinite(got) & np.isfinite(want)
        return np.where(finite, near, (got == want) | (np.isnan(got) & np.isnan(want)))

    def _limits(self, dtype: DType) -> tuple[float, float] | None:
        if dtype.name not in _DEFAULTS and self.rtol is None and self.atol is None:
            return None
        default = _DEFAULTS.get(dtype.name, 0.0)
        rtol, atol = (default if limit is None else limit for limit in (self.rtol, self.atol))
        return rtol, atol

    def describe(self, dtype: DType) -> str:
        if not is_float(dtype) or self == EXACT:
            return "compared exactly"
        limits = self._limits(dtype)
        return "one step allowed" if limits is None else "rtol={:g}, atol={:g}".format(*limits)


EXACT = Tolerance(0.0, 0.0)


def steps(actual: Array, expected: Array) -> Array:
    """How many representable floats apart the elements are: the error in ULP."""
    a, b = (array.view(f"u{array.itemsize}").astype(np.uint64) for array in (actual, expected))
    unsigned = actual.dtype.name == "float8_e8m0fnu"
    sign = np.uint64(1 << (8 * actual.itemsize - (not unsigned)))
    size_a, size_b = a & (sign - np.uint64(1)), b & (sign - np.uint64(1))
    same_side = np.maximum(size_a, size_b) - np.minimum(size_a, size_b)
    return np.where((a & sign) == (b & sign), same_side, size_a + size_b)
