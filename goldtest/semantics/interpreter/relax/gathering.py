"""Reads and writes elements at places that a tensor gives, which may be the prover's terms.

A place is an int64 tensor that is known to lie on its axis, or an array of numbers.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.relax.tensor import Tensor, apply, join, select
from goldtest.semantics.model.types import value_type
from goldtest.semantics.outcome import Faulted, FaultKind, Stop

Place: TypeAlias = "Tensor | Array"


def checked(indices: Tensor, length: int, from_end: bool = False) -> Place:
    """`indices` as places on an axis. With `from_end`, -1 is the last place."""
    context = indices.context
    lowest = -length if from_end else 0
    indices.refuse_poison("an index")
    if indices.symbolic:
        wide = indices.cast("int64")
        inside = apply("and", apply("ge", wide, lowest), wide < length)
        message = f"out of bounds: an index of {context.name} is not below {length}"
        context.execution.require(inside.data, FaultKind.OUT_OF_BOUNDS, message)
        return select(wide < 0, wide + length, wide) if from_end else wide
    outside = (indices.data < lowest) | (indices.data >= length)
    if outside.any():
        message = (
            f"out of bounds: {context.name} is given the index {indices.data[outside][0]}, "
            f"for an axis of length {length}"
        )
        cause = indices.dependence(range(length))
        raise Stop(Faulted(FaultKind.OUT_OF_BOUNDS, message, context.site, depends_on=cause))
    return np.asarray(indices.data.astype(np.int64) % max(length, 1))


def along_axis(places: Place, axis: int) -> list[Place]:
    """The position of each element of `places`, with its value in place along `axis`."""
    positions: list[Place] = list(np.indices(places.shape, sparse=True))
    positions[axis] = places
    return positions


def gather(x: Tensor, places: Sequence[Place]) -> Tensor:
    """`x[places]`, as in NumPy."""
    context = x.context
    shape = context.broadcast(*(place.shape for place in places)) + x.shape[len(places) :]
    context.charge(math.prod(shape))
    numbers = tuple(place for place in places if isinstance(place, np.ndarray))
    if len(numbers) == len(places):
        return x.move(lambda a: a[numbers])
    if x.poison is not None:
        raise context.unsupported("a choice that depends on the data, among undefined elements")
    offsets = np.atleast_1d(_offsets(x, places).data)
    kind, arithmetic = value_type(x.dtype), context.execution.arithmetic
    data = np.asarray(arithmetic.lookup(x.data.ravel(), offsets, kind))
    return context.constant(data.reshape(shape), x.dtype)


def scatter(x: Tensor, places: Sequence[Place], new: Tensor, combiner: str | None) -> Tensor:
    """`x` with `new` at `places`. Writes to one place happen in the order of `new`."""
    offsets = _offsets(x, places)
    values = new.broadcast_to(offsets.shape).flatten()
    write = _scatter_terms if offsets.symbolic else _scatter_numbers
    return write(x.flatten(), offsets.flatten(), values, combiner).reshape(x.shape)


def _offsets(x: Tensor, places: Sequence[Place]) -> Tensor:
    """Where in the flattened `x` each element of `x[places]` lies."""
    constant = x.context.constant
    rest = x.shape[len(places) :]
    offsets = constant(np.arange(math.prod(rest)).reshape(rest), "int64")
    for axis, place in enumerate(places):
        index = place if isinstance(place, Tensor) else constant(place, "int64")
        stride = math.prod(x.shape[axis + 1 :])
        offsets = offsets + index.reshape(index.shape + (1,) * len(rest)) * stride
    return offsets


def _scatter_numbers(x: Tensor, offsets: Tensor, values: Tensor, combiner: str | None) -> Tensor:
    waiting = np.arange(offsets.size)
    while waiting.size:
        distinct, first = np.unique(offsets.data[waiting], return_index=True)
        written = values.take(waiting[first], 0)
        if combiner is not None:
            written = apply(combiner, x.take(distinct, 0), written)
        sources = np.arange(x.size)
        sources[distinct] = x.size + np.arange(distinct.size)
        x = join(np.concatenate, [x, written]).take(sources, 0)
        waiting = np.delete(waiting, first)
    return x


def _scatter_terms(x: Tensor, offsets: Tensor, values: Tensor, combiner: str | None) -> Tensor:
    everywhere = x.context.constant(np.arange(x.size), "int64")
    for position in map(np.array, range(offsets.size)):
        value = values.take(position, 0)
        written = value if combiner is None else apply(combiner, x, value)
        x = select(apply("eq", offsets.take(position, 0), everywhere), written, x)
    return x
