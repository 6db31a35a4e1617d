"""Convolutions in one to three dimensions, and their transposes."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.relax.operators.layouts import (
    from_layout,
    spatial_axes,
    to_layout,
)
from goldtest.semantics.interpreter.relax.operators.table import operator
from goldtest.semantics.interpreter.relax.operators.windows import window_places, windows
from goldtest.semantics.interpreter.relax.tensor import Tensor, matrix_product


@operator("nn.conv1d", "nn.conv2d", "nn.conv3d")
def conv(
    x: Tensor,
    weight: Tensor,
    *,
    strides: Sequence[int],
    padding: Sequence[int],
    dilation: Sequence[int],
    groups: int,
    data_layout: str,
    kernel_layout: str,
    out_layout: str,
    out_dtype: str | None,
) -> Tensor:
    rank = len(strides)
    space = spatial_axes(rank)
    x = from_layout(x, data_layout, "NC" + space)
    weight = from_layout(weight, kernel_layout, "OI" + space)
    places = [
        window_places(
            x.shape[2 + i], weight.shape[2 + i], strides[i], dilation[i], padding[i::rank]
        )
        for i in range(rank)
    ]
    result = _correlate(x, weight, places, groups, out_dtype or x.dtype)
    return to_layout(result, "NC" + space, out_layout)


@operator("nn.conv1d_transpose", "nn.conv2d_transpose", "nn.conv3d_transpose")
def conv_transpose(
    x: Tensor,
    weight: Tensor,
    *,
    strides: Sequence[int],
    padding: Sequence[int],
    output_padding: Sequence[int],
    dilation: Sequence[int],
    groups: int,
    data_layout: str,
    kernel_layout: str,
    out_layout: str,
    out_dtype: str | None,
) -> Tensor:
    """Input `i` adds to output `i * stride + k * dilation - padding`, with weight `k`."""
    rank = len(strides)
    space = spatial_axes(rank)
    x = from_layout(x, data_layout, "NC" + space)
    weight = from_layout(weight, kernel_layout, "IO" + space)
    inputs, outputs, *window = weight.shape
    places = []
    for i in range(rank):
        before, after = padding[i::rank]
        reach = (x.shape[2 + i] - 1) * strides[i] + dilation[i] * (window[i] - 1) + 1
        length = reach - before - after + output_padding[i]
        scaled = np.subtract.outer(np.arange(length) + before, np.arange(window[i]) * dilation[i])
        places.append(np.where(scaled % strides[i] == 0, scaled // strides[i], -1))
    by_group = weight.reshape((groups, inputs // groups, outputs, *window))
    swapped = by_group.move(lambda a: a.swapaxes(1, 2))
    weight = swapped.reshape((groups * outputs, inputs // groups, *window))
    result = _correlate(x, weight, places, groups, out_dtype or x.dtype)
    return to_layout(result, "NC" + space, out_layout)


def _correlate(
    x: Tensor, weight: Tensor, places: Sequence[Array], groups: int, dtype: str
) -> Tensor:
    """The dot product of each window of each group of channels with each of the group's filters."""
    x = x.cast(dtype)
    batch, channels = x.shape[:2]
    space = tuple(len(along) for along in places)
    filters, window = weight.shape[0], math.prod(weight.shape[2:])
    depth = channels // groups * window
    patches = windows(x, places, x.scalar(0))
    patches = patches.reshape((batch, groups, channels // groups, math.prod(space), window))
    rows = patches.transpose([0, 1, 3, 2, 4]).reshape((batch, groups, math.prod(space), depth))
    columns = weight.cast(dtype).reshape((groups, filters // groups, depth)).transpose([0, 2, 1])
    return matrix_product(rows, columns).transpose([0, 1, 3, 2]).reshape((batch, filters, *space))
