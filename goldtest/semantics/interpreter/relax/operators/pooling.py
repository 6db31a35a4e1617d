"""Pools in one to three dimensions."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.relax.element_types import finite_range
from goldtest.semantics.interpreter.relax.operators.layouts import (
    from_layout,
    spatial_axes,
    to_layout,
)
from goldtest.semantics.interpreter.relax.operators.statistics import mean
from goldtest.semantics.interpreter.relax.operators.table import operator
from goldtest.semantics.interpreter.relax.operators.windows import window_places, windows
from goldtest.semantics.interpreter.relax.tensor import Tensor, join


def pool(
    kind: str,
    x: Tensor,
    *,
    pool_size: Sequence[int],
    strides: Sequence[int],
    dilation: Sequence[int],
    padding: Sequence[int],
    ceil_mode: bool,
    count_include_pad: bool,
    layout: str,
    out_layout: str,
) -> Tensor:
    rank = len(pool_size)
    plain = "NC" + spatial_axes(rank)
    x = from_layout(x, layout, plain)
    places = []
    for i, length in enumerate(x.shape[2:]):
        sides = padding[i::rank]
        places.append(
            window_places(length, pool_size[i], strides[i], dilation[i], sides, ceil_mode)
        )
    if kind == "max":
        pooled = _largest(x, places)
    else:
        pooled = _average(x, places, padding if count_include_pad else [0] * 2 * rank)
    return to_layout(pooled, plain, out_layout)


def adaptive_avg_pool(
    rank: int, x: Tensor, *, output_size: Sequence[int] | None, layout: str, out_layout: str
) -> Tensor:
    plain = "NC" + spatial_axes(rank)
    x = from_layout(x, layout, plain)
    space = tuple(output_size or x.shape[2:])
    spans = []
    for length, count in zip(x.shape[2:], space, strict=True):
        spans.append(
            [slice(i * length // count, -(-(i + 1) * length // count)) for i in range(count)]
        )
    cells = []
    for cell in itertools.product(*spans):
        region = x
        for axis, span in enumerate(cell, start=2):
            region = region.slice(axis, span)
        cells.append(mean(region, axis=range(2, x.ndim), keepdims=False))
    pooled = join(lambda parts: np.stack(parts, -1), cells).reshape(x.shape[:2] + space)
    return to_layout(pooled, plain, out_layout)


for _rank in (1, 2, 3):
    operator(f"nn.max_pool{_rank}d")(partial(pool, "max"))
    operator(f"nn.avg_pool{_rank}d")(partial(pool, "average"))
    operator(f"nn.adaptive_avg_pool{_rank}d")(partial(adaptive_avg_pool, _rank))


def _largest(x: Tensor, places: Sequence[Array]) -> Tensor:
    padding = x.scalar(finite_range(x.dtype)[0])
    return windows(x, places, padding).reduce("max", range(-len(places), 0), keepdims=False)


def _average(x: Tensor, places: Sequence[Array], counted_padding: Sequence[int]) -> Tensor:
    rank = len(places)
    counts = []
    for i, length in enumerate(x.shape[2:]):
        before, after = counted_padding[i::rank]
        counts.append(((places[i] >= -before) & (places[i] < length + after)).sum(axis=1))
    divisors = np.maximum(reduce(np.multiply.outer, counts), 1)
    sums = windows(x, places, x.scalar(0)).reduce("add", range(-rank, 0), keepdims=False)
    return sums / x.context.constant(divisors, x.dtype)
