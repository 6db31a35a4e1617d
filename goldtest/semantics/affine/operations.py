"""Applies TIR's operators to terms. What is affine stays so, with its wrapping and overflow."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import islpy as isl
import numpy as np

from goldtest.semantics.affine import sets
from goldtest.semantics.affine.terms import (
    Affine,
    FloatConstant,
    Fold,
    Formula,
    Membership,
    Operation,
    piecewise,
)
from goldtest.semantics.interpreter.undefined import DIVISIONS
from goldtest.semantics.model.types import BOOL, ValueType

# The operators whose operands may be put in another order.
FOLDING = ("add", "mul", "min", "max")
_COMPARISONS: dict[str, Callable[[isl.PwAff, isl.PwAff], isl.Set]] = {
    "eq": isl.PwAff.eq_set,
    "ne": isl.PwAff.ne_set,
    "lt": isl.PwAff.lt_set,
    "le": isl.PwAff.le_set,
    "gt": isl.PwAff.gt_set,
    "ge": isl.PwAff.ge_set,
}
# The type in which addresses are computed. Nothing overflows it.
WHOLE = ValueType("a whole number", "int", 512, 1, None, -(2**511), 2**511)
# A function of the point, with its least and its greatest value.
_Bounded = tuple[isl.PwAff, int, int]


def literal(kind: ValueType, value: int | float, rank: int) -> Formula:
    if kind.kind == "bool":
        return Membership(kind, sets.universe(rank) if value else sets.nothing(rank))
    if kind.is_integer:
        return integer(kind, (int(value) - kind.low) % (1 << kind.bits) + kind.low, rank)
    if kind.kind != "float" or kind.dtype is None:
        raise sets.OutOfReach(f"a constant of type {kind}")
    with np.errstate(all="ignore"):
        return FloatConstant(kind, float(kind.dtype.type(value)))


def integer(kind: ValueType, value: int, rank: int) -> Affine:
    return Affine(kind, sets.constant(rank, value), value, value)


def neutral(name: str, kind: ValueType) -> int | float:
    """The operand that changes nothing in a fold."""
    if name not in FOLDING or kind.kind == "bool":
        raise sets.OutOfReach(f"a reduction by {name} of {kind}")
    least, most = (kind.low, kind.high) if kind.is_integer else (-math.inf, math.inf)
    return {"add": 0, "mul": 1, "min": most, "max": least}[name]


def constant_of(term: Formula) -> int | None:
    """The integer that `term` is everywhere, as far as its bounds show."""
    is_constant = isinstance(term, Affine) and term.low == term.high and term.overflows is None
    return term.low if isinstance(term, Affine) and is_constant else None


def apply(name: str, kind: ValueType, operands: Sequence[Formula], where: isl.Set) -> Formula:
    """The result, of type `kind`, of an operator. It is right at the points of `where`."""
    result: Formula | None = None
    match operands:
        case [value] if name == "cast" and value.type is kind:
            result = value
        case [FloatConstant(value=value)] if name == "cast" and kind.kind == "float":
            result = literal(kind, value, 0)
        case [Affine() as a] if name == "cast" and kind.is_integer:
            result = _fitted(kind, (a.value, a.low, a.high), a.overflows, where, wraps=True)
        case [Membership() as a] if name == "cast" and kind.is_integer:
            result = Affine(kind, a.points.indicator_function(), 0, 1, a.overflows)
        case [FloatConstant(value=number)] if name == "negate":
            result = FloatConstant(kind, -number)
        case [Affine() as a] if name == "negate":
            result = Affine(kind, a.value.neg(), -a.high, -a.low, a.overflows)
        case [Membership() as a] if name == "not":
            result = Membership(BOOL, a.points.complement(), a.overflows)
        case [Membership() as a, Membership() as b] if name in ("and", "or"):
            points = a.points.intersect(b.points) if name == "and" else a.points.union(b.points)
            result = Membership(BOOL, points, _either(a.overflows, b.overflows))
        case [Affine() as a, Affine() as b] if name in _COMPARISONS:
            points = _COMPARISONS[name](a.value, b.value)
            result = Membership(BOOL, points, _either(a.overflows, b.overflows))
        case [Affine() as a, Affine() as b] if name in DIVISIONS and _is_below(a, b, where):
            result = a if name.endswith("mod") else integer(kind, 0, sets.rank_of(where))
        case [Affine() as a, Affine() as b] if kind.is_integer:
            if exact := _arithmetic(name, a, b):
                overflows = _either(a.overflows, b.overflows)
                result = _fitted(kind, exact, overflows, where, kind.wraps or name == "shift_left")
        case [Membership(overflows=None) as condition, then, otherwise] if name == "select":
            result = _select(condition.points, then, otherwise, where)
    return result or _spelled_one_way(name, kind, operands, where)


def whole(name: str, a: Affine, b: Affine, where: isl.Set) -> Affine:
    """Arithmetic on addresses."""
    result = apply(name, WHOLE, (a, b), where)
    if not isinstance(result, Affine):
        raise sets.OutOfReach("an address that is not affine")
    return result


def most_elements(index: ValueType) -> int:
    """The largest buffer that counts as within an index type.

    The last 128th of the type's range is left for rounding up to whole tiles, and no memory has
    more than 2 ** 48 elements.
    """
    return min(index.high - index.high // 128, 1 << 48)


def _spelled_one_way(
    name: str, kind: ValueType, operands: Sequence[Formula], where: isl.Set
) -> Formula:
    """The operation, with no `>` or `>=` and no subtraction of a constant."""
    match name, operands:
        case "gt" | "ge", (a, b):
            return Operation(kind, name.replace("g", "l"), (b, a))
        case "sub", (a, FloatConstant() | Affine(overflows=None) as b) if (
            not kind.wraps or kind.kind == "float"
        ):
            if isinstance(b, FloatConstant) or kind.low < b.low == b.high:
                return Operation(kind, "add", (a, apply("negate", kind, [b], where)))
    return Operation(kind, name, tuple(operands))


def folding_name(term: Formula) -> str | None:
    """The operator of the fold that `term` is a part of, if any. A difference is a sum."""
    if not isinstance(term, Operation | Fold) or term.type.kind == "bool":
        return None
    return "add" if term.name == "sub" else term.name if term.name in FOLDING else None


def second_operand(term: Operation, where: isl.Set) -> Formula:
    """The operand that `term` folds into its first."""
    operand = term.operands[1]
    return apply("negate", term.type, [operand], where) if term.name == "sub" else operand


def _is_below(a: Affine, b: Affine, where: isl.Set) -> bool:
    """Whether `a` is its own remainder by a divisor that is no constant."""
    if b.low == b.high or a.overflows is not None or b.overflows is not None:
        return False
    return where.is_subset(a.value.nonneg_set().intersect(a.value.lt_set(b.value)))


def _arithmetic(name: str, a: Affine, b: Affine) -> _Bounded | None:
    """The result as a whole number of any size. None if it is not affine."""
    if name == "add":
        return a.value.add(b.value), a.low + b.low, a.high + b.high
    if name == "sub":
        return a.value.sub(b.value), a.low - b.high, a.high - b.low
    if name == "min":
        return a.value.min(b.value), min(a.low, b.low), min(a.high, b.high)
    if name == "max":
        return a.value.max(b.value), max(a.low, b.low), max(a.high, b.high)
    if name in ("mul", "bitwise_and") and b.low != b.high:
        a, b = b, a
    return _with_constant(name, a, b.low) if b.low == b.high else None


def _with_constant(name: str, a: Affine, b: int) -> _Bounded | None:
    if name in ("shift_left", "shift_right") and 0 <= b < a.type.bits:
        name, b = "mul" if name == "shift_left" else "floordiv", 1 << b
    if name == "bitwise_and" and b >= 0 and b & (b + 1) == 0:
        name, b = "floormod", b + 1
    if name in ("div", "mod") and a.low >= 0:
        name = f"floor{name}"
    if name == "mul":
        ends = a.low * b, a.high * b
        return a.value.scale_val(sets.number(b)), min(ends), max(ends)
    if b <= 0:
        return None
    divisor = sets.constant(a.value.dim(sets.IN), b)
    is_in_one_period = a.low // b == a.high // b
    match name:
        case "floordiv" if is_in_one_period:
            return sets.constant(a.value.dim(sets.IN), a.low // b), a.low // b, a.low // b
        case "floordiv":
            return a.value.div(divisor).floor(), a.low // b, a.high // b
        case "floormod" if is_in_one_period:
            return a.value.add_constant_val(sets.number(-(a.low // b) * b)), a.low % b, a.high % b
        case "floormod":
            return a.value.mod_val(sets.number(b)), 0, b - 1
        case "div":
            return a.value.tdiv_q(divisor), a.low // b, max(a.high, 0) // b
        case "mod":
            return a.value.tdiv_r(divisor), 1 - b, b - 1
    return None


def _fitted(
    kind: ValueType, exact: _Bounded, overflows: isl.Set | None, where: isl.Set, wraps: bool
) -> Affine:
    """A whole number as a value of type `kind`: where it does not fit, it wraps or is poison."""
    value, low, high = exact
    if kind.low <= low and high <= kind.high:
        return Affine(kind, value, low, high, overflows)
    rank = sets.rank_of(where)
    too_low = value.lt_set(sets.constant(rank, kind.low))
    outside = where.intersect(too_low.union(value.gt_set(sets.constant(rank, kind.high))))
    if outside.is_empty():
        return Affine(kind, value, max(low, kind.low), min(high, kind.high), overflows)
    if not wraps:
        return Affine(kind, value, kind.low, kind.high, _either(overflows, outside))
    shifted = value.add_constant_val(sets.number(-kind.low)).mod_val(sets.number(1 << kind.bits))
    wrapped = shifted.add_constant_val(sets.number(kind.low))
    return Affine(kind, wrapped, kind.low, kind.high, overflows)


def _select(holds: isl.Set, then: Formula, otherwise: Formula, where: isl.Set) -> Formula:
    if where.is_subset(holds):
        return then
    if where.is_disjoint(holds):
        return otherwise
    fails = holds.complement()
    if not isinstance(then, Affine | Membership) or not isinstance(otherwise, Affine | Membership):
        return piecewise(then.type, [(holds, then), (fails, otherwise)])
    overflows = _either(
        None if then.overflows is None else then.overflows.intersect(holds),
        None if otherwise.overflows is None else otherwise.overflows.intersect(fails),
    )
    if isinstance(then, Affine) and isinstance(otherwise, Affine):
        value = then.value.intersect_domain(holds).union_add(
            otherwise.value.intersect_domain(fails)
        )
        low, high = min(then.low, otherwise.low), max(then.high, otherwise.high)
        return Affine(then.type, value, low, high, overflows)
    assert isinstance(then, Membership) and isinstance(otherwise, Membership)
    points = then.points.intersect(holds).union(otherwise.points.intersect(fails))
    return Membership(BOOL, points, overflows)


def _either(a: isl.Set | None, b: isl.Set | None) -> isl.Set | None:
    if a is None or b is None:
        return b if a is None else a
    return a.union(b)
