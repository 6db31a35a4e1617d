"""Runs an output on a plan of inputs, and gives the verdict."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from goldtest.engine.monitor import CodeRaised
from goldtest.engine.reference import is_reference
from goldtest.engine.run import attempt
from goldtest.executors import interpreter
from goldtest.executors.base import Job
from goldtest.failure import Failed, Failure, Kind, Undiagnosed, mistake
from goldtest.judge import blame, effects, result_types, sanitizer, showing
from goldtest.judge.inputs import InputPlan
from goldtest.judge.question import Question
from goldtest.judge.references import Trial, require_comparable
from goldtest.judge.rounding import TrialComparison
from goldtest.judge.subject import INPUT_MODULE
from goldtest.numeric.compare import Pair
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.references import Outcome
from goldtest.numeric.tolerance import Tolerance
from goldtest.semantics import faults
from goldtest.semantics.outcome import Faulted, Finished, OverBudget

_FEW_ELEMENTS = 16
ALL_SETS = range(sys.maxsize)

Call = Callable[[InputSet], Outcome]


@dataclass(frozen=True)
class Rules:
    """How strictly to judge.

    `sanitize` is None by default, True to sanitize the build too, and False for no findings. A
    finding that `defers` is reported only if the run shows nothing else. A judge that `locates`
    names the first wrong value of a Relax function. It tries the added sets whose numbers are in
    `added`. One that `compares_effects` also holds the output to the input's errors, prints and
    strides.
    """

    tolerance: Tolerance = field(default_factory=Tolerance)
    sanitize: bool | None = None
    defers: Callable[[Failure], bool] = lambda finding: False
    locates: bool = True
    added: range = ALL_SETS
    compares_effects: bool = True


@dataclass
class Checked:
    """What has been found right: the sets, and the results of the usual and the added ones."""

    sets: list[InputSet] = field(default_factory=list)
    usual: list[Pair] = field(default_factory=list)
    added: list[Pair] = field(default_factory=list)
    stored: list[Outcome] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    with_tvm_alone: bool = False
    with_itself: bool = False


class Judge:
    """Judges one job, which runs the question's output. `checked` grows as it goes."""

    def __init__(self, question: Question, plan: InputPlan, job: Job, rules: Rules) -> None:
        self.checked = Checked()
        self._question = question
        self._plan = plan
        self._job = job
        self._rules = rules
        self._finding: Failure | None = None

    def check(self, stored: Iterable[Trial] = ()) -> None:
        """Returns if the output is right on every set, and raises a Verdict otherwise.

        `stored` has the sets whose references are stored. It is read once those are sanitized.
        """
        plan, specification = self._plan, self._question.specification
        usual = plan.usual
        for inputs in usual:
            if specification.written_for(inputs) or self._question.model_reference:
                # A reference that cannot be made is reported also where there is no device.
                plan.references.trial(inputs)
        for inputs in usual:
            self._sanitize(inputs)
        stored_trials = list(stored)
        with self._started() as call:
            for trial in stored_trials:
                self.checked.stored.append(self._run(call, trial)[0])
            for inputs in usual:
                if not specification.is_stored(inputs):
                    self._check_usual_set(call, inputs)
            added = self._rules.added
            sets = plan.added(self._job.module)
            for inputs in itertools.islice(sets, added.start, added.stop, added.step):
                if self._finding is None and self._can_run(inputs):
                    self._sanitize(inputs)
                    self._run(call, self._trial(inputs))
        if self._finding is None and self._rules.compares_effects:
            self._finding = effects.finding(plan, self.checked.sets, self._rules.tolerance)
        if self._finding is None and self._rules.sanitize and not self._job.sanitize:
            self._finding = sanitizer.finding_in_build(self._question, self._job, usual)
        if self._finding is not None:
            raise Failed(self._finding)

    def agrees(self, trial: Trial, outcome: Outcome) -> bool:
        """Whether a run is right, with nothing recorded."""
        return self._comparison(trial).ruling(self._job, outcome).is_right

    def compare(self, trial: Trial, outcome: Outcome) -> Sequence[Pair]:
        """Compares a run with its reference, and gives its results. Raises Failed."""
        job, inputs, checked = self._job, trial.inputs, self.checked
        self._question.runs.monitor.doing("comparing the results", job.span)
        comparison = self._comparison(trial)
        ruling = comparison.ruling(job, outcome)
        pairs = ruling.compared.pairs
        if not checked.sets:
            if failures := result_types.changed_types(self._question.subject, pairs):
                raise Failed(*failures)
        if ruling.is_right:
            checked.sets.append(inputs)
            (checked.added if inputs.probe else checked.usual).extend(pairs)
            if ruling.text and not inputs.probe:
                checked.notes.append(ruling.text)
            return pairs

        updatable = trial.is_stored and not outcome.faults
        failures = [fault.failure(job.span) for fault in outcome.faults]
        failures += [replace(each, updatable=updatable) for each in ruling.compared.failures]
        *others, last = failures
        last = replace(last, hint=self._hint(inputs, ruling.text))

        def agrees(other: Job, run: Outcome) -> bool:
            return comparison.ruling(other, run).is_right

        def with_cause() -> list[Failure]:
            search = blame.CauseSearch(self._question, job, trial, agrees, self._rules.locates)
            return [*others, self._with_inputs(search.blame().added_to(last), inputs)]

        raise Undiagnosed([*others, self._with_inputs(last, inputs)], with_cause)

    def _comparison(self, trial: Trial) -> TrialComparison:
        return TrialComparison(self._question, self._plan.references, trial, self._rules.tolerance)

    def _can_run(self, inputs: InputSet) -> bool:
        """Whether an added set is within reach. A build has no budget, but the interpreter has."""
        if self._job.target is not None:
            return True
        ending = self._question.interpret(self._job, inputs, for_results=True)
        return not isinstance(ending, OverBudget)

    def _sanitize(self, inputs: InputSet) -> None:
        """Raises Failed for a finding, so that faulty code is not run, unless it is deferred."""
        job = self._job
        if self._rules.sanitize is False or self._finding is not None:
            return
        if self._plan.takes_usual_path(job.module, job.func, inputs):
            return
        self._finding = sanitizer.finding(self._question, job, inputs)
        if self._finding is None and job.target is not None and not inputs.probe:
            ending = self._question.interpret(job, inputs)
            if not isinstance(ending, Finished) and not faults.is_clean(ending):
                self.checked.notes.append(f"not sanitized, since {interpreter.why_not_run(ending)}")
        # A device's own sanitizer has its say first.
        if self._finding and not job.sanitize and not self._rules.defers(self._finding):
            raise Failed(self._finding)

    @contextmanager
    def _started(self) -> Iterator[Call]:
        job, runs = self._job, self._question.runs
        if job.target is not None:
            with runs.started(job) as runner:
                self.checked.notes.append(f"device: {runner.device}")
                yield lambda inputs: runner.call(inputs.values)
            return

        def interpreted(inputs: InputSet) -> Outcome:
            ending = self._question.interpret(job, inputs, for_results=True)
            with attempt(runs.monitor, Kind.EXECUTION, job, "running", "on"):
                return interpreter.outcome_or_raise(ending, job)

        self.checked.notes.append(f"device: {interpreter.describe(job.kind)}")
        yield interpreted

    def _trial(self, inputs: InputSet) -> Trial:
        """The set with its reference, which must not be the job itself."""
        question, job, references = self._question, self._job, self._plan.references
        if question.specification.written_for(inputs):
            return references.trial(inputs)
        require_comparable(question.subject)
        if model := question.subject.model:
            self.checked.notes.append(f"reference: the model, run by {model.runtime}")
            return references.trial(inputs)
        has_steps = bool(question.subject.stages)
        if job.target is None and not has_steps:
            if not question.input_is_tirx_kernel:
                return references.from_build(inputs)
            self.checked.with_itself = True
        ending = question.definition_on(inputs)
        if isinstance(ending, Finished):
            self.checked.notes += ending.notes
        elif not has_steps and is_reference(job):
            message = "with no RUN and no REF, EXEC on llvm compares the module with itself"
            hint = "add a REF or a RUN, or take llvm off the line"
            raise mistake(f"{message}: {interpreter.why_not_run(ending)}", job.span, hint)
        elif job.target is not None and not inputs.probe:
            why = interpreter.why_not_run(ending)
            sampled = references.trial(inputs).sampled
            but = f" but for a sample of {sampled} elements" if sampled else ""
            self.checked.notes.append(f"both sides came from TVM{but}, since {why}")
            self.checked.with_tvm_alone |= not sampled
        return references.trial(inputs)

    def _run(self, call: Call, trial: Trial) -> tuple[Outcome, Sequence[Pair]]:
        """Runs one set, and judges its results. Raises a Verdict."""
        question, inputs = self._question, trial.inputs
        try:
            outcome = call(inputs)
        except CodeRaised as raised:
            *others, last = raised.failures
            before = question.definition_on(inputs)
            if faults.counts_against(question.interpret(self._job, inputs), before):
                last = blame.of_fault(question, inputs).added_to(last)
            raise CodeRaised(*others, self._with_inputs(last, inputs)) from None
        return outcome, self.compare(trial, outcome)

    def _check_usual_set(self, call: Call, inputs: InputSet) -> None:
        """Checks a set, and again from other initial values where a missing write could hide."""
        trial = self._trial(inputs)
        _, pairs = self._run(call, trial)
        if self._job.signature.relax:
            return
        for buffers in _doubtful_buffers(trial, pairs):
            other = self._plan.contrasted(inputs, buffers)
            if not isinstance(self._question.definition_on(other), Faulted):
                self._run(call, self._trial(other))

    def _with_inputs(self, failure: Failure, inputs: InputSet) -> Failure:
        return showing.with_inputs(failure, self._question, inputs)

    def _hint(self, inputs: InputSet, of_rounding: str) -> str:
        kept = {*self._job.signature.parameters, *self._question.subject.fixed}
        if gone := inputs.left_out - kept:
            return f"if the steps bound {', '.join(sorted(gone))}, give INPUT the same value"
        if not inputs.probe:
            return of_rounding
        of_set = "if the function is not meant for such inputs, give INPUT those that it is for"
        return f"{of_rounding}\n{of_set}".strip()


def _doubtful_buffers(trial: Trial, pairs: Sequence[Pair]) -> list[list[str]]:
    """Groups of buffers whose generated values may have hidden a missing write."""
    outputs, small = [], []
    for pair in pairs:
        if pair.label not in trial.inputs.left_out or pair.label in trial.inputs.choices:
            continue
        if pair.want.origin != "unchanged":
            if (trial.inputs.values[pair.label] == pair.actual).any():
                outputs.append(pair.label)
        elif trial.source == INPUT_MODULE and pair.actual.size <= _FEW_ELEMENTS:
            # So few elements may all have been written with the values that they had.
            small.append([pair.label])
    return [outputs, *small] if outputs else small
