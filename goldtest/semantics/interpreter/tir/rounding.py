"""Arithmetic on float32 with a direction of rounding, and with denormals flushed to zero."""

from __future__ import annotations

import numpy as np

from goldtest.semantics.interpreter.poison import Value, join, split, worst
from goldtest.semantics.interpreter.tir import pointers
from goldtest.semantics.interpreter.tir.machine import Handler, Machine
from goldtest.semantics.model import tir
from goldtest.semantics.model.gpu import GpuOp
from goldtest.semantics.model.types import FLOAT32
from goldtest.semantics.outcome import unsupported

_SMALLEST_NORMAL = float(np.finfo(np.float32).smallest_normal)


def _rounded(m: Machine, call: tir.Intrinsic) -> Value:
    op, mode = pointers.text(call.args[0]), pointers.text(call.args[1])
    flushes = pointers.number(m, call.args[2], "a modifier")
    values, codes = [], None
    for arg in call.args[3:]:
        value, more = split(m.evaluate(arg))
        if m.arithmetic.is_symbolic(value) or call.type.scalar is not FLOAT32:
            raise unsupported(f"{op}.{mode}{'.ftz' if flushes else ''} on {call.type}")
        value = np.asarray(value, np.float64)
        values.append(_flushed(value) if flushes else value)
        codes = worst(codes, more)
    nearest, error = _exact(op, values, mode)
    result = nearest if m.arithmetic.wide else _to_float32(nearest, error, mode)
    return join((_flushed(result) if flushes else result)[()], codes)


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
    value = np.where((error != 0) & is_even, np.nextafter(nearest, error * np.inf), nearest)
    result = value.astype(np.float32)
    too_far = {
        "rn": False,
        "rz": np.abs(result) > np.abs(value),
        "rm": result > value,
        "rp": result < value,
    }
    back = np.where(result > value, -np.inf, np.inf).astype(np.float32)
    return np.where(too_far[mode], np.nextafter(result, back), result)


INTRINSICS: dict[str, Handler] = {GpuOp.ROUNDED.value: _rounded}
