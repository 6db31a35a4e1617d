"""Where a CUDA kernel may compute otherwise than the IR says, by NVIDIA's documentation."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence

import ml_dtypes
import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.arithmetic import Arithmetic
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.model.types import FLOAT32, ValueType

_ULP = 2.0**-23


def _of_logarithm(absolute: float, steps: int) -> Callable[..., Array]:
    return lambda r, x: np.where((x >= 0.5) & (x <= 2), absolute, steps * _ULP * np.abs(r))


def _of_sine(r: Array, x: Array) -> Array:
    """The bound is for -pi to pi. Beyond, the reduction of `x` adds an error of its last bits."""
    return np.asarray(2.0**-21.19 * np.maximum(1, np.abs(x) / math.pi))


def _of_power(r: Array, x: Array, y: Array) -> Array:
    logarithm = np.log2(x)
    in_exponent = np.abs(y) * (_ERRORS["log2"](logarithm, x) + _ULP * np.abs(logarithm))
    return np.asarray(np.abs(r) * (in_exponent * math.log(2) + 2 * _ULP))


#: The largest error of each float32 function under `--use_fast_math`, from its result and operands.
_ERRORS: Mapping[str, Callable[..., Array]] = {
    "exp": lambda r, x: (2 + 1.173 * np.abs(x)) * _ULP * r,
    "exp10": lambda r, x: (2 + 2.97 * np.abs(x)) * _ULP * r,
    "exp2": lambda r, x: 2 * _ULP * r,
    "log": _of_logarithm(2.0**-21.41, 3),
    "log2": _of_logarithm(2.0**-22, 2),
    "log10": _of_logarithm(2.0**-24, 3),
    "sin": _of_sine,
    "cos": _of_sine,
    "tan": lambda r, x: _of_sine(r, x) * (1 + np.abs(r)) / np.abs(np.cos(x)),
    "tanh": lambda r, x: 2.0**-11 * np.abs(r),
    "pow": _of_power,
    "sqrt": lambda r, x: _ULP * r,
    "rsqrt": lambda r, x: 2 * _ULP * r,
}


class CudaArithmetic(Arithmetic):
    """Casts to float8 saturate.

    Under each of the `error_pattern`s from 1 on, every approximate function is as far off as it may
    be: upwards, downwards, and from 3 on in random directions.
    """

    def __init__(self, wide: bool, all_wrap: bool, error_pattern: int) -> None:
        super().__init__(wide, all_wrap)
        self._pattern = error_pattern
        self._random = np.random.default_rng(error_pattern)

    def cast(self, value: Value, source: ValueType, target: ValueType) -> Value:
        if target.name in ("float8_e4m3fn", "float8_e5m2") and source is not target:
            largest = float(ml_dtypes.finfo(target.dtype).max)
            value = np.clip(np.asarray(value).astype(np.float64), -largest, largest)
            source = FLOAT32
        return super().cast(value, source, target)

    def call(self, name: str, kind: ValueType, args: Sequence[Value]) -> Value:
        result = super().call(name, kind, args)
        if not self._pattern or name not in _ERRORS or kind.scalar is not FLOAT32:
            return result
        error = _ERRORS[name](*(np.asarray(each, np.float64) for each in (result, *args)))
        signs = {1: [1], 2: [-1]}.get(self._pattern, [1, -1])
        error = self._random.choice(signs, np.shape(result)) * np.where(
            np.isfinite(error), error, 0
        )
        return np.asarray(result + error).astype(self.dtype(kind))[()]
