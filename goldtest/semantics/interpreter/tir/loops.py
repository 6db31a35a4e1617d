"""Runs loops, side by side wherever that gives the same result as one iteration after another.

A serial loop is tried side by side. If its iterations turn out to touch what others store, or if
the trial ends in a fault, memory is put back and it runs in order.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.interpreter.tir import buffers, races
from goldtest.semantics.interpreter.tir.barriers import check_races
from goldtest.semantics.interpreter.tir.lanes import along, both
from goldtest.semantics.interpreter.tir.machine import MOST_LANES, NODE_COST, Machine
from goldtest.semantics.interpreter.tir.races import AccessLog, Numbered
from goldtest.semantics.model import tir
from goldtest.semantics.outcome import OverBudget, Stop, unsupported


@dataclass(frozen=True)
class Iterations:
    """`count` may differ between lanes, and `most` is its maximum."""

    start: Value
    step: Value
    count: Value
    most: int


def iterations(m: Machine, loop: tir.For) -> Iterations:
    start = m.integer(loop.start, "the start of a loop")
    count = m.integer(loop.extent, "the extent of a loop")
    step = 1 if loop.step is None else m.integer(loop.step, "the step of a loop")
    if loop.step is not None:
        if both(m.mask, step <= 0) is not False:
            raise unsupported("a loop whose step is not positive")
        count = -(-count // np.maximum(step, 1))
    if not isinstance(count, np.ndarray):
        return Iterations(start, step, int(count), int(count))
    return Iterations(start, step, count, int((count * m.mask).max()))


def run_loop(m: Machine, loop: tir.For) -> None:
    """Runs a loop that is not bound to the blocks or threads of a kernel."""
    if loop.thread in m.virtual_threads:
        # Nested loops over one virtual thread are the same thread.
        run_body(m, loop, iterations(m, loop), m.virtual_threads[loop.thread])
        return
    plan = iterations(m, loop)
    if loop.kind != "serial" and m.execution.settings.races and plan.most > 1:
        _run_parallel(m, loop, plan)
    elif loop.thread and plan.most > 1:
        _run_chunk(m, loop, plan, along(np.arange(plan.most), m.axes))
    elif loop in m.frame.facts.in_order or loop in m.in_order:
        run_in_order(m, loop, plan, 0)
    else:
        run_in_order(m, loop, plan, _try_side_by_side(m, loop, plan))


def run_body(m: Machine, loop: tir.For, plan: Iterations, number: Value) -> None:
    """Runs iteration `number`, which may differ between lanes."""
    mask, loops = m.mask, m.loops
    enter(m, loop, plan, number)
    if m.mask is not False:
        for buffer in m.execution.privatised:
            if m.frame.facts.movable.get(buffer) is loop:
                buffers.allocate(m, buffer)
        outer = m.virtual_threads
        if loop.thread.startswith("vthread."):
            m.virtual_threads = {**outer, loop.thread: number}
        m.execute(loop.body)
        m.virtual_threads = outer
    m.loops = loops
    m.restore(mask)


def enter(m: Machine, loop: tir.For, plan: Iterations, number: Value) -> None:
    """Binds the loop's variable, and stops the lanes that have no iteration `number`."""
    if isinstance(plan.count, np.ndarray) or loop.thread:
        m.mask = both(m.mask, number < plan.count)
    value = number if loop.step is None else number * plan.step
    if type(plan.start) is not int or plan.start:
        value = value + plan.start
    m.frame.variables[loop.var] = value
    m.loops = (*m.loops, (loop.var.name, value))


@contextmanager
def _own_jumps(m: Machine) -> Iterator[None]:
    """Keeps the `break` and `continue` of a loop apart from those of the loop around it."""
    mask = m.mask
    kinds = [kind for kind in m.jumped if kind in ("break", "continue")]
    outer = {kind: m.jumped.pop(kind) for kind in kinds}
    yield
    m.jumped.pop("break", None)
    m.jumped.update(outer)
    m.restore(mask)


def run_in_order(m: Machine, loop: tir.For, plan: Iterations, first: int) -> None:
    if first >= plan.most:
        return
    with _own_jumps(m):
        mask = m.mask
        for number in range(first, plan.most):
            spent = m.execution.operations
            run_body(m, loop, plan, number)
            if number == first + 1 and not m.frame.facts.has_jumps:
                m.execution.foresee(spent, plan.most - number - 1)
            if m.jumped:
                m.jumped.pop("continue", None)
                m.restore(mask)
                if m.mask is False:
                    break


def run_while(m: Machine, loop: tir.While) -> None:
    with _own_jumps(m):
        while m.mask is not False:
            m.statement = loop.number
            condition = m.defined(loop.condition, "the condition of a loop")
            if m.arithmetic.is_symbolic(condition):
                raise unsupported("a while loop whose condition depends on the data")
            mask = m.mask = both(m.mask, condition)
            if mask is not False:
                m.execute(loop.body)
                m.jumped.pop("continue", None)
                m.restore(mask)


