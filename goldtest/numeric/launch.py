"""One launch of a GPU kernel, as plain data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from goldtest.numeric.dtypes import Array


class InvalidSource(Exception):
    """The compiler of a device refuses the source that TVM has generated."""


class DeviceError(Exception):
    """An error that a real device or its runtime would report, and RAISES-EXEC can match."""


@dataclass(frozen=True)
class Launch:
    """`buffers` are bytes, to be changed in place; each begins and ends with `margin` of them
    that the kernel is not to touch. An argument is a NumPy scalar, or a buffer's index.
    `shared_bytes` is the size of the dynamic shared memory."""

    source: str
    kernel: str
    buffers: Sequence[Array]
    arguments: Sequence[int | np.generic]
    grid: tuple[int, ...]
    block: tuple[int, ...]
    margin: int = 0
    shared_bytes: int = 0

    def position_of(self, buffer: int) -> int:
        """The first argument that is the buffer with this index."""
        return next(
            i for i, each in enumerate(self.arguments) if type(each) is int and each == buffer
        )

    def update_buffers(self, results: Sequence[Array]) -> None:
        """Stores the bytes that the kernel changed in copies of the buffers.

        No others are stored: buffers may overlap, and constants may be in read-only memory.
        """
        changes = [buffer != result for buffer, result in zip(self.buffers, results, strict=True)]
        for buffer, result, changed in zip(self.buffers, results, changes, strict=True):
            np.copyto(buffer, result, where=changed)
