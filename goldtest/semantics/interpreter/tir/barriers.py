"""Barriers, and the search for races between them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from goldtest.semantics.interpreter.tir import races
from goldtest.semantics.interpreter.tir.lanes import Lane, Mask, both, element_text, negate
from goldtest.semantics.interpreter.tir.machine import KernelState, Machine
from goldtest.semantics.interpreter.tir.races import AccessLog, Numbered
from goldtest.semantics.model import tir
from goldtest.semantics.outcome import Faulted, FaultKind, Stop, unsupported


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
        fault = store.moment.fault(FaultKind.RACE, text, lane, access)
        if m.kernel is not None:
            if reason := m.kernel.unsynced.get((store.memory.scope, store.memory.is_volatile)):
                fault = replace(fault, message=f"{fault.message}; no barrier is implied: {reason}")
        movable = store.memory.movable
        if isinstance(movable, tir.Buffer) and not m.trials:
            raise RaceOnMovable(movable, fault)
        raise Stop(fault)


def barrier(m: Machine, scope: str) -> None:
    """Runs `tvm_storage_sync`. Outside a kernel there is nothing to wait for."""
    kernel = m.kernel
    if scope == "global":
        raise unsupported("a global barrier")
    if kernel is None:
        return
    if m.guard is not True:
        raise unsupported("a barrier under a condition that depends on the data")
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
    _end_epoch(m, kernel, kernel.between_barriers, kernel.threads, blocks)
    warps = kernel.threads // kernel.warp_size
    _end_epoch(m, kernel, kernel.between_block_barriers, warps, blocks)


def _end_epoch(m: Machine, kernel: KernelState, log: AccessLog, numbers: Mask, lanes: Mask) -> None:
    accesses, log.accesses = log.accesses, {}
    numbered = [(access, numbers) for access in accesses.values()]
    check_races(m, numbered, "has no barrier between it and")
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
