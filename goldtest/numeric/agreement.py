"""The one rule for a result that misses its tolerance: is it only rounded otherwise?

The *truth* is the reference, computed in float64. An element that misses is still right if

1. the output, computed in float64, agrees with the truth, and
2. the run is no further from the truth than rounding explains.
"""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

from goldtest.numeric import noise, trees
from goldtest.numeric.compare import Pair
from goldtest.numeric.dtypes import Array, DType, is_float, same_bytes
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.tolerance import Tolerance

Results: TypeAlias = Mapping[str, Array]
Run: TypeAlias = Callable[[Mapping[str, Any]], Results | None]

_SAMPLES = 4
_FEW_ELEMENTS = 32
# A formula may lose this many times as much as its problem does.
_FORMULA = 8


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


@dataclass
class Allowance:
    """How far from the truth the results for one input set may be.

    `reference` is the input module or, if it `is_written`, a formula. `kernels` is the input as a
    build computes it. `floats` are the types in which the reference works, and `summed` are the
    tensors that it may add up. Each part is worked out only if it is needed.
    """

    inputs: InputSet
    reference: Computation
    is_written: bool
    kernels: Computation
    floats: Collection[DType]
    summed: Sequence[Array] = ()

    def miss(
        self, pair: Pair, missed: Array, given: Tolerance, output: Computation, is_lenient: bool
    ) -> Disagreement | None:
        """What is wrong with the elements `missed` of a pair. None if they are right.

        With `is_lenient`, the output may round as badly as it does when it is interpreted.
        """
        if not self._is_repeatable:
            return Disagreement.UNEXPLAINED
        truth = _result(self._truth, pair)
        truth = pair.expected if truth is None else _cast(truth, pair)
        tolerance = pair.tolerance(given)

        meaning = _result(output.exact(self.inputs.values), pair) if self._has_truth else None
        if meaning is not None:
            meaning = _cast(meaning, pair)
            if (missed & tolerance.wrong(meaning, truth)).any():
                if (missed & tolerance.wrong(meaning, truth, self._sensitivity(pair))).any():
                    return Disagreement.MEANING

        # A stored result is a run as well, and may be that of another program.
        runs = [pair.actual] if self.is_written else [pair.actual, pair.expected]
        if not self.is_written:
            is_own = ~tolerance.wrong(pair.expected, self._rounded_or(pair, truth))
            runs[1] = np.where(is_own, truth, pair.expected)
        for slack in self._slacks(pair, truth, output if is_lenient else None):
            missed = missed & np.any([tolerance.wrong(run, truth, slack) for run in runs], axis=0)
            if not missed.any():
                return None
        return Disagreement.UNEXPLAINED if meaning is None else Disagreement.ROUNDING

    def _slacks(self, pair: Pair, truth: Array, output: Computation | None) -> Iterator[Array]:
        """Each error that rounding explains, the cheapest to find first."""
        yield np.zeros(truth.shape)
        if not self.is_written:
            yield _slack(self._own_rounding, pair)
        if output is not None:
            yield _slack(_rounding_of(output, self.inputs.values), pair)
        sensitivity = self._sensitivity(pair)
        yield sensitivity * min(1.0, _step([pair.expected.dtype]) / self._step(pair))
        if not truth.any():
            # A result of zeros has no size of its own to be rounded against.
            arguments = trees.arrays(tuple(self.inputs.values.values())).values()
            largest = max((noise.size(each).max(initial=0) for each in arguments), default=0)
            sensitivity = np.maximum(sensitivity, self._step(pair) * largest)
        terms = self._longest_sum(pair)
        of_problem = _FORMULA * math.sqrt(terms) * sensitivity
        if is_float(truth.dtype):
            # Terms of one sign may all be rounded the same way.
            of_problem = of_problem + terms * self._step(pair) / 4 * noise.size(truth)
        yield np.minimum(of_problem, _slack(self._rounding_of_kernels, pair))
        if self.inputs.probe:
            yield np.where(self._is_near_overflow(pair), math.inf, 0.0)

    def _longest_sum(self, pair: Pair) -> float:
        """An estimate of how many terms go into one element."""
        axes = [length for tensor in self.summed for length in tensor.shape]
        ratios = [tensor.size / pair.expected.size for tensor in self.summed]
        return max([1, *axes, *ratios])

    @cached_property
    def _truth(self) -> Results | None:
        return self.reference.exact(self.inputs.values)

    @property
    def _has_truth(self) -> bool:
        return self.is_written or self._truth is not None

    @cached_property
    def _rounded(self) -> Results | None:
        return self.reference.rounded(self.inputs.values)

    @cached_property
    def _is_repeatable(self) -> bool:
        """Whether the reference gives the same again. Chance must not be taken for rounding."""
        first, again = self._rounded or {}, self.reference.rounded(self.inputs.values) or {}
        return all(name in again and same_bytes(first[name], again[name]) for name in first)

    def _rounded_or(self, pair: Pair, otherwise: Array) -> Array:
        rounded = _result(self._rounded, pair)
        return otherwise if rounded is None else _cast(rounded, pair)

    @cached_property
    def _own_rounding(self) -> list[Results]:
        return _rounding_of(self.reference, self.inputs.values)

    @cached_property
    def _rounding_of_kernels(self) -> list[Results]:
        return _rounding_of(self.kernels, self.inputs.values)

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
        if self._truth is None:
            return []
        step = _step(self.floats)
        samples: list[Results] = []
        for seed in range(_SAMPLES):
            near = self.reference.exact(noise.shifted(self.inputs.values, seed, step))
            far = self.reference.exact(noise.shifted(self.inputs.values, seed, 2 * step))
            samples.append({name: each / step for name, each in _distances(near, far).items()})
        return samples

    def _is_near_overflow(self, pair: Pair) -> Array:
        """Where the reference itself breaks down on twice the magnitudes of the inputs."""
        values = noise.doubled_magnitudes(self.inputs.values)
        rounded = _result(self.reference.rounded(values), pair)
        if rounded is None or not is_float(pair.expected.dtype):
            return np.zeros(pair.expected.shape, bool)
        is_near: Array = ~np.isfinite(_cast(rounded, pair).astype(np.float64))
        if (exact := _result(self.reference.exact(values), pair)) is not None:
            is_near |= noise.distance(rounded, exact) > noise.size(exact) / 2
        return is_near


