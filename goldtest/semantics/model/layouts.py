"""Layouts that strides cannot express: split axes, swizzles, and tiles spread over threads."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ThreadAxis:
    """A coordinate of the threads of a block: `rank // unit % count`. A `count` of 0 is endless."""

    unit: int
    count: int = 0


@dataclass(frozen=True, slots=True)
class LayoutDigit:
    """Takes `extent` values, `stride` apart along `axis`. An axis of None is the address."""

    extent: int
    stride: int
    axis: ThreadAxis | None


@dataclass(frozen=True, slots=True)
class Swizzle:
    """Xors the `count` bits of an address from bit `source` on into those from bit `target` on."""

    source: int
    target: int
    count: int


@dataclass(frozen=True, slots=True)
class Layout:
    """Where each element of a buffer lies.

    The element's position in row-major order is written in the `digits`, the most significant
    first. They add up to its address and to the coordinates of its thread, which start at
    `offsets`. It lies in one more thread for each other value of the `replicas`.
    """

    digits: tuple[LayoutDigit, ...]
    replicas: tuple[LayoutDigit, ...] = ()
    offsets: tuple[tuple[ThreadAxis | None, int], ...] = ()
    swizzle: Swizzle | None = None

    @property
    def thread_axes(self) -> tuple[ThreadAxis, ...]:
        """Empty unless the elements are spread over the private memory of several threads."""
        axes = [digit.axis for digit in (*self.digits, *self.replicas)]
        axes += [axis for axis, _ in self.offsets]
        return tuple(sorted({axis for axis in axes if axis}, key=lambda a: (a.unit, a.count)))
