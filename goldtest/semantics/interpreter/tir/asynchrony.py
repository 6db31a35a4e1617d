"""Asynchronous copies, and the waits for them.

A copy takes effect at once. It is a fault to touch what it reads or writes before its end is
known, so a program that passes gives the same whenever the copy really ends.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.tir import access, barriers, mbarriers, pointers, races
from goldtest.semantics.interpreter.tir.expressions import choose, where
from goldtest.semantics.interpreter.tir.lanes import lane_number
from goldtest.semantics.interpreter.tir.machine import Handler, Machine
from goldtest.semantics.interpreter.tir.ordering import NEVER, Event, Ordering, Transfer
from goldtest.semantics.interpreter.tir.statements import implied_barriers
from goldtest.semantics.model import tir
from goldtest.semantics.model.gpu import Asynchronous, GpuOp
from goldtest.semantics.model.types import UINT8
from goldtest.semantics.outcome import FaultKind, Stop


def _start(m: Machine, node: Asynchronous) -> None:
    order = barriers.ordering_of(m, "an asynchronous copy")
    if order.transfer is not None:
        m.execute(node.body)
        return
    ends = np.where(order.running(m.mask), NEVER, 0)
    batch = order.committed.get(node.queue, np.zeros(order.count, np.int64))
    transfer = Transfer(node.queue, batch, ends, ends.copy(), np.zeros(order.count, np.int64))
    counters = [] if node.barrier is None else mbarriers.named_by(m, node.barrier)
    if node.barrier is None:
        order.in_flight.append(transfer)
    else:
        transfer.columns = np.zeros(order.count, np.int64)
        for barrier, members in counters:
            transfer.columns[members] = barrier.column
    order.transfer = transfer
    try:
        with order.one_operation():
            m.execute(node.body)
    finally:
        order.transfer = None
    if transfer.is_bulk:
        _require_fenced(order, transfer)
    for barrier, members in counters:
        mbarriers.count_bytes(m, barrier, members, int(transfer.bytes[members].sum()))


def _require_fenced(order: Ordering, transfer: Transfer) -> None:
    """A bulk copy sees what threads have stored to shared memory only after a proxy fence."""
    loads = [e for e in order.events if e.transfer is transfer and not e.access.is_store]
    for load in loads:
        for store in order.unfenced or ():
            if store.access.memory is load.access.memory:
                _refuse_overlap(store, order.is_unfenced(store), load)


def _refuse_overlap(store: Event, lanes: Array, load: Event) -> None:
    unit = races.unit_of([store.access, load.access])
    unfenced = replace(store.access, address=np.where(lanes, store.access.address, races.IDLE))
    stored, loaded = races.in_units(unfenced, unit), races.in_units(load.access, unit)
    found = np.flatnonzero(np.isin(loaded, stored) & (loaded >= 0))
    if len(found):
        lane = lane_number(found[0], loaded.shape)[: load.access.address.ndim]
        text = (
            f"{load.access.describe(lane)} by a bulk copy may miss the store to "
            f"{store.access.name}, since no fence.proxy.async lies between them"
        )
        raise Stop(load.access.moment.fault(FaultKind.RACE, text, lane, other=store.access.moment))


def _proxy_fence(m: Machine, call: tir.Intrinsic) -> None:
    order = barriers.ordering_of(m, "a fence")
    if order.unfenced:
        running = np.flatnonzero(order.running(m.mask))
        for _, members in barriers.partition(running, running // order.width):
            order.fence(members)
        order.unfenced = [store for store in order.unfenced if order.is_unfenced(store).any()]


def _commit(m: Machine, call: tir.Intrinsic) -> None:
    order, queue = barriers.ordering_of(m, "a commit"), pointers.text(call.args[0])
    order.committed[queue] = order.committed.get(queue, 0) + order.running(m.mask).astype(np.int64)


def _wait(m: Machine, call: tir.Intrinsic) -> None:
    order, queue = barriers.ordering_of(m, "a wait"), pointers.text(call.args[0])
    pending = order.per_agent(m.integer(call.args[1], "the count of a wait"))
    only_loads = pointers.number(m, call.args[2], "a modifier")
    running, finished = order.running(m.mask), order.committed.get(queue, 0) - pending
    order.tick()
    targets = set()
    for transfer in order.in_flight:
        ending = running & (transfer.batch < finished)
        if transfer.queue == queue and ending.any():
            targets |= transfer.targets
            for ends in [transfer.loads_end] + ([] if only_loads else [transfer.stores_end]):
                ends[ending & (ends == NEVER)] = order.time
    m.execution.spend(len(order.in_flight) * order.count)
    order.in_flight = [each for each in order.in_flight if each.stores_end.max() == NEVER]
    if m.kernel is not None and any(map(m.kernel.implies_barriers, targets)):
        barriers.synchronise(m, m.kernel)
    elif order.count == 1:
        barriers.settle(m, order, have_all_met=True)


def _copy(m: Machine, call: tir.Intrinsic) -> None:
    target, source = (pointers.pointer(m, arg) for arg in call.args[:2])
    size = pointers.number(m, call.args[2], "the size of a copy")
    read = m.integer(call.args[3], "the size of a copy")
    transfer = barriers.ordering_of(m, "a copy").transfer
    if transfer is not None and transfer.is_bulk and size % 16:
        text = f"the size of this bulk copy, {size} bytes, is no multiple of 16"
        m.check(True, lambda lane: m.now().fault(FaultKind.MISALIGNED, text, lane))
    pointers.require_aligned(m, target, min(size, 16))
    with where(m, read > 0):
        pointers.require_aligned(m, source, min(size, 16))
    kind = source.memory.cell or UINT8
    if kind.bits < 8 or size % (kind.bits // 8) or np.any(read % (kind.bits // 8)):
        kind = UINT8
    positions = np.arange(size * 8 // kind.bits)
    m.execution.spend(4 * len(positions) * m.lanes)
    is_read = positions * (kind.bits // 8) < read
    value = zero = m.arithmetic.constant(0, kind)
    with where(m, is_read) as any_runs:
        if any_runs:
            value = access.read(m, pointers.elements_at(source, kind, positions, call.args[1]))
    targets = pointers.elements_at(target, kind, positions, call.args[0])
    with implied_barriers(m, targets.view):
        access.write(m, targets, choose(m, is_read, value, zero, kind))


HANDLERS: dict[type, Handler] = {Asynchronous: _start}
INTRINSICS: dict[str, Handler] = {
    GpuOp.PROXY_FENCE.value: _proxy_fence,
    GpuOp.COMMIT.value: _commit,
    GpuOp.WAIT.value: _wait,
    GpuOp.COPY.value: _copy,
}
