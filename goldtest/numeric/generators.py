"""Seeded values that are the same on every machine and with every NumPy.

Stored snapshots depend on these values: to change them, raise the snapshot format's version.
"""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import ml_dtypes
import numpy as np

from goldtest.numeric.dtypes import Array, DType, cast, is_float


class Stream:
    """SplitMix64, seeded by a name. NumPy's own generators may change between releases."""

    def __init__(self, key: str) -> None:
        self._seed = np.uint64(int.from_bytes(hashlib.sha256(key.encode()).digest()[:8], "little"))
        self._used = 0

    def bits(self, count: int) -> Array:
        state = np.arange(self._used + 1, self._used + count + 1, dtype=np.uint64)
        self._used += count
        state = state * np.uint64(0x9E3779B97F4A7C15) + self._seed
        state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        return state ^ (state >> np.uint64(31))

    def fractions(self, count: int) -> Array:
        """Uniform in [0, 1)."""
        return (self.bits(count) >> np.uint64(11)).astype(np.float64) * 2.0**-53

    def order(self, count: int) -> Array:
        """A permutation."""
        return np.argsort(self.bits(count), kind="stable")


@dataclass(frozen=True)
class Generator:
    """Values that wait for a parameter to give them a shape and a dtype.

    With a `seed`, they depend on that and on the parameter's name, and on nothing else. `sample`
    makes `chunk` of them at a time, and floats are multiplied by the `scale` for the shape.
    """

    sample: Callable[[Stream, int, DType], Array]
    seed: int | None = None
    chunk: int = 1 << 13
    scale: Callable[[tuple[int, ...]], float] | None = None

    def draw(self, key: str, shape: tuple[int, ...], dtype: DType) -> Array:
        stream = Stream(key)
        flat = np.empty(math.prod(shape), dtype)
        for start in range(0, flat.size, self.chunk):
            part = flat[start : start + self.chunk]
            values = self.sample(stream, part.size, dtype)
            if self.scale is not None and is_float(dtype):
                values = values * self.scale(shape)
            part[:] = cast(values, dtype)
        return flat.reshape(shape)


def uniform(low: float = -1.0, high: float = 1.0, seed: int | None = None) -> Generator:
    """Evenly spread from `low` to `high`."""
    if not (math.isfinite(high - low) and low < high):
        raise ValueError(f"uniform needs finite low < high, not {low} and {high}")

    def sample(stream: Stream, count: int, dtype: DType) -> Array:
        if not is_float(dtype) and high <= math.floor(low) + 1:
            only = f"only {math.floor(low)} as {dtype.name}"
            raise ValueError(f"uniform({low}, {high}) gives {only}; use integers(low, high)")
        values = low + (high - low) * stream.fractions(count)
        return values if is_float(dtype) else np.floor(values)

    return Generator(sample, seed)


def normal(mean: float = 0.0, std: float = 1.0, seed: int | None = None) -> Generator:
    """Normally distributed."""
    if not (math.isfinite(mean) and 0 < std < math.inf):
        raise ValueError(f"normal needs a finite mean and std > 0, not {mean} and {std}")

    def sample(stream: Stream, count: int, dtype: DType) -> Array:
        radius = np.sqrt(-2 * np.log1p(-stream.fractions(count)))
        values = radius * np.cos(2 * np.pi * stream.fractions(count))
        # Rounding drops the last bits, in which maths libraries differ.
        scaled: Array = mean + std * (np.round(values * 2.0**24) / 2.0**24)
        return scaled if is_float(dtype) else np.round(scaled)

    return Generator(sample, seed)


def integers(low: int, high: int | None = None, seed: int | None = None) -> Generator:
    """Whole numbers from `low` up to, and without, `high`; `integers(n)` starts at 0."""
    first, end = (0, low) if high is None else (low, high)
    if first != int(first) or end != int(end) or first >= end:
        raise ValueError(f"integers needs whole numbers low < high, not {first} and {end}")
    first, end = int(first), int(end)

    def sample(stream: Stream, count: int, dtype: DType) -> Array:
        cast(first, dtype), cast(end - 1, dtype)
        bits = stream.bits(count)
        offsets = bits % np.uint64(end - first) if end - first < 2**64 else bits
        values: Array = offsets + np.uint64(first % 2**64)
        return values.view(np.int64) if first < 0 else values

    return Generator(sample, seed)


def specials(seed: int | None = None) -> Generator:
    """Both zeros, both infinities, NaN and the extremes, as far as the dtype has them."""

    def sample(stream: Stream, count: int, dtype: DType) -> Array:
        return _shuffled_rounds(_specials(dtype), stream, count)

    return Generator(sample, seed)


def one_of(values: Sequence[float], seed: int | None = None) -> Generator:
    """The given numbers, shuffled, and repeated as often as needed."""
    if len(values) == 0:
        raise ValueError("one_of needs at least one number")

    def sample(stream: Stream, count: int, dtype: DType) -> Array:
        return _shuffled_rounds(cast(list(values), dtype).reshape(-1), stream, count)

    return Generator(sample, seed)


