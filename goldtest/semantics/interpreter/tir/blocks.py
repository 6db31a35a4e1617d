"""Executes the blocks of S-TIR."""

from __future__ import annotations

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.poison import Value, split, worst
from goldtest.semantics.interpreter.tir import access, buffers, kernels
from goldtest.semantics.interpreter.tir.expressions import checked_binary, choose, where
from goldtest.semantics.interpreter.tir.lanes import Mask, along, both, take
from goldtest.semantics.interpreter.tir.machine import NODE_COST, KernelState, Machine
from goldtest.semantics.model import tir, walk
from goldtest.semantics.outcome import FaultKind

_FOLDS = ("add", "mul", "min", "max")


def run_block(m: Machine, block: tir.SBlock) -> None:
    """A block that reduces over threads runs for one thread after another, as it is written."""
    names, kernel = m.frame.facts.across_threads.get(block), m.kernel
    if kernel is None:
        _realize(m, block)
        return
    if not names:
        with where(m, guard_of_lowering(m, kernel, block)) as any_runs:
            if any_runs:
                _realize(m, block)
        return
    groups = buffers.thread_groups(kernel, names)
    if _fold_across_threads(m, kernel, block, groups):
        return
    for members in groups.T:
        with kernels.only_threads(m, kernel, members) as any_runs:
            if any_runs:
                _realize(m, block)


def guard_of_lowering(m: Machine, kernel: KernelState, block: tir.SBlock) -> Mask:
    """The threads that run a block: of those that have shared a reduction, it may be the first."""
    runs: Mask = True
    if not kernel.narrowed:
        for name in m.frame.facts.first_thread_only.get(block, ()):
            runs = runs & (kernel.indices[name] == 0)
    return runs


def _realize(m: Machine, block: tir.SBlock) -> None:
    if block.predicate is None:
        _enter(m, block)
        return
    with where(m, m.defined(block.predicate, "a T.where")) as any_runs:
        if any_runs:
            _enter(m, block)


def _enter(m: Machine, block: tir.SBlock) -> None:
    bind_axes(m, block)
    for buffer in block.allocations:
        buffers.allocate(m, buffer)
    for region in block.matches:
        buffers.match(m, region)
    if block.init is not None:
        _initialise(m, block.init, at_first_term(m, block))
    m.execute(block.body)


def bind_axes(m: Machine, block: tir.SBlock) -> None:
    for axis in block.axes:
        m.frame.variables[axis.var] = m.evaluate(axis.value)
        if m.execution.settings.checks_declarations:
            _check_domain(m, axis)


def _check_domain(m: Machine, axis: tir.BlockAxis) -> None:
    position = m.integer(axis.var, "an axis") - m.integer(axis.start, "an axis")
    outside = (position < 0) | (position >= m.integer(axis.extent, "an axis"))
    text = f"the axis {axis.var.name} is outside its domain"
    m.check(outside, lambda lane: m.now().fault(FaultKind.OUT_OF_BOUNDS, text, lane))


def at_first_term(m: Machine, block: tir.SBlock) -> Mask:
    """Where each reduce axis is at the start of its domain."""
    is_first: Mask = True
    for axis in block.axes:
        if axis.reduces:
            value, start = m.integer(axis.var, "an axis"), m.integer(axis.start, "an axis")
            is_first = is_first & (value == start)
    return is_first


def _initialise(m: Machine, init: tir.Stmt, is_first: Mask) -> None:
    if is_first is not False:
        with where(m, is_first) as any_runs:
            if any_runs:
                m.execute(init)


def _fold_across_threads(m: Machine, kernel: KernelState, block: tir.SBlock, groups: Array) -> bool:
    """Runs the usual reduction over threads faster. False if `block` is none, and has not run.

    All threads compute their operands at once. The first of each group then folds them in order.
    """
    parts = _accumulation(m, block)
    if parts is None or block.init is None or m.guard is not True:
        return False
    store, update = parts
    wanted = True if block.predicate is None else m.defined(block.predicate, "a T.where")
    if m.arithmetic.is_symbolic(wanted):
        return False
    leaders, axis = groups[:, 0], kernel.axis
    with where(m, wanted) as any_runs:
        if not any_runs:
            return True
        bind_axes(m, block)
        running, is_first = m.mask, at_first_term(m, block)
        follows = along(~np.isin(kernel.threads.ravel(), leaders), axis)
        leader_runs = take(running, groups[np.argsort(groups.ravel()) // groups.shape[1], 0], axis)
        if both(running, (is_first & follows) | np.logical_not(leader_runs)) is not False:
            return False
        m.statement = store.number
        operands = m.evaluate(update.b)
        with kernels.only_threads(m, kernel, leaders):
            _initialise(m, block.init, take(is_first, leaders, axis))
            m.statement = store.number
            total = m.evaluate(update.a)
            for members in groups.T:
                operand, runs = take(operands, members, axis), take(running, members, axis)
                total = _combine(m, update, total, operand, runs)
            access.write(m, access.elements(m, store.buffer, store.indices), total)
    return True


def _combine(m: Machine, update: tir.Binary, total: Value, operand: Value, runs: Mask) -> Value:
    m.execution.spend(2 * (NODE_COST + m.lanes))
    (a, a_codes), (b, b_codes) = split(total), split(operand)
    kind = update.type.scalar
    combined = checked_binary(m, update, update.op, kind, a, b, worst(a_codes, b_codes))
    return combined if runs is True else choose(m, runs, combined, total, kind)


def _accumulation(m: Machine, block: tir.SBlock) -> tuple[tir.Store, tir.Binary] | None:
    """The parts of a body `B[i] = B[i] + x`, where `i` are spatial axes and `x` does not load B."""
    store, init, root = block.body, block.init, m.frame.facts.root
    if block.allocations or block.matches or not isinstance(store, tir.Store) or store.predicate:
        return None
    update = store.value
    if not isinstance(update, tir.Binary) or update.op not in _FOLDS:
        return None
    if not isinstance(update.a, tir.Load) or not isinstance(init, tir.Store):
        return None
    spatial = {axis.var for axis in block.axes if not axis.reduces}
    places = [
        (part.buffer, [_place(i, spatial) for i in part.indices])
        for part in (store, update.a, init)
    ]
    if None in places[0][1] or places[0] != places[1] or places[0] != places[2]:
        return None
    for expr in walk.subexpressions(update.b):
        if isinstance(expr, tir.FunctionCall | tir.Buffer):
            return None
        if isinstance(expr, tir.Load) and root(expr.buffer) is root(store.buffer):
            return None
    return store, update


def _place(index: tir.Expr, spatial: set[tir.Var]) -> tir.Var | int | float | None:
    if isinstance(index, tir.Const):
        return index.value
    return index if isinstance(index, tir.Var) and index in spatial else None
