"""Works out what a program's values are, as terms over its inputs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TypeAlias
from weakref import WeakKeyDictionary

import islpy as isl

from goldtest.semantics.affine import sets
from goldtest.semantics.affine.dataflow import Accumulation, LastStore, RegionFlow
from goldtest.semantics.affine.operations import apply
from goldtest.semantics.affine.program import (
    AffineProgram,
    LoadedValue,
    Region,
    StoreStatement,
    Touch,
    time_function,
)
from goldtest.semantics.affine.terms import (
    Affine,
    Contribution,
    Fold,
    Formula,
    InputElement,
    Lookup,
    Membership,
    Operation,
    Piecewise,
    Unwritten,
    composed,
    piecewise,
)
from goldtest.semantics.model.types import ValueType

Contents: TypeAlias = Callable[[isl.MultiAff, isl.Set], Formula]
"""Gives the element of a tensor at some indices, for each point of a set."""

# A store that feeds itself this often is taken for a recurrence, which has no closed form.
_DEEPEST_REPEAT = 3
_flows: WeakKeyDictionary[AffineProgram, dict[Region, RegionFlow]] = WeakKeyDictionary()


def arbitrary(tensor: object, kind: ValueType) -> Contents:
    """The contents of an input."""
    return lambda indices, where: InputElement(kind, tensor, indices)


class Values:
    """The values of one call. `contents` has what the parameters hold at first, by position.

    Each method takes a function `at`, and gives a term for its result at each point of `where`.
    """

    def __init__(self, program: AffineProgram, contents: Mapping[int, Contents] | None = None):
        if contents is None:
            regions = program.parameters.items()
            contents = {at: arbitrary(at, region.buffer.type.scalar) for at, region in regions}
        self.program = program
        self._contents = {program.parameters[at]: each for at, each in contents.items()}
        self._flows = _flows.setdefault(program, {})
        self._open: Counter[StoreStatement] = Counter()

    def flow(self, region: Region) -> RegionFlow:
        if region not in self._flows:
            self._flows[region] = RegionFlow(region)
        return self._flows[region]

    def result(self, position: int) -> Contents:
        """What a parameter holds in the end."""
        return lambda at, where: self._load(self.program.results[position], at, where)

    def on_instances(self, term: Formula, instances: isl.Set) -> Formula:
        """A term of a statement, at its own instances."""
        return self.of(term, sets.identity(sets.rank_of(instances)), instances)

    def of(self, term: Formula, at: isl.MultiAff, where: isl.Set) -> Formula:
        """A term of a statement, with its loads resolved."""
        match term:
            case Affine() | Membership():
                moved = composed(term, at)
                if moved.overflows is not None and moved.overflows.is_disjoint(where):
                    return replace(moved, overflows=None)
                return moved
            case Operation():
                operands = [self.of(operand, at, where) for operand in term.operands]
                return apply(term.name, term.type, operands, where)
            case Piecewise():
                cases = []
                for points, value in term.cases:
                    chosen = points.preimage_multi_aff(at)
                    if not where.is_disjoint(chosen):
                        cases.append((chosen, self.of(value, at, where.intersect(chosen))))
                return piecewise(term.type, cases)
            case LoadedValue(keys=()):
                return self._load(term.touch, at, where)
            case LoadedValue():
                return self._look_up(term, at, where)
        return term

    def _look_up(self, term: LoadedValue, at: isl.MultiAff, where: isl.Set) -> Formula:
        keys = tuple(self.of(key, at, where) for key in term.keys)
        rank = sets.rank_of(where)
        known = [key.value for key in keys if isinstance(key, Affine) and key.overflows is None]
        if len(known) == len(keys):
            points = isl.PwMultiAff.from_multi_aff(at).flat_range_product(
                sets.function(rank, known)
            )
            cases = _cases_of(points, where)
            return piecewise(term.type, [(s, self._load(term.touch, p, s)) for s, p in cases])
        point = _extended(at, len(keys))
        inside = sets.widened(where, rank + len(keys))
        inside = inside.intersect(term.touch.points.preimage_multi_aff(point))
        return Lookup(term.type, keys, inside, self._load(term.touch, point, inside))

    def _load(self, load: Touch, at: isl.MultiAff, where: isl.Set) -> Formula:
        kind = load.region.buffer.type.scalar
        cases: list[tuple[isl.Set, Formula]] = []
        if not load.is_in_bounds:
            inside = load.points.preimage_multi_aff(at)
            if not where.is_subset(inside):
                cases.append((where.subtract(inside), Unwritten(kind)))
                where = where.intersect(inside)
        sources = self.flow(load.region).sources(load)
        for source in sources:
            points = where
            if len(sources) > 1:
                points = where.intersect(source.points.preimage_multi_aff(at))
            if not points.is_empty():
                cases.append((points, self._from_source(load, source, at, points)))
        return piecewise(kind, cases)

    def _from_source(
        self, load: Touch, source: LastStore, at: isl.MultiAff, where: isl.Set
    ) -> Formula:
        kind = load.region.buffer.type.scalar
        instance = (
            None
            if source.instance is None
            else _simplified(source.instance.pullback_multi_aff(at), where)
        )
        if source.store is not None and instance is not None:
            start = self._stored(source.store, source.store.value, instance, where)
        elif contents := self._contents.get(load.region):
            address = sets.simplified(load.address.pullback_multi_aff(at), where)
            start = piecewise(kind, [(s, contents(a, s)) for s, a in _cases_of(address, where)])
        else:
            start = Unwritten(kind)
        flow = self.flow(load.region)
        contributions = []
        is_ordered = True
        for each in flow.accumulations:
            touch = each.store.touch
            orders = [(flow.order(touch, load), at, True)]
            if source.store is not None and instance is not None:
                orders.append((flow.order(source.store.touch, touch), instance, False))
            if all(order is not False for order, _, _ in orders):
                address = flow.in_digits(load).address.pullback_multi_aff(at)
                contributions += self._contributions(each, address, orders, where)
                is_ordered &= each.is_ordered
        if not contributions:
            return start
        return Fold(kind, flow.accumulations[0].name, start, tuple(contributions), is_ordered)

    def _contributions(
        self,
        accumulation: Accumulation,
        address: isl.PwMultiAff,
        orders: list[tuple[isl.Set | bool, isl.MultiAff, bool]],
        where: isl.Set,
    ) -> list[Contribution]:
        """The operands of the instances that store to `address`, and that are in `orders`.

        An order comes with the other point of its pairs, and says whether that is the second.
        """
        rank, place = sets.rank_of(where), accumulation.store.touch.place
        by_address = self.flow(accumulation.store.touch.region).instances(accumulation)
        further = by_address.dim(sets.IN) - address.dim(sets.OUT)
        outer = sets.picking(rank + further, range(rank))
        own = sets.picking(rank + further, range(rank, rank + further))
        key = address.pullback_multi_aff(outer).flat_range_product(
            isl.PwMultiAff.from_multi_aff(own)
        )
        instances = by_address.pullback_pw_multi_aff(key)
        found = []
        for points, instance in _cases_of(instances, sets.widened(where, rank + further)):
            for order, other, is_second in orders:
                if not isinstance(order, bool):
                    pair = [instance, other.pullback_multi_aff(outer)][:: 1 if is_second else -1]
                    points = points.intersect(
                        order.preimage_multi_aff(pair[0].flat_range_product(pair[1]))
                    )
            if points.is_empty():
                continue
            instance = _simplified(instance, points)
            for number, operand in enumerate(accumulation.operands):
                time = (*place.full_time, number)
                value = self._stored(accumulation.store, operand, instance, points)
                times = time_function(time, place.rank, len(time)).pullback_multi_aff(instance)
                found.append(Contribution(points, value, times))
        return found

    def _stored(
        self, store: StoreStatement, term: Formula, at: isl.MultiAff, where: isl.Set
    ) -> Formula:
        if self._open[store] >= _DEEPEST_REPEAT:
            raise sets.OutOfReach(f"a recurrence through {store.touch.region.buffer.name}")
        self._open[store] += 1
        try:
            return self.of(term, at, where)
        finally:
            self._open[store] -= 1


def _cases_of(function: isl.PwMultiAff, where: isl.Set) -> list[tuple[isl.Set, isl.MultiAff]]:
    """The pieces of a function that have points in `where`, with those points."""
    cases = [
        (where.intersect(points.gist(where)), piece) for points, piece in sets.pieces(function)
    ]
    return [(points, piece) for points, piece in cases if not points.is_empty()]


def _simplified(function: isl.MultiAff, where: isl.Set) -> isl.MultiAff:
    return function.gist(where) if function.involves_locals() else function


def _extended(at: isl.MultiAff, count: int) -> isl.MultiAff:
    """`at` for points with `count` more coordinates, which are passed on."""
    rank = at.dim(sets.IN)
    outer = at.pullback_multi_aff(sets.picking(rank + count, range(rank)))
    return outer.flat_range_product(sets.picking(rank + count, range(rank, rank + count)))
