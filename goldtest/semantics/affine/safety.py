"""Reads a function with all that may go wrong in it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

import islpy as isl

from goldtest.semantics.affine import sets
from goldtest.semantics.affine.equality import Leeway, TermComparison
from goldtest.semantics.affine.program import AffineProgram, Region, Requirement, Touch
from goldtest.semantics.affine.races import find_race
from goldtest.semantics.affine.statements import read_function
from goldtest.semantics.affine.terms import (
    Affine,
    Formula,
    Unwritten,
    is_always_defined,
    points_where,
    subterms,
)
from goldtest.semantics.affine.values import Values, arbitrary
from goldtest.semantics.implied_barriers import BarrierHistory
from goldtest.semantics.interpreter.tir.facts import facts_of
from goldtest.semantics.model import tir


def analyse(
    function: tir.PrimFunc,
    integers: Mapping[tir.Var, Affine],
    sizes: isl.Set,
    barriers: BarrierHistory,
) -> AffineProgram:
    """The program, with its races among its hazards.

    As in the interpreter, a race on a block's buffer gives each parallel iteration its own copy.
    """
    movable = facts_of(function).movable
    privatised: frozenset[tir.Buffer] = frozenset()
    while True:
        program = read_function(function, integers, sizes, barriers, privatised)
        values = Values(program)
        races = {region: find_race(region, values) for region in program.regions}
        racing = {region.buffer for region, race in races.items() if race is not None}
        if racing & movable.keys() <= privatised:
            program.hazards += [race for race in races.values() if race is not None]
            return program
        privatised |= racing & movable.keys()


def unwritten_elements(program: AffineProgram, position: int, fresh: Collection[int]) -> isl.Set:
    """The elements of a parameter that may be left with what nothing wrote.

    The parameters at `fresh` start out so.
    """
    regions = {at: region for at, region in program.parameters.items() if at not in fresh}
    values = Values(program, {at: arbitrary(at, r.buffer.type.scalar) for at, r in regions.items()})
    result = program.results[position]
    if not _may_meet_unwritten(values, result, regions.values()):
        return sets.nothing(result.place.rank)

    def pick(leaf: Formula, points: isl.Set) -> isl.Set:
        return points if isinstance(leaf, Unwritten) else sets.nothing(sets.rank_of(points))

    term = values.result(position)(sets.identity(result.place.rank), result.points)
    return points_where(term, result.points, pick)


def _may_meet_unwritten(values: Values, result: Touch, filled: Collection[Region]) -> bool:
    """False if each load comes after a store, which is quicker to see than what results hold."""
    regions = values.program.regions
    for load in (result, *(load for region in regions for load in region.loads)):
        if not load.is_in_bounds:
            return True
        if load.region not in filled and not load.points.is_empty():
            if any(source.store is None for source in values.flow(load.region).sources(load)):
                return True
    stored = (term for region in regions for s in region.stores for term in subterms(s.value))
    return any(isinstance(term, Unwritten) for term in stored)


def unmet(requirement: Requirement, values: Values, given: Iterable[Values] = ()) -> isl.Set:
    """The instances at which a requirement may fail.

    Those are left out at which one of the calls `given` fails too, as it requires the same.
    """
    instances, rank = requirement.place.instances, requirement.place.rank
    terms = [values.on_instances(term, instances) for term in requirement.values]
    undefined = sets.nothing(rank) if all(map(is_always_defined, terms)) else instances
    forbidden = requirement.forbidden
    wide = sets.rank_of(forbidden)
    for position, term in enumerate(terms, rank):
        if isinstance(term, Affine):
            value = term.value.pullback_multi_aff(sets.picking(wide, range(rank)))
            forbidden = forbidden.intersect(value.eq_set(sets.coordinate(wide, position)))
    for other, known in ((v, each) for v in given for each in v.program.requirements):
        if undefined.is_empty() and forbidden.is_empty():
            break
        if known.is_certain and _are_alike(known, requirement):
            own = [other.on_instances(term, known.place.instances) for term in known.values]
            candidates = isl.Map.from_domain_and_range(known.place.instances, instances)
            pairs = TermComparison(Leeway(), searches=True).all_equal(own, terms, candidates)
            undefined = undefined.subtract(pairs.range())
            wider = pairs.add_dims(sets.IN, len(terms)).add_dims(sets.OUT, len(terms))
            for offset in range(len(terms)):
                wider = wider.equate(sets.IN, known.place.rank + offset, sets.OUT, rank + offset)
            forbidden = forbidden.subtract(known.forbidden.apply(wider))
    return undefined.union(sets.shortened(forbidden, rank))


def _are_alike(a: Requirement, b: Requirement) -> bool:
    return a.use == b.use and [term.type for term in a.values] == [term.type for term in b.values]
