"""Barriers, and the search for races between them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.tir import races, unordered
from goldtest.semantics.interpreter.tir.lanes import Lane, Mask, both, element_text, negate, take
from goldtest.semantics.interpreter.tir.machine import KernelState, Machine
from goldtest.semantics.interpreter.tir.ordering import Ordering
from goldtest.semantics.interpreter.tir.races import Access, AccessLog, Numbered
from goldtest.semantics.model import tir
from goldtest.semantics.outcome import Faulted, FaultKind, Stop, unsupported

_NO_BARRIER = "has no barrier between it and"


class RaceOnMovable(Exception):
    """A race on a block's buffer that lowering would allocate once for each iteration."""

    def __init__(self, buffer: tir.Buffer, fault: Faulted) -> None:
        super().__init__(fault)
        self.buffer = buffer
        self.fault = fault


def check_races(m: Machine, accesses: Iterable[Numbered], why: str, in_step: bool = False) -> None:
    """Ends the run at a race among the accesses. `why` says what leaves them unordered."""
    for group in races.conflicts(accesses):
        m.execution.spend(20 * sum(access.address.size for access, _ in group))
        race = races.find_race(group, in_step)
        if race is None:
            continue
        (store, lane), (other, other_lane) = race.store, race.other
        text = (
            f"{other.describe(other_lane)}{other.moment.loop_text(other_lane)} {why} "
            f"{store.describe(lane)}"
        )
        access = element_text(store.name, store.indices, lane)
        fault = _with_reason(m, store, store.moment.fault(FaultKind.RACE, text, lane, access))
        movable = store.memory.movable
        if isinstance(movable, tir.Buffer) and not m.trials:
            raise RaceOnMovable(movable, fault)
        raise Stop(fault)


def _with_reason(m: Machine, access: Access, fault: Faulted) -> Faulted:
    """A race, with the reason why no barrier is implied in the memory, if one might be."""
    kind = access.memory.scope, access.memory.is_volatile
    if m.kernel is not None and (reason := m.kernel.unsynced.get(kind)):
        return replace(fault, message=f"{fault.message}; no barrier is implied: {reason}")
    return fault


def ordering_of(m: Machine, what: str) -> Ordering:
    """The ordering of the threads, all of which have a lane here. `what` needs it."""
    if m.ordering is None or (m.kernel is not None and m.kernel.narrowed):
        raise unsupported(f"{what} in this place")
    if m.guard is not True:
        raise unsupported(f"{what} under a condition that depends on the data")
    return m.ordering


def partition(agents: Array, *keys: Array) -> Iterator[tuple[list[int], Array]]:
    """The agents that have the same keys, with those keys."""
    distinct, inverse = np.unique(np.stack(keys), axis=1, return_inverse=True)
    for number, key in enumerate(distinct.T.tolist()):
        yield key, agents[inverse.ravel() == number]


def settle(m: Machine, ordering: Ordering, have_all_met: bool) -> None:
    """Ends the run at a race among the accesses that an ordering has recorded."""
    race = unordered.find(ordering, m.execution.spend)
    if race is None:
        if have_all_met:
            ordering.forget_ordered()
        return
    (earlier, its_lane), (later, lane) = race.first, race.second
    first, second = earlier.access, later.access
    what = first.describe(its_lane) + _by(earlier.size, first.moment.loop_text(its_lane))
    why = _NO_BARRIER
    if race.is_unfinished:
        why, what = "has no wait between it and", what.replace("the", "the asynchronous", 1)
    text = f"{second.describe(lane)}{_by(later.size, '')} {why} {what}"
    access = element_text(second.name, second.indices, lane)
    fault = second.moment.fault(FaultKind.RACE, text, lane, access, other=first.moment)
    raise Stop(fault if race.is_unfinished else _with_reason(m, second, fault))


def _by(size: int, loops: str) -> str:
    return loops if size == 1 else f" by any of {size} threads"


def end_of_kernel(m: Machine, kernel: KernelState) -> None:
    """Checks what is left. A block's shared memory must outlast the bulk copies that use it."""
    if m.ordering is None:
        synchronise(m, kernel)
        return
    settle(m, m.ordering, have_all_met=False)
    for event in m.ordering.events:
        if event.transfer and event.transfer.is_bulk and event.access.memory.scope != "global":
            if len(issuers := m.ordering.outliving(event)):
                verb = "writes" if event.access.is_store else "reads"
                text = (
                    f"the block ends and gives up {event.access.memory.name}, with no wait for "
                    f"the asynchronous copy that {verb} it"
                )
                lane = m.ordering.lane(int(issuers[0]))
                raise Stop(event.access.moment.fault(FaultKind.RACE, text, lane))


