"""Compares two PrimFuncs."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import islpy as isl

from goldtest.semantics.affine import sets
from goldtest.semantics.affine.calls import ArgumentForm, bind_parameters
from goldtest.semantics.affine.equality import Leeway, TermComparison
from goldtest.semantics.affine.program import AffineProgram
from goldtest.semantics.affine.safety import analyse, unmet
from goldtest.semantics.affine.sets import OutOfReach
from goldtest.semantics.affine.terms import (
    Affine,
    Fold,
    Formula,
    Membership,
    Operation,
    points_where,
    subterms,
)
from goldtest.semantics.affine.values import Values
from goldtest.semantics.implied_barriers import BarrierHistory
from goldtest.semantics.model import tir
from goldtest.semantics.outcome import FaultKind


@dataclass(frozen=True)
class Doubt:
    """The least `sizes` at which something is not proved.

    With a `fault`, that may happen in the output's `call`, by its number. With an `element`, that
    may differ in the tensor among the results that `position` counts. In a graph, `kernel` names
    the first call that seems to be at fault.
    """

    sizes: Mapping[str, int]
    fault: FaultKind | None = None
    call: int | None = None
    position: int = 0
    element: tuple[int, ...] | None = None
    kernel: str = ""


def read_pair(
    before: tir.PrimFunc,
    after: tir.PrimFunc,
    arguments: list[ArgumentForm],
    sizes: isl.Set,
    barriers: tuple[BarrierHistory, BarrierHistory],
) -> tuple[AffineProgram, AffineProgram]:
    """Both programs. The second is for those of `sizes` at which the first may be defined."""
    first = analyse(before, bind_parameters(before, arguments, sizes), sizes, barriers[0])
    # A load that may stray is equal to nothing, but a store that may is left out of the dataflow.
    strays = any(not s.touch.is_in_bounds for region in first.regions for s in region.stores)
    for hazard in first.hazards:
        if hazard.kind in (FaultKind.RACE, FaultKind.DIVERGENT_BARRIER, FaultKind.FAILED_ASSERTION):
            raise OutOfReach(f"an input that may have a {hazard.kind.value}")
        if hazard.is_certain:
            sizes = sizes.subtract(sets.sizes_of(hazard.points)).coalesce()
        elif hazard.kind is not FaultKind.OUT_OF_BOUNDS or strays:
            raise OutOfReach(f"an input that may have a fault ({hazard.kind.value})")
    return first, analyse(after, bind_parameters(after, arguments, sizes), sizes, barriers[1])


def compare_kernels(before: AffineProgram, after: AffineProgram) -> Leeway | list[Doubt]:
    """The leeway with which `after` is defined and equal wherever `before` is defined."""
    doubts = [Doubt(sets.least_point(h.points)[0], h.kind, 0) for h in after.hazards]
    if not doubts:
        return _compare_values(before, after, after.sizes)
    # A wrong value may show at smaller sizes than any fault.
    sizes = after.sizes.subtract(sets.union(0, (sets.sizes_of(h.points) for h in after.hazards)))
    with suppress(OutOfReach):
        if isinstance(more := _compare_values(before, after, sizes.coalesce()), list):
            doubts += more
    return doubts


def _compare_values(
    before: AffineProgram, after: AffineProgram, sizes: isl.Set
) -> Leeway | list[Doubt]:
    if sizes.is_empty():
        raise OutOfReach("an input that is undefined at every size")
    old, new, doubts = Values(before), Values(after), []
    for requirement in after.requirements:
        if not (instances := unmet(requirement, new, [old])).is_empty():
            doubts.append(Doubt(sets.least_point(instances)[0]))
    defined = sizes
    for hazard in before.hazards:
        defined = defined.subtract(sets.sizes_of(hazard.points))
    leeway = Leeway()
    for number, (position, result) in enumerate(after.results.items()):
        if not before.parameters[position].stores and not result.region.stores:
            continue
        points = result.points.intersect(sets.widened(sizes, result.place.rank))
        everywhere = sets.identity(result.place.rank)
        a, b = (values.result(position)(everywhere, points) for values in (old, new))
        needed, unequal = least_leeway(a, b, points, after_overflow=True)
        leeway |= needed
        if not unequal.is_empty():
            doubts += doubts_among(unequal, number)
        defined = defined.subtract(sets.sizes_of(_where_overflowed(a, points)))
    if not doubts and defined.is_empty():
        raise OutOfReach("an input that may be undefined at every size")
    return doubts or leeway


def least_leeway(
    a: Formula, b: Formula, points: isl.Set, after_overflow: bool
) -> tuple[Leeway, isl.Set]:
    """The leeway that two terms need to be equal on `points`, and where even that does not do."""
    pairs = points.identity()
    tried: list[set[Operation | Fold]] = []
    folds = [t for term in (a, b) for t in subterms(term) if isinstance(t, Operation | Fold)]
    needed, unequal = Leeway(), pairs
    for floats, integers in ((False, False), (True, False), (False, True), (True, True)):
        leeway = Leeway(floats, integers, after_overflow)
        reordered = {term for term in folds if leeway.reorders(term)}
        if reordered not in tried:
            tried.append(reordered)
            needed, unequal = Leeway(floats, integers), TermComparison(leeway).unequal(a, b, pairs)
            if unequal.is_empty():
                break
    return needed, unequal.domain()


def _where_overflowed(term: Formula, points: isl.Set) -> isl.Set:
    def pick(leaf: Formula, points: isl.Set) -> isl.Set:
        if isinstance(leaf, Affine | Membership) and leaf.overflows is not None:
            return points.intersect(leaf.overflows)
        return sets.nothing(sets.rank_of(points))

    return points_where(term, points, pick)


def doubts_among(elements: isl.Set, position: int) -> list[Doubt]:
    """The first of the elements, and at the same sizes the last."""
    sizes, first = sets.least_point(elements)
    last = sets.least_point(sets.at_sizes(elements, sizes).neg())[1]
    corners = dict.fromkeys([first, tuple(-index for index in last)])
    return [Doubt(sizes, position=position, element=element) for element in corners]
