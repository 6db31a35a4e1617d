"""Turns the indices of a buffer into an address in the region that it views."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import islpy as isl

from goldtest.semantics.affine import sets
from goldtest.semantics.affine.operations import WHOLE, constant_of, integer, whole
from goldtest.semantics.affine.program import Region
from goldtest.semantics.affine.terms import Affine, at_rank


@dataclass(frozen=True)
class Located:
    """The coordinates of an address, and the points at which an index is outside its axis.

    Unless `is_exact`, the interpreter may accept some of those points.
    """

    address: tuple[Affine, ...]
    outside: isl.Set
    is_exact: bool = True


@dataclass(frozen=True)
class WholeBuffer:
    """All of a region. The lanes of its elements are a last axis, as in all views."""

    region: Region
    shape: tuple[Affine, ...]

    def locate(self, indices: Sequence[Affine], where: isl.Set) -> Located:
        return Located(tuple(indices), _outside(indices, self.shape, where))


@dataclass(frozen=True)
class SubBuffer:
    """A part of `source` that begins at `starts`. It may lack the first axes."""

    source: BufferView
    shape: tuple[Affine, ...]
    starts: tuple[Affine, ...]

    def locate(self, indices: Sequence[Affine], where: isl.Set) -> Located:
        moved = [at_rank(start, sets.rank_of(where)) for start in self.starts]
        for axis, index in enumerate(indices, len(moved) - len(indices)):
            moved[axis] = whole("add", moved[axis], index, where)
        inner = self.source.locate(moved, where)
        outside = inner.outside.union(_outside(indices, self.shape, where))
        return Located(inner.address, outside, is_exact=False)


@dataclass(frozen=True)
class StridedBuffer:
    """The scalars of `source` in the order of memory, from `offset` on and with other strides."""

    source: WholeBuffer
    shape: tuple[Affine, ...]
    strides: tuple[int, ...]
    offset: Affine
    checks_axes: bool

    def locate(self, indices: Sequence[Affine], where: isl.Set) -> Located:
        rank = sets.rank_of(where)
        position = at_rank(self.offset, sets.rank_of(where))
        for index, stride in zip(indices, self.strides, strict=True):
            step = whole("mul", index, integer(WHOLE, stride, rank), where)
            position = whole("add", position, step, where)
        units = _leading_units(self.source.shape)
        first, *others = self.source.shape[units:] or [integer(WHOLE, 1, 0)]
        address: list[Affine] = []
        for extent in reversed(constant_extents(others)):
            address.insert(0, whole("floormod", position, integer(WHOLE, extent, rank), where))
            position = whole("floordiv", position, integer(WHOLE, extent, rank), where)
        address = [*[integer(WHOLE, 0, rank)] * units, position, *address]
        outside = _outside([position], [first], where)
        if self.checks_axes:
            outside = outside.union(_outside(indices, self.shape, where))
        return Located(tuple(address[: len(self.source.shape)]), outside, is_exact=False)


@dataclass(frozen=True)
class FlatBuffer(SubBuffer):
    """All of `source`, whose strides are symbolic, under one index that is taken apart first."""


BufferView = WholeBuffer | SubBuffer | StridedBuffer


def root_of(view: BufferView) -> WholeBuffer:
    return view if isinstance(view, WholeBuffer) else root_of(view.source)


def constant_extents(shape: Sequence[Affine]) -> list[int]:
    extents = [constant_of(extent) for extent in shape]
    if not all(extent is not None and extent > 0 for extent in extents):
        raise sets.OutOfReach("a stride that is a symbolic size")
    return [extent for extent in extents if extent is not None]


def _leading_units(shape: Sequence[Affine]) -> int:
    """How many of the first axes have one element. The size of the next makes no stride."""
    return next((axis for axis, e in enumerate(shape) if constant_of(e) != 1), len(shape))


def has_symbolic_strides(shape: Sequence[Affine]) -> bool:
    return any(constant_of(extent) is None for extent in shape[_leading_units(shape) + 1 :])


def compact_strides(shape: Sequence[Affine]) -> tuple[int, ...]:
    strides = [1] if shape else []
    for extent in reversed(constant_extents(shape[1:])):
        strides.insert(0, strides[0] * extent)
    return tuple(strides)


def _outside(indices: Sequence[Affine], shape: Sequence[Affine], where: isl.Set) -> isl.Set:
    rank = sets.rank_of(where)
    found = sets.nothing(rank)
    for index, extent in zip(indices, shape, strict=True):
        if index.low < 0:
            found = found.union(index.value.lt_set(sets.constant(rank, 0)))
        if index.high >= extent.low:
            found = found.union(index.value.ge_set(at_rank(extent, sets.rank_of(where)).value))
    return found.intersect(where)
