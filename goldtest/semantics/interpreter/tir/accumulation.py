"""Runs a nest that only accumulates: all its terms side by side, and then folded in order.

That gives the bits that one iteration after another gives. At poison, a fault or anything else
that is unusual, memory is put back and the loop goes on in the ordinary way, which reports it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TypeAlias

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter import folds
from goldtest.semantics.interpreter.poison import Value, split
from goldtest.semantics.interpreter.tir import access, blocks, buffers, kernels, loops
from goldtest.semantics.interpreter.tir.expressions import checked_binary
from goldtest.semantics.interpreter.tir.lanes import Mask, along, both
from goldtest.semantics.interpreter.tir.machine import MOST_LANES, Machine
from goldtest.semantics.interpreter.tir.nests import AccumulatingNest, nest_at
from goldtest.semantics.interpreter.undefined import DIVISIONS
from goldtest.semantics.model import tir
from goldtest.semantics.outcome import OverBudget, Stop, unsupported

Plans: TypeAlias = Mapping[tir.For, loops.Iterations]

# With fewer iterations at a time, the ordinary way is faster.
_FEWEST_ITERATIONS = 6


def run_loop(m: Machine, loop: tir.For) -> None:
    """As `loops.run_loop`, and faster if the loop accumulates."""
    is_sum = loop.kind == "serial" and (loop in m.frame.facts.in_order or loop in m.in_order)
    found = usable_nest(m, loop) if is_sum else None
    if found is None:
        loops.run_loop(m, loop)
        return
    nest, plans = found
    count = plans[loop].most
    inner = math.prod(plan.most for plan in plans.values()) // count
    width = min(MOST_LANES // (m.lanes * inner), count)
    done = 0
    while width > 1 and width * inner >= _FEWEST_ITERATIONS and done < count:
        numbers = range(done, min(done + width, count))
        spent = m.execution.operations
        if not try_nest(m, nest, plans, numbers, _fold):
            break
        done = numbers.stop
        m.execution.foresee(spent, (count - done) // width)
    loops.run_in_order(m, loop, plans[loop], done)


def usable_nest(m: Machine, loop: tir.For) -> tuple[AccumulatingNest, Plans] | None:
    """The nest at a loop and the iterations of its loops, unless something stands against it."""
    if m.symbolic or m.jumped or loop in m.not_folded or m.execution.privatised:
        return None
    nest = nest_at(m.frame.function, loop)
    if nest is None:
        return None
    mask = m.mask
    try:
        memory = access.view_of(m, nest.store.buffer).data.memory
        loaded = [access.view_of(m, buffer).data.memory for buffer in nest.loaded]
        own = [level for level in nest.levels if isinstance(level, tir.For) and not level.thread]
        plans = {level: loops.iterations(m, level) for level in own}
    except Stop:
        m.mask = mask
        return None
    if memory in loaded or loop not in plans or any(plan.most < 1 for plan in plans.values()):
        return None
    if m.kernel and (m.kernel.narrowed or m.kernel.implies_barriers(memory)):
        return None
    return nest, plans


def try_nest(
    m: Machine,
    nest: AccumulatingNest,
    plans: Plans,
    numbers: range,
    fold: Callable[[Machine, OpenNest], None],
) -> bool:
    """Runs the iterations `numbers` of the outermost loop. False if nothing has come of that."""
    outermost = next(iter(plans))
    ranges = {loop: range(plan.most) for loop, plan in plans.items()} | {outermost: numbers}
    checkpoint = loops.TrialStart(m)
    mask, around = m.mask, m.loops
    m.trials += 1
    try:
        with loops.side_by_side(m, *map(len, ranges.values())) as log:
            opened = OpenNest(m, nest, plans, ranges)
            if m.mask is not False:
                fold(m, opened)
            m.nodes = 0
    except Stop as stop:
        if isinstance(stop.outcome, OverBudget):
            raise
        checkpoint.restore(m)
        m.not_folded.add(outermost)
        return False
    m.mask, m.loops, m.trials = mask, around, m.trials - 1
    if m.logs:
        m.logs[-1].absorb(log)
    return True


class OpenNest:
    """A nest whose levels have been entered, with an axis of the machine for each loop.

    `summed` are the axes of NumPy along which one element is updated, in the order of that.
    """

    def __init__(
        self, m: Machine, nest: AccumulatingNest, plans: Plans, ranges: Mapping[tir.For, range]
    ) -> None:
        self._m, self.nest = m, nest
        self._is_first: Mask = False
        self._is_across_threads = False
        self._axes = {loop: axis for axis, loop in enumerate(ranges, m.axes - len(ranges))}
        for level in nest.levels:
            if m.mask is False:
                return
            m.statement = level.number
            if not isinstance(level, tir.For):
                self._enter(level)
            elif level.thread:
                self._name_thread(level)
            else:
                numbers = np.arange(ranges[level].start, ranges[level].stop)
                loops.enter(m, level, plans[level], along(numbers, self._axes[level]))
        if m.mask is False:
            return
        if nest.init_if is not None:
            self._is_first = self._branch(nest.init_if)
        m.statement = nest.store.number
        self._target = access.elements(m, nest.store.buffer, nest.store.indices)
        self.summed = self._summed_axes()

    def evaluate(self, expr: tir.Expr) -> Array:
        """The value, with all the machine's axes. It must be defined where the lanes run."""
        m = self._m
        value = self.with_all_axes(m.arithmetic.array(m.defined(expr, "a sum"), expr.type.scalar))
        m.execution.spend(m.nodes * (m.node_cost + value.size))
        m.nodes = 0
        return value

    def with_all_axes(self, value: Value) -> Array:
        return np.reshape(value, (1,) * (len(self._m.shape) - np.ndim(value)) + np.shape(value))

    def update(self, compute: Callable[[Array], Value]) -> None:
        """Initialises the elements, and replaces each by what `compute` makes of it."""
        m, kind = self._m, self.nest.update.type.scalar
        starts = self._at_first_term(both(m.mask, self._is_first))
        runs = both(True, self.with_all_axes(m.mask).any(tuple(self.summed), keepdims=True))
        with self._as_first_thread():
            if starts is not False and self.nest.init is not None:
                m.mask, m.statement = starts, self.nest.init.number
                initial = self.evaluate(self.nest.init.value)
                if any(initial.shape[axis] > 1 for axis in self.summed):
                    raise unsupported("an initial value that depends on the term")
                access.write(m, self._target, initial)
            m.mask, m.statement = runs, self.nest.store.number
            before, codes = split(access.read(m, self._target))
            if codes is not None and both(runs, codes != 0) is not False:
                raise unsupported("a sum that starts from poison")
            after = compute(self.with_all_axes(m.arithmetic.array(before, kind)))
            m.execution.spend(20 * m.node_cost + 8 * np.size(after))
            access.write(m, self._target, after)

    def _enter(self, level: tir.IfElse | tir.Bind | tir.SBlock) -> None:
        m = self._m
        if isinstance(level, tir.Bind):
            m.frame.variables[level.var] = m.evaluate(level.value)
            return
        if isinstance(level, tir.IfElse):
            m.mask = both(m.mask, self._branch(level))
            return
        if m.kernel and (names := m.frame.facts.across_threads.get(level)):
            if len(buffers.thread_groups(m.kernel, names)) > 1:
                raise unsupported("several sums over threads")
            self._is_across_threads = True
        elif m.kernel:
            m.mask = both(m.mask, blocks.guard_of_lowering(m, m.kernel, level))
        if level.predicate is not None:
            m.mask = both(m.mask, m.defined(level.predicate, "a T.where"))
        if m.mask is not False:
            blocks.bind_axes(m, level)
            self._is_first = level.init is not None and blocks.at_first_term(m, level)

    def _branch(self, branch: tir.IfElse) -> Mask:
        self._m.statement = branch.number
        condition = self._m.defined(branch.condition, "a branch")
        self._m.record_branch(branch.condition, condition)
        return condition

    def _name_thread(self, loop: tir.For) -> None:
        m, kernel = self._m, self._m.kernel
        plan = loops.iterations(m, loop)
        if (
            kernel is None
            or loop.kind != "thread"
            or plan.most > kernel.extents.get(loop.thread, 0)
        ):
            raise unsupported("a launch within a sum")
        loops.enter(m, loop, plan, kernel.indices[loop.thread])

    def _summed_axes(self) -> list[int]:
        m = self._m
        address, outside = access.locate(self._target)
        address = self.with_all_axes(address)
        own = {loop: m.axes - 1 - axis for loop, axis in self._axes.items()}
        summed = {loop: axis for loop, axis in own.items() if address.shape[axis] == 1}
        if any(loop.kind != "serial" and m.shape[axis] > 1 for loop, axis in summed.items()):
            raise unsupported("a sum over a parallel loop")
        axes = list(summed.values())
        if self._is_across_threads and m.kernel:
            axes.append(m.axes - 1 - m.kernel.axis)
            if address.shape[axes[-1]] > 1:
                raise unsupported("a sum over threads to several elements")
        if len(summed) < len(own):
            runs = self.with_all_axes(m.mask).any(tuple(axes), keepdims=True)
            if outside is not False or not runs.all():
                address, runs = np.broadcast_arrays(address, runs)
                address = address[runs]
            if not _are_distinct(address):
                raise unsupported("a sum whose terms are not along its loops")
        return axes

    def _at_first_term(self, starts: Mask) -> Mask:
        """Drops the summed axes of a mask, which may hold nowhere but at their start."""
        starts = self.with_all_axes(starts)
        for axis in self.summed:
            first, later = np.split(starts, [1], axis)
            if later.any() or (starts.shape[axis] < self._m.shape[axis] and first.any()):
                raise unsupported("a sum that starts again")
            starts = first
        return both(True, starts)

    def _as_first_thread(self) -> AbstractContextManager[object]:
        if self._is_across_threads and self._m.kernel:
            return kernels.only_threads(self._m, self._m.kernel, np.arange(1))
        return nullcontext()


