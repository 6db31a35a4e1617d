"""Applies layouts: gives the address of an element, and the threads that hold it."""

from __future__ import annotations

import functools
import itertools

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.model.layouts import Layout, Swizzle, ThreadAxis

# A key has a thread's coordinate on each axis as one digit in this base.
_KEY_BASE = 1 << 12


def _coordinate(layout: Layout, position: Value, axis: ThreadAxis | None) -> Value:
    """The coordinate on one axis of the element at a row-major `position`."""
    total = position * 0 + dict(layout.offsets).get(axis, 0)
    for rank, digit in reversed(list(enumerate(layout.digits))):
        if digit.axis == axis:
            total = total + (position % digit.extent if rank else position) * digit.stride
        position = position // digit.extent
    return total


def swizzled(address: Value, swizzle: Swizzle) -> Value:
    return address ^ (address >> swizzle.source & (1 << swizzle.count) - 1) << swizzle.target


def address_of(layout: Layout, position: Value) -> Value:
    address = _coordinate(layout, position, None)
    return address if layout.swizzle is None else swizzled(address, layout.swizzle)


@functools.lru_cache(maxsize=256)
def span(layout: Layout, count: int) -> int:
    """How many elements of memory the first `count` elements of a buffer reach over."""
    return int(address_of(layout, np.arange(count)).max(initial=-1)) + 1


def holder_key(layout: Layout, position: Value) -> Value:
    """A number for the first thread that holds an element, as `thread_key` counts."""
    axes = enumerate(layout.thread_axes)
    return sum(_coordinate(layout, position, axis) * _KEY_BASE**rank for rank, axis in axes)


def _thread_key(layout: Layout, threads: Value) -> Value:
    key = 0
    for rank, axis in enumerate(layout.thread_axes):
        coordinate = threads // axis.unit
        key = key + (coordinate % axis.count if axis.count else coordinate) * _KEY_BASE**rank
    return key


def _replica_keys(layout: Layout) -> Array:
    """What each replica adds to the key of an element's first holder."""
    weights = {axis: _KEY_BASE**rank for rank, axis in enumerate(layout.thread_axes)}
    steps = [
        [value * digit.stride * weights[digit.axis] for value in range(digit.extent)]
        for digit in layout.replicas
        if digit.axis is not None
    ]
    return np.unique([sum(choice) for choice in itertools.product(*steps)])


def holds(layout: Layout, position: Value, threads: Value) -> Array:
    """Whether each of `threads` holds the element at its `position`."""
    distance = _thread_key(layout, threads) - holder_key(layout, position)
    return np.isin(distance, _replica_keys(layout))


@functools.lru_cache(maxsize=64)
def holdings(layout: Layout, count: int, threads: int) -> Array:
    """A row for each thread of a block, with the positions that it holds and then -1s."""
    keys = (holder_key(layout, np.arange(count))[:, None] + _replica_keys(layout)).ravel()
    order = np.argsort(keys, kind="stable")
    wanted = _thread_key(layout, np.arange(threads))
    first = np.searchsorted(keys[order], np.asarray(wanted), "left")
    end = np.searchsorted(keys[order], np.asarray(wanted), "right")
    slots = first[:, None] + np.arange(max((end - first).max(), 1))
    positions = order[np.minimum(slots, len(order) - 1)] // (len(keys) // count)
    return np.where(slots < end[:, None], positions, -1)
