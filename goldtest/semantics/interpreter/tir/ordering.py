"""Keeps track of what happens before what, where a block's barriers alone do not tell.

An *agent* is one thread of one of the blocks that run side by side. What it knows is a vector
clock: for each thread of its cluster, the time up to which it is ordered after that thread's
accesses. Each mbarrier has a column too, for the copies that it counts. Agents share equal clocks.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.memory import Memory
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.interpreter.tir.lanes import Lane, Mask, Moment, along
from goldtest.semantics.interpreter.tir.races import Access, in_units
from goldtest.semantics.model.gpu import BULK_QUEUE
from goldtest.semantics.outcome import unsupported

NEVER = 1 << 62
_MOST_MBARRIERS = 256


@dataclass(eq=False)
class Transfer:
    """Asynchronous work. Each array has an entry for each agent.

    In a `queue`, it belongs to the commit number `batch`, and its loads and stores end when the
    agent has waited for them. Otherwise `columns` has that of the mbarrier that counts its `bytes`.
    """

    queue: str
    batch: Array
    loads_end: Array
    stores_end: Array
    bytes: Array
    columns: Array | None = None
    targets: set[Memory] = field(default_factory=set)

    @property
    def is_bulk(self) -> bool:
        return self.queue == BULK_QUEUE or self.columns is not None


@dataclass(slots=True, eq=False)
class Event:
    """An access, by the agent of each lane or by any of the `size` agents from that one on.

    `views` has the number of each agent's clock. Accesses of one `operation` are in order.
    `exchanged` has the time at which each agent gave a loaded value to its warp.
    """

    access: Access
    agents: Array
    size: int
    views: Array
    time: int
    operation: int
    transfer: Transfer | None
    exchanged: Array | None = None

    @property
    def ends(self) -> Array:
        """When it has ended for each agent, if it is in a queue."""
        assert self.transfer is not None
        return self.transfer.stores_end if self.access.is_store else self.transfer.loads_end


@dataclass(eq=False)
class Rendezvous:
    """A barrier of any kind. `waiting` has the agents that stand at it, by where they stand."""

    name: str
    waiting: list[tuple[Array, Moment]] = field(default_factory=list)

    def lacks(self) -> tuple[str, Moment | None]:
        """What it still needs, and the statement that best explains that."""
        raise NotImplementedError


class Ordering:
    """The clocks of `blocks` blocks of `threads` threads, and the accesses yet to be checked.

    `width` is the number of threads in a cluster. `unfenced` has the stores to shared memory that
    lack a proxy fence, if the kernel has bulk copies.
    """

    def __init__(self, threads: int, blocks: int, cluster: int, agents: Array) -> None:
        self.threads, self.width, self.count = threads, threads * cluster, threads * blocks
        self.agents = agents
        self.time = 1
        self.clocks = [np.zeros(self.width + _MOST_MBARRIERS, np.int64)]
        self.views = np.zeros(self.count, np.int64)
        self.events: list[Event] = []
        self.unfenced: list[Event] | None = None
        self.blocked = np.zeros(self.count, bool)
        self.barriers: dict[Hashable, Rendezvous] = {}
        #: The 64-bit words of each memory that hold an mbarrier, and have not been stored to.
        self.mbarrier_words: dict[Memory, set[int]] = {}
        self.committed: dict[str, Array] = {}
        self.in_flight: list[Transfer] = []
        self.transfer: Transfer | None = None
        #: The first agent and the size of each group, while groups make the accesses.
        self.groups: tuple[Array, int] | None = None
        self._fenced = np.zeros(self.count, np.int64)
        self._operation = 0
        self._columns: dict[Hashable, int] = {}
        self._copied_to: set[Memory] = set()
        self._loads: dict[Memory, set[Hashable]] = {}

    @staticmethod
    def of_kernel(threads: int, blocks: int, cluster: int) -> Ordering:
        agents = along(np.arange(threads), 1) + along(np.arange(blocks), 0) * threads
        return Ordering(threads, blocks, cluster, agents)

    @staticmethod
    def of_host() -> Ordering:
        return Ordering(1, 1, 1, np.zeros(1, np.int64))

    def running(self, mask: Mask) -> Array:
        """For each agent, whether it has a lane in `mask`."""
        agents, mask = np.broadcast_arrays(self.agents, mask)
        chosen = np.zeros(self.count, bool)
        chosen[agents[mask]] = True
        return chosen

    def per_agent(self, value: Value) -> Array:
        """A number that may differ between threads and blocks, for each agent."""
        if np.broadcast_shapes(np.shape(value), self.agents.shape) != self.agents.shape:
            raise unsupported("a barrier or a wait in a vectorized or parallel loop")
        numbers = np.zeros(self.count, np.int64)
        numbers[self.agents] = value
        return numbers

    def lane(self, agent: int) -> Lane:
        return agent % self.threads, agent // self.threads, 0

    def group_numbers(self, size: int) -> Array:
        """For each agent, a number for its run of `size` threads. A size of 0 is the block."""
        agents = np.arange(self.count)
        return agents - agents % self.threads % (size or self.threads)

    def tick(self) -> int:
        """Ends a stretch of time in which no agent has learnt or told anything."""
        self._loads = {}
        self.time += 1
        return self.time - 1

    def column(self, key: Hashable) -> int:
        """The column of an mbarrier. All clusters use the same keys."""
        if self._columns.setdefault(key, len(self._columns)) >= _MOST_MBARRIERS:
            raise unsupported(f"more than {_MOST_MBARRIERS} mbarriers")
        return self.width + self._columns[key]

    def release(self, members: Array) -> Array:
        """A clock of all that some agents of one cluster know and have done."""
        known = [self.clocks[view] for view in set(self.views[members].tolist())]
        clock: Array = np.max(known, axis=0)
        clock[members % self.width] = self.tick()
        return clock

    def acquire(self, members: Array, clock: Array) -> None:
        """Lets some agents of one cluster know what `clock` does."""
        self.tick()
        own = self.views[members]
        self.views = self.views.copy()
        for view in set(own.tolist()):
            self.views[members[own == view]] = len(self.clocks)
            self.clocks.append(np.maximum(self.clocks[view], clock))

    def meet(self, chosen: Array, size: int) -> None:
        """Orders the `chosen` agents in each group of `size` with each other."""
        self.views = self._per_group(chosen, size, self.release)

    def exchange(self, chosen: Array, names: frozenset[str]) -> None:
        """Ends the loads of some buffers by the `chosen` agents, for the rest of their warps."""
        self.tick()
        times = np.where(chosen, self.time, NEVER)
        for event in self.events:
            is_plain = event.size == 1 and event.transfer is None
            if is_plain and not event.access.is_store and event.access.name in names:
                earlier = event.exchanged
                event.exchanged = times if earlier is None else np.minimum(earlier, times)

    def fence(self, members: Array) -> None:
        """Lets bulk copies see the stores that some agents of one cluster have made or know of."""
        first = members[0] - members[0] % self.width
        fenced = self._fenced[first : first + self.width]
        np.maximum(fenced, self.release(members)[: self.width], out=fenced)

    def is_unfenced(self, store: Event) -> Array:
        """For each lane of a store, whether a proxy fence has yet to follow it."""
        _, firsts, groups = np.unique(self.group_numbers(store.size), True, True)
        fenced = np.minimum.reduceat(self._fenced, firsts)[groups]
        return np.asarray((fenced[store.agents] < store.time) & (store.access.address >= 0))

    def _per_group(self, chosen: Array, size: int, clock_of: Callable[[Array], Array]) -> Array:
        """The views, with a new clock for the chosen agents of each group. Like blocks share it."""
        views = self.views.copy()
        done: dict[Hashable, Array] = {}
        for start in range(0, self.count, self.threads):
            block = slice(start, start + self.threads)
            key = start % self.width, chosen[block].tobytes(), views[block].tobytes()
            if key not in done:
                for first in range(start, block.stop, size):
                    members = first + np.flatnonzero(chosen[first : min(first + size, block.stop)])
                    if len(members):
                        views[members] = len(self.clocks)
                        self.clocks.append(clock_of(members))
                done[key] = views[block]
            views[block] = done[key]
        return views

    def _common_views(self, size: int) -> Array:
        """The views, with what all of its group know for each agent."""

        def common(members: Array) -> Value:
            return np.min([self.clocks[view] for view in set(self.views[members].tolist())], axis=0)

        return self._per_group(np.ones(self.count, bool), size, common)

    @contextmanager
    def one_operation(self) -> Iterator[None]:
        """Within it, the accesses of a thread or a group are in order, even if asynchronous."""
        outer = self._operation
        self._operation = outer or self.tick()
        try:
            yield
        finally:
            self._operation = outer
            self.tick()

    @contextmanager
    def at_once(self) -> Iterator[None]:
        """Within it, accesses are no part of the transfer that is being started."""
        transfer, self.transfer, self._loads = self.transfer, None, {}
        try:
            yield
        finally:
            self.transfer, self._loads = transfer, {}

    @contextmanager
    def by_groups(self, firsts: Array, size: int) -> Iterator[None]:
        """Within it, the axis of threads has the `firsts` of groups, which make the accesses."""
        self.groups = self.agents[firsts], size
        try:
            with self.one_operation():
                yield
        finally:
            self.groups = None

    def watches(self, memory: Memory, is_store: bool) -> bool:
        """Whether an access can race. A thread's own memory can once it is the target of a copy."""
        if is_store and self.transfer is not None:
            self._copied_to.add(memory)
        return not memory.private_to_thread or memory in self._copied_to

    def record(self, access: Access, key: Hashable, is_checked: bool) -> None:
        agents, size = self.groups or (self.agents, 1)
        transfer, memory = self.transfer, access.memory
        if access.is_store and not access.verb and memory in self.mbarrier_words:
            self.mbarrier_words[memory] -= set(np.ravel(in_units(access, 64)).tolist())
        if transfer is not None and access.is_store:
            transfer.targets.add(memory)
            lanes, address = np.broadcast_arrays(agents, access.address)
            stored = np.bincount(lanes[address >= 0], minlength=self.count)
            transfer.bytes += stored * access.kind.bits // 8
        if not is_checked:
            return
        if access.is_store:
            self._loads.pop(memory, None)
        elif key in self._loads.setdefault(memory, set()):
            return
        else:
            self._loads[memory].add(key)
        views = self.views if size == 1 else self._common_views(size)
        event = Event(access, agents, size, views, self.time, self._operation, transfer)
        if self.count > 1 or self.events or transfer is not None:
            self.events.append(event)
        if self.unfenced is not None and access.is_store and memory.scope.startswith("shared"):
            if transfer is None or not transfer.is_bulk:
                self.unfenced.append(event)

    def forget_ordered(self) -> None:
        """Drops the events that all agents know of, after all have met."""
        self.events = [event for event in self.events if self._is_in_flight(event)]

    def _is_in_flight(self, event: Event) -> bool:
        transfer = event.transfer
        if transfer is None:
            return False
        if transfer.columns is None:
            return bool(event.ends.max() == NEVER)
        issuers = np.flatnonzero(transfer.bytes)
        known = zip(self.views[issuers].tolist(), transfer.columns[issuers].tolist(), strict=True)
        return any(self.clocks[view][column] < event.time for view, column in known)

    def outliving(self, event: Event) -> Array:
        """The agents that have started a copy, of whose end nobody near the memory knows.

        A copy reads its own block's memory, and may write that of any block in its cluster.
        """
        transfer = event.transfer
        assert transfer is not None
        if (columns := transfer.columns) is None:
            return np.flatnonzero(event.ends == NEVER)
        size = self.width if event.access.is_store else self.threads

        def is_known(issuer: int) -> bool:
            first, column = issuer - issuer % size, columns[issuer]
            views = set(self.views[first : first + size].tolist())
            return any(self.clocks[view][column] >= event.time for view in views)

        issuers = np.flatnonzero(transfer.bytes).tolist()
        return np.array([each for each in issuers if not is_known(each)])

    def saved(self) -> tuple[list[Event], Array]:
        """What `restore` needs to forget a trial."""
        return list(self.events), self.views

    def restore(self, saved: tuple[list[Event], Array]) -> None:
        self.events, self.views = list(saved[0]), saved[1]
        self.tick()
