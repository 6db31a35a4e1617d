"""Finds global memory through which a block's threads may pass values with no barrier.

TileLang places no barrier for global memory. Whether such a kernel has a race depends on which
thread runs which iteration, and that is decided only when it is lowered.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from goldtest.semantics.model import tir, walk
from goldtest.tvmapi.hosts.tilelang import trees


class _Use(NamedTuple):
    """`nest` has the parallel loops around it. Equal `elements` are touched by equal threads."""

    buffer: tir.Buffer
    is_store: bool
    nest: tuple[tir.For, ...]
    elements: tuple[str, ...]


def unordered_buffer(kernel: tir.Stmt) -> tir.Buffer | None:
    """A buffer that is stored and loaded in different ways, by different parallel loops."""
    uses = _uses(kernel, ())
    for _, between_barriers in itertools.groupby(uses, lambda use: use is None):
        distinct = dict.fromkeys(filter(None, between_barriers))
        stores = [use for use in distinct if use.is_store]
        loads = [use for use in distinct if not use.is_store]
        for store, load in itertools.product(stores, loads):
            if store.buffer is load.buffer and store.nest[:1] != load.nest[:1]:
                if store.elements != load.elements:
                    return store.buffer
    return None


def _uses(stmt: tir.Stmt, nest: tuple[tir.For, ...]) -> Iterator[_Use | None]:
    """The accesses to global memory in order, with None for a barrier."""
    accesses: list[tir.Load | tir.Store] = []
    for expr in walk.subexpressions(*walk.own_expressions(stmt)):
        if isinstance(expr, tir.Intrinsic) and expr.name == "tvm_storage_sync":
            yield None
        elif isinstance(expr, tir.Load):
            accesses.append(expr)
    if isinstance(stmt, tir.Store):
        accesses.append(stmt)
    for access in accesses:
        if access.buffer.scope == "global":
            is_store = isinstance(access, tir.Store)
            yield _Use(access.buffer, is_store, nest, _elements(access.indices, nest))
    if isinstance(stmt, tir.For) and trees.is_parallel(stmt):
        nest = (*nest, stmt)
    inside = [use for inner in walk.inner_statements(stmt) for use in _uses(inner, nest)]
    yield from inside
    if isinstance(stmt, tir.For | tir.While) and not nest and None in inside:
        # The end of one iteration meets the start of the next.
        if not getattr(stmt, "thread", ""):
            yield from inside


def _elements(indices: tuple[tir.Expr, ...], nest: tuple[tir.For, ...]) -> tuple[str, ...]:
    """The text of the indices and of the loops' extents, whatever the loops are called."""
    names = {loop.var: tir.Var(loop.var.type, f"#{axis}") for axis, loop in enumerate(nest)}
    extents = (loop.extent for loop in nest)
    return tuple(map(walk.show, (*trees.renamed(indices, names), *extents)))
