"""Mbarriers: barriers in shared memory that go through phases, and also count copied bytes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.memory import Memory
from goldtest.semantics.interpreter.tir import access, barriers, pointers
from goldtest.semantics.interpreter.tir.lanes import Moment
from goldtest.semantics.interpreter.tir.machine import Handler, Machine
from goldtest.semantics.interpreter.tir.ordering import Ordering, Rendezvous
from goldtest.semantics.model import tir
from goldtest.semantics.model.gpu import WARP, GpuOp
from goldtest.semantics.model.types import value_type
from goldtest.semantics.outcome import FaultKind, Stop

_WORD = value_type("uint64")
# The memory, the start of the block's copy of it, and the offset.
_Key = tuple[Memory, int, int]


@dataclass(eq=False)
class Mbarrier(Rendezvous):
    """A phase ends once it has `count` arrivals, and as many bytes as it was told to expect.

    `clocks` has what the last two phases and the open one know. `passed` has the agents that have
    waited for the last phase, with the time and the place. `moment` is where it last changed.
    """

    count: int = 0
    column: int = 0
    phase: int = 0
    arrivals: int = 0
    expected: int = 0
    received: int = 0
    clocks: list[Array] = field(default_factory=list)
    passed: list[tuple[Array, int, Moment]] = field(default_factory=list)
    moment: Moment | None = None

    def lacks(self) -> tuple[str, Moment | None]:
        text = f"its phase {self.phase} has {self.arrivals} of {self.count} arrivals"
        if self.expected or self.received:
            text += f", and {self.received} of {self.expected} expected bytes"
        return text, self.moment


def _located(m: Machine, expr: tir.Expr, is_init: bool) -> Iterator[tuple[Array, _Key, str]]:
    """The running agents that name each mbarrier, with its key and its name."""
    order, pointer = barriers.ordering_of(m, "an mbarrier"), pointers.pointer(m, expr)
    pointers.require_space(m, pointer, "shared")
    pointers.require_aligned(m, pointer, 8)
    verb = "the initialisation of the mbarrier" if is_init else "the use of the mbarrier"
    word = access.touch(m, pointers.elements_at(pointer, _WORD, 0, expr), verb, is_store=is_init)
    running = np.flatnonzero(order.running(m.mask))
    words, intact = order.per_agent(word), order.mbarrier_words.setdefault(pointer.memory, set())
    if is_init:
        intact.update(words[running].tolist())
    bases, offsets = (order.per_agent(part)[running] for part in (pointer.base, pointer.offset))
    name = pointer.memory.name
    for (base, offset), members in barriers.partition(running, bases, offsets):
        key, label = (pointer.memory, base, offset), f"the mbarrier at byte {offset} of {name}"
        if words[members[0]] not in intact:
            when = (
                "after a store has overwritten it"
                if key in order.barriers
                else "before it is initialised"
            )
            text = f"{label} is used {when}"
            raise Stop(m.now().fault(FaultKind.UNINITIALISED, text, order.lane(members[0])))
        yield members, key, label


def named_by(m: Machine, expr: tir.Expr) -> list[tuple[Mbarrier, Array]]:
    """Each mbarrier that the running agents name, with those agents."""
    order, found = barriers.ordering_of(m, "an mbarrier"), []
    for members, key, _ in _located(m, expr, is_init=False):
        barrier = order.barriers[key]
        assert isinstance(barrier, Mbarrier)
        found.append((barrier, members))
    return found


def _init(m: Machine, call: tir.Intrinsic) -> None:
    order = barriers.ordering_of(m, "an mbarrier")
    counts = order.per_agent(m.integer(call.args[1], "the count of an mbarrier"))
    for members, key, name in _located(m, call.args[0], is_init=True):
        first = int(members[0])
        column = order.column((key[0], key[2], first % order.width // order.threads))
        clocks = [order.clocks[0]] * 3
        earlier = order.barriers.get(key)
        waiting = earlier.waiting if earlier else []
        barrier = Mbarrier(name, waiting, int(counts[first]), column, clocks=clocks, moment=m.now())
        order.barriers[key] = barrier


def _expect(m: Machine, call: tir.Intrinsic) -> None:
    order = barriers.ordering_of(m, "an mbarrier")
    sizes = order.per_agent(m.integer(call.args[1], "the bytes that an mbarrier expects"))
    for barrier, members in named_by(m, call.args[0]):
        barrier.expected += int(sizes[members].sum())
        _advance(m, order, barrier, members)


def _arrive(m: Machine, call: tir.Intrinsic) -> None:
    order = barriers.ordering_of(m, "an mbarrier")
    counts = order.per_agent(m.integer(call.args[1], "the count of an arrival"))
    for barrier, members in named_by(m, call.args[0]):
        while len(members):
            fitting = np.cumsum(counts[members]) <= barrier.count - barrier.arrivals
            now, members = members[fitting], members[~fitting]
            if not len(now):
                lacks, other = barrier.lacks()
                text = f"this arrival at {barrier.name} is one too many: {lacks}"
                lane = order.lane(members[0])
                raise Stop(m.now().fault(FaultKind.DEADLOCK, text, lane, other=other))
            barrier.arrivals += int(counts[now].sum())
            barrier.clocks[-1] = np.maximum(barrier.clocks[-1], order.release(now))
            _advance(m, order, barrier, now)


def count_bytes(m: Machine, barrier: Mbarrier, members: Array, size: int) -> None:
    """Adds a copy that `members` have started to the open phase."""
    order = barriers.ordering_of(m, "an mbarrier")
    known = order.release(members)
    if known[barrier.column] < barrier.clocks[1][barrier.column]:
        text = (
            f"the bytes of this copy may count for phase {barrier.phase - 1} of {barrier.name}, "
            "which then ends before its own copies do"
        )
        raise Stop(
            m.now().fault(FaultKind.RACE, text, order.lane(members[0]), other=barrier.moment)
        )
    barrier.received += size
    barrier.clocks[-1] = np.maximum(barrier.clocks[-1], known)
    barrier.clocks[-1][barrier.column] = order.tick()
    _advance(m, order, barrier, members)


def _advance(m: Machine, order: Ordering, barrier: Mbarrier, members: Array) -> None:
    """Ends the open phase if it has all that it needs, which `members` have just added to."""
    barrier.moment = m.now()
    if barrier.arrivals != barrier.count or barrier.received != barrier.expected:
        return
    clock = barrier.clocks[-1]
    for waiters, time, moment in barrier.passed:
        # The lanes of a warp stay together, so it is enough that one is known to have passed.
        seen = waiters[clock[waiters % order.width] >= time]
        if not np.isin(waiters // WARP, seen // WARP).all():
            text = (
                f"phase {barrier.phase} of {barrier.name} may end before a thread has seen the "
                "end of the one before it, and that thread then waits for ever"
            )
            raise Stop(
                m.now().fault(FaultKind.DEADLOCK, text, order.lane(members[0]), other=moment)
            )
    barrier.clocks = [*barrier.clocks[1:], clock]
    barrier.phase += 1
    barrier.arrivals = barrier.expected = barrier.received = 0
    waiting, barrier.waiting, barrier.passed = barrier.waiting, [], []
    for waiters, moment in waiting:
        _pass(order, barrier, waiters, moment)


def _pass(order: Ordering, barrier: Mbarrier, members: Array, moment: Moment) -> None:
    """Lets agents go on, whose wait is for the phase that ended last."""
    if barrier.phase > 1 and np.any(order.release(members) < barrier.clocks[0]):
        text = (
            f"this wait for phase {barrier.phase - 1} of {barrier.name} may return at once, since "
            "nothing orders it after the end of the phase before that"
        )
        raise Stop(moment.fault(FaultKind.RACE, text, order.lane(members[0]), other=barrier.moment))
    order.acquire(members, barrier.clocks[1])
    order.blocked[members] = False
    barrier.passed.append((members, order.time, moment))


def _wait(m: Machine, call: tir.Intrinsic) -> None:
    """Waits until the open phase has another parity than the given one."""
    order = barriers.ordering_of(m, "an mbarrier")
    parities = order.per_agent(m.integer(call.args[1], "the phase of an mbarrier")) % 2
    for barrier, members in named_by(m, call.args[0]):
        is_open = parities[members] == barrier.phase % 2
        if is_open.any():
            order.blocked[members[is_open]] = True
            barrier.waiting.append((members[is_open], m.now()))
        if not is_open.all():
            _pass(order, barrier, members[~is_open], m.now())


INTRINSICS: dict[str, Handler] = {
    GpuOp.MBARRIER_INIT.value: _init,
    GpuOp.MBARRIER_EXPECT.value: _expect,
    GpuOp.MBARRIER_ARRIVE.value: _arrive,
    GpuOp.MBARRIER_WAIT.value: _wait,
}
