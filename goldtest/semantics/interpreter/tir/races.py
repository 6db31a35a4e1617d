"""Logs the accesses of lanes that run side by side, and finds those whose order matters."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.memory import Address, Memory
from goldtest.semantics.interpreter.poison import Codes, Value
from goldtest.semantics.interpreter.tir.lanes import Lane, Moment, element_text, lane_number
from goldtest.semantics.model.types import ValueType

IDLE = -1


@dataclass(slots=True)
class Access:
    """Loads or stores of the same addresses, from time `first` to time `last`.

    `address` is IDLE in lanes that do not run. `stored` identifies what the last store wrote, and
    `changes` says where an earlier one wrote something else. `undo` is what the first overwrote.
    Those that are `is_atomic` count as stores of one value that nothing else stores. `verb` is
    for the messages about what is no plain load or store.
    """

    memory: Memory
    kind: ValueType
    address: Array
    is_store: bool
    first: int
    last: int
    name: str
    indices: tuple[Value, ...]
    moment: Moment
    stored: Value = None
    changes: Value = False
    undo: tuple[Address, Value, Codes | None] | None = None
    is_atomic: bool = False
    verb: str = ""

    def key(self) -> Hashable:
        address = self.address
        kind = self.kind, self.is_store, self.is_atomic
        return self.memory, kind, address.shape, address.tobytes()

    def describe(self, lane: Lane) -> str:
        verb = self.verb or ("the store to" if self.is_store else "the load of")
        return f"{verb} {element_text(self.name, self.indices, lane)}"


class AccessLog:
    """The accesses made in a region, with repeated ones merged. `depth` counts the logs above."""

    def __init__(self, depth: int = 0) -> None:
        self.depth = depth
        self.accesses: dict[Hashable, Access] = {}

    def add(self, key: Hashable, access: Access) -> None:
        earlier = self.accesses.setdefault(key, access)
        if earlier is access or access.stored is None:
            earlier.last = access.last
            return
        changes = earlier.changes | access.changes | (earlier.stored != access.stored)
        self.accesses[key] = replace(
            earlier, last=access.last, stored=access.stored, changes=changes
        )

    def absorb(self, inner: AccessLog) -> None:
        """Adds the accesses of an inner region, but not those of memory that is private here."""
        for key, access in inner.accesses.items():
            if access.memory.depth <= self.depth:
                self.add(key, access)

    def undo(self) -> None:
        for access in reversed(self.accesses.values()):
            if access.undo is not None:
                access.memory.write(access.kind, *access.undo)


# An access, and the number of the iteration or thread that each of its lanes is.
Numbered = tuple[Access, Array]


@dataclass(frozen=True)
class Race:
    """A store and another access of the same element, each with its lane."""

    store: tuple[Access, Lane]
    other: tuple[Access, Lane]


def conflicts(accesses: Iterable[Numbered]) -> Iterator[list[Numbered]]:
    """The accesses of each memory in which one lane touches what another stores."""
    by_memory: dict[Memory, list[Numbered]] = defaultdict(list)
    for numbered in accesses:
        memory = numbered[0].memory
        by_memory[memory.reuses or memory].append(numbered)
    for group in by_memory.values():
        if any(access.is_store for access, _ in group) and _has_conflict(group):
            yield group


def _has_conflict(group: list[Numbered]) -> bool:
    unit = unit_of(access for access, _ in group)
    stores, loads = [], []
    for access, numbers in group:
        address = in_units(access, unit)
        if address.ndim > access.address.ndim:
            numbers = numbers[..., None]
        pair = np.empty((2, *np.broadcast_shapes(address.shape, numbers.shape)), np.int64)
        pair[0], pair[1] = address, numbers
        if access.is_store:
            stores.append(pair.reshape(2, -1))
        else:
            loads.append(pair.reshape(2, -1))
    addresses, lanes = np.concatenate(stores + loads, axis=1)
    count = sum(pair.shape[1] for pair in stores)
    running = addresses >= 0
    if not running.all():
        count = int(np.count_nonzero(running[:count]))
        addresses, lanes = addresses[running], lanes[running]
        if not count:
            return False
    addresses = _dense(addresses)
    owners = np.full(addresses.max() + 1, IDLE)
    owners[addresses[:count]] = lanes[:count]
    found = owners[addresses]
    return bool(np.count_nonzero((found != lanes) & (found != IDLE)))


def unit_of(accesses: Iterable[Access], in_step: bool = False) -> int:
    """The bits of the smallest element. Unless lanes are `in_step`, each stores a byte at least."""
    return max(min(access.kind.bits for access in accesses), 1 if in_step else 8)


def in_units(access: Access, unit: int) -> Address:
    """The addresses in elements of `unit` bits, along a new last axis if there are several."""
    parts = access.kind.bits // unit
    if parts <= 1:
        return access.address if parts else access.address * access.kind.bits // unit
    return access.address[..., None] * parts + np.arange(parts)


def _dense(numbers: Array) -> Address:
    """Small numbers that are equal where `numbers` are."""
    numbers = numbers - numbers.min()
    if numbers.max() > 16 * len(numbers) + 4096:
        return np.unique(numbers, return_inverse=True)[1]
    return numbers


def find_race(group: list[Numbered], in_step: bool = False) -> Race | None:
    """A conflict whose outcome depends on the order of the lanes.

    Lanes may store the same value to one element, and each may then load what it has stored.
    Lanes that are `in_step`, as those of a vector are, may also conflict in the order of the loop.
    """
    table = _Table(group, unit_of((access for access, _ in group), in_step))
    contested = table.contested()
    if in_step:
        contested &= table.out_of_order()
    rows = np.flatnonzero(contested[table.element])
    if not len(rows):
        return None
    rows = rows[table.element[rows] == table.element[rows].min()]
    rows = rows[np.argsort(table.lane[rows], kind="stable")]
    for store in rows[table.is_store[rows]]:
        others = rows[table.lane[rows] != table.lane[store]]
        differing = others[~table.is_store[others] | (table.value[others] != table.value[store])]
        if len(differing):
            return Race(table.source(store), table.source(differing[0]))
    store = rows[table.is_store[rows]][0]
    return Race(table.source(store), table.source(rows[table.lane[rows] != table.lane[store]][0]))


class _Table:
    """The accesses of one memory, with one row for each lane of each."""

    def __init__(self, group: list[Numbered], unit: int) -> None:
        self._group = group
        self._shapes = []
        parts = []
        for number, (access, lanes) in enumerate(group):
            stored = 0 if access.stored is None else access.stored
            columns = [lanes, access.is_store, access.first, access.last, stored, access.changes]
            columns.append(access.is_atomic)
            address = in_units(access, unit).reshape(*access.address.shape, -1)
            arrays = np.broadcast_arrays(address, *(np.asarray(c)[..., None] for c in columns))
            self._shapes.append(arrays[0].shape)
            rows = np.flatnonzero(arrays[0] >= 0)
            parts.append([a.ravel()[rows] for a in arrays] + [np.full(len(rows), number), rows])
        address, *rest = (np.concatenate(column) for column in zip(*parts, strict=True))
        self.lane, self.is_store, self.first, self.last, self.value, self.changes = rest[:6]
        self.is_atomic, self._access, self._rank = rest[6:]
        self.element = np.unique(address, return_inverse=True)[1]
        self._elements = int(self.element.max()) + 1

    def source(self, row: int) -> tuple[Access, Lane]:
        number = self._access[row]
        return self._group[number][0], lane_number(self._rank[row], self._shapes[number])[:-1]

    def contested(self) -> Array:
        """For each element, whether what is loaded from it or left in it depends on the order."""
        stores, loads = self.is_store, ~self.is_store
        pair = np.unique(self.element * (self.lane.max() + 1) + self.lane, return_inverse=True)[1]
        first_store = np.full(pair.max() + 1, np.iinfo(np.int64).max)
        np.minimum.at(first_store, pair[stores], self.first[stores])
        last_store = np.full(pair.max() + 1, -1)
        np.maximum.at(last_store, pair[stores], self.last[stores])

        loads_from_others = self._any(loads & (self.first < first_store[pair]))
        changes = self._differs(self.value, stores) | self._any(stores & self.changes)
        ends_differently = self._differs(self.value, stores & (self.last == last_store[pair]))
        is_shared = self._any(stores) & self._differs(self.lane, np.ones(len(pair), bool))
        found: Array = loads_from_others | ends_differently | (changes & self._any(loads))
        found |= self._any(self.is_atomic) & self._any(~self.is_atomic)
        return found & is_shared

    def out_of_order(self) -> Array:
        """For each element, whether a later lane gets to it before an earlier one."""
        twice = np.concatenate([np.arange(len(self.lane))] * 2)
        times = np.concatenate([self.first, self.last])
        rows = twice[np.lexsort((self.lane[twice], times, self.element[twice]))]
        rank = self.element[rows] * (self.lane.max() + 1) + self.lane[rows]
        after_store = np.maximum.accumulate(np.where(self.is_store[rows], rank, -1)) > rank
        after_any = np.maximum.accumulate(rank) > rank
        return self._any(rows[after_store | (after_any & self.is_store[rows])])

    def _any(self, rows: Array) -> Array:
        found = np.zeros(self._elements, bool)
        found[self.element[rows]] = True
        return found

    def _differs(self, column: Array, rows: Array) -> Array:
        sample = np.zeros(self._elements, column.dtype)
        sample[self.element[rows]] = column[rows]
        return self._any(rows & (sample[self.element] != column))
