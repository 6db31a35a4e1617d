"""Writes TileLang's tile operations as loops, by what its documentation says of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from goldtest.semantics.model import tir, walk
from goldtest.semantics.model.types import BOOL, HANDLE, INT32, ValueType
from goldtest.tvmapi.hosts.tilelang import guards

_COMBINERS = {
    "sum": "add",
    "abssum": "add",
    "max": "max",
    "absmax": "max",
    "min": "min",
    "bitand": "bitwise_and",
    "bitor": "bitwise_or",
    "bitxor": "bitwise_xor",
}


@dataclass(frozen=True)
class BufferBox:
    """A box of a buffer's elements."""

    buffer: tir.Buffer
    starts: tuple[tir.Expr, ...]
    extents: tuple[tir.Expr, ...]

    @property
    def axes(self) -> list[int]:
        """The axes along which it has more than one element."""
        return [axis for axis, extent in enumerate(self.extents) if not _is_one(extent)]

    def element(self, axes: Sequence[int], offsets: Sequence[tir.Expr]) -> tir.Load:
        """The element that lies so far from the start along these axes."""
        if len(axes) != len(offsets):
            raise NotImplementedError(
                f"a tile operation whose regions differ at {self.buffer.name}"
            )
        indices = list(self.starts)
        for axis, offset in zip(axes, offsets, strict=True):
            start = indices[axis]
            is_zero = isinstance(start, tir.Const) and start.value == 0
            indices[axis] = (
                offset
                if is_zero
                else tir.Binary(start.type, "add", start, tir.cast(offset, start.type))
            )
        return tir.Load(self.buffer.type, self.buffer, tuple(indices))


class TileLoops:
    """Makes the loops of one statement. An outermost "parallel" one is run by a block together."""

    def __init__(self, number: int, regions: Sequence[BufferBox]) -> None:
        self._number = number
        # A thread works on its own buffers by itself.
        self._is_per_thread = any(region.buffer.scope == "local" for region in regions)

    def fill(self, target: BufferBox, value: tir.Expr) -> tir.Stmt:
        extents = [target.extents[axis] for axis in target.axes]
        at = _variables(extents)
        return self._nest(at, extents, self._store(target.element(target.axes, at), value))

    def copy(self, source: BufferBox, target: BufferBox) -> tir.Stmt:
        extents = [source.extents[axis] for axis in source.axes]
        if not _are_same(extents, [target.extents[axis] for axis in target.axes]):
            raise NotImplementedError("a copy between regions of different extents")
        at = _variables(extents)
        value = guards.guarded_load(source.element(source.axes, at))
        return self._nest(at, extents, self._store(target.element(target.axes, at), value))

    def gemm(
        self,
        operands: Sequence[BufferBox],
        transposed: Sequence[bool],
        extents: Sequence[tir.Expr],
        clears: tir.Expr,
    ) -> tir.Stmt:
        """`C += A @ B` in the type of C, over the last two axes of each."""
        i, j, k = _variables(extents)
        places = [(k, i) if transposed[0] else (i, k), (j, k) if transposed[1] else (k, j), (i, j)]
        a, b, c = (
            region.element(range(len(region.starts))[-2:], place)
            for region, place in zip(operands, places, strict=True)
        )
        product = tir.Binary(c.type, "mul", tir.cast(a, c.type), tir.cast(b, c.type))
        step = self._store(c, tir.Binary(c.type, "add", c, product))
        total = self._accumulation(c, tir.Const(c.type, 0), clears, self._loop(k, extents[2], step))
        return self._nest([i, j], extents[:2], total)

    def reduce(
        self, source: BufferBox, target: BufferBox, kind: str, axis: int, clears: tir.Expr
    ) -> tir.Stmt:
        if kind not in _COMBINERS:
            raise NotImplementedError(f"the reduction {kind}")
        kept = [each for each in source.axes if each != axis]
        extents = [source.extents[each] for each in kept]
        *at, k = _variables([*extents, source.extents[axis]])
        result = target.element(target.axes, at)
        term = tir.cast(source.element([*kept, axis], [*at, k]), result.type)
        if kind.startswith("abs") and result.type.kind != "uint":
            negated = tir.Binary(term.type, "sub", tir.Const(term.type, 0), term)
            term = tir.Binary(term.type, "max", term, negated)
        step = self._store(result, tir.Binary(result.type, _COMBINERS[kind], result, term))
        loop = self._loop(k, source.extents[axis], step)
        start = tir.Const(result.type, _identity(kind, result.type))
        return self._nest(at, extents, self._accumulation(result, start, clears, loop))

    def _accumulation(
        self, result: tir.Load, start: tir.Expr, clears: tir.Expr, loop: tir.Stmt
    ) -> tir.Stmt:
        clearing = self._store(result, start)
        if not isinstance(clears, tir.Const):
            clearing = tir.IfElse(self._number, tir.cast(clears, BOOL), clearing, None)
        elif not clears.value:
            return loop
        return tir.Seq(self._number, (clearing, loop))

    def _store(self, element: tir.Load, value: tir.Expr) -> tir.Stmt:
        store = tir.Store(
            self._number, element.buffer, element.indices, tir.cast(value, element.type)
        )
        return guards.guarded_store(store)

    def _loop(
        self, var: tir.Var, extent: tir.Expr, body: tir.Stmt, kind: tir.LoopKind = "serial"
    ) -> tir.Stmt:
        return tir.For(self._number, var, tir.Const(var.type, 0), extent, None, kind, "", body)

    def _nest(
        self, variables: Sequence[tir.Var], extents: Sequence[tir.Expr], body: tir.Stmt
    ) -> tir.Stmt:
        if not variables:
            extents = [tir.Const(INT32, 1)]
            variables = _variables(extents)
        kind: tir.LoopKind = "serial" if self._is_per_thread else "parallel"
        for var, extent in reversed(list(zip(variables, extents, strict=True))):
            body = self._loop(var, extent, body, kind)
        return body


def left_open(number: int, buffer: tir.Buffer, what: str) -> tir.Stmt:
    """Fills a buffer with a value whose use is UNSUPPORTED, as `what`."""
    whole = BufferBox(buffer, (tir.Const(INT32, 0),) * len(buffer.shape), buffer.shape)
    value = tir.Intrinsic(buffer.type, "undef", (tir.Text(HANDLE, what),))
    return TileLoops(number, [whole]).fill(whole, value)


def _variables(extents: Sequence[tir.Expr]) -> list[tir.Var]:
    return [tir.Var(extent.type, f"ax{number}") for number, extent in enumerate(extents)]


def _is_one(extent: tir.Expr) -> bool:
    return isinstance(extent, tir.Const) and extent.value == 1


def _are_same(first: Sequence[tir.Expr], second: Sequence[tir.Expr]) -> bool:
    return list(map(walk.show, first)) == list(map(walk.show, second))


def _identity(kind: str, of: ValueType) -> int | float:
    if kind == "max":
        return -math.inf if of.kind == "float" else of.low
    if kind == "min":
        return math.inf if of.kind == "float" else of.high
    if kind == "bitand":
        return -1 if of.kind == "int" else of.high
    return 0
