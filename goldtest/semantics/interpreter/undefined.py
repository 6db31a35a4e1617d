"""Says in which lanes the result of an operator on numbers is undefined."""

from __future__ import annotations

import operator

import numpy as np

from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.model.types import ValueType

DIVISIONS = ("div", "mod", "floordiv", "floormod")
SHIFTS = ("shift_left", "shift_right")
CAN_OVERFLOW = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}


def overflows(op: str, kind: ValueType, a: Value, b: Value, result: Value) -> Value:
    """Where a sum, difference or product of int32 or int64 overflows."""
    if not isinstance(result, np.ndarray):
        return not kind.low <= result <= kind.high
    if kind.bits < 64:
        return result.astype(np.int32) != result
    exact = CAN_OVERFLOW[op]
    estimate = exact(np.asarray(a, np.float64), b)
    if not np.count_nonzero(np.abs(estimate) >= 2.0**62):
        return False
    return exact(np.asarray(a).astype(object), np.asarray(b).astype(object)) != result


def is_bad_shift(kind: ValueType, amount: Value) -> Value:
    return (amount < 0) | (amount >= kind.bits)


def is_bad_cast(value: Value, target: ValueType) -> Value:
    """Where a float has no integer of type `target`."""
    whole = np.trunc(np.asarray(value).astype(np.float64))
    return ~((whole >= float(target.low)) & (whole < float(target.high + 1)))
