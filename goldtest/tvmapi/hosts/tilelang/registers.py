"""Gives registers their meaning in a parallel loop, whichever thread runs which iteration.

The iterations that write one element of a fragment run in the thread that holds it, in order. Any
other register that the loop writes is a temporary: what it holds at the start of an iteration and
after the loop depends on the threads, and is left open.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from goldtest.semantics.model import tir, walk
from goldtest.tvmapi.hosts.tilelang import tiles, trees

_OPEN = "a register whose value depends on which thread runs which iteration of a parallel loop"


def in_any_threads(loop: tir.For, fragments: Collection[tir.Buffer]) -> tir.Stmt:
    """A nest of parallel loops, with only those races that it has in every layout."""
    statements = list(walk.statements(loop))
    spread = {s.var for s in statements if isinstance(s, tir.For) and _has_several_threads(s)}
    if not spread:
        return loop
    bound = {s.var: s.value for s in statements if isinstance(s, tir.Bind)}
    own = {s.buffer for s in statements if isinstance(s, tir.Allocate)}
    own |= {buffer for s in statements if isinstance(s, tir.SBlock) for buffer in s.allocations}
    in_order: set[tir.Var] = set()
    temporaries: dict[tir.Buffer, None] = {}
    for store in (s for s in statements if isinstance(s, tir.Store) and s.buffer not in own):
        unused = spread - _sources(store.indices, bound)
        if store.buffer in fragments and unused != spread:
            in_order |= unused
        elif store.buffer in fragments or store.buffer.scope == "local":
            temporaries[store.buffer] = None
    inside = _with_temporaries(loop, list(temporaries))
    afterwards = [tiles.left_open(loop.number, each, _OPEN) for each in temporaries]
    return tir.Seq(loop.number, (_in_order(inside, in_order), *afterwards))


def _has_several_threads(loop: tir.For) -> bool:
    is_single = isinstance(loop.extent, tir.Const) and loop.extent.value == 1
    return trees.is_parallel(loop) and not is_single


def _sources(exprs: Collection[tir.Expr], bound: dict[tir.Var, tir.Expr]) -> set[tir.Var]:
    """The variables of some expressions, and those of what these are bound to."""
    found = {each for each in walk.subexpressions(*exprs) if isinstance(each, tir.Var)}
    values = [bound[var] for var in found if var in bound]
    return found | _sources(values, bound) if values else found


def _with_temporaries(loop: tir.For, temporaries: list[tir.Buffer]) -> tir.Stmt:
    """The nest, in which each iteration has its own copy of these buffers."""
    if not temporaries:
        return loop
    if isinstance(loop.body, tir.For) and trees.is_parallel(loop.body):
        return replace(loop, body=_with_temporaries(loop.body, temporaries))
    copies = {each: replace(each, scope="local") for each in temporaries}
    start = [tir.Allocate(loop.number, copy) for copy in copies.values()]
    opened = [tiles.left_open(loop.number, copy, _OPEN) for copy in copies.values()]
    body = trees.renamed(loop.body, copies)
    return replace(loop, body=tir.Seq(loop.number, (*start, *opened, body)))


def _in_order(stmt: tir.Stmt, variables: Collection[tir.Var]) -> tir.Stmt:
    if isinstance(stmt, tir.For) and stmt.var in variables:
        stmt = replace(stmt, kind="serial")
    return trees.with_inner(stmt, lambda inner: _in_order(inner, variables))
