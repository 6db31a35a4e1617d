"""Where an input set's reference comes from: what a test writes, or the input."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from goldtest.engine.reference import KIND, reference_job
from goldtest.executors.interpreter import outcome_of, why_not_run
from goldtest.executors.names import INTERPRETER
from goldtest.failure import Failed, Failure, Kind, Span, Unsupported, mistake
from goldtest.judge import sampling
from goldtest.judge.conversion import THE_MODEL
from goldtest.judge.question import Question
from goldtest.judge.subject import (
    INPUT_MODULE,
    MadeBySteps,
    ParametersReplaced,
    SignatureChanged,
    Subject,
)
from goldtest.memo import Memo
from goldtest.numeric import references
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.references import Outcome, Reference, Tree
from goldtest.numeric.written import WrittenReference
from goldtest.semantics.outcome import Finished, OverBudget
from goldtest.tvmapi import install


@dataclass(frozen=True)
class Trial:
    """An input set with its reference. `source` names that in messages.

    Of a reference from a build, so many elements as are `sampled` come from the interpreter.
    """

    inputs: InputSet
    reference: Reference
    source: str
    is_stored: bool = False
    is_interpreted: bool = False
    is_in_bulk: bool = False
    sampled: int = 0


class References:
    """Works out each set's reference once. Methods raise a Verdict if there is none."""

    def __init__(self, question: Question) -> None:
        self._question = question
        self._subject = question.subject
        self._memo = Memo()

    def trial(self, inputs: InputSet) -> Trial:
        """The written reference of a set if it has one, and else what the input computes."""
        written = self._question.specification.written_for(inputs)
        if written is None:
            return self._memo.once(inputs, lambda: self.from_input(inputs))
        return self._memo.once(inputs, lambda: self.evaluated(written, inputs))

    def evaluated(self, written: WrittenReference, inputs: InputSet) -> Trial:
        """Evaluates a written reference."""
        self._question.runs.monitor.doing("computing the reference", written.span)
        wants = references.written(written.values, written.span, self._subject.signature, inputs)
        return Trial(inputs, wants, written.source)

    def from_input(self, inputs: InputSet) -> Trial:
        """What the input computes. A module is interpreted if it can be, and else built."""
        require_comparable(self._subject)
        if model := self._question.model_reference:
            return computed(self._subject, inputs, model.outcome(inputs).values, THE_MODEL)
        ending = self._question.definition_on(inputs)
        if not isinstance(ending, Finished):
            if install.cannot_execute(KIND) or self._question.input_is_tirx_kernel:
                raise Unsupported(f"there is no reference: {why_not_run(ending)}", INTERPRETER)
            return self.from_build(inputs, isinstance(ending, OverBudget) and not inputs.probe)
        outcome = outcome_of(ending, self._question.defining_job.signature)
        trial = computed(self._subject, inputs, references.changed(outcome, inputs), INPUT_MODULE)
        return replace(trial, is_interpreted=True, is_in_bulk=ending.in_bulk)

    def from_build(self, inputs: InputSet, with_sample: bool = False) -> Trial:
        """What the input computes on plain llvm."""
        job, span = reference_job(self._question.defining_job), self._subject.span
        try:
            outcome = self._question.runs.run(job, inputs.values)
        except (Failed, Unsupported) as verdict:
            hint = "add a REF, or an INPUT that it accepts"
            if job.driver is not None:
                hint = "the driver must work on the input too"
            raise mistake(f"there is no reference: {verdict}", span, hint) from None
        sampled = 0
        if with_sample:
            outcome, sampled = sampling.with_sample(self._question, inputs, outcome)
        results = sound_results(outcome, inputs, INPUT_MODULE, span)
        return replace(computed(self._subject, inputs, results, INPUT_MODULE), sampled=sampled)


def computed(subject: Subject, inputs: InputSet, results: Mapping[str, Tree], source: str) -> Trial:
    """A set with the results of another run for its reference."""
    wants = references.computed(results, subject.signature, inputs, subject.span)
    return Trial(inputs, wants, source)


def require_comparable(subject: Subject) -> None:
    """Raises a Verdict unless the input has the function, and it takes the same arguments."""
    match subject.lineage:
        case MadeBySteps():
            message = f"the input has no function '{subject.names[0]}' to compare with"
            raise mistake(message, subject.span, "add a REF")
        case SignatureChanged(how):
            message = f"the steps changed what the function takes: {how}"
            hint = "if that is their purpose, write the results out in a REF"
            failure = Failure(Kind.NUMBERS, message, subject.span, hint=hint, detail="interface")
            raise Failed(replace(failure, step=subject.only_step))
        case ParametersReplaced(by):
            raise Unsupported(
                f"not compared: after {by}, '{subject.names[0]}' takes other values than the "
                "input does; write its results out in a REF"
            )


def sound_results(outcome: Outcome, inputs: InputSet, name: str, span: Span) -> Mapping[str, Tree]:
    """The results of a run that is to serve as a reference. Raises Failed if it had faults."""
    failures = [fault.failure(span) for fault in outcome.faults]
    if failures:
        raise Failed(*(replace(f, message=f"in {name}: {f.message}") for f in failures))
    return references.changed(outcome, inputs)
