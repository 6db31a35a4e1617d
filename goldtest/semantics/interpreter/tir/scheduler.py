"""Runs a kernel whose threads wait for each other, so that they cannot all stay in step.

The statements around the waits become a flat list of steps, and each thread has its own place in
it. The earliest step at which threads can go on runs next, for all of them at once. So threads
that have parted come together again. What happens before what is not left to this one order:
the `Ordering` judges it.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.interpreter.tir import barriers, named_barriers
from goldtest.semantics.interpreter.tir.expressions import choose
from goldtest.semantics.interpreter.tir.lanes import Mask, both, negate
from goldtest.semantics.interpreter.tir.machine import Machine
from goldtest.semantics.interpreter.tir.ordering import Ordering
from goldtest.semantics.interpreter.tir.steps import KernelStep, steps_of
from goldtest.semantics.interpreter.tir.views import Pointer, View
from goldtest.semantics.model import tir
from goldtest.semantics.model.types import INT64, ValueType
from goldtest.semantics.outcome import FaultKind, Stop, unsupported


def run(m: Machine, loop: tir.For) -> None:
    """Runs the kernel whose outermost thread loop is `loop`, which has been launched."""
    order, steps = barriers.ordering_of(m, "a wait"), steps_of(loop)
    around, mask = m.loops, m.mask
    places = np.where(order.running(mask), 0, len(steps))
    allocated: set[tir.Buffer] = set()
    while (chosen := _next_agents(order, steps, places)) is not None:
        place = int(places[chosen][0])
        step = steps[place]
        m.execution.spend(m.node_cost + 4 * order.count)
        m.mask, m.jumped = both(True, chosen[order.agents]), {}
        m.loops = (*around, *((each.var.name, m.frame.variables[each.var]) for each in step.loops))
        assert m.kernel is not None
        m.kernel.open = tuple(each for each in step.loops if each.thread)
        places[chosen] = place + 1
        if step.condition is not None:
            m.statement = step.stmt.number
            places[order.running(both(m.mask, negate(_holds(m, step))))] = step.target
        elif isinstance(step.stmt, tir.Bind | tir.Declare):
            others = ~chosen & (places >= step.scope.start) & (places < step.scope.stop)
            _define(m, step.stmt, bool(others.any()))
        elif not isinstance(step.stmt, tir.Allocate) or step.stmt.buffer not in allocated:
            m.execute(step.stmt)
            _follow_jumps(m, order, step, places, len(steps))
        if isinstance(step.stmt, tir.Allocate):
            allocated.add(step.stmt.buffer)
    if order.blocked.any():
        _report_deadlock(m, order)
    m.loops, m.mask, m.jumped = around, mask, {}


def _next_agents(order: Ordering, steps: list[KernelStep], places: Array) -> Array | None:
    """The agents that go on. A step of a group waits for all of it, unless nothing else can run."""
    can_run = ~order.blocked & (places < len(steps))
    candidates = np.unique(places[can_run]).tolist()
    for place in candidates:
        chosen: Array = can_run & (places == place)
        if steps[place].group != 1:
            groups = order.group_numbers(steps[place].group)
            is_elsewhere = ~chosen & (places < len(steps))
            chosen &= ~np.isin(groups, groups[is_elsewhere])
        if chosen.any():
            return chosen
    return can_run & (places == candidates[0]) if candidates else None


def _holds(m: Machine, step: KernelStep) -> Mask:
    assert step.condition is not None
    holds = m.defined(step.condition, "a branch")
    if m.arithmetic.is_symbolic(holds):
        raise unsupported("a wait under a condition that depends on the data")
    if isinstance(step.stmt, tir.IfElse):
        m.record_branch(step.condition, holds)
    return holds


def _define(m: Machine, stmt: tir.Bind | tir.Declare, is_in_use: bool) -> None:
    """Binds a name. If it `is_in_use` by threads that are elsewhere, they keep their value."""
    name = stmt.var if isinstance(stmt, tir.Bind) else stmt.buffer
    old = m.frame.variables.get(name)
    m.execute(stmt)
    if is_in_use and old is not None:
        m.frame.variables[name] = _merged(m, m.frame.variables[name], old, name.type.scalar)


def _merged(m: Machine, new: Value, old: Value, kind: ValueType) -> Value:
    """`new` in the running lanes, and `old` in the others."""
    if new is old or (type(new) is type(old) is int and new == old):
        return new
    if isinstance(new, tuple):
        return tuple(_merged(m, a, b, kind) for a, b in zip(new, old, strict=True))
    if isinstance(new, View):
        names = ["data", "shape", "strides", "offset"]
    elif isinstance(new, Pointer) and isinstance(old, Pointer) and new.memory is old.memory:
        names = ["base", "offset"]
    elif isinstance(new, Pointer):
        raise unsupported("a pointer into different allocations in different threads")
    else:
        return choose(m, m.mask, new, old, kind)
    return replace(new, **{n: _merged(m, getattr(new, n), getattr(old, n), INT64) for n in names})


def _follow_jumps(m: Machine, order: Ordering, step: KernelStep, places: Array, end: int) -> None:
    for kind, lanes in m.jumped.items():
        places[order.running(lanes)] = step.jumps.get(kind, end)
        if kind not in step.jumps:
            named_barriers.open_after_exits(m)


def _report_deadlock(m: Machine, order: Ordering) -> None:
    """Names each barrier at which threads of the first stuck cluster stand, and what it lacks."""
    cluster = int(np.flatnonzero(order.blocked)[0]) // order.width
    stuck = [
        (barrier, members, moment)
        for barrier in order.barriers.values()
        for members, moment in barrier.waiting[:1]
        if members[0] // order.width == cluster
    ]
    barrier, members, moment = stuck[0]
    lacks, other = barrier.lacks()
    text = f"this thread waits for ever at {barrier.name}: {lacks}"
    for barrier, others, their_moment in stuck[1:]:
        thread = others[0] % order.threads
        text += f"; thread {thread} waits at {barrier.name}: {barrier.lacks()[0]}"
        other = their_moment
    raise Stop(moment.fault(FaultKind.DEADLOCK, text, order.lane(members[0]), other=other))
