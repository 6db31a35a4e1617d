"""Symbolic sizes: worked out from the shapes that are known, and drawn where none is."""

from __future__ import annotations

import bisect
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from goldtest.numeric.generators import Stream
from goldtest.numeric.signature import Extent

Equation: TypeAlias = tuple[Extent, int]

_SMALL = [size for size in range(3, 256) if size & (size - 1)]
_LARGE = [size for size in _SMALL if 17 <= size < 48]


def solve(equations: Sequence[Equation], known: Mapping[str, int]) -> dict[str, int]:
    """`known` and each size that follows from the equations. It does not check them."""
    sizes = dict(known)
    for extent, length in equations:
        if extent.names == (extent.text,):
            sizes.setdefault(extent.text, length)
    for _ in equations:
        for extent, length in equations:
            unknown = [name for name in extent.names if name not in sizes]
            if len(unknown) == 1:
                sizes[unknown[0]] = _invert(extent, length, unknown[0], sizes)
    return sizes


def _invert(extent: Extent, length: int, name: str, sizes: Mapping[str, int]) -> int:
    def at(size: int) -> int:
        return extent.at({**sizes, name: size})

    # Nearly every extent grows with its sizes. For one that does not, INPUT must give the size.
    return 1 + bisect.bisect_left(range(1, 2**31), length, key=at) if length else 0


def draw(
    names: Sequence[str], bounds: Mapping[str, tuple[int, int]], key: str, second: bool
) -> dict[str, int]:
    """Distinct sizes that are no powers of two, so that swapped axes and lost tails show.

    Each size has another value in the `second` draw, which is larger where that is affordable.
    """
    pool = _SMALL[: max(len(names) + 1, 6)]
    if second and len(names) <= 3:
        pool = _LARGE
    pool = [pool[index] for index in Stream(key).order(len(pool))]
    sizes: dict[str, int] = {}
    for name, size in zip(names, pool[second:], strict=False):
        low, high = bounds.get(name, (size, size))
        if not low <= size <= high:
            allowed = range(max(low, 1), min(high, low + 48) + 1)
            free = [n for n in allowed if n & (n - 1) and n not in sizes.values()]
            size = (free or allowed or [high])[-1 if second else 0]
        sizes[name] = size
    return sizes


def alternatives(
    drawn: Mapping[str, int], bounds: Mapping[str, tuple[int, int]]
) -> Iterator[dict[str, int]]:
    """Other values for drawn sizes that a function refuses: larger, rounder, and all equal."""
    candidates = []
    for step in (2, 4, 8, 16, 32, 64, 128, 256):
        candidates.append({name: size + step for name, size in drawn.items()})
        candidates.append({name: size * step for name, size in drawn.items()})
    largest = max(drawn.values(), default=0)
    candidates += [dict.fromkeys(drawn, size) for size in (largest, largest * 6, 240, 256, 2, 1)]
    for candidate in candidates:
        if candidate != drawn and within(candidate, bounds):
            yield candidate


def within(sizes: Mapping[str, int], bounds: Mapping[str, tuple[int, int]]) -> bool:
    """Whether the sizes keep to the limits that a function declares."""
    return all(low <= sizes.get(name, low) <= high for name, (low, high) in bounds.items())