def _rounding_of(computation: Computation, values: Mapping[str, Any]) -> list[Results]:
    """Samples of a computation's rounding error.

    Without float64, they are how far its results move when each input moves by a step.
    """
    samples = []
    rounded, exact = computation.rounded(values), computation.exact(values)
    for seed in range(_SAMPLES):
        if exact is None:
            samples.append(_distances(rounded, computation.rounded(noise.nudged(values, seed))))
        elif seed == 0:
            samples.append(_distances(rounded, exact))
        else:
            moved = noise.nudged(values, seed)
            samples.append(_distances(computation.rounded(moved), computation.exact(moved)))
        # The error of a few elements may be small by chance.
        counts = [errors.size for errors in samples[-1].values() if errors.any()]
        if min(counts, default=0) > _FEW_ELEMENTS:
            break
    return samples


def _step(dtypes: Collection[DType]) -> float:
    """The relative step of the coarsest float that arithmetic is done in."""
    steps = [float(ml_dtypes.finfo(d).eps) for d in dtypes if is_float(d) and d.itemsize > 1]
    return max(steps, default=float(np.finfo(np.float64).eps))


def _result(results: Results | None, pair: Pair) -> Array | None:
    """A run's counterpart of the pair, if it has one."""
    found = None if results is None else results.get(pair.label)
    return found if found is not None and found.shape == pair.expected.shape else None


def _cast(result: Array, pair: Pair) -> Array:
    with np.errstate(all="ignore"):
        return result.astype(pair.expected.dtype)


def _slack(samples: Sequence[Results], pair: Pair) -> Array:
    return noise.slack((each[pair.label] for each in samples if pair.label in each), pair.expected)


def _distances(first: Results | None, second: Results | None) -> Results:
    if first is None or second is None:
        return {}
    shared = [name for name in first if name in second and first[name].shape == second[name].shape]
    return {name: noise.distance(first[name], second[name]) for name in shared}
