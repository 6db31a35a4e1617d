"""Values that differ between the iterations of loops that run side by side.

Such a value is an array with one axis for each of those loops, the innermost first, and a last
axis for the lanes of a vector. An axis along which the value is the same has length 1, or is left
out at the front. A mask says which lanes are running: it is True, False, or such an array.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.poison import Poisoned, Value
from goldtest.semantics.outcome import Faulted, FaultKind, InputDependence, Site

Mask: TypeAlias = Value
Lane: TypeAlias = tuple[int, ...]


def both(a: Mask, b: Mask) -> Mask:
    """The lanes that are in both. It is True or False wherever that says the same."""
    mask = b if a is True else a & b
    if not isinstance(mask, np.ndarray):
        return bool(mask)
    count = np.count_nonzero(mask)
    if count == mask.size:
        return True
    return mask if count else False


def negate(mask: Mask) -> Mask:
    return mask ^ True


def along(values: Array, axis: int) -> Array:
    """`values`, laid along the loop axis number `axis`, counted from the outermost."""
    return values.reshape((-1,) + (1,) * (axis + 1))


def take(value: Value, indices: Array, axis: int) -> Value:
    """The lanes `indices` of `value` along a loop axis."""
    if type(value) is Poisoned:
        return Poisoned(take(value.value, indices, axis), take(value.codes, indices, axis))
    if not isinstance(value, np.ndarray) or value.ndim < axis + 2 or value.shape[-axis - 2] == 1:
        return value
    taken = value.take(indices, -axis - 2)
    # A lone number is much faster to compute with than an array of one.
    return taken.item() if taken.size == 1 and taken.dtype.kind in "iub" else taken


def vector_lanes(value: Value, positions: Value) -> Value:
    """The lanes `positions` of a vector."""
    if type(value) is Poisoned:
        return Poisoned(vector_lanes(value.value, positions), vector_lanes(value.codes, positions))
    return value[..., positions] if np.shape(value)[-1:] > (1,) else value


def first_lane(mask: Mask) -> Lane:
    """The lane of `mask` that would come first if the loops were serial."""
    if np.ndim(mask) == 0:
        return ()
    loops = range(mask.ndim - 2, -1, -1)
    *iterations, element = np.argwhere(mask.transpose(*loops, -1))[0].tolist()
    return (*reversed(iterations), element)


def lane_number(rank: int, shape: tuple[int, ...]) -> Lane:
    """The lane at position `rank` of a flattened array of `shape`."""
    return tuple(int(index) for index in np.unravel_index(rank, shape)) if shape else ()


def at(value: Value, lane: Lane) -> Value:
    """What `value` is in one lane."""
    if type(value) is Poisoned:
        value = value.value
    if not isinstance(value, np.ndarray):
        return value
    padded = ((0,) * value.ndim + lane)[len(lane) :]
    return value[tuple(min(i, n - 1) for i, n in zip(padded, value.shape, strict=True))]


def element_text(name: str, indices: tuple[Value, ...], lane: Lane) -> str:
    """An access as in `A[13]`."""
    return f"{name}[{', '.join(str(at(index, lane)) for index in indices)}]"


@dataclass(slots=True)
class Moment:
    """A statement, and the values of the loop variables around it when it ran."""

    function: str
    statement: int | None
    loops: tuple[tuple[str, Value], ...]

    def loop_values(self, lane: Lane) -> tuple[tuple[str, int], ...]:
        return tuple((name, int(at(value, lane))) for name, value in self.loops)

    def loop_text(self, lane: Lane) -> str:
        values = ", ".join(f"{name}={value}" for name, value in self.loop_values(lane))
        return f" at {values}" if values else ""

    def fault(
        self,
        kind: FaultKind,
        text: str,
        lane: Lane,
        access: str = "",
        depends_on: InputDependence | None = None,
        other: Moment | None = None,
    ) -> Faulted:
        message = f"{kind.value}: {text}, in {self.function}{self.loop_text(lane)}"
        site = Site(self.function, self.statement)
        second = None if other is None else Site(other.function, other.statement)
        loops = self.loop_values(lane)
        second = None if second == site else second
        return Faulted(kind, message, site, access, loops, depends_on, other=second)
