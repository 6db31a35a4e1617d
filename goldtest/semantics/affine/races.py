"""Finds the accesses of one address that nothing orders, of which one is a store.

The only such pairs that are let pass are stores of the same value. The interpreter lets more
pass, so a hazard is not yet a race.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

import islpy as isl

from goldtest.semantics.affine import sets
from goldtest.semantics.affine.equality import Leeway, TermComparison
from goldtest.semantics.affine.program import (
    Place,
    PossibleFault,
    Region,
    StoreStatement,
    Time,
    Touch,
    earlier,
)
from goldtest.semantics.affine.values import Values
from goldtest.semantics.outcome import FaultKind


def find_race(region: Region, values: Values) -> PossibleFault | None:
    """A race that may happen on `region`."""
    for store, load in itertools.product(region.stores, region.loads):
        for pairs in _unordered(store.touch, load):
            return _hazard(store.touch, load, pairs)
    for first, second in itertools.combinations_with_replacement(region.stores, 2):
        for pairs in _unordered(first.touch, second.touch):
            differing = _differing(first, second, pairs, values)
            if not differing.is_empty():
                return _hazard(first.touch, second.touch, differing)
    return None


def _hazard(store: Touch, other: Touch, pairs: isl.Map) -> PossibleFault:
    keys = pairs.dim(sets.OUT) - other.place.rank
    instances = pairs.project_out(sets.OUT, other.place.rank, keys)
    return PossibleFault(FaultKind.RACE, (store.place, other.place), instances.wrap().flatten())


def _differing(
    first: StoreStatement, second: StoreStatement, pairs: isl.Map, values: Values
) -> isl.Map:
    """The pairs of instances that are not known to store the same value."""
    try:
        a, b = (values.on_instances(store.value, store.touch.points) for store in (first, second))
    except sets.OutOfReach:
        return pairs
    return TermComparison(Leeway()).unequal(a, b, pairs)


def _unordered(store: Touch, other: Touch) -> Iterator[isl.Map]:
    """Sets of pairs of points that have one address and no order. None of them is empty."""
    for tied, lanes, meet in _lanes(store.place, other.place, store.region):
        if all(position in store.region.copy for position in lanes):
            continue
        pairs = _addresses(store).apply_range(_addresses(other).reverse())
        for position in tied:
            pairs = pairs.equate(sets.IN, position, sets.OUT, position)
        for position in lanes:
            for order in (isl.Map.order_lt, isl.Map.order_gt):
                apart = order(pairs, sets.IN, position, sets.OUT, position)
                if meet and not apart.is_empty():
                    apart = _without_barrier(apart, store.place, other.place, store.region)
                if not apart.is_empty():
                    yield apart
            pairs = pairs.equate(sets.IN, position, sets.OUT, position)


def _addresses(touch: Touch) -> isl.Map:
    """What each point touches, where copies that reuse one memory are not told apart."""
    relation = touch.relation
    for position in reversed(touch.region.reused):
        relation = relation.project_out(sets.OUT, touch.region.copy.index(position), 1)
    return relation


def _lanes(a: Place, b: Place, region: Region) -> Iterator[tuple[Sequence[int], list[int], bool]]:
    """Each way in which instances of two places run side by side.

    It is the coordinates that they share, those in which they differ, and whether barriers count.
    """
    kernel = a.launch if a.launch is b.launch else None
    threads = [] if kernel is None else kernel.positions("threadIdx")
    if kernel is not None:
        blocks = kernel.positions("blockIdx")
        yield range(kernel.outer), blocks, False
        in_block = [*range(kernel.outer), *blocks]
        if a.in_turn is not None and a.in_turn == b.in_turn:
            yield in_block, [at for at in threads if at not in a.in_turn[1]], False
        else:
            yield in_block, threads, True
    seen = set(threads if kernel is None else kernel.axes.values())
    for (loop, position), (other, _) in zip(a.loops, b.loops, strict=False):
        if loop is not other:
            break
        if loop.kind != "serial" and position is not None and position not in seen:
            seen.add(position)
            # The virtual threads of a real one meet at its barriers.
            meet = position in a.in_step and region.buffer.scope.startswith("shared")
            yield [at for at in range(position) if at not in threads], [position], meet


def _without_barrier(pairs: isl.Map, a: Place, b: Place, region: Region) -> isl.Map:
    """The pairs of points of one block that no barrier separates."""
    assert a.launch is not None
    ranks = pairs.dim(sets.IN), pairs.dim(sets.OUT)
    if region.is_exchanged or region.buffer.scope in a.launch.implied:
        times = _in_whole_vectors(a), _in_whole_vectors(b)
        pairs = pairs.subtract(earlier(times[0], ranks[0], times[1], ranks[1]))
        return pairs.subtract(earlier(times[1], ranks[1], times[0], ranks[0]).reverse())
    for barrier in a.launch.barriers:
        for (first, second), (m, n) in (((a, b), ranks), ((b, a), ranks[::-1])):
            to_barrier = earlier(first.time, m, barrier.time, barrier.rank)
            from_barrier = earlier(barrier.time, barrier.rank, second.time, n)
            apart = to_barrier.intersect_range(barrier.instances).apply_range(from_barrier)
            pairs = pairs.subtract(apart).reverse()
    return pairs


def _in_whole_vectors(place: Place) -> Time:
    """The time of a statement without the loops whose iterations may run side by side."""
    lanes = {at for loop, at in place.loops if loop.kind in ("parallel", "vectorized")}
    return tuple(t for t in place.time if isinstance(t, int) or t.position not in lanes)
