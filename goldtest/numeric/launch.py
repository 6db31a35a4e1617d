"""One launch of a GPU kernel, as plain data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from goldtest.numeric.dtypes import Array


@dataclass(frozen=True)
class Launch:
    """`buffers` are bytes, to be changed in place; each begins and ends with `margin` of them
    that the kernel is not to touch. An argument is a NumPy scalar, or a buffer's index."""

    source: str
    kernel: str
    buffers: Sequence[Array]
    arguments: Sequence[int | np.generic]
    grid: tuple[int, ...]
    block: tuple[int, ...]
    margin: int = 0
