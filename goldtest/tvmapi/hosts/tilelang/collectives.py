"""Gives the work that a block's threads share to its first thread.

In a kernel that is not yet lowered, the threads of a block share each `T.Parallel` loop, each tile
operation and each fragment. Every other statement runs in every thread.
"""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterator
from dataclasses import replace

from goldtest.semantics.model import tir, walk
from goldtest.semantics.model.types import BOOL
from goldtest.tvmapi.hosts.tilelang import handoffs, registers, trees


def shared_out(body: tir.Stmt, fragments: Collection[tir.Buffer]) -> tir.Stmt:
    """A function's body, with each of its kernels rewritten."""
    if not _is_thread_loop(body):
        return trees.with_inner(body, lambda inner: shared_out(inner, fragments))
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
        self._needs_all_threads = not self._differing.isdisjoint(trees.mentioned(loop)) or any(
            map(self._is_seen_by_others, self._in_every_thread(loop))
        )

    def rewritten(self) -> tir.Stmt:
        if buffer := handoffs.unordered_buffer(self._loop):
            what = f"parallel loops that pass values through {buffer.name} with no T.sync_threads()"
            return trees.refusal(self._loop, what)
        if not self._needs_all_threads:
            return self._in_one_thread(self._loop)
        return self._in_first_thread(self._loop, is_uniform=True)

    def _is_shared_work(self, stmt: tir.Stmt) -> bool:
        if isinstance(stmt, tir.Store):
            return stmt.buffer in self._fragments
        return trees.is_parallel(stmt)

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
            return self._as_one_thread_runs(stmt)
        return trees.with_inner(stmt, self._in_one_thread)

    def _in_first_thread(self, stmt: tir.Stmt, is_uniform: bool) -> tir.Stmt:
        """`is_uniform` says that all threads reach the statement."""
        if self._is_shared_work(stmt):
            if not is_uniform or any(map(self._differs, trees.mentioned(stmt))):
                what = "a parallel loop or a tile operation that uses a thread's index or registers"
                return trees.refusal(stmt, what)
            return tir.IfElse(stmt.number, self._is_first(), self._as_one_thread_runs(stmt), None)
        differs = any(map(self._differs, walk.subexpressions(*walk.own_expressions(stmt))))
        if differs and isinstance(stmt, tir.Bind | tir.For):
            self._differing.add(stmt.var)
        is_uniform = is_uniform and not differs
        return trees.with_inner(stmt, lambda inner: self._in_first_thread(inner, is_uniform))

    def _differs(self, expr: tir.Expr) -> bool:
        """Whether it may have another value in another thread."""
        buffer = expr.buffer if isinstance(expr, tir.Load) else expr
        is_own = isinstance(buffer, tir.Buffer) and buffer.scope == "local"
        return is_own or expr in self._differing

    def _is_first(self) -> tir.Expr:
        tests = [tir.Binary(BOOL, "eq", var, tir.Const(var.type, 0)) for var in self._threads]
        return functools.reduce(lambda a, b: tir.Binary(BOOL, "and", a, b), tests)

    def _as_one_thread_runs(self, work: tir.Stmt) -> tir.Stmt:
        if isinstance(work, tir.For):
            return registers.in_any_threads(work, self._fragments)
        return work


def _is_thread_loop(stmt: tir.Stmt) -> bool:
    return isinstance(stmt, tir.For) and stmt.thread.startswith("threadIdx")
