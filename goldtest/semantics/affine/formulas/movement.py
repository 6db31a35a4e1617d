"""Formulas for the operators that only move elements."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import partial, reduce

from goldtest.semantics.affine.formulas.building import (
    ZERO,
    Axes,
    Exprs,
    LazyArray,
    assign,
    binary,
    elementwise,
    for_each,
    is_number,
    is_same_extent,
    load,
    new_buffer,
    numbers,
    product,
    replaced,
    require,
    whole,
)
from goldtest.semantics.model import relax, tir
from goldtest.semantics.model.types import value_type


def permute_dims(x: LazyArray, *, axes: Axes) -> LazyArray:
    order = list(reversed(range(x.ndim))) if axes is None else [axis % x.ndim for axis in axes]
    shape = [x.shape[axis] for axis in order]
    return x.moved(shape, lambda indices: [indices[order.index(a)] for a in range(x.ndim)])


def reshape(x: LazyArray, shape: Exprs) -> LazyArray:
    """Axes that both shapes begin with are left alone, so that they may have any size."""
    old, new = ([a for a, e in enumerate(s) if not is_number(e, 1)] for s in (x.shape, shape))
    kept = {}
    while old and new and is_same_extent(x.shape[old[0]], shape[new[0]]):
        kept[old[0]] = new.pop(0)
        del old[0]
    counts = product([x.shape[a] for a in old]), product([shape[a] for a in new])
    x.body.append(tir.Assert(0, binary("eq", *counts), "the number of elements stays"))

    def source(indices: Exprs) -> Exprs:
        found = [indices[kept[axis]] if axis in kept else ZERO for axis in range(x.ndim)]
        position: tir.Expr = ZERO
        for axis in new:
            position = binary("add", binary("mul", position, shape[axis]), indices[axis])
        for axis in reversed(old):
            found[axis] = (
                position if axis == old[0] else binary("floormod", position, x.shape[axis])
            )
            position = binary("floordiv", position, x.shape[axis])
        return found

    return x.moved(shape, source)


def expand_dims(x: LazyArray, *, axis: Sequence[int]) -> LazyArray:
    ndim = x.ndim + len(axis)
    return x.along([a for a in range(ndim) if a not in axis and a - ndim not in axis], ndim)


def squeeze(x: LazyArray, *, axis: Axes) -> LazyArray:
    named = range(x.ndim) if axis is None else [each % x.ndim for each in axis]
    numbers([x.shape[each] for each in named])
    return reshape(x, [e for a, e in enumerate(x.shape) if a not in named or not is_number(e, 1)])


def broadcast_to(x: LazyArray, shape: Exprs) -> LazyArray:
    return elementwise(lambda element, _: element, x, x.like(shape, lambda _: ZERO))


def _slice(x: LazyArray, axis: int, start: int, extent: int, step: int = 1) -> LazyArray:
    def source(indices: Exprs) -> Exprs:
        return replaced(indices, axis, binary("add", binary("mul", indices[axis], step), start))

    return x.moved(replaced(x.shape, axis, whole(extent)), source)


def split(
    x: LazyArray, *, indices_or_sections: int | Sequence[int], axis: int
) -> tuple[LazyArray, ...]:
    (length,), cuts = numbers([x.shape[axis]]), indices_or_sections
    if isinstance(cuts, int):
        cuts = [-(-length // cuts) * section for section in range(1, cuts)]
    bounds = [0, *cuts, length]
    require(bounds == sorted(bounds))
    return tuple(_slice(x, axis, start, end - start) for start, end in itertools.pairwise(bounds))


def strided_slice(
    x: LazyArray,
    axes: Exprs,
    begin: Exprs,
    end: Exprs,
    strides: Exprs = (),
    *,
    assume_inbound: bool,
) -> LazyArray:
    steps = numbers(strides) or [1] * len(axes)
    for axis, *span in zip(numbers(axes), numbers(begin), numbers(end), steps, strict=True):
        (length,) = numbers([x.shape[axis]])
        require(span[2] > 0 and (not assume_inbound or 0 <= span[0] <= span[1] <= length))
        chosen = range(length)[slice(*span)]
        x = _slice(x, axis, chosen.start, len(chosen), chosen.step)
    return x


def concat(parts: Sequence[LazyArray], *, axis: int | None) -> LazyArray:
    require(axis is not None)
    return reduce(partial(_join, axis or 0), parts)


def _join(axis: int, a: LazyArray, b: LazyArray) -> LazyArray:
    others = zip(replaced(a.shape, axis, ZERO), replaced(b.shape, axis, ZERO), strict=True)
    require(a.type is b.type and all(is_same_extent(*pair) for pair in others))

    def element(indices: Exprs) -> tir.Expr:
        past = binary("sub", indices[axis], a.shape[axis])
        second = b.at(replaced(indices, axis, past))
        return tir.Select(second.type, binary("lt", past, 0), a.at(indices), second, True)

    return a.like(replaced(a.shape, axis, binary("add", a.shape[axis], b.shape[axis])), element)


def take(x: LazyArray, places: LazyArray, *, axis: int | None, mode: str) -> LazyArray:
    require(mode == "fast" and axis is not None and isinstance(places, LazyArray))
    first = (axis or 0) % x.ndim
    end = first + places.ndim
    shape = (*x.shape[:first], *places.shape, *x.shape[first + 1 :])
    return x.moved(shape, lambda i: [*i[:first], places.at(i[first:end]), *i[end:]])


def full(shape: Exprs, value: LazyArray, *, dtype: str | None) -> LazyArray:
    return broadcast_to(value.cast(value_type(dtype) if dtype else value.type), shape)


def flip(x: LazyArray, *, axis: int | None) -> LazyArray:
    require(axis is not None)
    last = binary("sub", x.shape[axis or 0], 1)
    return x.moved(x.shape, lambda i: replaced(i, axis or 0, binary("sub", last, i[axis or 0])))


def repeat(x: LazyArray, *, repeats: int, axis: int | None) -> LazyArray:
    require(axis is not None and repeats > 0)
    at = axis or 0
    shape = replaced(x.shape, at, binary("mul", x.shape[at], repeats))
    return x.moved(shape, lambda i: replaced(i, at, binary("floordiv", i[at], repeats)))


def layout_transform(
    x: LazyArray, shape: Exprs, *, index_map: relax.AxisMap, pad_value: float | None
) -> LazyArray:
    """The loops are parallel, so that a map that is not one to one shows as a race."""
    require(isinstance(pad_value, int | float | None) and len(index_map.indices) == x.ndim)
    moved = new_buffer("moved", x.type, shape)
    x.body.append(tir.Allocate(0, moved))
    if pad_value is not None:
        x.body.append(assign(moved, x.like(shape, lambda _: tir.Const(x.type, pad_value))))

    def place(indices: Exprs) -> tir.Stmt:
        pairs = zip(index_map.indices, indices, strict=True)
        binds = (tir.Bind(0, var, tir.cast(index, var.type)) for var, index in pairs)
        return tir.Seq(0, (*binds, tir.Store(0, moved, index_map.results, x.at(indices))))

    x.body.append(for_each(x.shape, place, "parallel"))
    return x.like(shape, lambda indices: load(moved, indices))
