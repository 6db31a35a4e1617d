"""Compares runs with one trial's reference, and applies the rule of agreement to what misses."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import ml_dtypes
import numpy as np

from goldtest.engine.reference import reference_job
from goldtest.executors.base import Job
from goldtest.failure import Verdict
from goldtest.judge import cuda, sampling
from goldtest.judge.conversion import THE_MODEL
from goldtest.judge.question import Question
from goldtest.judge.references import References, Trial
from goldtest.judge.subject import INPUT_MODULE
from goldtest.numeric import noise, trees
from goldtest.numeric.agreement import Allowance, Computation, Disagreement, Evaluation, Results
from goldtest.numeric.compare import Compared, Pair, compare, pairs_of
from goldtest.numeric.dtypes import Array, is_float, numbers, same_bytes
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.references import Outcome
from goldtest.numeric.tolerance import Tolerance
from goldtest.numeric.written import WrittenReference

# An error of more than this share of the result gets no tolerance proposed.
_GROSS_SHARE = 0.1
_LARGE_HALF = 32
# Rounding may tip this share of the elements over a threshold.
_FEW = 0.05


@dataclass(frozen=True)
class Ruling:
    """`text` is a note if the run `is_right`, and else a hint. It may be empty."""

    compared: Compared
    is_right: bool
    text: str = ""


class TrialComparison:
    """Judges any run of one trial. With `is_lenient`, an output may round as badly as it does."""

    def __init__(
        self,
        question: Question,
        references: References,
        trial: Trial,
        tolerance: Tolerance,
        is_lenient: bool = False,
    ) -> None:
        self._question = question
        self._runs = question.runs
        self._references = references
        self._trial = trial
        self._inputs = trial.inputs
        self._tolerance = replace(tolerance, few_steps=trial.source == THE_MODEL)
        self._written = (
            None if trial.is_stored else question.specification.written_for(trial.inputs)
        )
        # A written tolerance was chosen for the test's own inputs, and not for the added ones.
        self._is_lenient = is_lenient or (tolerance.is_written and bool(trial.inputs.probe))
        self._allowance: Allowance | None = None

    def ruling(self, job: Job, outcome: Outcome) -> Ruling:
        """Whether `outcome`, which came from `job`, is right. Raises Mistake."""
        compared = compare(outcome, self._trial.reference, self._tolerance, self._trial.source)
        if outcome.faults or not compared.differs_in_values_alone:
            return Ruling(compared, not outcome.faults and not compared.failures)
        if any(pair.want.origin == "unchanged" for pair in compared.wrong):
            return Ruling(compared, False)
        output = Evaluation(self._computation(job), self._inputs.values)
        found = {self._disagreement(job, outcome, pair, output) for pair in compared.wrong}
        if found == {None}:
            note = "the difference is within the rounding of this computation"
            return Ruling(compared, True, note)
        if found <= {None, Disagreement.ROUNDING} and self._is_own(output, compared.wrong):
            return Ruling(compared, False, _near_miss(compared.wrong))
        return Ruling(compared, False)

    def _disagreement(
        self, job: Job, outcome: Outcome, pair: Pair, output: Evaluation
    ) -> Disagreement | None:
        missed = pair.missed(self._tolerance) & self._counts(job, pair)
        if self._is_lenient:
            missed &= pair.missed(Tolerance())
        if self._written is None and missed.any():
            missed &= ~cuda.saturated(self._question, job, self._inputs, pair, self._tolerance)
        if not missed.any():
            return None
        allowance = self._allowance = self._allowance or self._make_allowance(job, outcome)
        if not self._is_repeatable(allowance.reference):
            return Disagreement.UNEXPLAINED
        found = allowance.disagreement(pair, missed, self._tolerance, output, self._is_lenient)
        if found in (Disagreement.ROUNDING, Disagreement.UNEXPLAINED):
            if (reordered := self._missed_by_the_reference(job, pair, missed)).any():
                missed &= ~reordered
                found = allowance.disagreement(
                    pair, missed, self._tolerance, output, self._is_lenient
                )
        if found is Disagreement.ROUNDING and self._is_beyond_the_input(job, pair):
            return None
        if found is None and self._sample_means_otherwise(job, pair, missed, output):
            return Disagreement.MEANING
        if found is None and self._tolerance.is_written and not self._is_lenient:
            # A written tolerance is final, but the input may be built as the output is.
            if (missed & self._misses_built_input(job, pair)).any():
                return Disagreement.ROUNDING
        return found

    def _missed_by_the_reference(self, job: Job, pair: Pair, missed: Array) -> Array:
        """The misses that come from the order in which a reference in bulk has added.

        They are what the input's build gives, and what the interpreter does in the input's order.
        """
        none = np.zeros(missed.shape, bool)
        if not self._trial.is_in_bulk:
            return none
        as_built = missed & ~self._misses_built_input(job, pair)
        if not as_built.any():
            return none
        defining = self._question.defining_job
        values, is_known = sampling.some_of(
            self._question, defining, self._inputs, pair, as_built, wide=False
        )
        if not is_known.any():
            return as_built if self._inputs.probe or as_built.mean() <= _FEW else none
        differs = is_known & replace(pair, expected=values).missed(self._tolerance)
        return none if differs.any() else as_built

    def _sample_means_otherwise(
        self, job: Job, pair: Pair, missed: Array, output: Evaluation
    ) -> bool:
        """Checks the meaning of some elements, if the whole output is too large to interpret."""
        allowance = self._allowance
        if allowance is None or self._inputs.floats_of is not None or not missed.any():
            return False
        if allowance.reference.exact is None or output.exact is not None:
            return False
        values, is_known = sampling.some_of(
            self._question, job, self._inputs, pair, missed, wide=True
        )
        return allowance.means_otherwise(pair, is_known, self._tolerance, values)

    def _is_beyond_the_input(self, job: Job, pair: Pair) -> bool:
        """Whether the input's operators break down on an added set too, so no step is at fault."""
        if not self._inputs.probe or not job.signature.relax:
            return False
        if self._written is not None:
            as_written = self._runs.computation(self._question.defining_job)
            return _has_large_halves(self._inputs) and self._is_far_off(as_written, pair)
        if job.target is None or self._allowance is None:
            return False
        # TVM's kernels for the operators that the steps have left are not the steps' work.
        as_written = self._runs.computation(job)
        kernels = self._allowance.kernels.computation
        return not self._is_far_off(as_written, pair) and self._is_far_off(kernels, pair)

    def _is_far_off(self, computation: Computation, pair: Pair) -> bool:
        """Whether a computation, as it rounds, is grossly wrong somewhere in the pair's result."""
        found = (computation.rounded(self._inputs.values) or {}).get(pair.label)
        if found is None or found.shape != pair.expected.shape:
            return False
        error = noise.distance(found, pair.expected).max()
        return not noise.is_finite(found) or error > _GROSS_SHARE * noise.size(pair.expected).max()

    def _is_repeatable(self, reference: Evaluation) -> bool:
        """Whether the test's own Python gives the same again. Chance is no rounding."""
        if self._written is None and self._question.subject.driver is None:
            return True
        first = reference.rounded or {}
        again = reference.computation.rounded(self._inputs.values) or {}
        return all(name in again and same_bytes(first[name], again[name]) for name in first)

    def _counts(self, job: Job, pair: Pair) -> Array:
        """The elements in which a miss may be the output's fault."""
        counts = np.ones(pair.expected.shape, bool)
        if self._inputs.probe and _is_integer_by_way_of_floats(pair):
            return ~counts
        if not is_float(pair.expected.dtype):
            return counts
        if self._is_lenient and self._inputs.probe and self._has_narrower_floats(job):
            counts &= np.isfinite(pair.actual.astype(np.float64))
        is_finite = np.isfinite(pair.expected.astype(np.float64))
        if not is_finite.all():
            # TVM's build rewrites arithmetic as if there were no NaN and no infinity.
            counts &= is_finite | self._misses_built_input(job, pair)
        return counts

    def _misses_built_input(self, job: Job, pair: Pair) -> Array:
        """Where a build differs from the input's own build. Everywhere, if that is no reference."""
        built = None
        if self._trial.source == INPUT_MODULE and job.target is not None:
            built = (self._built_input or {}).get(pair.label)
        if built is None or built.shape != pair.actual.shape:
            return np.ones(pair.actual.shape, bool)
        return replace(pair, expected=built).missed(self._tolerance)

    @cached_property
    def _built_input(self) -> Results | None:
        job = reference_job(self._question.defining_job)
        return self._runs.results_of_build(job, self._inputs.values)

    def _has_narrower_floats(self, job: Job) -> bool:
        """Whether the steps bring in a narrow float, which may overflow on large values."""
        before = self._runs.landmarks_of(self._question.subject.input).floats
        after = self._runs.landmarks_of(job.module).floats
        return any(dtype.itemsize < 4 for dtype in after - before)

    def _computation(self, job: Job) -> Computation:
        """What a job computes. A build runs TVM's kernels in place of the operators."""
        own = self._runs.computation(job)
        if job.target is None:
            return own
        legalized = self._runs.legalized(job)
        if legalized.module is job.module:
            return own
        kernels = self._runs.computation(legalized)
        return Computation(kernels.rounded, lambda given: kernels.exact(given) or own.exact(given))

    def _make_allowance(self, job: Job, outcome: Outcome) -> Allowance:
        defining = self._question.defining_job
        with_target = replace(job, module=defining.module, func=defining.func)
        kernels = self._runs.legalized(replace(with_target, signature=defining.signature))
        arguments = trees.arrays(tuple(self._inputs.values.values())).values()
        model = self._question.model_reference
        if self._written is None and model:
            reference, floats = model.computation, model.model.floats
        elif self._written is None:
            reference = self._runs.computation(defining)
            floats = self._runs.landmarks_of(defining.module).floats
        else:
            evaluate = partial(self._evaluated, self._written, outcome)
            widen = partial(noise.widened, integers=bool(self._inputs.probe))
            reference = Computation(evaluate, lambda values: evaluate(widen(values)))
            floats = frozenset(argument.dtype for argument in arguments)
        landmarks = self._runs.landmarks_of(kernels.module)
        return Allowance(
            self._inputs,
            Evaluation(reference, self._inputs.values),
            Evaluation(self._runs.computation(kernels), self._inputs.values),
            floats,
            [*arguments, *landmarks.tensors] if landmarks.accumulates else (),
            is_written=self._written is not None,
            from_another_run=not (self._written or model or self._trial.is_interpreted),
            of_device=cuda.approximation_errors(self._runs, job, self._inputs),
        )

    def _evaluated(
        self, written: WrittenReference, outcome: Outcome, values: Mapping[str, object]
    ) -> Results | None:
        """A written reference on other values, with floats as it gives them."""
        try:
            trial = self._references.evaluated(written, replace(self._inputs, values=values))
            pairs = pairs_of(outcome, trial.reference)
        except Verdict:
            return None
        results = {}
        for pair in (pair for pair in pairs if pair.want.origin == "written"):
            results[pair.label] = pair.expected
            if is_float(pair.expected.dtype):
                uncast = numbers(pair.want.uncast).astype(np.float64)
                results[pair.label] = np.broadcast_to(uncast, pair.expected.shape)
        return results

    def _is_own(self, output: Evaluation, wrong: Sequence[Pair]) -> bool:
        """Whether the output rounds about as badly when interpreted, so no build is at fault."""
        if self._allowance is None or output.exact is None:
            return False
        for pair in wrong:
            if not noise.is_finite(pair.actual):
                if output.rounded is not None and noise.is_finite(output.rounded.get(pair.label)):
                    return False
                continue
            missed = pair.missed(self._tolerance)
            if self._allowance.disagreement(pair, missed, self._tolerance, output, is_lenient=True):
                return False
        return True


