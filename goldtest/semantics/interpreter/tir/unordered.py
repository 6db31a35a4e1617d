"""Finds two accesses of one element, one of them a store, that an `Ordering` leaves unordered."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.memory import Memory
from goldtest.semantics.interpreter.tir.lanes import Lane, lane_number
from goldtest.semantics.interpreter.tir.ordering import NEVER, Event, Ordering
from goldtest.semantics.interpreter.tir.races import in_units, unit_of
from goldtest.semantics.model.gpu import WARP


class RacingAccess(NamedTuple):
    event: Event
    lane: Lane


class Unordered(NamedTuple):
    """`is_unfinished` says that the first is asynchronous, and its end was not waited for."""

    first: RacingAccess
    second: RacingAccess
    is_unfinished: bool


def find(ordering: Ordering, spend: Callable[[int], None]) -> Unordered | None:
    """A race among the recorded events."""
    by_memory: dict[Memory, list[Event]] = defaultdict(list)
    for event in ordering.events:
        memory = event.access.memory
        by_memory[memory.reuses or memory].append(event)
    for events in by_memory.values():
        if any(event.access.is_store for event in events):
            if race := _History(ordering, events, spend).race():
                return race
    return None


class _History:
    """The accesses to the stored elements of one memory: a row for each, by element and time."""

    def __init__(self, ordering: Ordering, events: list[Event], spend: Callable[[int], None]):
        self._ordering, self._events, self._spend = ordering, events, spend
        self._shapes: list[tuple[int, ...]] = []
        self._unit = unit_of(event.access for event in events)
        cells = [self._cells(event) for event in events]
        is_store = np.array([event.access.is_store for event in events])
        stored = np.concatenate([cells[number][0] for number in np.flatnonzero(is_store)])
        element, agent, rank = (np.concatenate(column) for column in zip(*cells, strict=True))
        spend(2 * len(element))
        number = np.repeat(np.arange(len(events)), [len(each[0]) for each in cells])
        rows = np.flatnonzero(np.isin(element, stored))
        rows = rows[np.argsort(element[rows], kind="stable")]
        spend(10 * len(rows))
        self._element, self._agent = element[rows], agent[rows]
        self._rank, self._number = rank[rows], number[rows]
        self._is_store = is_store[self._number]
        self._describe_rows()

    def _cells(self, event: Event) -> tuple[Array, Array, Array]:
        """For each running lane of an event: its element, its agent, and its rank among lanes."""
        address = in_units(event.access, self._unit).reshape(*event.access.address.shape, -1)
        address, agents = np.broadcast_arrays(address, event.agents[..., None])
        self._shapes.append(address.shape)
        address = address.ravel()
        ranks = np.flatnonzero(address >= 0)
        agents = agents.ravel()[ranks]
        # Other clusters are checked apart, so each has elements of its own here.
        clusters, width = self._ordering.count // self._ordering.width, self._ordering.width
        return address[ranks] * clusters + agents // width, agents, ranks

    def _describe_rows(self) -> None:
        """Gives each row its times, its clock, the column that tells of its end, and its value."""
        events, number = self._events, self._number
        self._start = np.array([event.time for event in events])[number]
        self._size = np.array([event.size for event in events])[number]
        self._operation = np.array([event.operation for event in events])[number]
        self._is_atomic = np.array([event.access.is_atomic for event in events])[number]
        self._end, self._column = self._start.copy(), self._agent % self._ordering.width
        views, self._value = np.zeros((2, len(number)), np.int64)
        self._exchanged = np.full(len(number), NEVER)
        order = np.argsort(number, kind="stable")
        parts = np.split(order, np.searchsorted(number[order], np.arange(1, len(events))))
        for event, shape, rows in zip(events, self._shapes, parts, strict=True):
            agents = self._agent[rows]
            views[rows] = event.views[agents]
            if event.exchanged is not None:
                self._exchanged[rows] = event.exchanged[agents]
            if event.access.stored is not None:
                values = np.broadcast_to(np.asarray(event.access.stored)[..., None], shape)
                self._value[rows] = values.flat[self._rank[rows]]
            if event.transfer is not None and event.transfer.columns is not None:
                self._column[rows] = event.transfer.columns[agents]
            elif event.transfer is not None:
                self._end[rows] = event.ends[agents]
        used, self._view = np.unique(views, return_inverse=True)
        self._clocks = np.array([self._ordering.clocks[view] for view in used.tolist()])

    def race(self) -> Unordered | None:
        """Each access is compared with the stores next to it. If those are in order, all are."""
        rows, element = np.arange(len(self._element)), self._element
        if len(rows) < 2:
            return None
        before = np.maximum.accumulate(np.where(self._is_store, rows, -1))[:-1]
        after = np.minimum.accumulate(np.where(self._is_store, rows, len(rows))[::-1])[::-1]
        loads = rows[~self._is_store & (after < len(rows))]
        first = np.concatenate([before[before >= 0], loads])
        second = np.concatenate([rows[1:][before >= 0], after[loads]])
        same = element[first] == element[second]
        first, second = first[same], second[same]
        suspects = element[first[~self._are_ordered(first, second)]]
        # An element that only ever gets one value, and is not loaded, has no race.
        differs = ~self._is_store[first] | ~self._is_store[second]
        differs |= self._value[first] != self._value[second]
        for suspect in np.intersect1d(suspects, element[first[differs]]).tolist():
            start, stop = np.searchsorted(element, (suspect, suspect + 1))
            if race := self._race_among(rows[start:stop]):
                return race
        return None

    def _race_among(self, rows: Array) -> Unordered | None:
        """Compares all accesses of one element. A store of what is there anyway is harmless."""
        stores = rows[self._is_store[rows]]
        self._spend(len(stores) * len(rows) // 4 + 3000)
        for chunk in np.array_split(rows, len(stores) * len(rows) // (1 << 20) + 1):
            store, other = np.broadcast_arrays(stores[:, None], chunk)
            first, second = np.minimum(store, other), np.maximum(store, other)
            ordered = self._are_ordered(first.ravel(), second.ravel()).reshape(store.shape)
            known = np.where(ordered & (store <= other), store, -1).max(axis=0)
            is_settled = (known >= 0) & (self._is_store[chunk] | ~self._is_atomic[known])
            harmless = is_settled & (self._value[store] == self._value[known])
            racing = ~ordered & ~harmless & (store != other)
            if racing.any():
                return self._unordered(first[racing][0], second[racing][0])
        return None

    def _are_ordered(self, first: Array, second: Array) -> Array:
        """Whether each access of `first` has ended for the later one of `second`."""
        is_same_agent = self._agent[first] == self._agent[second]
        ordered: Array = self._clocks[self._view[second], self._column[first]] >= self._end[first]
        is_own = is_same_agent & (self._size[second] == 1)
        is_own &= self._column[first] < self._ordering.width
        ordered |= is_own & (self._end[first] <= self._start[second])
        by_group = (self._size[first] > 1) & (self._column[first] < self._ordering.width)
        ordered[by_group] = self._group_has_ended(first[by_group], second[by_group])
        warps = self._ordering.group_numbers(WARP)
        in_warp = warps[self._agent[first]] == warps[self._agent[second]]
        in_warp &= self._size[second] <= WARP
        ordered |= in_warp & (self._exchanged[first] <= self._start[second])
        operation = self._operation[first]
        ordered |= is_same_agent & (operation > 0) & (operation == self._operation[second])
        return ordered

    def _group_has_ended(self, first: Array, second: Array) -> Array:
        """The same, where any thread of a group may have made the earlier access."""
        ordering = self._ordering
        key = self._number[first] * ordering.count + self._agent[first]
        key = key * len(self._clocks) + self._view[second]
        _, samples, inverse = np.unique(key, return_index=True, return_inverse=True)
        answers = np.zeros(len(samples), bool)
        for index, (a, b) in enumerate(zip(first[samples], second[samples], strict=True)):
            event, agent = self._events[self._number[a]], self._agent[a]
            size = min(event.size, ordering.threads - agent % ordering.threads)
            members = agent + np.arange(size)
            ends = event.time if event.transfer is None else event.ends[members]
            answers[index] = np.all(self._clocks[self._view[b], members % ordering.width] >= ends)
        return answers[inverse]

    def _unordered(self, first: int, second: int) -> Unordered:
        sides = []
        for row in (first, second):
            number = self._number[row]
            lane = lane_number(self._rank[row], self._shapes[number])[:-1]
            sides.append(RacingAccess(self._events[number], lane))
        is_counted = self._column[first] >= self._ordering.width
        is_unfinished = is_counted or self._start[second] < self._end[first]
        return Unordered(sides[0], sides[1], bool(is_unfinished))
