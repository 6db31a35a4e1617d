"""Finds the store whose value each load gets, and the accumulations since then.

An accumulation is a store such as `B[i] = B[i] + x`. A load gets the value of the last store that
is none, combined with the operand `x` of each accumulation in between. So no induction is needed.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import islpy as isl

from goldtest.semantics.affine import sets
from goldtest.semantics.affine.digits import digits_of
from goldtest.semantics.affine.operations import folding_name, second_operand
from goldtest.semantics.affine.program import (
    LoadedValue,
    Region,
    StoreStatement,
    Touch,
    earlier,
    time_function,
)
from goldtest.semantics.affine.terms import Formula, Operation


@dataclass(frozen=True)
class LastStore:
    """At `points` a load gets what `instance` of `store` wrote, or else the first contents."""

    points: isl.Set
    store: StoreStatement | None = None
    instance: isl.MultiAff | None = None


@dataclass(frozen=True, eq=False)
class Accumulation:
    """A store that combines its element with each of `operands` in turn, by the operator `name`."""

    store: StoreStatement
    name: str
    operands: tuple[Formula, ...]
    is_ordered: bool


class RegionFlow:
    """The dataflow through one region."""

    def __init__(self, region: Region) -> None:
        found = [each for each in map(_as_accumulation, region.stores) if each is not None]
        repeated = [each for each in found if not each.store.touch.relation.is_injective()]
        repeated += [each for each in found if not each.store.is_ordered]
        # Any one operator would do. That of the innermost loop is the one that cannot be unrolled.
        name = max(repeated, key=lambda a: a.store.touch.place.rank).name if repeated else None
        self.accumulations = [each for each in found if each.name == name]
        accumulating = {each.store for each in self.accumulations}
        self._stores = [store for store in region.stores if store not in accumulating]
        self._touches = [store.touch for store in region.stores]
        self._in_digits: dict[Touch, Touch] = {}
        self._instances: dict[Accumulation, isl.PwMultiAff] = {}
        self._sources: dict[Touch, list[LastStore]] = {}
        self._orders: dict[tuple[Touch, Touch], isl.Set | bool] = {}
        self._last: dict[StoreStatement, isl.PwMultiAff] = {}

    @cached_property
    def _digits(self) -> isl.PwMultiAff:
        return digits_of(self._touches, self._touches[0].address.dim(sets.OUT))

    def in_digits(self, touch: Touch) -> Touch:
        """`touch`, with the address in the form that the answers here take."""
        if touch not in self._in_digits:
            address = self._digits.pullback_pw_multi_aff(touch.address)
            self._in_digits[touch] = replace(touch, address=sets.simplified(address, touch.points))
        return self._in_digits[touch]

    def instances(self, accumulation: Accumulation) -> isl.PwMultiAff:
        """From an address in digits and further coordinates to an instance that stores there.

        Each instance is reached once. The further coordinates are as few as is easy to see.
        """
        if accumulation not in self._instances:
            touch = self.in_digits(accumulation.store.touch)
            rank, address = touch.place.rank, touch.address
            free = tuple(at for at in range(rank) if not address.involves_dims(sets.IN, at, 1))
            for positions in (free, range(rank)):
                further = isl.Map.from_multi_aff(sets.picking(rank, positions))
                inverse = touch.relation.flat_range_product(further).reverse()
                if inverse.is_single_valued():
                    break
            self._instances[accumulation] = inverse.lexmin_pw_multi_aff().coalesce()
        return self._instances[accumulation]

    def sources(self, load: Touch) -> list[LastStore]:
        """The last store before each point of `load` that is no accumulation."""
        if load not in self._sources:
            self._sources[load] = self._find_sources(load)
        return self._sources[load]

    def order(self, first: Touch, second: Touch) -> isl.Set | bool:
        """The pairs of points with one address, at which `first` comes before `second`.

        A bool if the answer is the same for all of them.
        """
        if (first, second) not in self._orders:
            pairs = first.relation.apply_range(second.relation.reverse())
            ranks = sets.rank_of(first.points), sets.rank_of(second.points)
            times = first.place.full_time, second.place.full_time
            before = earlier(times[0], ranks[0], times[1], ranks[1])
            order: isl.Set | bool = before.wrap().flatten()
            if pairs.is_disjoint(before):
                order = False
            elif pairs.is_disjoint(before.complement()):
                order = True
            self._orders[first, second] = order
        return self._orders[first, second]

    def _find_sources(self, load: Touch) -> list[LastStore]:
        stores = [store for store in self._stores if self.order(store.touch, load) is not False]
        if not stores:
            return [LastStore(load.points)]
        if len(stores) == 1 and self.order(stores[0].touch, load) is True:
            address = self.in_digits(load).address
            writers = {stores[0]: self._last_of_all(stores[0]).pullback_pw_multi_aff(address)}
        else:
            touches = [self.in_digits(touch) for touch in (*(s.touch for s in stores), load)]
            writers = {stores[at]: found for at, found in _last_writers(touches).items()}
        found = []
        unwritten = load.points
        for store, instances in writers.items():
            for points, instance in sets.pieces(instances):
                if not load.points.is_disjoint(points):
                    points = points.gist(load.points)
                    found.append(LastStore(points, store, instance))
                    unwritten = unwritten.subtract(points)
        return found if unwritten.is_empty() else [*found, LastStore(unwritten.coalesce())]

    def _last_of_all(self, store: StoreStatement) -> isl.PwMultiAff:
        """From an address to the last instance of `store` that writes it."""
        if store not in self._last:
            touch = self.in_digits(store.touch)
            order = tuple(
                part.position for part in touch.place.full_time if not isinstance(part, int)
            )
            rank = touch.place.rank
            in_time = touch.relation.reverse().apply_range(
                isl.Map.from_multi_aff(sets.picking(rank, order))
            )
            back = sets.picking(rank, tuple(order.index(position) for position in range(rank)))
            last = in_time.lexmax_pw_multi_aff().coalesce()
            self._last[store] = isl.PwMultiAff.from_multi_aff(back).pullback_pw_multi_aff(last)
        return self._last[store]


def _last_writers(touches: list[Touch]) -> dict[int, isl.PwMultiAff]:
    """The last of `touches` is a load. From each of its points to the instance that it reads."""
    length = max(len(touch.place.full_time) for touch in touches)
    accesses: list[isl.UnionMap] = []
    times: list[isl.UnionMap] = []
    for number, touch in enumerate(touches):
        time = time_function(touch.place.full_time, sets.rank_of(touch.points), length)
        for maps, relation in ((accesses, touch.relation), (times, isl.Map.from_multi_aff(time))):
            maps.append(isl.UnionMap.from_map(relation.set_tuple_name(sets.IN, f"S{number}")))
    question = isl.UnionAccessInfo.from_sink(accesses[-1])
    question = question.set_must_source(reduce(isl.UnionMap.union, accesses[:-1]))
    flow = question.set_schedule_map(reduce(isl.UnionMap.union, times)).compute_flow()
    dependences: list[isl.Map] = []
    flow.get_must_dependence().foreach_map(dependences.append)
    found = {}
    for dependence in dependences:
        number = int((dependence.get_tuple_name(sets.IN) or "")[1:])
        unnamed = dependence.reset_tuple_id(sets.IN).reset_tuple_id(sets.OUT)
        found[number] = unnamed.reverse().lexmax_pw_multi_aff().coalesce()
    return dict(sorted(found.items()))


def _as_accumulation(store: StoreStatement) -> Accumulation | None:
    value, name = store.value, folding_name(store.value)
    if name is None:
        return None
    operands: list[Formula] = []
    while isinstance(value, Operation) and folding_name(value) == name:
        left, right = value.operands[0], second_operand(value, store.touch.points)
        if _is_old_value(right, store):
            # With a NaN, the minimum and the maximum depend on the order of their operands.
            commutes = name in ("add", "mul") or value.type.is_integer
            return Accumulation(store, name, (left, *operands), store.is_ordered and commutes)
        value, operands = left, [right, *operands]
    if _is_old_value(value, store):
        return Accumulation(store, name, tuple(operands), store.is_ordered)
    return None


def _is_old_value(term: Formula, store: StoreStatement) -> bool:
    """Whether `term` loads the element that `store` is about to write."""
    if (
        not isinstance(term, LoadedValue)
        or term.keys
        or term.touch.region is not store.touch.region
    ):
        return False
    is_own_load = term.touch.place.time == store.touch.place.time
    return is_own_load and term.touch.relation.is_equal(store.touch.relation)
