"""One operation on whole arrays, by TIR's arithmetic, with the poison that it makes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter import undefined
from goldtest.semantics.interpreter.arithmetic import COMPARISONS, Arithmetic
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.model.types import BOOL, FLOAT64, ValueType
from goldtest.semantics.outcome import FaultKind

#: Why some elements of a result are undefined, and which.
Hazard = tuple[FaultKind, Value]

_FUNCTIONS_OF_TWO = ("pow", "atan2")
_ROUNDINGS = ("floor", "ceil", "round", "trunc")


def result_type(name: str, kind: ValueType) -> ValueType:
    return BOOL if name in COMPARISONS or name == "isnan" else kind


def compute(
    arithmetic: Arithmetic, name: str, kind: ValueType, operands: Sequence[Array]
) -> tuple[Array, Hazard | None]:
    """The operation `name` on arrays of type `kind`, which have at least one axis."""
    values = [arithmetic.loaded(operand, kind) for operand in operands]
    hazard = None
    if len(values) == 2 and name not in _FUNCTIONS_OF_TWO:
        result = arithmetic.binary(name, kind, *values)
        if kind.is_integer and not arithmetic.is_symbolic(result):
            hazard = _hazard(arithmetic, name, kind, values[0], values[1], result)
    elif kind.kind == "float":
        result = arithmetic.call("fabs" if name == "abs" else name, kind, values)
    elif name in _ROUNDINGS:
        result = values[0]
    elif name == "isnan":
        result = np.zeros(operands[0].shape, bool)
    elif name == "pow":
        return _integer_power(arithmetic, kind, operands)
    else:
        result = arithmetic.call(name, kind, values)
    return stored(arithmetic, result, result_type(name, kind)), hazard


def convert(
    arithmetic: Arithmetic, data: Array, source: ValueType, target: ValueType
) -> tuple[Array, Hazard | None]:
    value = arithmetic.loaded(data, source)
    result = stored(arithmetic, arithmetic.cast(value, source, target), target)
    if source.kind == "float" and target.is_integer and not arithmetic.is_symbolic(value):
        return result, (FaultKind.BAD_CAST, undefined.is_bad_cast(value, target))
    return result, None


def stored(arithmetic: Arithmetic, value: Value, kind: ValueType) -> Array:
    array = np.asarray(value)
    return array if array.dtype == object else array.astype(arithmetic.dtype(kind), copy=False)


def _hazard(
    arithmetic: Arithmetic, name: str, kind: ValueType, a: Array, b: Array, result: Array
) -> Hazard | None:
    if name in undefined.SHIFTS:
        return FaultKind.BAD_SHIFT, undefined.is_bad_shift(kind, b)
    if arithmetic.wraps(kind):
        return None
    if name in undefined.CAN_OVERFLOW:
        return FaultKind.OVERFLOW, undefined.overflows(name, kind, a, b, result)
    return None


def _integer_power(
    arithmetic: Arithmetic, kind: ValueType, operands: Sequence[Array]
) -> tuple[Array, Hazard | None]:
    reals = [convert(arithmetic, operand, kind, FLOAT64)[0] for operand in operands]
    return convert(arithmetic, compute(arithmetic, "pow", FLOAT64, reals)[0], FLOAT64, kind)