def _are_distinct(addresses: Array) -> bool:
    ordered = np.sort(addresses.T, axis=None, kind="stable")
    return bool((ordered[1:] != ordered[:-1]).all())


def _fold(m: Machine, opened: OpenNest) -> None:
    terms = opened.evaluate(opened.nest.term)
    runs = None if m.mask is True else opened.with_all_axes(m.mask)
    summed, lengths = opened.summed, m.shape

    def folded(before: Array) -> Value:
        shapes = np.broadcast_shapes(before.shape, terms.shape, () if runs is None else runs.shape)
        shape = [lengths[a] if a in summed else length for a, length in enumerate(shapes)]
        rows = _rows(terms, shape, summed)
        rows = np.concatenate([np.broadcast_to(before, rows.shape[1:])[None], rows])
        counted = None
        if runs is not None:
            counted = np.insert(_rows(runs, shape, summed), 0, True, axis=0)
        m.execution.spend(4 * rows.size)
        update = opened.nest.update
        total = folds.in_order(m.arithmetic, update.op, update.type.scalar, rows, counted)
        return _row_by_row(m, opened.nest, rows, counted) if total is None else total

    opened.update(folded)


def _rows(value: Array, shape: Sequence[int], summed: Sequence[int]) -> Array:
    """One row for each term, in their order. The summed axes stay, with a length of 1."""
    moved = np.moveaxis(np.broadcast_to(value, shape), summed, range(len(summed)))
    return moved.reshape(-1, *(1 if a in summed else length for a, length in enumerate(shape)))


def _row_by_row(m: Machine, nest: AccumulatingNest, rows: Array, runs: Array | None) -> Value:
    update, kind = nest.update, nest.update.type.scalar
    if kind.is_integer and update.op in DIVISIONS:
        raise unsupported("a chain of divisions")
    m.execution.spend(2 * m.node_cost * len(rows))
    total = rows[0]
    for number in range(1, len(rows)):
        a, b = (total, rows[number]) if update.b is nest.term else (rows[number], total)
        result, codes = split(checked_binary(m, update, update.op, kind, a, b, None))
        if codes is not None:
            raise unsupported("a sum that is undefined")
        total = result if runs is None else m.arithmetic.select(runs[number], result, total, kind)
    return total
