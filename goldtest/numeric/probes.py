"""Proposes added input sets, which reach code that ordinary values do not."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import ml_dtypes
import numpy as np

from goldtest.numeric import generators, pasting, trees
from goldtest.numeric.dtypes import Array, DType, is_float
from goldtest.numeric.inputs import InputChoice, InputSet, size_choice
from goldtest.numeric.signature import Scalar, Signature, TensorType, Tuple, Type

MAX_SIZE_PROBES = 16
_MAX_SINGLES = 4
_MAX_CONSTANTS = 24
_MAX_COPIED = 256
_LARGEST_FACTOR = 1024
_MAX_ROUNDS = 6
_MAX_SCALAR_ROUNDS = 12
_FEW_ELEMENTS = 16
_LEAST_FAN_IN = 8
_SMALL_FACTOR = 256
_SMALL_CONSTANT = 128
_TIES = (0, 0, 1, -1, 2, -2, 0.5, -0.5, 1.5, 2.5)


@dataclass(frozen=True)
class Landmarks:
    """What a program mentions: `numbers`, `factors` of loops, larger `tensors`, and `floats`.

    It `has_hazards` if other floats could make it undefined: it assumes or asserts something, or
    casts a float to an integer. It `orders_values` if it may take a maximum or a minimum, and
    `tests_specials` if it looks for NaN or infinity. It `accumulates` if a kernel may sum floats,
    and `has_exponentials` if it takes one, as a softmax does.
    """

    numbers: tuple[float, ...] = ()
    factors: tuple[int, ...] = ()
    tensors: tuple[Array, ...] = ()
    floats: frozenset[DType] = frozenset()
    has_hazards: bool = False
    orders_values: bool = False
    tests_specials: bool = False
    accumulates: bool = False
    has_exponentials: bool = False

    def joined(self, other: Landmarks) -> Landmarks:
        """What either program mentions, with the numbers of this one first."""
        return Landmarks(
            tuple(dict.fromkeys(self.numbers + other.numbers)),
            tuple(sorted({*self.factors, *other.factors})),
            self.tensors + other.tensors,
            self.floats | other.floats,
            self.has_hazards or other.has_hazards,
            self.orders_values or other.orders_values,
            self.tests_specials or other.tests_specials,
            self.accumulates or other.accumulates,
            self.has_exponentials or other.has_exponentials,
        )


@dataclass(frozen=True)
class Probe:
    """`aim` says what the set is for. Each of `attempts` is milder than the one before it.

    One that `is_essential` is tried however long a run takes.
    """

    aim: str
    attempts: Sequence[Mapping[str, InputChoice]]
    is_essential: bool = False

    def all_attempts(self, usual: InputSet) -> list[Mapping[str, InputChoice]]:
        """The attempts for all its parameters, and then the first one for fewer of them."""
        attempts = list(self.attempts)
        first = attempts[0] if attempts else {}
        if len(first) > 1 and not first.keys() & set(usual.open_sizes):
            names = list(first)[:_MAX_SINGLES]
            attempts += [{n: c for n, c in first.items() if n != name} for name in names]
            attempts += [{name: first[name]} for name in names if len(first) > 2]
        return attempts


def value_probes(
    signature: Signature, inputs: InputSet, landmarks: Landmarks, seed: int
) -> Iterator[Probe]:
    """Other values for the parameters that INPUT leaves out, the most telling first."""
    dtypes = _open_dtypes(signature, inputs)
    if not dtypes:
        return
    largest = _largest_float({*landmarks.floats, *dtypes.values()})
    # A few elements cannot hold a whole pool at once, so they get several sets.
    elements = min(_count(inputs.values[name]) for name in dtypes) or 1
    scalars = [name for name in dtypes if isinstance(signature.parameters[name], Scalar)]
    most_rounds = _MAX_SCALAR_ROUNDS if scalars else _MAX_ROUNDS

    def pooled(
        aim: str, pool: Sequence[float], offset: int, is_essential: bool = False
    ) -> Iterator[Probe]:
        rounds = min(most_rounds, math.ceil(len(pool) / elements))
        for number in range(rounds):
            part = pool[number::rounds] if elements == 1 == len(dtypes) else pool
            own_seed = seed * 100 + offset + number
            choices = {name: _one_of(part, dtype, own_seed) for name, dtype in dtypes.items()}
            if scalars:
                # The first scalar goes through the pool in order: a draw could miss a number.
                name = scalars[0]
                choices[name] = _one_of([pool[number]], dtypes[name], own_seed)
            yield Probe(aim, [choices], is_essential)

    usable = [number for number in landmarks.numbers if abs(number) <= largest / 16]
    small = [number for number in usable if abs(number) <= _SMALL_CONSTANT]
    large = [number for number in usable if _SMALL_CONSTANT < abs(number) <= 2.0**64]
    if small:
        yield from pooled("the constants of the IR", _around(small), 10, is_essential=True)
    yield from pooled("zeros and ties", _TIES, 20)
    yield Probe("all zeros", [{name: _one_of([0], dtype, seed) for name, dtype in dtypes.items()}])
    given = {name: v for name, v in inputs.values.items() if name not in inputs.left_out}
    tensors = [*landmarks.tensors, *trees.arrays(tuple(given.values())).values()]
    if pool := _some_elements(tensors):
        yield from pooled("ties with the constant and the given tensors", pool, 60)
    if copies := _copies(inputs, dtypes, given, landmarks.tensors):
        yield Probe("ties with a tensor of the same shape", [copies])
    if len(dtypes) > 1 and max(_count(inputs.values[name]) for name in dtypes) < _FEW_ELEMENTS:
        # So few elements may never meet their equals.
        yield Probe("equal values", [{n: _one_of([1], dtype, seed) for n, dtype in dtypes.items()}])
    if landmarks.orders_values:
        # A maximum that starts from zero is right unless all its values are negative.
        signed = [name for name, dtype in dtypes.items() if dtype.kind != "u"]
        if signed:
            negative = dict.fromkeys(signed, _between(-9, -2, seed))
            yield Probe("negative values alone", [negative], is_essential=True)
        yield Probe("positive values alone", [dict.fromkeys(dtypes, _between(2, 9, seed))])
    highest = min(1024, 2 ** int(math.log2(largest) / 3))
    highs = [high for high in (highest, highest // 16, highest // 128) if high > 1]
    attempts = _each(dtypes, highs, _magnitudes, seed * 100 + 30)
    yield Probe("large magnitudes", attempts, is_essential=landmarks.has_exponentials)
    integers = {name: dtype for name, dtype in dtypes.items() if dtype.kind in "iu"}
    if integers:
        attempts = _each(integers, (1, 2, 4), _wide, seed * 100 + 40)
        yield Probe("full-width integers", attempts, is_essential=True)
    if large:
        yield from pooled("the large constants of the IR", _around(large), 50, is_essential=True)
    floats = {name: dtype for name, dtype in dtypes.items() if is_float(dtype)}
    yield from _float_probes(floats, landmarks, seed * 100 + 70)


def _float_probes(dtypes: Mapping[str, DType], landmarks: Landmarks, seed: int) -> Iterator[Probe]:
    """The values on which formulas that are equal for real numbers come apart."""
    wide = {name: dtype for name, dtype in dtypes.items() if dtype.itemsize > 1}
    if not wide:
        return
    # A square of the mean has no digit left for the spread.
    digits = min(ml_dtypes.finfo(dtype).nmant for dtype in (*wide.values(), np.float32))
    mean = 2 ** (digits // 2 + 1)
    offset = InputChoice(f"normal({mean}, 1, seed={seed})", generators.normal(mean, 1, seed))
    yield Probe("a large mean with a small spread", [dict.fromkeys(wide, offset)])
    halves = {name: dtype for name, dtype in wide.items() if dtype == np.float16}
    if halves:
        yield Probe("float16 products that overflow", _each(halves, [1024], _magnitudes, seed))
    if landmarks.tests_specials:
        for aim, specials in (("NaN", [math.nan]), ("infinities", [math.inf, -math.inf])):
            pool = [*specials, 1.5, -2]
            text = f"one_of({pasting.literal(np.array(pool))}, seed={seed})"
            choice = InputChoice(text, generators.one_of(pool, seed))
            yield Probe(aim, [dict.fromkeys(wide, choice)], is_essential=True)


def _some_elements(tensors: Sequence[Array]) -> list[float]:
    """Evenly spaced finite elements of the smallest tensors, which are likeliest to be limits."""
    pool: list[float] = []
    for tensor in sorted(tensors, key=np.size)[:_MAX_SINGLES]:
        spaced = tensor.reshape(-1)[:: tensor.size // _MAX_CONSTANTS + 1].astype(np.float64)
        pool += spaced[np.isfinite(spaced)].tolist()
    return list(dict.fromkeys(pool))[: 2 * _MAX_CONSTANTS]


def _copies(
    inputs: InputSet,
    names: Collection[str],
    given: Mapping[str, object],
    constants: Sequence[Array],
) -> dict[str, InputChoice]:
    """For each of `names`, the values of a given or a small constant tensor of its type."""
    originals = {name: value for name, value in given.items() if isinstance(value, np.ndarray)}
    originals.update((pasting.literal(c), c) for c in constants if c.size <= _MAX_COPIED)
    copies = {}
    for name in names:
        value = inputs.values[name]
        for text, original in originals.items():
            if (np.shape(value), getattr(value, "dtype", None)) == (original.shape, original.dtype):
                copies[name] = InputChoice(text, generators.copy_of(original))
    return copies


def size_probes(inputs: InputSet, landmarks: Landmarks) -> list[Probe]:
    """Sizes of 1 and around each factor: for all open sizes together, and for each alone."""
    names = inputs.open_sizes
    if not names:
        return []
    factors = sorted({factor for factor in landmarks.factors if factor <= _SMALL_FACTOR})
    together = [1, *factors, *(f + step for f in factors for step in (1, -1))]
    together += [2 * factor for factor in factors]
    choices = [dict.fromkeys(names, size) for size in dict.fromkeys([*together, 2])]
    if len(names) > 1:
        alone = [{name: size} for size in (1, *factors[-1:]) for name in names]
        choices[1:1] = alone[: MAX_SIZE_PROBES // 2]
    largest = max((f for f in landmarks.factors if f <= _LARGEST_FACTOR), default=0)
    if largest > _SMALL_FACTOR:
        choices[1:1] = [{name: largest + 1} for name in names[:2]]
    aim = "sizes of 1 and around each factor"
    return [
        Probe(aim, [{n: size_choice(s) for n, s in sizes.items()}], is_essential=True)
        for sizes in choices[:MAX_SIZE_PROBES]
    ]


def ordinary_choices(signature: Signature, inputs: InputSet, seed: int) -> dict[str, InputChoice]:
    """Ordinary values that an INPUT line can repeat, for tensors that have no choice yet."""
    choice = InputChoice(f"ordinary(seed={seed})", generators.ordinary(seed))
    names = inputs.left_out - inputs.choices.keys()
    return {
        name: choice
        for name in names
        if isinstance(signature.parameters[name], TensorType | Tuple)
        and _count(inputs.values[name]) > 1
        and _has_only_numbers(signature.parameters[name])
    }


def moderate_floats(signature: Signature, inputs: InputSet, seed: int) -> list[Probe]:
    """Values from -8 to 8 for the first float tensor that INPUT leaves out."""
    for name, dtype in _open_dtypes(signature, inputs).items():
        if is_float(dtype) and isinstance(signature.parameters[name], TensorType):
            return [Probe("larger values", [{name: _between(-8, 8, seed)}], is_essential=True)]
    return []


def tamer_weights(
    signature: Signature, inputs: InputSet, seed: int
) -> Iterator[dict[str, InputChoice]]:
    """Values on which a deep model stays finite. Nothing, unless a function looks like one.

    Its matrices are scaled by their fan-in, and then its vectors are positive too, as variances
    must be. The first parameter is taken to be the model's input.
    """
    first = next(iter(signature.parameters), None)
    floats = [n for n, d in _open_dtypes(signature, inputs).items() if is_float(d) and n != first]
    shapes = {n: [a.shape for a in trees.arrays(inputs.values[n]).values()] for n in floats}
    fan_ins = {n: [generators.fan_in(shape) for shape in shapes[n]] for n in floats}
    if not signature.relax or sum(f >= _LEAST_FAN_IN for n in floats for f in fan_ins[n]) < 2:
        return
    scaled = InputChoice(f"by_fan_in(seed={seed})", generators.by_fan_in(seed))
    matrices = {n: scaled for n in floats if max(fan_ins[n], default=1) > 1}
    yield matrices
    if vectors := [name for name in floats if name not in matrices]:
        yield matrices | dict.fromkeys(vectors, _between(0.5, 1, seed))


def _between(low: float, high: float, seed: int) -> InputChoice:
    return InputChoice(f"uniform({low}, {high}, seed={seed})", generators.uniform(low, high, seed))


def index_choice(valid: range, seed: int) -> InputChoice:
    """Integers from a range of valid indices."""
    text = f"integers({valid.start}, {valid.stop}, seed={seed})"
    return InputChoice(text, generators.integers(valid.start, valid.stop, seed))


def _open_dtypes(signature: Signature, inputs: InputSet) -> dict[str, DType]:
    """The dtype of each parameter whose values may be varied. Indices that were fitted may not."""
    dtypes = {}
    for name, kind in signature.parameters.items():
        if name in inputs.left_out and name not in inputs.choices and name not in inputs.sizes:
            found = set(_leaves(kind))
            if len(found) == 1 and (dtype := found.pop()) is not None and dtype.kind != "b":
                dtypes[name] = dtype
    return dtypes


def _leaves(kind: Type) -> Iterator[DType | None]:
    if isinstance(kind, Tuple):
        for inner in kind.fields:
            yield from _leaves(inner)
    else:
        yield kind.dtype if isinstance(kind, TensorType | Scalar) else None


def _has_only_numbers(kind: Type) -> bool:
    return all(dtype is not None for dtype in _leaves(kind))


def _count(value: object) -> int:
    return sum(np.size(leaf) for leaf in trees.leaves(value).values())


def _largest_float(dtypes: Collection[DType]) -> float:
    """The largest number that every float type among `dtypes` can hold."""
    limits = [float(ml_dtypes.finfo(dtype).max) for dtype in dtypes if is_float(dtype)]
    return min(limits, default=2.0**70)


def _around(numbers: Sequence[float]) -> list[float]:
    """The numbers, their negatives, and a neighbour on each side."""
    pool: list[float] = []
    for number in numbers[:_MAX_CONSTANTS]:
        step = 1 if number == int(number) else abs(number) / 8
        pool += [number, number + step, number - step, -number]
        if abs(number) > _SMALL_CONSTANT:
            pool.append(2 * number)  # Its neighbours may be within the tolerance of it.
    return list(dict.fromkeys(pool))


def _one_of(pool: Sequence[float], dtype: DType, seed: int) -> InputChoice:
    if is_float(dtype):
        low, high = float(ml_dtypes.finfo(dtype).min), float(ml_dtypes.finfo(dtype).max)
    else:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        pool = [number for number in pool if number == int(number)]
    fitting = [_plain(number) for number in pool if low <= number <= high] or [1]
    return InputChoice(f"one_of({fitting}, seed={seed})", generators.one_of(fitting, seed))


def _plain(number: float) -> float:
    return int(number) if number == int(number) and abs(number) < 2**63 else number


def _each(
    dtypes: Mapping[str, DType],
    levels: Sequence[int],
    choose: Callable[[int, DType, int], InputChoice],
    seed: int,
) -> list[dict[str, InputChoice]]:
    """One attempt for each level, with a choice for every parameter."""
    return [
        {name: choose(level, dtype, seed) for name, dtype in dtypes.items()} for level in levels
    ]


def _magnitudes(high: int, dtype: DType, seed: int) -> InputChoice:
    if not is_float(dtype):
        high = min(high, int(np.iinfo(dtype).max))
    return InputChoice(f"magnitudes({high}, seed={seed})", generators.magnitudes(high, seed))


def _wide(share: int, dtype: DType, seed: int) -> InputChoice:
    """Integers that use one part in `share` of the dtype's bits."""
    bits = max(4, dtype.itemsize * 8 // share - (share > 1))
    if dtype.kind == "u":
        return index_choice(range(2**bits), seed)
    return index_choice(range(-(2 ** (bits - 1)), 2 ** (bits - 1)), seed)
