"""Terms: what a value is at each point of a set, in closed form. They are compared by identity."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import islpy as isl

from goldtest.semantics.affine import sets
from goldtest.semantics.model.types import ValueType


@dataclass(frozen=True, eq=False)
class Formula:
    """A value of a scalar type."""

    type: ValueType


@dataclass(frozen=True, eq=False)
class Affine(Formula):
    """An integer from `low` to `high`. At the points of `overflows` it is poison instead."""

    value: isl.PwAff
    low: int
    high: int
    overflows: isl.Set | None = None


@dataclass(frozen=True, eq=False)
class Membership(Formula):
    """A bool that is true on `points`. At the points of `overflows` it is poison instead."""

    points: isl.Set
    overflows: isl.Set | None = None


@dataclass(frozen=True, eq=False)
class FloatConstant(Formula):
    value: float


@dataclass(frozen=True, eq=False)
class Unwritten(Formula):
    """What memory holds that nothing wrote, or that is not there. It is equal to nothing."""


@dataclass(frozen=True, eq=False)
class Operation(Formula):
    """An operator or a pure intrinsic, "cast", "select", or "negate" for what is subtracted."""

    name: str
    operands: tuple[Formula, ...]


@dataclass(frozen=True, eq=False)
class InputElement(Formula):
    """An element of a tensor whose contents are arbitrary, and that `tensor` identifies.

    Unless it `is_argument`, it may be poison, or an infinity that the program spells out.
    """

    tensor: object
    indices: isl.MultiAff
    is_argument: bool = True


@dataclass(frozen=True, eq=False)
class Piecewise(Formula):
    """The sets of `cases` have no point in common."""

    cases: tuple[tuple[isl.Set, Formula], ...]


@dataclass(frozen=True, eq=False)
class Lookup(Formula):
    """`body` at the point that has the values of `keys` as further coordinates.

    If that point is not `inside`, it is a load out of bounds.
    """

    keys: tuple[Formula, ...]
    inside: isl.Set
    body: Formula


@dataclass(frozen=True, eq=False)
class Contribution:
    """The operands that one statement gives to a fold.

    `points` has further coordinates, which tell the operands apart. `time` orders the operands.
    """

    points: isl.Set
    value: Formula
    time: isl.MultiAff


@dataclass(frozen=True, eq=False)
class Fold(Formula):
    """`start`, combined by the operator `name` with one operand after another.

    Unless `is_ordered`, the operands are combined in some order other than that of their times.
    """

    name: str
    start: Formula
    contributions: tuple[Contribution, ...]
    is_ordered: bool = True


def parts_of(term: Formula) -> tuple[Formula, ...]:
    """The terms directly within `term`."""
    match term:
        case Operation():
            return term.operands
        case Piecewise():
            return tuple(value for _, value in term.cases)
        case Lookup():
            return (*term.keys, term.body)
        case Fold():
            return (term.start, *(each.value for each in term.contributions))
    return ()


def subterms(term: Formula) -> Iterator[Formula]:
    """`term` and every term within it."""
    pending = [term]
    while pending:
        inner = pending.pop()
        yield inner
        pending += parts_of(inner)


def piecewise(kind: ValueType, cases: list[tuple[isl.Set, Formula]]) -> Formula:
    """The term that has these cases, which cover all points of interest."""
    return cases[0][1] if len(cases) == 1 else Piecewise(kind, tuple(cases))


def composed(term: Affine | Membership, inner: isl.MultiAff) -> Affine | Membership:
    """`term` at the point that `inner` gives."""
    overflows = None if term.overflows is None else term.overflows.preimage_multi_aff(inner)
    if isinstance(term, Affine):
        return replace(term, value=term.value.pullback_multi_aff(inner), overflows=overflows)
    return replace(term, points=term.points.preimage_multi_aff(inner), overflows=overflows)


def at_rank(term: Affine, rank: int) -> Affine:
    """A term from an outer loop, for points that have `rank` coordinates."""
    moved = deepened(term, term.value.dim(sets.IN), rank)
    assert isinstance(moved, Affine)
    return moved


def deepened(term: Formula, rank: int, new_rank: int) -> Formula:
    """A term that loads nothing, for points that have more coordinates."""
    if rank == new_rank:
        return term
    outer = sets.picking(new_rank, range(rank))
    match term:
        case Affine() | Membership():
            return composed(term, outer)
        case Operation():
            return replace(term, operands=tuple(deepened(t, rank, new_rank) for t in term.operands))
        case Piecewise():
            cases = [
                (sets.widened(s, new_rank), deepened(t, rank, new_rank)) for s, t in term.cases
            ]
            return Piecewise(term.type, tuple(cases))
        case FloatConstant() | Unwritten():
            return term
    raise sets.OutOfReach("a loaded value that is used outside its statement")


def is_always_defined(term: Formula) -> bool:
    """Whether `term` is never poison, whatever the inputs hold."""
    return not any(map(_may_be_poison, subterms(term)))


def _may_be_poison(term: Formula) -> bool:
    match term:
        case Affine() | Membership():
            return term.overflows is not None
        case InputElement():
            return not term.is_argument
        case Operation(name="clz"):
            return True
        case Operation(name="cast"):
            return term.type.is_integer and term.operands[0].type.kind == "float"
        case Operation(name="shift_left" | "shift_right", operands=(_, amount)):
            return not (
                isinstance(amount, Affine) and 0 <= amount.low <= amount.high < term.type.bits
            )
        case Operation() | Fold():
            return not term.type.wraps and term.name in ("add", "sub", "mul", "div", "floordiv")
    return isinstance(term, Unwritten | Lookup)


def spells_infinity(term: Formula) -> bool:
    return any(isinstance(t, FloatConstant) and not math.isfinite(t.value) for t in subterms(term))


def points_where(
    term: Formula, points: isl.Set, leaf: Callable[[Formula, isl.Set], isl.Set]
) -> isl.Set:
    """The points at which `term` may use a term without parts, at a point that `leaf` picks."""
    rank = sets.rank_of(points)
    match term:
        case Piecewise():
            found = [points_where(t, points.intersect(s), leaf) for s, t in term.cases]
        case Operation():
            found = [points_where(t, points, leaf) for t in term.operands]
        case Lookup():
            found = [points_where(t, points, leaf) for t in term.keys]
            wider = sets.widened(points, rank + len(term.keys))
            found.append(points_where(term.body, term.inside.intersect(wider), leaf))
        case Fold():
            found = [points_where(term.start, points, leaf)]
            for each in term.contributions:
                inner = each.points.intersect(sets.widened(points, sets.rank_of(each.points)))
                found.append(points_where(each.value, inner, leaf))
        case _:
            return leaf(term, points)
    return sets.union(rank, (sets.shortened(part, rank) for part in found))
