"""The functions of floats, by their names in TIR. Each takes and gives float64."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from goldtest.numeric.dtypes import Array

_erf = np.frompyfunc(math.erf, 1, 1)

FLOAT_FUNCTIONS: dict[str, Callable[..., Array]] = {
    "exp": np.exp,
    "exp2": np.exp2,
    "exp10": lambda x: np.power(10.0, x),
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "pow": np.power,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "erf": lambda x: np.asarray(_erf(x), np.float64),
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "atan2": np.arctan2,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "asinh": np.arcsinh,
    "acosh": np.arccosh,
    "atanh": np.arctanh,
    "hypot": np.hypot,
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "round": np.rint,
    "nearbyint": np.rint,
    "rint": np.rint,
    "round_away": lambda x: np.trunc(x + np.copysign(0.49999999999999994, x)),
    "fabs": np.fabs,
    "copysign": np.copysign,
    "fmod": np.fmod,
    "ldexp": lambda x, exponent: np.ldexp(x, np.clip(exponent, -4096, 4096).astype(np.int32)),
    "fma": lambda a, b, c: a * b + c,
}

FLOAT_TESTS: dict[str, Callable[..., Array]] = {
    "isnan": np.isnan,
    "isinf": np.isinf,
    "isfinite": np.isfinite,
}