def distinct(count: int, seed: int | None = None) -> Generator:
    """The whole numbers below `count`, shuffled, and again if more are needed."""
    if count != int(count) or count < 1:
        raise ValueError(f"distinct needs a whole number from 1 up, not {count}")

    def sample(stream: Stream, total: int, dtype: DType) -> Array:
        cast(int(count) - 1, dtype)
        return _shuffled_rounds(np.arange(int(count)), stream, total)

    return Generator(sample, seed, chunk=2**62)


def copy_of(array: Array) -> Generator:
    """The elements of an array, for a parameter of its shape."""
    return Generator(lambda stream, count, dtype: array.reshape(-1), chunk=max(array.size, 1))


def magnitudes(high: float, seed: int | None = None) -> Generator:
    """Numbers of both signs from 1 up to `high`, evenly spread over the powers of two."""
    if not 1 < high < math.inf:
        raise ValueError(f"magnitudes needs a finite high > 1, not {high}")
    powers = max(1, math.frexp(high)[1] - 1)

    def sample(stream: Stream, count: int, dtype: DType) -> Array:
        exponents = (stream.bits(count) % np.uint64(powers)).astype(np.int32)
        sizes = np.minimum(np.ldexp(1 + stream.fractions(count), exponents), high)
        negative = stream.fractions(count) < 0.5
        values: Array = np.where(negative, -sizes, sizes) if _signed(dtype) else sizes
        return values

    return Generator(sample, seed)


def ordinary(seed: int | None = None) -> Generator:
    """What a parameter gets that INPUT leaves out."""
    return Generator(_ordinary, seed)


def by_fan_in(seed: int | None = None) -> Generator:
    """Ordinary values, scaled so that a layer with these weights keeps the size of its input."""
    return Generator(_ordinary, seed, scale=lambda shape: min(math.sqrt(3 / fan_in(shape)), 1))


def fan_in(shape: tuple[int, ...]) -> int:
    """How many terms a layer with weights of this shape may add up. The layout is not known."""
    if len(shape) < 2:
        return 1
    if len(shape) == 2:
        return max(*shape, 1)
    # A convolution has its filters along the first or the last axis.
    return max(math.prod(shape) // max(shape[0], shape[-1], 1), 1)


def _shuffled_rounds(pool: Array, stream: Stream, count: int) -> Array:
    """Goes through the pool again and again, shuffled anew, so that tensors meet in many pairs."""
    rounds = -(-count // pool.size)
    keys = stream.bits(rounds * pool.size).reshape(rounds, pool.size)
    return pool[np.argsort(keys, axis=1, kind="stable").reshape(-1)[:count]]


def _specials(dtype: DType) -> Array:
    if dtype.kind == "b":
        return np.array([False, True])
    if not is_float(dtype):
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        return np.array(sorted({low, low + 1, max(low, -1), 0, 1, high - 1, high}), dtype)
    info = ml_dtypes.finfo(dtype)
    sizes = [0.0, math.inf, 1.0, *map(float, (info.max, info.tiny, info.smallest_subnormal))]
    wide = np.array([*sizes, *(-size for size in sizes)])
    with np.errstate(all="ignore"):
        kept = wide[wide.astype(dtype).astype(np.float64) == wide]
        return np.append(kept, math.nan).astype(dtype)


def _ordinary(stream: Stream, count: int, dtype: DType) -> Array:
    negative = stream.fractions(count) < 0.5
    if count > 1 and negative.all() == negative.any():
        negative[0] = not negative[0]
    if dtype.kind == "b":
        return negative
    sizes = stream.fractions(count)
    if not is_float(dtype):
        sizes = np.floor(sizes * 9) + 1
    return np.where(negative, -sizes, sizes) if _signed(dtype) else sizes


def _signed(dtype: DType) -> bool:
    return float(ml_dtypes.finfo(dtype).min) < 0 if is_float(dtype) else dtype.kind == "i"


def contrast(array: Array) -> Array:
    """Other values that DEFAULT could have drawn, each far from the one that it replaces."""
    if array.dtype.kind == "b":
        return np.asarray(~array)
    wide = array.astype(np.float64)
    if not _signed(array.dtype):
        return cast(np.asarray(np.floor(wide + 3) % 9 + 1), array.dtype)
    flipped = wide - np.copysign(1, wide) if is_float(array.dtype) else -wide
    return cast(np.asarray(flipped), array.dtype)


DEFAULT = ordinary()
BY_NAME: dict[str, Callable[..., Generator]] = {
    "uniform": uniform,
    "normal": normal,
    "integers": integers,
    "specials": specials,
    "one_of": one_of,
    "distinct": distinct,
    "magnitudes": magnitudes,
    "ordinary": ordinary,
    "by_fan_in": by_fan_in,
}
