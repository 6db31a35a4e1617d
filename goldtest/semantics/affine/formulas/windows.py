"""Formulas for convolutions and pools, in any layout."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from functools import partial, reduce

from goldtest.semantics.affine.formulas.arithmetic import fold, start_of
from goldtest.semantics.affine.formulas.building import (
    Exprs,
    LazyArray,
    binary,
    is_number,
    numbers,
    product,
    require,
    whole,
)
from goldtest.semantics.model import tir
from goldtest.semantics.model.types import value_type


def conv(
    x: LazyArray,
    weight: LazyArray,
    *,
    strides: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    groups: int,
    data_layout: str,
    kernel_layout: str,
    out_layout: str,
    out_dtype: str | None,
) -> LazyArray:
    rank, kind = len(strides), value_type(out_dtype) if out_dtype else x.type
    space = "DHW"[-rank:]
    x = _from_layout(x, data_layout, "NC" + space)
    weight = _from_layout(weight, kernel_layout, "OI" + space)
    filters, channels, *sizes = numbers(weight.shape)
    require(is_number(x.shape[1], channels * groups) and filters % groups == 0)
    windows = _windows(x, sizes, strides, dilation, padding, 0)

    def term(indices: Exprs) -> tir.Expr:
        batch, feature, channel = indices[0], indices[1], indices[2 + rank]
        first = binary("mul", binary("floordiv", feature, filters // groups), channels)
        element = windows.at(
            [batch, binary("add", first, channel), *indices[2 : 2 + rank], *indices[3 + rank :]]
        )
        return binary(
            "mul",
            tir.cast(element, kind),
            tir.cast(weight.at([feature, *indices[2 + rank :]]), kind),
        )

    shape = (x.shape[0], weight.shape[0], *windows.shape[2 : 2 + rank], *weight.shape[1:])
    result = fold("add", x.like(shape, term), axis=range(2 + rank, len(shape)), keepdims=False)
    return _to_layout(result, "NC" + space, out_layout)


def pool(
    name: str,
    x: LazyArray,
    *,
    pool_size: Sequence[int],
    strides: Sequence[int],
    dilation: Sequence[int],
    padding: Sequence[int],
    ceil_mode: bool,
    count_include_pad: bool,
    layout: str,
    out_layout: str,
) -> LazyArray:
    """`name` is "max", or "add" for an average whose divisor is the same everywhere."""
    require(not ceil_mode and (name == "max" or count_include_pad or not any(padding)))
    plain = "NC" + "DHW"[-len(pool_size) :]
    x = _from_layout(x, layout, plain)
    windows = _windows(x, pool_size, strides, dilation, padding, start_of(name, x.type))
    pooled = fold(name, windows, axis=range(x.ndim, windows.ndim), keepdims=False)
    return _to_layout(pooled if name == "max" else pooled / math.prod(pool_size), plain, out_layout)


def _windows(
    x: LazyArray,
    sizes: Sequence[int],
    strides: Sequence[int],
    dilation: Sequence[int],
    padding: Sequence[int],
    outside: float,
) -> LazyArray:
    """The windows of `x`, as batch, channel, the window's position, the position within it."""
    rank = len(sizes)
    require(len(padding) == 2 * rank == 2 * x.ndim - 4)
    counts = []
    for axis in range(rank):
        room = padding[axis] + padding[axis + rank] - dilation[axis] * (sizes[axis] - 1) - 1
        steps = binary("floordiv", binary("add", x.shape[2 + axis], room), strides[axis])
        counts.append(binary("add", steps, 1))

    def element(indices: Exprs) -> tir.Expr:
        places, is_inside = [], []
        for axis, offset in enumerate(indices[2 + rank :]):
            corner = binary("sub", binary("mul", indices[2 + axis], strides[axis]), padding[axis])
            places.append(binary("add", corner, binary("mul", offset, dilation[axis])))
            is_inside += [binary("ge", places[-1], 0), binary("lt", places[-1], x.shape[2 + axis])]
        inside, value = reduce(partial(binary, "and"), is_inside), x.at([*indices[:2], *places])
        return tir.Select(value.type, inside, value, tir.Const(value.type, outside), True)

    return x.like((*x.shape[:2], *counts, *map(whole, sizes)), element)


def _axes(layout: str, plain: str) -> tuple[list[str], dict[str, int]]:
    """The letters of a layout such as NCHW4c, and the factor of each axis that is split."""
    parts = re.findall(r"(\d*)([A-Za-z])", layout)
    letters = [letter for _, letter in parts]
    factors = {letter.upper(): int(factor) for factor, letter in parts if factor}
    require(sorted(letters) == sorted(plain + "".join(factors).lower()))
    require(all(bool(factor) == letter.islower() for factor, letter in parts))
    return letters, factors


def _from_layout(x: LazyArray, layout: str, plain: str) -> LazyArray:
    letters, factors = _axes(layout, plain)
    extents = dict(zip(letters, x.shape, strict=True))
    require(all(is_number(extents[axis.lower()], factor) for axis, factor in factors.items()))

    def source(indices: Exprs) -> Exprs:
        by_letter = dict(zip(plain, indices, strict=True))
        for axis, factor in factors.items():
            by_letter[axis.lower()] = binary("floormod", by_letter[axis], factor)
            by_letter[axis] = binary("floordiv", by_letter[axis], factor)
        return [by_letter[letter] for letter in letters]

    for axis, factor in factors.items():
        extents[axis] = product([extents[axis], whole(factor)])
    return x.moved([extents[axis] for axis in plain], source)


def _to_layout(x: LazyArray, plain: str, layout: str) -> LazyArray:
    letters, factors = _axes(layout, plain)
    extents = dict(zip(plain, x.shape, strict=True))
    for axis, factor in factors.items():
        x.body.append(tir.Assert(0, binary("eq", binary("floormod", extents[axis], factor), 0), ""))
        extents[axis], extents[axis.lower()] = (
            binary("floordiv", extents[axis], factor),
            whole(factor),
        )

    def source(indices: Exprs) -> Exprs:
        by_letter = dict(zip(letters, indices, strict=True))
        for axis, factor in factors.items():
            by_letter[axis] = binary(
                "add", binary("mul", by_letter[axis], factor), by_letter[axis.lower()]
            )
        return [by_letter[axis] for axis in plain]

    return x.moved([extents[letter] for letter in letters], source)
