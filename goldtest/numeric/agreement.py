"""The one rule for a result that misses its tolerance: is it only rounded otherwise?

The *truth* is the reference, computed in float64. An element that misses is still right if

1. the output, computed in float64, agrees with the truth, and
2. the run is no further from the truth than rounding explains.
"""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

from goldtest.numeric import noise, trees
from goldtest.numeric.compare import Pair
from goldtest.numeric.dtypes import Array, DType, is_float
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.tolerance import Tolerance

Results: TypeAlias = Mapping[str, Array]
Run: TypeAlias = Callable[[Mapping[str, Any]], Results | None]

_SAMPLES = 4
_FEW_ELEMENTS = 32
# A formula may lose this many times as much as its problem does.
_FORMULA = 8
# Errors that all go one way may come to this share of the result.
_BIAS = 0.05
# This share of the elements may be further off than the input's own rounding suggests.
_OUTLIERS = 0.02


@dataclass(frozen=True)
class Computation:
    """A program or a formula, as it rounds and in float64. A run gives None if it has no result."""

    rounded: Run
    exact: Run


class Disagreement(enum.Enum):
    MEANING = enum.auto()
    """The output computes something else."""
    ROUNDING = enum.auto()
    """It computes the same in float64, but the run is too far from that."""
    UNEXPLAINED = enum.auto()
    """The run is too far from the truth, and the output's meaning is not known."""


class Evaluation:
    """A computation on one set of values. Each run is made once, and only if it is needed."""

    def __init__(self, computation: Computation, values: Mapping[str, Any]) -> None:
        self.computation = computation
        self._values = values
        self._errors: dict[int, Results] = {}

    @cached_property
    def rounded(self) -> Results | None:
        return self.computation.rounded(self._values)

    @cached_property
    def exact(self) -> Results | None:
        return self.computation.exact(self._values)

    def rounding(self, pair: Pair, is_thorough: bool) -> Iterator[Array]:
        """Estimates of the rounding error in the pair's result, from one sample after another.

        If it `is_thorough`, all samples tell which elements are too small for the typical error.
        """
        scales = [
            each for seed in range(_SAMPLES * is_thorough) for each in self._error(pair, seed)
        ]
        # The error of a few elements may be small by chance.
        for seed in range(1 if pair.expected.size > _FEW_ELEMENTS else _SAMPLES):
            yield noise.slack(self._error(pair, seed), pair.expected, scales=scales)

    def _error(self, pair: Pair, seed: int) -> list[Array]:
        if seed not in self._errors:
            self._errors[seed] = self._sample(seed)
        return [error for name, error in self._errors[seed].items() if name == pair.label]

    def _sample(self, seed: int) -> Results:
        """Without float64, the error is how far the results move when each input moves a step."""
        if self.exact is not None and seed == 0:
            return _distances(self.rounded, self.exact)
        nearby = Evaluation(self.computation, noise.nudged(self._values, seed))
        return _distances(nearby.rounded, self.rounded if self.exact is None else nearby.exact)