def _has_large_halves(inputs: InputSet) -> bool:
    """Whether a set has float16 values whose products, or sums of those, may overflow."""
    arrays = trees.arrays(tuple(inputs.values.values())).values()
    halves = (array for array in arrays if array.dtype == np.float16)
    return any(noise.size(array).max(initial=0) > _LARGE_HALF for array in halves)


def _is_integer_by_way_of_floats(pair: Pair) -> bool:
    """Whether a written reference gives integers as floats that are too large to hold each one."""
    if pair.want.origin != "written" or is_float(pair.expected.dtype):
        return False
    own = numbers(pair.want.uncast)
    if not is_float(own.dtype):
        return False
    return bool((noise.size(own) > 2.0 ** (ml_dtypes.finfo(own.dtype).nmant + 1)).any())


def _near_miss(wrong: Sequence[Pair]) -> str:
    """Says that the pairs differ by rounding, and which tolerance would pass if they are near."""
    lead = "this looks like rounding: in float64 the two agree"
    needed = 0.0
    for pair in wrong:
        if not is_float(pair.actual.dtype):
            return lead
        if not noise.is_finite((pair.actual, pair.expected)):
            return "in float64 the two agree, so the output overflows or cancels in its own floats"
        sizes = noise.size(pair.expected)
        error = noise.distance(pair.actual, pair.expected)
        if error.max() > _GROSS_SHARE * sizes.max():
            return f"{lead}, but the output's formula loses most of its digits here"
        needed = max(needed, float((error / (1 + sizes)).max()))
    unit = 10.0 ** math.floor(math.log10(needed))
    limit = f"{math.ceil(needed / unit * 1.01) * unit:.0e}"
    return f"{lead}; rtol={limit}, atol={limit} would pass"
