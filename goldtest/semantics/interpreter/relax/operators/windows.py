"""Sliding windows, which convolutions and pools share."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.relax.tensor import Tensor


def window_places(
    length: int, size: int, stride: int, dilation: int, padding: Sequence[int], ceil: bool = False
) -> Array:
    """For each window along an axis, the positions that it covers. Some may lie in the padding."""
    before, after = padding
    room = before + length + after - dilation * (size - 1) - 1
    count = (-(-room // stride) if ceil else room // stride) + 1
    if ceil and (count - 1) * stride >= before + length:
        count -= 1
    return np.add.outer(np.arange(count) * stride - before, np.arange(size) * dilation)


def windows(x: Tensor, places: Sequence[Array], outside: Tensor) -> Tensor:
    """The windows of `x`, as batch, channel, the window's position, the position within it."""
    x.context.charge(math.prod(x.shape[:2]) * math.prod(along.size for along in places))
    for axis in reversed(range(len(places))):
        x = x.take_or(places[axis], 2 + axis, outside)
    return x.transpose([0, 1, *range(2, x.ndim, 2), *range(3, x.ndim, 2)])
