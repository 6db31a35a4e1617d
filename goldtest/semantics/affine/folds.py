"""Lists the operands of a sum, a product, a minimum or a maximum, however it is nested."""

from __future__ import annotations

from dataclasses import dataclass, replace

import islpy as isl

from goldtest.semantics.affine import sets
from goldtest.semantics.affine.operations import (
    apply,
    constant_of,
    folding_name,
    neutral,
    second_operand,
)
from goldtest.semantics.affine.terms import (
    FloatConstant,
    Fold,
    Formula,
    Operation,
    Piecewise,
    is_always_defined,
    spells_infinity,
    subterms,
)

_TOTAL = frozenset({"add", "sub", "mul", "negate", "cast", "select", "min", "max", "fabs"})


@dataclass(frozen=True, eq=False)
class OperandSet:
    """One operand for each of `points`, whose first coordinates are those of the whole fold.

    `time` orders the operands of one fold, where their order matters, and is empty elsewhere.
    """

    points: isl.Set
    value: Formula
    time: isl.MultiAff

    @property
    def rank(self) -> int:
        return sets.rank_of(self.points)


def in_sequence(name: str, term: Formula, rank: int) -> tuple[Formula, list[OperandSet]] | None:
    """`term` as a first value, and the operands that are combined with it one after another.

    None if their order is not known.
    """
    if not isinstance(term, Operation | Fold) or folding_name(term) != name:
        return term, []
    found = in_sequence(name, term.start if isinstance(term, Fold) else term.operands[0], rank)
    if found is None or (isinstance(term, Fold) and not term.is_ordered):
        return None
    start, operands = found

    def turn(rank: int) -> isl.MultiAff:
        return sets.function(rank, [sets.constant(rank, len(operands))]).as_multi_aff()

    if isinstance(term, Operation):
        everywhere = sets.universe(rank)
        return start, [
            *operands,
            OperandSet(everywhere, second_operand(term, everywhere), turn(rank)),
        ]
    own = [
        OperandSet(
            each.points, each.value, turn(sets.rank_of(each.points)).flat_range_product(each.time)
        )
        for each in term.contributions
    ]
    return start, [*operands, *own]


def in_any_order(name: str, term: Formula, points: isl.Set) -> list[OperandSet]:
    """The operands of `term` at `points`, without those that change nothing."""
    match term:
        case Operation() if folding_name(term) == name:
            both = term.operands[0], second_operand(term, points)
            return [each for inner in both for each in in_any_order(name, inner, points)]
        case Operation(name="negate", operands=(subtracted,)) if name == "add":
            found = in_any_order(name, subtracted, points)
            return [replace(each, value=_negated(each.value, each.points)) for each in found]
        case Fold() if term.name == name:
            found = in_any_order(name, term.start, points)
            for each in term.contributions:
                outer = sets.widened(points, sets.rank_of(each.points))
                found += in_any_order(name, each.value, each.points.intersect(outer))
            return found
        case Piecewise():
            cases = [(points.intersect(chosen), inner) for chosen, inner in term.cases]
            return [each for s, t in cases if not s.is_empty() for each in in_any_order(name, t, s)]
    if _is_constant(term, neutral(name, term.type)):
        return []
    if name == "add" and not (zeros := _zeros(term, points)).is_empty():
        points = points.subtract(zeros).coalesce()
    return (
        []
        if points.is_empty()
        else [OperandSet(points, term, sets.picking(sets.rank_of(points), ()))]
    )


def _negated(term: Formula, where: isl.Set) -> Formula:
    if isinstance(term, Operation) and term.name == "negate":
        return term.operands[0]
    return apply("negate", term.type, [term], where)


def _is_constant(term: Formula, value: float) -> bool:
    return value == (term.value if isinstance(term, FloatConstant) else constant_of(term))


def _is_always_finite(term: Formula) -> bool:
    """Whether `term` is a real number for all real inputs, as a logarithm or a quotient is not."""
    for each in subterms(term):
        if isinstance(each, Operation) and each.type.kind == "float" and each.name not in _TOTAL:
            divisor = each.operands[-1]
            if each.name != "div" or not isinstance(divisor, FloatConstant) or not divisor.value:
                return False
    return not spells_infinity(term)


def _zeros(term: Formula, points: isl.Set) -> isl.Set:
    """Points at which `term` is zero, as a product with padding is."""
    rank = sets.rank_of(points)
    match term:
        case Piecewise():
            return sets.union(rank, (_zeros(t, points.intersect(s)) for s, t in term.cases))
        case Operation(name="cast", operands=(value,)):
            return _zeros(value, points)
        case Operation(name="mul", operands=(a, b)):
            zeros = _zeros(a, points), _zeros(b, points)
            found = [zeros[0].intersect(zeros[1])]
            for own, other in zip(zeros, (b, a), strict=True):
                if is_always_defined(other) and _is_always_finite(other):
                    found.append(own)
            return sets.union(rank, found)
    return points if _is_constant(term, 0) else sets.nothing(rank)
