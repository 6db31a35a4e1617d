"""Writes small PrimFuncs in the model, from arrays that are given element by element."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import TypeAlias

from goldtest.semantics.affine.sets import OutOfReach
from goldtest.semantics.model import tir
from goldtest.semantics.model.types import BOOL, INT64, ValueType

Exprs: TypeAlias = Sequence[tir.Expr]
Axes: TypeAlias = Sequence[int] | None
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")
ZERO = tir.Const(INT64, 0)


def whole(value: int | tir.Expr) -> tir.Expr:
    return tir.Const(INT64, value) if isinstance(value, int) else value


def binary(name: str, a: tir.Expr | float, b: tir.Expr | float) -> tir.Expr:
    """A number takes the type of the other operand."""
    kind = a.type if isinstance(a, tir.Expr) else b.type if isinstance(b, tir.Expr) else INT64
    left, right = (x if isinstance(x, tir.Expr) else tir.Const(kind, x) for x in (a, b))
    if left.type is not right.type:
        raise OutOfReach("operands of different types")
    return tir.Binary(BOOL if name in _COMPARISONS else kind, name, left, right)


def new_buffer(name: str, kind: ValueType, shape: Sequence[int | tir.Expr]) -> tir.Buffer:
    return tir.Buffer(kind, name, tuple(map(whole, shape)), (), ZERO, "global")


def load(buffer: tir.Buffer, indices: Exprs) -> tir.Expr:
    return tir.Load(buffer.type, buffer, tuple(indices))


def for_each(
    shape: Sequence[int | tir.Expr],
    body: Callable[[Exprs], tir.Stmt],
    kind: tir.LoopKind = "serial",
) -> tir.Stmt:
    """Loops over all indices of a shape."""
    indices = [tir.Var(INT64, f"i{axis}") for axis in range(len(shape))]
    stmt = body(indices)
    for index, extent in reversed(list(zip(indices, shape, strict=True))):
        stmt = tir.For(0, index, ZERO, whole(extent), None, kind, "", stmt)
    return stmt


def is_number(expr: tir.Expr, value: int) -> bool:
    return isinstance(expr, tir.Const) and expr.value == value


def is_same_extent(a: tir.Expr, b: tir.Expr) -> bool:
    return a is b or (isinstance(a, tir.Const) and is_number(b, int(a.value)))


@dataclass(frozen=True)
class LazyArray:
    """`at` writes the element at some indices. `body` collects the statements of the kernel."""

    body: list[tir.Stmt]
    shape: tuple[tir.Expr, ...]
    at: Callable[[Exprs], tir.Expr]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def type(self) -> ValueType:
        return self.at([ZERO] * self.ndim).type

    def like(self, shape: Exprs, at: Callable[[Exprs], tir.Expr]) -> LazyArray:
        """Another array of the same kernel."""
        return LazyArray(self.body, tuple(shape), at)

    def moved(self, shape: Exprs, source: Callable[[Exprs], Exprs]) -> LazyArray:
        return self.like(shape, lambda indices: self.at(source(indices)))

    def cast(self, kind: ValueType) -> LazyArray:
        return self.like(self.shape, lambda indices: tir.cast(self.at(indices), kind))

    def call(self, name: str) -> LazyArray:
        return self.like(self.shape, lambda i: tir.Intrinsic(self.type, name, (self.at(i),)))

    def along(self, axes: Sequence[int], ndim: int) -> LazyArray:
        """The array with `ndim` axes, of which its own are `axes`, and the rest have length 1."""
        own = dict(zip((axis % ndim for axis in axes), self.shape, strict=True))
        shape = [own.get(axis, whole(1)) for axis in range(ndim)]
        return self.moved(shape, lambda indices: [indices[axis] for axis in axes])

    def reduce(
        self, name: str, axes: Sequence[int], start: float, keepdims: bool = True
    ) -> LazyArray:
        """Folds `axes` from `start` on, in the order of the elements in memory."""
        folded = {axis % self.ndim for axis in axes}
        kept = [axis for axis in range(self.ndim) if axis not in folded]
        total = new_buffer("total", self.type, [self.shape[axis] for axis in kept])

        def update(indices: Exprs) -> tir.Stmt:
            place = tuple(indices[axis] for axis in kept)
            return tir.Store(0, total, place, binary(name, load(total, place), self.at(indices)))

        first = tir.Const(total.type, start)
        self.body.append(tir.Allocate(0, total))
        self.body.append(for_each(total.shape, lambda i: tir.Store(0, total, tuple(i), first)))
        self.body.append(for_each(self.shape, update))
        result = self.like(total.shape, lambda indices: load(total, indices))
        return result.along(kept, self.ndim) if keepdims else result

    def __add__(self, other: LazyArray | float) -> LazyArray:
        return combined("add", self, other)

    def __sub__(self, other: LazyArray | float) -> LazyArray:
        return combined("sub", self, other)

    def __mul__(self, other: LazyArray | float) -> LazyArray:
        return combined("mul", self, other)

    def __truediv__(self, other: LazyArray | float) -> LazyArray:
        return combined("div", self, other)


def combined(name: str, a: LazyArray, b: LazyArray | float) -> LazyArray:
    if not isinstance(b, LazyArray):
        return a.like(a.shape, lambda indices: binary(name, a.at(indices), b))
    return elementwise(lambda x, y: binary(name, x, y), a, b)


def elementwise(function: Callable[..., tir.Expr], *arrays: LazyArray) -> LazyArray:
    """`function` of the elements of arrays that are broadcast together."""
    ndim = max(array.ndim for array in arrays)
    shape = [whole(1)] * ndim
    for array in arrays:
        for axis, extent in enumerate(array.shape, ndim - array.ndim):
            if is_number(shape[axis], 1):
                shape[axis] = extent
            elif not is_number(extent, 1) and not is_same_extent(extent, shape[axis]):
                raise OutOfReach("shapes that may not broadcast")

    def element(array: LazyArray, indices: Exprs) -> tir.Expr:
        own = zip(indices[ndim - array.ndim :], array.shape, strict=True)
        return array.at([ZERO if is_number(extent, 1) else index for index, extent in own])

    return arrays[0].like(shape, lambda indices: function(*(element(a, indices) for a in arrays)))


def assign(buffer: tir.Buffer, array: LazyArray) -> tir.Stmt:
    return for_each(array.shape, lambda i: tir.Store(0, buffer, tuple(i), array.at(i)))


def replaced(items: Exprs, axis: int, item: tir.Expr) -> list[tir.Expr]:
    changed = list(items)
    changed[axis] = item
    return changed


def product(extents: Exprs) -> tir.Expr:
    known = math.prod(int(extent.value) for extent in extents if isinstance(extent, tir.Const))
    symbolic = [extent for extent in extents if not isinstance(extent, tir.Const)]
    return reduce(partial(binary, "mul"), symbolic, whole(known))


def numbers(exprs: Exprs) -> list[int]:
    require(all(isinstance(expr, tir.Const) for expr in exprs))
    return [int(expr.value) for expr in exprs if isinstance(expr, tir.Const)]


def require(condition: bool) -> None:
    if not condition:
        raise OutOfReach("a use of an operator for which there is no formula")
