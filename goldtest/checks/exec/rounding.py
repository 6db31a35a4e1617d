"""Decides whether results that miss the tolerance are only rounded otherwise."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import ml_dtypes
import numpy as np

from goldtest.checks.exec import reference
from goldtest.checks.exec.context import ExecContext
from goldtest.checks.exec.reference import Trial
from goldtest.executors.base import Job
from goldtest.executors.names import INTERPRETER
from goldtest.failure import Verdict
from goldtest.numeric import noise, references
from goldtest.numeric.compare import Pair, compare, leaves
from goldtest.numeric.dtypes import Array, is_float, numbers
from goldtest.numeric.references import Outcome
from goldtest.numeric.tolerance import Tolerance
from goldtest.tvmapi.ir import facts

Leaves = Mapping[str, Array]
_FEW_ELEMENTS = 32
_REPEATS = 3
# Without the interpreter's word, an error may be this share of a result that passed by default.
_UNVERIFIED_SHARE = 0.1
# And an added set looks only for errors above this share of the result.
_GROSS_SHARE = 0.01


@dataclass(frozen=True)
class Ruling:
    """`text` is a note if the difference `is_excused`, and else a hint. It may be empty."""

    is_excused: bool
    text: str = ""


class Rounding:
    """What is known of one trial's rounding. Each part is worked out only if it is needed."""

    def __init__(self, context: ExecContext, trial: Trial, outcome: Outcome) -> None:
        self._context = context
        self._trial = trial
        self._inputs = trial.inputs
        self._outcome = outcome
        self._oracle = context.session.oracle
        self._is_written = any(want.origin == "written" for want in trial.reference.values())

    def rule(self, wrong: Sequence[Pair]) -> Ruling:
        """Judges the pairs that miss the tolerance."""
        if self._inputs.probe and not self._probe_counts(wrong):
            return Ruling(True)
        if self._trial.is_interpreted and self._is_shared_with_input(wrong):
            return Ruling(True, "the input's own build rounds in the same way")
        if any(pair.want.origin == "unchanged" for pair in wrong):
            return Ruling(False)
        exact = self._agrees_in_float64(wrong)
        if exact is False:
            return Ruling(False)
        if all(self._is_within_noise(pair, is_verified=bool(exact)) for pair in wrong):
            return Ruling(True, "the difference is within the rounding of this computation")
        if exact and all(map(self._is_explained_by_output, wrong)):
            return Ruling(False, _near_miss(wrong))
        return Ruling(False)

    def is_other_than_the_failure(self, pair: Pair) -> bool:
        """Whether another run's miss is rounding, and not the error of the run that failed."""
        failed = leaves(self._outcome).get(pair.label)
        if failed is not None and failed.shape == pair.actual.shape:
            to_failed = noise.distance(pair.actual, failed).sum()
            if to_failed <= noise.distance(pair.actual, pair.expected).sum():
                return False
        slack = _slack([*self._input_noise, *self._reference_noise], pair)
        return not pair.tolerance(Tolerance()).wrong(pair.actual, pair.expected, slack).any()

    def _is_explained_by_output(self, pair: Pair) -> bool:
        samples = [*self._input_noise, *self._reference_noise, *self._output_noise]
        return not Tolerance().wrong(pair.actual, pair.expected, _slack(samples, pair)).any()

    def _is_within_noise(self, pair: Pair, is_verified: bool) -> bool:
        given = self._context.tolerance
        is_probe = bool(self._inputs.probe)
        may_loosen = is_probe or not given.is_written
        if not is_verified and not is_probe and pair.expected.itemsize < 4:
            may_loosen = False  # A bug could hide in the rounding of so narrow a type.
        if not may_loosen and given.wrong(pair.actual, pair.expected).any():
            return False
        tolerance = pair.tolerance(given)
        samples = [*self._input_noise, *self._reference_noise]
        if not is_verified:
            samples += self._sensitivity
        elif is_probe and facts.landmarks([self._context.session.input]).floats:
            samples += self._output_noise
        slack = _slack(samples, pair)
        if not is_verified and is_probe and tolerance.scale is not None:
            slack = np.maximum(slack, _GROSS_SHARE * tolerance.scale)
        if is_verified and is_probe and self._output_is_narrower():
            slack = np.where(np.isfinite(pair.actual.astype(np.float64)), slack, math.inf)
        missed = tolerance.wrong(pair.actual, pair.expected, slack)
        if not is_verified and tolerance.scale is not None:
            error = noise.distance(pair.actual, pair.expected)
            is_small = error <= _UNVERIFIED_SHARE * tolerance.scale
            missed &= given.wrong(pair.actual, pair.expected) | ~is_small
        return not missed.any()

    def _is_shared_with_input(self, wrong: Sequence[Pair]) -> bool:
        """Whether the input's build gives the same, and differs from its meaning by rounding."""
        context = self._context
        if context.job.kind == INTERPRETER:
            return False
        try:
            built = context.run_reference_build(self._inputs)
        except Verdict:
            return False
        results = references.changed(built, self._inputs)
        wanted = references.computed(
            results, context.callee.signature, self._inputs, context.job.span
        )
        if built.faults or compare(self._outcome, wanted, context.tolerance, "").failures:
            return False
        # TVM's build rewrites arithmetic as if there were no NaN and no infinity.
        if not noise.is_finite(tuple(self._inputs.values.values())):
            return True
        own = leaves(built)
        meaning = self._wide(context.defining_job)
        legalized = self._wide(self._oracle.legalized(context.defining_job))
        for pair in wrong:
            if pair.label not in own or self._differ(pair, meaning, legalized):
                return False
            slack = _slack([*self._input_noise, *self._sensitivity], pair)
            if is_float(pair.expected.dtype):
                is_finite = np.isfinite(pair.expected.astype(np.float64))
                if self._inputs.probe:
                    is_finite &= np.isfinite(own[pair.label].astype(np.float64))
                slack = np.where(is_finite, slack, math.inf)
            default = Tolerance().following(pair.expected, ())
            if default.wrong(own[pair.label], pair.expected, slack).any():
                return False
        return True

    def _agrees_in_float64(self, wrong: Sequence[Pair]) -> bool | None:
        """Whether the output and the reference agree once neither rounds. None if unknown."""
        context = self._context
        output = self._wide(context.job)
        if output is None:
            return None
        if self._is_written:
            truths = [{pair.label: pair.expected for pair in wrong}, self._wide_reference]
        else:
            truths = [self._wide(context.defining_job)]
        known = [truth for truth in truths if truth is not None]
        if not known:
            return None
        legalized = self._wide(self._oracle.legalized(context.job))
        for pair in wrong:
            if self._differ(pair, output, legalized):
                return False
            if all(self._differ(pair, truth, output) for truth in known):
                return False
        return True

    def _differ(self, pair: Pair, first: Leaves | None, second: Leaves | None) -> bool:
        """Whether two runs are known to differ in the pair's result, by both of its tolerances."""
        if first is None or second is None or pair.label not in first or pair.label not in second:
            return False
        if first[pair.label].shape != second[pair.label].shape:
            return True
        with np.errstate(all="ignore"):
            one, other = (run[pair.label].astype(pair.expected.dtype) for run in (first, second))
        tolerances = (pair.tolerance(Tolerance()), pair.tolerance(self._context.tolerance))
        return all(tolerance.wrong(other, one).any() for tolerance in tolerances)

    def _probe_counts(self, wrong: Sequence[Pair]) -> bool:
        """Whether the input is finite on an added set, and a written reference is exact."""
        if all(map(_is_integer_by_way_of_floats, wrong)):
            return False
        meaning = self._narrow(self._context.defining_job, self._inputs.values)
        if meaning is not None and not noise.is_finite(tuple(meaning.values())):
            return False
        return not (self._is_written and self._reference_overflows(wrong, meaning))

    def _reference_overflows(self, wrong: Sequence[Pair], meaning: Leaves | None) -> bool:
        """Whether a written reference wraps around where the input does not."""
        values = noise.widened(self._inputs.values, floats=False, integers=True)
        wide = self._written_on(values)
        expected = {pair.label: pair.expected for pair in wrong}
        return all(
            self._differ(pair, expected, wide) and self._differ(pair, expected, meaning)
            for pair in wrong
        )

    def _output_is_narrower(self) -> bool:
        """Whether the steps bring in a narrower float, which may overflow on large values."""
        session = self._context.session
        before, after = (facts.landmarks([each]).floats for each in (session.input, session.output))
        return any(dtype.itemsize < 4 for dtype in after - before)

    @cached_property
    def _input_noise(self) -> list[Leaves]:
        return self._noise_of(self._context.defining_job)

    @cached_property
    def _output_noise(self) -> list[Leaves]:
        return self._noise_of(self._context.job)

    def _noise_of(self, job: Job) -> list[Leaves]:
        """How far the job's results are from those in float64, as written and as legalized."""
        samples = []
        legalized = self._oracle.legalized(job)
        for each in (job,) if legalized.module is job.module else (job, legalized):
            values = self._inputs.values
            for repeat in range(_REPEATS + 1):
                sample = _distances(self._narrow(each, values), self._wide(each, values))
                samples.append(sample)
                # The error of a few elements may be small by chance.
                rounded = [errors.size for errors in sample.values() if errors.any()]
                if min(rounded, default=0) > _FEW_ELEMENTS:
                    break
                values = noise.nudged(self._inputs.values, repeat)
        return samples

    @cached_property
    def _reference_noise(self) -> list[Leaves]:
        """How far a written reference is from itself in float64."""
        if not self._is_written:
            return []
        return [_distances(self._written_on(self._inputs.values), self._wide_reference)]

    @cached_property
    def _sensitivity(self) -> list[Leaves]:
        """How far the reference moves when each input moves by a step."""
        rerun: Callable[[Mapping[str, object]], Leaves | None] = self._built_on
        if self._is_written:
            rerun = self._written_on
        elif self._trial.is_interpreted:
            rerun = partial(self._narrow, self._context.defining_job)
        unmoved = rerun(self._inputs.values)
        moved = (rerun(noise.nudged(self._inputs.values, seed)) for seed in range(_REPEATS))
        return [_distances(unmoved, each) for each in moved]

    @cached_property
    def _wide_reference(self) -> Leaves | None:
        return self._written_on(noise.widened(self._inputs.values, floats=True, integers=False))

    def _written_on(self, values: Mapping[str, object]) -> Leaves | None:
        try:
            trial = reference.written(self._context, replace(self._inputs, values=values))
            pairs = compare(self._outcome, _only_written(trial), Tolerance(), "").pairs
        except Verdict:
            return None
        return {pair.label: pair.expected for pair in pairs}

    def _built_on(self, values: Mapping[str, object]) -> Leaves | None:
        try:
            return leaves(self._context.run_reference_build(replace(self._inputs, values=values)))
        except Verdict:
            return None

    def _narrow(self, job: Job, values: Mapping[str, object]) -> Leaves | None:
        outcome = self._oracle.outcome(job, values)
        return None if outcome is None else leaves(outcome)

    def _wide(self, job: Job, values: Mapping[str, object] | None = None) -> Leaves | None:
        outcome = self._oracle.outcome(job, values or self._inputs.values, wide=True)
        return None if outcome is None else leaves(outcome)


