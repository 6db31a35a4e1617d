"""Gives the work that a block's threads share to its first thread.

In a kernel that is not yet lowered, the threads of a block share each `T.Parallel` loop, each tile
operation and each fragment. Every other statement runs in every thread.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from goldtest.semantics.model import tir, walk
from goldtest.semantics.model.types import BOOL, VOID


def shared_out(body: tir.Stmt, fragments: Collection[tir.Buffer]) -> tir.Stmt:
    """A function's body, with each of its kernels rewritten."""
    if not _is_thread_loop(body):
        return _with_inner(body, lambda inner: shared_out(inner, fragments))
    kernel = _ThreadBlock(body, fragments)
    return kernel.rewritten() if kernel.has_shared_work else body


class _ThreadBlock:
    """The outermost loop over a block's threads."""

    def __init__(self, loop: tir.Stmt, fragments: Collection[tir.Buffer]) -> None:
        self._loop = loop
        self._fragments = fragments
        statements = list(walk.statements(loop))
        self._threads = [s.var for s in statements if isinstance(s, tir.For) and _is_thread_loop(s)]
        self.has_shared_work = any(map(self._is_shared_work, statements))
        self._differing: set[tir.Expr] = set(self._threads)
        self._needs_all_threads = not self._differing.isdisjoint(_mentioned(loop)) or any(
            map(self._is_seen_by_others, self._in_every_thread(loop))
        )

    def rewritten(self) -> tir.Stmt:
        if not self._needs_all_threads:
            return self._in_one_thread(self._loop)
        return self._in_first_thread(self._loop, is_uniform=True)

    def _is_shared_work(self, stmt: tir.Stmt) -> bool:
        if isinstance(stmt, tir.Store):
            return stmt.buffer in self._fragments
        return isinstance(stmt, tir.For) and stmt.kind == "parallel"

    def _in_every_thread(self, stmt: tir.Stmt) -> Iterator[tir.Stmt]:
        if not self._is_shared_work(stmt):
            yield stmt
            for inner in walk.inner_statements(stmt):
                yield from self._in_every_thread(inner)

    def _is_seen_by_others(self, stmt: tir.Stmt) -> bool:
        """Whether it matters how many threads run the statement."""
        if isinstance(stmt, tir.Store):
            return stmt.buffer.scope != "local"
        calls = walk.subexpressions(*walk.own_expressions(stmt))
        return any(isinstance(each, tir.Intrinsic) and each.name == "address_of" for each in calls)

    def _in_one_thread(self, stmt: tir.Stmt) -> tir.Stmt:
        if isinstance(stmt, tir.For) and _is_thread_loop(stmt):
            stmt = replace(stmt, extent=tir.Const(stmt.extent.type, 1))
        if self._is_shared_work(stmt):
            return self._in_order_where_needed(stmt)
        return _with_inner(stmt, self._in_one_thread)

    def _in_first_thread(self, stmt: tir.Stmt, is_uniform: bool) -> tir.Stmt:
        """`is_uniform` says that all threads reach the statement."""
        if self._is_shared_work(stmt):
            if not is_uniform or any(map(self._differs, _mentioned(stmt))):
                what = "a parallel loop or a tile operation that depends on the thread"
                return tir.Evaluate(stmt.number, tir.Unknown(VOID, what))
            return tir.IfElse(
                stmt.number, self._is_first(), self._in_order_where_needed(stmt), None
            )
        differs = any(map(self._differs, walk.subexpressions(*walk.own_expressions(stmt))))
        if differs and isinstance(stmt, tir.Bind | tir.For):
            self._differing.add(stmt.var)
        is_uniform = is_uniform and not differs
        return _with_inner(stmt, lambda inner: self._in_first_thread(inner, is_uniform))

    def _differs(self, expr: tir.Expr) -> bool:
        """Whether it may have another value in another thread."""
        buffer = expr.buffer if isinstance(expr, tir.Load) else expr
        is_own = isinstance(buffer, tir.Buffer) and buffer.scope == "local"
        return is_own or expr in self._differing

    def _is_first(self) -> tir.Expr:
        tests = [tir.Binary(BOOL, "eq", var, tir.Const(var.type, 0)) for var in self._threads]
        return functools.reduce(lambda a, b: tir.Binary(BOOL, "and", a, b), tests)

    def _in_order_where_needed(self, work: tir.Stmt) -> tir.Stmt:
        """Iterations that write one register run in one thread, in order, so they do not race."""
        stores = [each for each in walk.statements(work) if isinstance(each, tir.Store)]
        if any(each.buffer.scope == "local" or each.buffer in self._fragments for each in stores):
            return _in_order(work)
        return work


def _in_order(stmt: tir.Stmt) -> tir.Stmt:
    if isinstance(stmt, tir.For) and stmt.kind == "parallel":
        stmt = replace(stmt, kind="serial")
    return _with_inner(stmt, _in_order)


def _is_thread_loop(stmt: tir.Stmt) -> bool:
    return isinstance(stmt, tir.For) and stmt.thread.startswith("threadIdx")


def _mentioned(root: tir.Stmt) -> Iterator[tir.Expr]:
    """Every expression within a statement, and each buffer that it stores to."""
    for stmt in walk.statements(root):
        yield from walk.subexpressions(*walk.own_expressions(stmt))
        if isinstance(stmt, tir.Store):
            yield stmt.buffer


def _with_inner(stmt: tir.Stmt, change: Callable[[tir.Stmt], tir.Stmt]) -> tir.Stmt:
    """The statement with each one directly within it changed."""
    match stmt:
        case tir.Seq():
            return replace(stmt, body=tuple(map(change, stmt.body)))
        case tir.IfElse():
            otherwise = stmt.otherwise and change(stmt.otherwise)
            return replace(stmt, then=change(stmt.then), otherwise=otherwise)
        case tir.SBlock():
            return replace(stmt, init=stmt.init and change(stmt.init), body=change(stmt.body))
        case tir.For() | tir.While() | tir.ReduceScope():
            return replace(stmt, body=change(stmt.body))
    return stmt