def synchronise_groups(m: Machine, size: int) -> None:
    """Orders the threads within each run of `size`, such as a warp."""
    ordering = ordering_of(m, "the barrier of a warp or a warpgroup")
    running = ordering.running(m.mask)
    absent = ~running & ~ordering.running(m.kernel.finished if m.kernel else False)
    groups = ordering.group_numbers(size)
    if np.isin(groups[absent], groups[running]).any():
        raise unsupported(f"a barrier of {size} threads that only some of them reach")
    ordering.meet(running, size)


def exchange(m: Machine, kernel: KernelState, value: tir.Expr) -> None:
    """The lanes of a warp exchange `value`, so the loads that it needs have ended for all of them.

    That is all that a shuffle orders, and only if the whole warp takes part.
    """
    log = kernel.between_barriers
    loads = {
        key: each
        for key, each in log.accesses.items()
        if not each.is_store and each.memory.scope.startswith("shared")
    }
    names = m.frame.facts.shared_sources(value) if loads or m.ordering else frozenset()
    ended = [key for key, load in loads.items() if load.name in names]
    if not (names if m.ordering else ended):
        return
    in_warp = kernel.threads - kernel.threads % kernel.warp_size
    if np.any(m.mask != take(m.mask, in_warp.ravel(), kernel.axis)):
        return
    if m.ordering is not None:
        m.ordering.exchange(m.ordering.running(m.mask), names)
        return
    check_races(m, [(each, kernel.threads) for each in log.accesses.values()], _NO_BARRIER)
    of_warps = kernel.between_block_barriers
    of_warps.accesses = log.accesses | of_warps.accesses
    for key in ended:
        load = log.accesses.pop(key)
        kept = replace(load, address=np.where(m.mask, races.IDLE, load.address))
        if kept.address.max() != races.IDLE:
            log.add(kept.key(), kept)


def barrier(m: Machine, scope: str) -> None:
    """Runs `tvm_storage_sync`. Outside a kernel there is nothing to wait for."""
    kernel = m.kernel
    if scope == "global":
        raise unsupported("a global barrier")
    if kernel is None:
        return
    if m.guard is not True:
        raise unsupported("a barrier under a condition that depends on the data")
    if scope == "warp" and m.ordering is not None:
        m.ordering.meet(m.ordering.running(m.mask), kernel.warp_size)
        return
    if scope == "warp":
        _end_epoch(m, kernel, kernel.between_barriers, kernel.threads, m.mask)
        return
    reached = _in_any_thread(kernel, m.mask)
    moment = m.now()

    def describe(lane: Lane) -> Faulted:
        text = "this thread does not reach a barrier that others of its block reach"
        return moment.fault(FaultKind.DIVERGENT_BARRIER, text, lane)

    mask, m.mask = m.mask, reached
    m.check(negate(mask | kernel.finished), describe)
    m.mask = mask
    synchronise(m, kernel, reached)


def synchronise(m: Machine, kernel: KernelState, blocks: Mask = True) -> None:
    """Checks and forgets what the threads of `blocks` did since their last barrier."""
    if (ordering := m.ordering) is not None:
        ordering.meet(ordering.running(blocks), ordering.threads)
        if blocks is True and ordering.width == ordering.threads:
            settle(m, ordering, have_all_met=True)
        return
    _end_epoch(m, kernel, kernel.between_barriers, kernel.threads, blocks)
    warps = kernel.threads // kernel.warp_size
    _end_epoch(m, kernel, kernel.between_block_barriers, warps, blocks)


def _end_epoch(m: Machine, kernel: KernelState, log: AccessLog, numbers: Mask, lanes: Mask) -> None:
    accesses, log.accesses = log.accesses, {}
    numbered = [(access, numbers) for access in accesses.values()]
    check_races(m, numbered, _NO_BARRIER)
    if lanes is True:
        return
    # Blocks that did not get to the barrier keep their history.
    lanes = _in_any_thread(kernel, lanes)
    if lanes is not True and np.ndim(lanes) <= kernel.axis + 2:
        for access in accesses.values():
            kept = replace(access, address=np.where(lanes, races.IDLE, access.address))
            log.add(kept.key(), kept)


def _in_any_thread(kernel: KernelState, mask: Mask) -> Mask:
    if np.ndim(mask) < kernel.axis + 2:
        return mask
    return both(True, mask.any(axis=-kernel.axis - 2, keepdims=True))