def _slack(samples: Sequence[Leaves], pair: Pair) -> Array:
    return noise.slack((each[pair.label] for each in samples if pair.label in each), pair.expected)


def _is_integer_by_way_of_floats(pair: Pair) -> bool:
    """Whether a written reference gives integers as floats that are too large to hold each one."""
    if pair.want.origin != "written" or is_float(pair.expected.dtype):
        return False
    own = numbers(pair.want.uncast)
    if not is_float(own.dtype):
        return False
    return bool(
        (np.abs(own.astype(np.float64)) > 2.0 ** (ml_dtypes.finfo(own.dtype).nmant + 1)).any()
    )


def _only_written(trial: Trial) -> references.Reference:
    return {name: want for name, want in trial.reference.items() if want.origin == "written"}


def _distances(first: Leaves | None, second: Leaves | None) -> Leaves:
    if first is None or second is None:
        return {}
    shared = [name for name in first if name in second and first[name].shape == second[name].shape]
    return {name: noise.distance(first[name], second[name]) for name in shared}


def _near_miss(wrong: Sequence[Pair]) -> str:
    """Names the tolerance under which the pairs would pass, if they are near each other."""
    needed = 0.0
    for pair in wrong:
        if not is_float(pair.actual.dtype) or not noise.is_finite((pair.actual, pair.expected)):
            return ""
        sizes = np.abs(pair.expected.astype(np.float64))
        error = noise.distance(pair.actual, pair.expected)
        if error.max() > _UNVERIFIED_SHARE * sizes.max():
            return ""
        needed = max(needed, float((error / (1 + sizes)).max()))
    unit = 10.0 ** math.floor(math.log10(needed))
    limit = f"{math.ceil(needed / unit * 1.01) * unit:.0e}"
    return (
        f"this looks like rounding: in float64 the two agree; rtol={limit}, atol={limit} would pass"
    )