@dataclass
class Allowance:
    """How far from the truth the results for one input set may be.

    `reference` is the input module or, if it `is_written`, a formula. `kernels` is the input as a
    build computes it. `floats` are the types in which the reference works, and `summed` are the
    tensors that it may add up. If the expected values come `from_another_run`, as those of a
    snapshot do, they have to be near the truth too. `of_device` has, for each result, what a real
    device's approximate functions may lose on top of all rounding.
    """

    inputs: InputSet
    reference: Evaluation
    kernels: Evaluation
    floats: Collection[DType]
    summed: Sequence[Array] = ()
    is_written: bool = False
    from_another_run: bool = False
    of_device: Results = field(default_factory=dict)

    def disagreement(
        self, pair: Pair, missed: Array, given: Tolerance, output: Evaluation, is_lenient: bool
    ) -> Disagreement | None:
        """What is wrong with the elements `missed` of a pair. None if they are right.

        With `is_lenient`, the output may round as badly as it does when it is interpreted.
        """
        tolerance = pair.tolerance(given)
        truth = _result(self.reference.exact, pair)
        meaning = _result(output.exact, pair) if truth is not None or self.is_written else None
        truth = pair.expected if truth is None else truth
        if meaning is not None and self.means_otherwise(pair, missed, given, meaning):
            return Disagreement.MEANING

        runs = [pair.actual, pair.expected] if self.from_another_run else [pair.actual]
        # A run that stays finite is measured from the largest float, where the truth lies beyond.
        nearest = _saturated(self.reference.exact, pair, truth)
        missed = missed & np.any([tolerance.wrong(run, truth) for run in runs], axis=0)
        if not missed.any():
            return None
        for slack in self._slacks(pair, nearest, output if is_lenient else None):
            slack = slack + self.of_device.get(pair.label, 0.0)
            missed &= np.any([tolerance.wrong(run, nearest, slack) for run in runs], axis=0)
            if not missed.any():
                return None
        sums_halves = self.summed and _step(self.floats) > _step([np.dtype("float32")])
        if sums_halves and is_float(truth.dtype) and missed.mean() <= _OUTLIERS:
            if not self._are_too_far_for_outliers(pair, missed, tolerance, nearest):
                return None
        return Disagreement.UNEXPLAINED if meaning is None else Disagreement.ROUNDING

    def _are_too_far_for_outliers(
        self, pair: Pair, missed: Array, tolerance: Tolerance, truth: Array
    ) -> bool:
        """A function of a sum may stretch the error of a few elements, as far as the problem can.

        On added floats, a sum of 16 bits may be off by enough to cross a whole clamp or softmax.
        """
        if self.inputs.floats_of is not None:
            return not noise.is_finite(pair.actual[missed])
        largest = float(ml_dtypes.finfo(truth.dtype).max)
        run = np.clip(pair.actual.astype(np.float64), -largest, largest).astype(truth.dtype)
        slack = self._error_of_problem(pair, truth, self._sensitivity(pair))
        return bool((missed & tolerance.wrong(run, truth, slack)).any())

    def means_otherwise(self, pair: Pair, among: Array, given: Tolerance, meaning: Array) -> bool:
        """Whether an output's results in float64 miss the truth, in one of the elements `among`."""
        tolerance = pair.tolerance(given)
        truth = _result(self.reference.exact, pair)
        truth = pair.expected if truth is None else truth
        if not (among & tolerance.wrong(meaning, truth)).any():
            return False
        return bool((among & tolerance.wrong(meaning, truth, self._sensitivity(pair))).any())

    def _slacks(self, pair: Pair, truth: Array, output: Evaluation | None) -> Iterator[Array]:
        """Each error that rounding explains, the cheapest to find first."""
        for is_thorough in (False, True):
            if not self.is_written:
                yield from self.reference.rounding(pair, is_thorough)
            if output is not None:
                yield from output.rounding(pair, is_thorough)
            sensitivity = self._sensitivity(pair)
            yield sensitivity * min(1.0, _step([pair.expected.dtype]) / self._step(pair))
            of_problem = self._error_of_problem(pair, truth, sensitivity)
            for of_kernels in self.kernels.rounding(pair, is_thorough):
                yield np.minimum(of_problem, of_kernels)
            if self.inputs.probe and is_float(truth.dtype) and not is_thorough:
                yield np.where(self._is_near_overflow(pair), math.inf, 0.0)

    def _error_of_problem(self, pair: Pair, truth: Array, sensitivity: Array) -> Array:
        """The most that a sound formula loses, whichever it is."""
        if not truth.any():
            # A result of zeros has no size of its own to be rounded against.
            arguments = trees.arrays(tuple(self.inputs.values.values())).values()
            largest = max((noise.size(each).max(initial=0) for each in arguments), default=0)
            sensitivity = np.maximum(sensitivity, self._step(pair) * largest)
        axes = [length for tensor in self.summed for length in tensor.shape]
        terms = max([1, *axes, *(tensor.size / truth.size for tensor in self.summed)])
        error: Array = _FORMULA * math.sqrt(terms) * sensitivity
        if not is_float(truth.dtype):
            return error
        # Terms of one sign may all be rounded the same way.
        error = error + terms * self._step(pair) / 4 * noise.size(truth)
        if self.inputs.probe:
            return error
        # On the test's own inputs, a sum must not stall.
        at_random = (_FORMULA + math.sqrt(terms)) * sensitivity
        return np.asarray(np.minimum(error, at_random + _BIAS * noise.size(truth).max()))

    def _step(self, pair: Pair) -> float:
        return _step([*self.floats, pair.expected.dtype])

    def _sensitivity(self, pair: Pair) -> Array:
        """How far the truth moves when each input, or the result, is rounded."""
        step = self._step(pair)
        moves = [2 * step * slope[pair.label] for slope in self._slopes if pair.label in slope]
        slack = noise.slack(moves, pair.expected, times_typical=4)
        if is_float(pair.expected.dtype):
            slack = np.maximum(slack, step * noise.size(pair.expected))
        return slack

    @cached_property
    def _slopes(self) -> list[Results]:
        """Samples of how far the truth moves when the inputs do, for each unit of relative change.

        Both points of a sample lie on one side of the inputs, so a jump at a tie plays no part.
        """
        if self.reference.exact is None:
            return []
        exact, step = self.reference.computation.exact, _step(self.floats)
        samples: list[Results] = []
        for seed in range(_SAMPLES):
            near = exact(noise.shifted(self.inputs.values, seed, step))
            far = exact(noise.shifted(self.inputs.values, seed, 2 * step))
            samples.append({name: each / step for name, each in _distances(near, far).items()})
        return samples

    def _is_near_overflow(self, pair: Pair) -> Array:
        """Where the reference itself breaks down on twice the magnitudes of the inputs."""
        values = noise.doubled_magnitudes(self.inputs.values)
        doubled = Evaluation(self.reference.computation, values)
        rounded, exact = _result(doubled.rounded, pair), _result(doubled.exact, pair)
        if rounded is None:
            return np.zeros(pair.expected.shape, bool)
        is_near: Array = ~np.isfinite(rounded.astype(np.float64))
        if exact is not None:
            is_near |= ~np.isfinite(exact.astype(np.float64))
            is_near |= noise.distance(rounded, exact) > noise.size(exact) / 2
        return is_near