@contextmanager
def side_by_side(m: Machine, *lengths: int) -> Iterator[AccessLog]:
    """Opens loop axes, the outermost first. An exception undoes the stores of a trial."""
    shape, lanes, log = m.shape, m.lanes, AccessLog(len(m.logs))
    for length in lengths:
        m.shape, m.lanes = (length, *m.shape), m.lanes * length
    m.logs.append(log)
    try:
        yield log
    except Stop:
        log.undo()
        raise
    finally:
        m.shape, m.lanes = shape, lanes
        m.logs.pop()
    m.execution.spend(10 * NODE_COST + sum(a.address.size for a in log.accesses.values()))


def _run_chunk(m: Machine, loop: tir.For, plan: Iterations, numbers: Array) -> AccessLog:
    """Runs iterations side by side, and adds their accesses to the log of the loop around."""
    jumps = dict(m.jumped)
    with side_by_side(m, len(numbers)) as log:
        run_body(m, loop, plan, numbers)
        if any(jumps.get(kind) is not lanes for kind, lanes in m.jumped.items()):
            raise unsupported(f"a jump out of a {loop.kind} loop")
    if m.logs:
        m.logs[-1].absorb(log)
    return log


def _run_parallel(m: Machine, loop: tir.For, plan: Iterations) -> None:
    width = max(MOST_LANES // m.lanes, 1)
    if loop.thread or loop.kind == "vectorized":
        width = max(width, min(plan.most, 64))
    accesses: list[Numbered] = []
    m.racing += 1
    for first in range(0, plan.most, width):
        numbers = along(np.arange(first, min(first + width, plan.most)), m.axes)
        for access in _run_chunk(m, loop, plan, numbers).accesses.values():
            # The virtual threads of a real one meet at its barriers.
            if not (
                loop.thread and m.kernel and access.memory.scope.startswith(("shared", "warp"))
            ):
                accesses.append((access, numbers))
    m.racing -= 1
    kind = f"{loop.thread or loop.kind} loop {loop.var.name}"
    why = f"is not ordered by the {kind} with"
    check_races(m, accesses, why, in_step=loop.kind == "vectorized")


def _try_side_by_side(m: Machine, loop: tir.For, plan: Iterations) -> int:
    """Runs as many iterations side by side as are independent, and returns their number."""
    widest = min(MOST_LANES // m.lanes, plan.most)
    done = 0
    while widest > 1 and plan.most - done > 1:
        # Inner loops get their lanes first, since they tend to touch neighbours in memory.
        width = min(widest, max(MOST_LANES // (m.lanes * _lanes_within(m, loop)), 2))
        numbers = along(np.arange(done, min(done + width, plan.most)), m.axes)
        checkpoint, spent = TrialStart(m), m.execution.operations
        try:
            independent = _trial(m, loop, plan, numbers)
        except Stop as stop:
            if checkpoint.trials or isinstance(stop.outcome, OverBudget):
                raise
            # The fault may be one of the trial. If not, halving finds the first that there is.
            checkpoint.restore(m)
            widest = len(numbers) // 2
            continue
        if not independent:
            checkpoint.restore(m)
            break
        done += len(numbers)
        m.execution.foresee(spent, (plan.most - done) // width)
    if plan.most - done > 1 and MOST_LANES // m.lanes > 1:
        m.in_order.add(loop)
    return done


def _lanes_within(m: Machine, loop: tir.For) -> int:
    """How many iterations the loops directly within a loop are likely to run side by side."""
    inner = loop.body
    if not isinstance(inner, tir.For) or not isinstance(inner.extent, tir.Const):
        return 1
    if inner in m.frame.facts.in_order or inner in m.in_order:
        return 1
    return max(int(inner.extent.value), 1) * _lanes_within(m, inner)


def _trial(m: Machine, loop: tir.For, plan: Iterations, numbers: Array) -> bool:
    m.trials += 1
    with side_by_side(m, len(numbers)) as log:
        run_body(m, loop, plan, numbers)
    m.trials -= 1
    if any(races.conflicts((access, numbers) for access in log.accesses.values())):
        log.undo()
        return False
    if m.logs:
        m.logs[-1].absorb(log)
    return True


class TrialStart:
    """All that a trial may leave changed, other than memory."""

    _FIELDS = ("mask", "guard", "loops", "trials", "racing", "virtual_threads", "reduce_scope")

    def __init__(self, m: Machine) -> None:
        self.trials = m.trials
        self._values = [getattr(m, name) for name in self._FIELDS]
        self._in_order = set(m.in_order)
        self._conditions = len(m.execution.conditions)
        self._variables = m.frame.variables
        self._ordering = None if m.ordering is None else m.ordering.saved()
        if kernel := m.kernel:
            logs = kernel.between_barriers, kernel.between_block_barriers
            self._kernel = kernel.open, kernel.watched, kernel.narrowed
            self._accesses = [dict(log.accesses) for log in logs]

    def restore(self, m: Machine) -> None:
        for name, value in zip(self._FIELDS, self._values, strict=True):
            setattr(m, name, value)
        # An inner loop may have seemed dependent only because this one is.
        m.in_order = self._in_order
        del m.execution.conditions[self._conditions :]
        m.frame.variables = self._variables
        if m.ordering is not None and self._ordering is not None:
            m.ordering.restore(self._ordering)
        if kernel := m.kernel:
            kernel.open, kernel.watched, kernel.narrowed = self._kernel
            kernel.between_barriers.accesses = self._accesses[0]
            kernel.between_block_barriers.accesses = self._accesses[1]
