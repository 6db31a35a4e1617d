"""Operators that work element by element, with NumPy's broadcasting."""

from __future__ import annotations

import math
from functools import partial

from goldtest.semantics.interpreter.relax.element_types import is_float
from goldtest.semantics.interpreter.relax.operators.table import operator
from goldtest.semantics.interpreter.relax.tensor import Operand, Tensor, apply, select

_SAME_NAME = """
    acos acosh asin asinh atan atan2 atanh ceil cos cosh erf exp floor isnan log round sigmoid
    sin sinh sqrt tan tanh trunc rsqrt
"""
#: The operators that are one operation of the arithmetic, and its name for each.
_PRIMITIVES = {name: name for name in _SAME_NAME.split()} | {
    "add": "add",
    "subtract": "sub",
    "multiply": "mul",
    "divide": "div",
    "floor_divide": "floordiv",
    "mod": "mod",
    "power": "pow",
    "maximum": "max",
    "minimum": "min",
    "equal": "eq",
    "not_equal": "ne",
    "less": "lt",
    "less_equal": "le",
    "greater": "gt",
    "greater_equal": "ge",
    "bitwise_and": "bitwise_and",
    "bitwise_or": "bitwise_or",
    "bitwise_xor": "bitwise_xor",
    "bitwise_not": "bitwise_not",
    "left_shift": "shift_left",
    "right_shift": "shift_right",
}
for _name, _primitive in _PRIMITIVES.items():
    operator(_name)(partial(apply, _primitive))


@operator("negative")
def negative(x: Tensor) -> Tensor:
    return -x


@operator("abs")
def absolute(x: Tensor) -> Tensor:
    if is_float(x.dtype):
        return apply("abs", x)
    return select(x < 0, -x, x) if x.dtype.startswith("int") else x


@operator("floor_mod")
def floor_mod(a: Operand, b: Operand) -> Tensor:
    if isinstance(a, Tensor) and is_float(a.dtype):
        return a - apply("floor", a / b) * b
    return apply("floormod", a, b)


@operator("square")
def square(x: Tensor) -> Tensor:
    return x * x


@operator("sign")
def sign(x: Tensor) -> Tensor:
    if x.dtype.startswith("uint"):
        return select(x > 0, x.scalar(1), x)
    return select(x > 0, x.scalar(1), select(x < 0, x.scalar(-1), x.scalar(0)))


@operator("isinf")
def isinf(x: Tensor) -> Tensor:
    if not is_float(x.dtype):
        return x.context.full(x.shape, False, "bool")
    return logical_and(apply("eq", apply("abs", x), math.inf), logical_not(apply("isnan", x)))


@operator("isfinite")
def isfinite(x: Tensor) -> Tensor:
    return logical_and(logical_not(isinf(x)), logical_not(apply("isnan", x)))


@operator("logical_not")
def logical_not(x: Tensor) -> Tensor:
    return apply("not", x.cast("bool")).cast(x.dtype)


@operator("logical_and")
def logical_and(a: Tensor, b: Tensor) -> Tensor:
    return apply("and", a.cast("bool"), b.cast("bool")).cast(a.dtype)


@operator("logical_or")
def logical_or(a: Tensor, b: Tensor) -> Tensor:
    return apply("or", a.cast("bool"), b.cast("bool")).cast(a.dtype)


@operator("logical_xor")
def logical_xor(a: Tensor, b: Tensor) -> Tensor:
    return apply("bitwise_xor", a.cast("bool"), b.cast("bool")).cast(a.dtype)


@operator("log_add_exp")
def log_add_exp(a: Tensor, b: Tensor) -> Tensor:
    return apply("log", apply("exp", a) + apply("exp", b))


@operator("clip")
def clip(x: Tensor, low: Operand, high: Operand) -> Tensor:
    return apply("max", apply("min", x, high), low)


@operator("ewise_fma")
def ewise_fma(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    return a * b + c


@operator("where")
def where(condition: Tensor, chosen: Tensor, otherwise: Tensor) -> Tensor:
    return select(condition, chosen, otherwise)


@operator("astype", "wrap_param")
def astype(x: Tensor, *, dtype: str) -> Tensor:
    return x.cast(dtype)
