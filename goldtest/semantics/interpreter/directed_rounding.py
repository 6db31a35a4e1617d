"""Arithmetic on float32 with a direction of rounding, and with denormals flushed to zero."""

from __future__ import annotations

import numpy as np

from goldtest.semantics.interpreter.poison import Value

_SMALLEST_NORMAL = float(np.finfo(np.float32).smallest_normal)

#: The names of these functions: an operator, a direction, and `ftz` if denormals are flushed.
NAMES = frozenset(
    f"{op}.{mode}{flush}"
    for op in ("add", "sub", "mul", "fma")
    for mode in ("rn", "rz", "rm", "rp")
    for flush in ("", ".ftz")
)


def on_reals(name: str) -> str:
    """The operator that a function is, but for its rounding. Any other name stays as it is."""
    return name.partition(".")[0] if name in NAMES else name


def rounded(name: str, operands: list[Value], wide: bool) -> Value:
    """The result for float32 operands that are given as float64. If `wide`, it stays a float64."""
    op, mode, *flushes = name.split(".")
    nearest, error = _exact(op, [_flushed(x) if flushes else x for x in operands], mode)
    result = nearest if wide else _to_float32(nearest, error, mode)
    return (_flushed(result) if flushes else result)[()]


def _flushed(value: Value) -> Value:
    return np.where(np.abs(value) < _SMALLEST_NORMAL, value * 0, value)


def _exact(op: str, values: list[Value], mode: str) -> tuple[Value, Value]:
    """The result as a float64, and what that lacks. A product of two float32 lacks nothing."""
    if op == "mul":
        return np.asarray(values[0] * values[1]), 0.0
    a = values[0] * values[1] if op == "fma" else values[0]
    b = -values[-1] if op == "sub" else values[-1]
    # Terms that cancel give -0 when rounding down.
    total = np.asarray(-(-a - b) if mode == "rm" else a + b)
    part = total - a
    return total, np.where(np.isfinite(total), (a - (total - part)) + (b - part), 0.0)


def _to_float32(nearest: Value, error: Value, mode: str) -> Value:
    # An inexact result is made odd, so that it is neither a float32 nor halfway between two.
    is_even = nearest.view(np.int64) % 2 == 0
    neighbour = np.nextafter(nearest, np.copysign(np.inf, error))
    value: Value = np.where((error != 0) & is_even, neighbour, nearest)
    result = value.astype(np.float32)
    too_far = {
        "rn": False,
        "rz": np.abs(result) > np.abs(value),
        "rm": result > value,
        "rp": result < value,
    }
    back = np.where(result > value, -np.inf, np.inf).astype(np.float32)
    return np.where(too_far[mode], np.nextafter(result, back), result)
