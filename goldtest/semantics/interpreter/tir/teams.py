"""Groups of threads that work on one tile, whose elements lie along the lanes of a vector."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.poison import Poisoned, Value, join, split
from goldtest.semantics.interpreter.tir import kernels, pointers, products
from goldtest.semantics.interpreter.tir.lanes import Mask, both, take, vector_lanes
from goldtest.semantics.interpreter.tir.machine import Machine
from goldtest.semantics.model import tir
from goldtest.semantics.model.types import ValueType
from goldtest.semantics.outcome import unsupported


class Team:
    """The runs of `size` threads in each block. A size of 0 is the whole block.

    A value of theirs is *pooled* if the axis of threads has one lane for each group.
    """

    def __init__(self, m: Machine, size: int) -> None:
        self._m = m
        self.size = 1
        if size == 1 or m.kernel is None:
            return
        kernel = self._kernel = pointers.kernel_of(m, "an operation of several threads")
        if m.axes != kernel.axis + 1:
            raise unsupported("an operation of several threads in a vectorized or parallel loop")
        threads = np.arange(kernel.threads.size)
        self.size = min(size or len(threads), len(threads))
        self._groups, self._firsts = threads // self.size, threads[:: self.size]
        if np.any(m.mask != self._of_first(m.mask)):
            raise unsupported(f"an operation of {self.size} threads that only some of them reach")

    def _of_first(self, value: Value) -> Value:
        return take(value, self._groups * self.size, self._kernel.axis)

    def require_agreement(self, value: Value, what: str) -> None:
        if self.size > 1 and both(self._m.mask, value != self._of_first(value)) is not False:
            raise unsupported(f"{what} that differs between the threads of a group")

    @contextmanager
    def as_one(self) -> Iterator[None]:
        """Within it, values are pooled, and an access is that of any thread of the group."""
        m = self._m
        if self.size == 1:
            yield
            return
        watched = m.ordering.by_groups(self._firsts, self.size) if m.ordering else nullcontext()
        with kernels.only_threads(m, self._kernel, self._firsts), watched:
            yield

    def pooled(self, value: Value, kind: ValueType, at: Value, wanted: Mask, count: int) -> Value:
        """The tile of `count` elements, to which each thread gives `value` `at` some positions."""
        m = self._m
        plain, codes = split(value)
        plain = m.arithmetic.array(plain, kind)
        shape = np.broadcast_shapes(m.shape, np.shape(at))
        given = np.broadcast_to(both(m.mask, wanted), shape)
        threads, *blocks, _ = np.nonzero(given)
        groups = threads if self.size == 1 else self._groups[threads]
        cells = (groups, *blocks, np.broadcast_to(at, shape)[given])
        whole = (-(-shape[0] // self.size), *shape[1:-1], count)
        tile, tile_codes = np.zeros(whole, plain.dtype), np.zeros(whole, np.int64)
        is_held = np.zeros(whole, bool)
        tile[cells], is_held[cells] = np.broadcast_to(plain, shape)[given], True
        if np.any(np.broadcast_to(m.mask, m.shape)[:: self.size] & ~is_held):
            raise unsupported("a tile of which its group of threads holds only a part")
        if codes is not None:
            tile_codes[cells] = np.broadcast_to(codes, shape)[given]
        return join(tile, tile_codes)

    def dealt(self, tile: Value, at: Value) -> Value:
        """Gives each thread the elements `at` some positions of its group's pooled tile."""
        if type(tile) is Poisoned:
            return Poisoned(self.dealt(tile.value, at), self.dealt(tile.codes, at))
        if np.ndim(tile) == 0:
            return tile
        shape = self._m.shape
        tile = np.broadcast_to(tile, (-(-shape[0] // self.size), *shape[1:-1], tile.shape[-1]))
        at = np.broadcast_to(at, (*shape[:-1], np.shape(at)[-1])) % tile.shape[-1]
        threads, *blocks, _ = np.indices(at.shape, sparse=True)
        return tile[(threads // self.size, *blocks, at)]


def fold(m: Machine, node: tir.Expr, op: str, tile: Value, rows: Array) -> Value:
    """For each row of positions, the fold of those elements of `tile`, pair by pair."""
    count, terms = rows.shape
    m.execution.spend(4 * rows.size * m.lanes)
    left_over = []
    while terms > 1:
        terms, is_odd = divmod(terms, 2)
        if is_odd:
            left_over.append(vector_lanes(tile, rows[:, -1]))
        halves = rows[:, :terms].ravel(), rows[:, terms : 2 * terms].ravel()
        a, b = (vector_lanes(tile, half) for half in halves)
        tile = products.combined(m, node, op, node.type, a, b)
        rows = np.arange(count * terms).reshape(count, terms)
    total = vector_lanes(tile, rows[:, 0])
    for value in left_over:
        total = products.combined(m, node, op, node.type, total, value)
    return total
