"""Executes statements."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from goldtest.semantics.interpreter.poison import Value, split
from goldtest.semantics.interpreter.tir import (
    access,
    accumulation,
    barriers,
    blocks,
    buffers,
    contraction,
    indirect,
    kernels,
    loops,
)
from goldtest.semantics.interpreter.tir.expressions import choose, where
from goldtest.semantics.interpreter.tir.facts import is_thread_loop
from goldtest.semantics.interpreter.tir.lanes import Lane
from goldtest.semantics.interpreter.tir.machine import Handler, Machine
from goldtest.semantics.interpreter.tir.views import View
from goldtest.semantics.model import tir, walk
from goldtest.semantics.model.types import BOOL
from goldtest.semantics.outcome import Faulted, FaultKind, unsupported


def _sequence(m: Machine, node: tir.Seq) -> None:
    for stmt in node.body:
        if m.mask is False:
            return
        m.execute(stmt)


def _evaluate(m: Machine, node: tir.Evaluate) -> None:
    m.evaluate(node.value)


def _bind(m: Machine, node: tir.Bind) -> None:
    m.frame.variables[node.var] = m.evaluate(node.value)


def _store(m: Machine, node: tir.Store) -> None:
    if m.kernel is None:
        _store_where_wanted(m, node)
        return
    with implied_barriers(m, access.view_of(m, node.buffer)):
        _store_where_wanted(m, node)


@contextmanager
def implied_barriers(m: Machine, target: View) -> Iterator[None]:
    """Puts barriers around a statement that stores to `target`, if a later pass would."""
    kernel = m.kernel
    if kernel is None or kernel.narrowed or not kernel.implies_barriers(target.data.memory):
        yield
        return
    barriers.synchronise(m, kernel)
    yield
    barriers.synchronise(m, kernel)


def _store_where_wanted(m: Machine, node: tir.Store) -> None:
    value = m.evaluate(node.value)
    if _stores_what_it_loads(m, node):
        access.refuse_stray_load(m, value)
        return
    if node.predicate is None:
        store(m, node.buffer, node.indices, value)
        return
    with where(m, m.defined(node.predicate, "a predicate")) as any_runs:
        if any_runs:
            store(m, node.buffer, node.indices, value)


def _stores_what_it_loads(m: Machine, node: tir.Store) -> bool:
    """Whether it is `S[i] = S[i]`, which TVM leaves in all threads after an allreduce."""
    load = node.value
    if not isinstance(load, tir.Load) or load.buffer is not node.buffer:
        return False
    if node.predicate is not None or load.predicate is not None:
        return False
    pairs = zip(node.indices, load.indices, strict=False)
    return all(np.all(split(m.evaluate(a))[0] == split(m.evaluate(b))[0]) for a, b in pairs)


def store(m: Machine, buffer: tir.Buffer, indices: tuple[tir.Expr, ...], value: Value) -> None:
    target = access.elements(m, buffer, indices)
    if indirect.is_indirect(m, target):
        indirect.write(m, target, value)
    else:
        access.write(m, target, value)


def insist(m: Machine, condition: tir.Expr, kind: FaultKind, message: str = "") -> None:
    """Ends the run with a fault of `kind` unless `condition` holds."""
    holds = m.defined(condition, "a condition")

    def describe(lane: Lane) -> Faulted:
        text = f"{walk.show(condition)} is false"
        if message:
            text += f" ({' '.join(message.split())})"
        return m.now().fault(kind, text, lane, depends_on=m.frame.dependence(condition))

    if holds is not True:
        fails = m.arithmetic.call("not", BOOL, [holds])
        m.check(fails, describe, "assert" if kind is FaultKind.FAILED_ASSERTION else None)


def _if(m: Machine, node: tir.IfElse) -> None:
    condition = m.defined(node.condition, "a branch")
    m.record_branch(node.condition, condition)
    if m.arithmetic.type_of(condition) and m.guard is True and not m.trials:
        # A jump cannot be made on a condition, so the prover follows each way by itself.
        if any(isinstance(stmt, tir.Jump) for stmt in walk.statements(node)):
            condition = m.execution.decide(condition)
    with where(m, condition) as any_runs:
        if any_runs:
            m.execute(node.then)
    if node.otherwise is not None:
        with where(m, m.arithmetic.call("not", BOOL, [condition])) as any_runs:
            if any_runs:
                m.execute(node.otherwise)


def _for(m: Machine, node: tir.For) -> None:
    if is_thread_loop(node):
        kernels.run_thread_loop(m, node)
    elif not contraction.try_loop(m, node):
        accumulation.run_loop(m, node)


def _jump(m: Machine, node: tir.Jump) -> None:
    if m.guard is not True:
        raise unsupported(f"a {node.kind} under a condition that depends on the data")
    frame = m.frame
    if node.value is not None:
        value = m.evaluate(node.value)
        if frame.returned is not None:
            value = choose(m, m.mask, value, frame.returned, node.value.type.scalar)
        frame.returned = value
    if m.kernel is not None and node.kind in ("return", "thread_return"):
        if node.kind == "thread_return" or frame.axes <= m.kernel.axis:
            m.kernel.finished = m.kernel.finished | m.mask
    m.jumped[node.kind] = m.jumped.get(node.kind, False) | m.mask
    m.mask = False


def _reduce_scope(m: Machine, node: tir.ReduceScope) -> None:
    outer, m.reduce_scope = m.reduce_scope, node
    m.execute(node.body)
    m.reduce_scope = outer


HANDLERS: dict[type, Handler] = {
    tir.Seq: _sequence,
    tir.Evaluate: _evaluate,
    tir.Bind: _bind,
    tir.Store: _store,
    tir.Allocate: lambda m, node: buffers.allocate(m, node.buffer),
    tir.Declare: lambda m, node: buffers.declare(m, node.buffer, m.evaluate(node.data)),
    tir.Assert: lambda m, node: insist(m, node.condition, FaultKind.FAILED_ASSERTION, node.message),
    tir.IfElse: _if,
    tir.For: _for,
    tir.While: loops.run_while,
    tir.Jump: _jump,
    tir.ReduceScope: _reduce_scope,
    tir.SBlock: blocks.run_block,
}
