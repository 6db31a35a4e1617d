"""Guard bands: known bytes around a buffer, which a write outside it changes."""

from __future__ import annotations

import numpy as np

from goldtest.failure import Hazard, MemoryFault
from goldtest.numeric.dtypes import Array

WIDTH = 4096
_ALIGNMENT = 1024
# These bytes make floats of ordinary size, to which adding something makes a difference.
_CYCLE = (0x38 + np.arange(2 * WIDTH + 11) % 11).astype(np.uint8)


def _band(salt: int) -> Array:
    # Buffers get different bands, or a copy that runs past both their ends would go unseen.
    return _CYCLE[salt % 11 :][:WIDTH]


def surround(content: Array, salt: int) -> Array:
    """The bytes of `content` between two bands, aligned for any vectorized kernel."""
    total = content.nbytes + 2 * WIDTH
    room = np.empty(total + _ALIGNMENT, np.uint8)
    padded = room[-room.ctypes.data % _ALIGNMENT :][:total]
    padded[:WIDTH] = padded[-WIDTH:] = _band(salt)
    inside(padded)[:] = np.ascontiguousarray(content).reshape(-1).view(np.uint8)
    return padded


def inside(padded: Array) -> Array:
    return padded[WIDTH:-WIDTH]


def breaches(padded: Array, salt: int, name: str, itemsize: int | None = None) -> list[MemoryFault]:
    """A fault for each band that was written to. It counts elements, if given their size."""
    places = []
    unit, step = ("element", itemsize) if itemsize else ("byte", 1)
    length = (padded.size - 2 * WIDTH) // step
    if (before := np.flatnonzero(padded[:WIDTH] != _band(salt))).size:
        index = (int(before[-1]) - WIDTH) // step
        places.append(f"before the start of {name}, at {unit} {index}")
    if (after := np.flatnonzero(padded[-WIDTH:] != _band(salt))).size:
        index = length + int(after[0]) // step
        places.append(f"past the end of {name}, at {unit} {index} of {length}")
    return [MemoryFault(Hazard.OUT_OF_BOUNDS, f"out-of-bounds write {place}") for place in places]
