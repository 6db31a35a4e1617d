"""Barriers at which a given number of threads meet: `bar.sync`, and that of a cluster."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.tir import barriers, pointers
from goldtest.semantics.interpreter.tir.lanes import Moment
from goldtest.semantics.interpreter.tir.machine import Handler, Machine
from goldtest.semantics.interpreter.tir.ordering import Ordering, Rendezvous
from goldtest.semantics.model import tir
from goldtest.semantics.model.gpu import GpuOp
from goldtest.semantics.outcome import FaultKind, Stop, unsupported

_BARRIERS = 16


@dataclass(eq=False)
class CountingBarrier(Rendezvous):
    """Opens once `count` of the agents in `scope` have arrived, or with 0 all that are left.

    `clock` is what the `arrived` know. `last` has those that opened it before, when and where.
    `may_wait` has those that have arrived at a cluster's barrier, and have yet to wait for it.
    """

    scope: range = range(0)
    count: int = 0
    arrived: list[int] = field(default_factory=list)
    clock: Array | None = None
    moment: Moment | None = None
    last: tuple[Array, Array, Moment] | None = None
    may_wait: set[int] = field(default_factory=set)

    def lacks(self) -> tuple[str, Moment | None]:
        count = self.count or len(self.scope)
        return f"{len(self.arrived)} of its {count} threads have arrived", self.moment


def _barrier(order: Ordering, key: Hashable, name: str, scope: range) -> CountingBarrier:
    barrier = order.barriers.setdefault((key, scope), CountingBarrier(name, scope=scope))
    assert isinstance(barrier, CountingBarrier)
    return barrier


def _arrive(m: Machine, barrier: CountingBarrier, members: Array, count: int, waits: bool) -> None:
    """Lets agents arrive. Those beyond the count come to the barrier's next use."""
    order = barriers.ordering_of(m, barrier.name)
    while len(members):
        if barrier.arrived and count != barrier.count:
            text = f"{barrier.name} is told to wait for {count or len(barrier.scope)} threads here"
            lacks, other = barrier.lacks()
            _fail(m, FaultKind.DEADLOCK, f"{text}, while {lacks}", members[0], other)
        room = count - len(barrier.arrived) if count else len(members)
        now, members = members[:room], members[room:]
        clock = order.release(now)
        _require_after_last_use(m, barrier, now, clock)
        barrier.clock = clock if barrier.clock is None else np.maximum(barrier.clock, clock)
        barrier.count, barrier.moment = count, m.now()
        barrier.arrived += now.tolist()
        if waits:
            order.blocked[now] = True
            barrier.waiting.append((now, m.now()))
        _open_if_full(m, barrier)


def _require_after_last_use(
    m: Machine, barrier: CountingBarrier, members: Array, clock: Array
) -> None:
    """Threads that are not ordered after a barrier's last use might have been counted in it."""
    if barrier.last is None or not barrier.count:
        return
    earlier, their_clock, moment = barrier.last
    columns = earlier % barriers.ordering_of(m, barrier.name).width
    if np.any(clock[columns] < their_clock[columns]):
        text = (
            f"this thread may be counted among the {barrier.count} that last met at "
            f"{barrier.name}, since nothing orders it after them"
        )
        _fail(m, FaultKind.RACE, text, members[0], moment)


def _fail(m: Machine, kind: FaultKind, text: str, agent: int, other: Moment | None) -> None:
    lane = barriers.ordering_of(m, "a barrier").lane(int(agent))
    raise Stop(m.now().fault(kind, text, lane, other=other))


def _open_if_full(m: Machine, barrier: CountingBarrier) -> None:
    order = m.ordering
    assert order is not None and m.kernel is not None
    if barrier.clock is None or barrier.moment is None:
        return
    clock, scope = barrier.clock, np.array(barrier.scope)
    gone = scope[:0] if barrier.count else scope[order.running(m.kernel.finished)[scope]]
    if len({*barrier.arrived, *gone.tolist()}) < (barrier.count or len(scope)):
        return
    if len(gone):
        clock = np.maximum(clock, order.release(gone))
    for members, _ in barrier.waiting:
        order.acquire(members, clock)
        order.blocked[members] = False
    barrier.last = np.array(barrier.arrived), clock, barrier.moment
    barrier.arrived, barrier.waiting, barrier.clock = [], [], None


def open_after_exits(m: Machine) -> None:
    """A thread that has returned holds up no barrier."""
    assert m.ordering is not None
    for barrier in m.ordering.barriers.values():
        if isinstance(barrier, CountingBarrier):
            _open_if_full(m, barrier)


def _named(m: Machine, call: tir.Intrinsic) -> None:
    order = barriers.ordering_of(m, "a named barrier")
    numbers, counts = (order.per_agent(m.integer(arg, "a barrier")) for arg in call.args)
    running = np.flatnonzero(order.running(m.mask))
    counts = np.where(counts == order.threads, 0, counts)
    waits = call.name == GpuOp.BARRIER_SYNC.value
    keys = running // order.threads, numbers[running], counts[running]
    for (block, number, count), members in barriers.partition(running, *keys):
        if not 0 <= number < _BARRIERS or count < 0 or count % 32:
            raise unsupported(f"the barrier {number} for {count} threads")
        scope = range(block * order.threads, (block + 1) * order.threads)
        _arrive(m, _barrier(order, number, f"barrier {number}", scope), members, count, waits)
    if waits and len(running) == order.count and not counts.any() and not order.blocked.any():
        barriers.settle(m, order, have_all_met=order.width == order.threads)


def _of_clusters(m: Machine) -> list[tuple[CountingBarrier, Array]]:
    order = barriers.ordering_of(m, "the barrier of a cluster")
    running = np.flatnonzero(order.running(m.mask))
    found = []
    for (cluster,), members in barriers.partition(running, running // order.width):
        scope = range(cluster * order.width, (cluster + 1) * order.width)
        found.append((_barrier(order, "cluster", "the cluster's barrier", scope), members))
    return found


def _cluster_arrive(m: Machine, call: tir.Intrinsic) -> None:
    for barrier, members in _of_clusters(m):
        barrier.may_wait.update(members.tolist())
        _arrive(m, barrier, members, 0, waits=False)


def _cluster_wait(m: Machine, call: tir.Intrinsic) -> None:
    order = barriers.ordering_of(m, "the barrier of a cluster")
    for barrier, members in _of_clusters(m):
        is_early = np.isin(members, barrier.arrived) | ~np.isin(members, [*barrier.may_wait])
        barrier.may_wait.difference_update(members.tolist())
        if barrier.last is not None and not is_early.all():
            order.acquire(members[~is_early], barrier.last[1])
        if is_early.any():
            order.blocked[members[is_early]] = True
            barrier.waiting.append((members[is_early], m.now()))


def _sync_group(m: Machine, call: tir.Intrinsic) -> None:
    barriers.synchronise_groups(m, pointers.number(m, call.args[0], "the size of a group"))


INTRINSICS: dict[str, Handler] = {
    GpuOp.SYNC_GROUP.value: _sync_group,
    GpuOp.BARRIER_ARRIVE.value: _named,
    GpuOp.BARRIER_SYNC.value: _named,
    GpuOp.CLUSTER_ARRIVE.value: _cluster_arrive,
    GpuOp.CLUSTER_WAIT.value: _cluster_wait,
}