def _step(dtypes: Collection[DType]) -> float:
    """The relative step of the coarsest float that arithmetic is done in."""
    steps = [float(ml_dtypes.finfo(d).eps) for d in dtypes if is_float(d) and d.itemsize > 1]
    return max(steps, default=float(np.finfo(np.float64).eps))


def _result(results: Results | None, pair: Pair) -> Array | None:
    """A run's counterpart of the pair, in the pair's dtype, if it has one."""
    found = None if results is None else results.get(pair.label)
    if found is None or found.shape != pair.expected.shape:
        return None
    with np.errstate(all="ignore"):
        return found.astype(pair.expected.dtype)


def _saturated(exact: Results | None, pair: Pair, truth: Array) -> Array:
    """The truth, with the largest float where only its cast to the pair's dtype has overflowed."""
    if exact is None or pair.label not in exact or not is_float(truth.dtype):
        return truth
    wide, largest = exact[pair.label], float(ml_dtypes.finfo(truth.dtype).max)
    if wide.shape != truth.shape:
        return truth
    return np.where(np.isfinite(wide), np.clip(wide, -largest, largest), wide).astype(truth.dtype)


def _distances(first: Results | None, second: Results | None) -> Results:
    if first is None or second is None:
        return {}
    shared = [name for name in first if name in second and first[name].shape == second[name].shape]
    return {name: noise.distance(first[name], second[name]) for name in shared}
