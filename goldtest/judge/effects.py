"""Compares what a run's results do not show: errors, prints, and tensors that have gaps.

Both sides are interpreted, in the way in which a proof tries numbers.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from goldtest.engine.pipeline import Stage
from goldtest.failure import Failure, Kind, Verdict
from goldtest.judge import intent, showing
from goldtest.judge.inputs import InputPlan
from goldtest.judge.question import Question
from goldtest.judge.stages import Blame, first_wrong_stage
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.pairing import Changed
from goldtest.numeric.tolerance import Tolerance
from goldtest.semantics.interpreter.spreading import can_be_spread
from goldtest.semantics.outcome import Finished
from goldtest.semantics.prover.trials import FunctionPair, try_numbers
from goldtest.semantics.prover.verdicts import Budget, GiveUp, Refuted

_HINT = "if that is their purpose, add `# ALLOW: new_meaning`"


def finding(plan: InputPlan, sets: Sequence[InputSet], tolerance: Tolerance) -> Failure | None:
    """The first such difference from the input, given that the results on `sets` are right."""
    question, subject = plan.question, plan.question.subject
    if not subject.stages or question.input_job is None or subject.driver or subject.fixed:
        return None
    if intent.stretches(subject.input, subject.stages)[1]:
        return None
    for inputs, is_spread in _worth_trying(plan, sets):
        try:
            refuted = _tried(question, subject.stages[-1], inputs, is_spread, tolerance)
            if refuted is not None and question.specification.written_for(inputs):
                # A written reference may ask for other results than the input's.
                plain = _tried(question, subject.stages[-1], inputs, False, tolerance)
                refuted = refuted if plain is None or plain.of_effects else None
        except GiveUp:
            continue
        if refuted is not None:
            message = f"the steps change the meaning of '{subject.names[0]}': {refuted.message}"
            failure = Failure(Kind.NUMBERS, message, subject.span, hint=_HINT, detail="effects")
            cause = blame(question, inputs, is_spread, tolerance)
            return showing.with_inputs(cause.added_to(failure), question, inputs)
    return None


def blame(question: Question, inputs: InputSet, is_spread: bool, tolerance: Tolerance) -> Blame:
    """Names the first step whose output differs from the input on a set, as the last one's does."""

    def agrees(stage: Stage) -> bool | None:
        try:
            return _tried(question, stage, inputs, is_spread, tolerance) is None
        except (GiveUp, Changed, Verdict):
            return None

    wrong = first_wrong_stage(question.subject.stages, agrees)
    return Blame("\n".join(wrong.lines("does something else")), wrong.stage.step)


def _worth_trying(plan: InputPlan, sets: Sequence[InputSet]) -> Iterator[tuple[InputSet, bool]]:
    """The sets that may show a difference, each with whether its tensors are to have gaps."""
    question, job = plan.question, plan.question.defining_job
    yield from ((inputs, False) for inputs in plan.raising)
    if can_be_spread(question.runs.model_of(job.module).functions[job.func]):
        yield from ((inputs, True) for inputs in sets)
    if not job.signature.relax:
        return
    for inputs in sets:
        endings = question.definition_on(inputs), question.interpret(question.output_job, inputs)
        if any(isinstance(ending, Finished) and ending.printed for ending in endings):
            yield inputs, False


def _tried(
    question: Question, stage: Stage, inputs: InputSet, is_spread: bool, tolerance: Tolerance
) -> Refuted | None:
    """Runs the input and a stage's module on a set. Raises GiveUp or Changed if it cannot."""
    subject, runs, first = question.subject, question.runs, question.defining_job
    job = subject.job_for(question.output_job, stage.module, stage.step)
    pair = FunctionPair(
        runs.model_of(first.module),
        runs.model_of(job.module).with_alias(first.func, job.func),
        first.func,
        first.signature,
        Budget(2 * runs.budget),
        question.barriers_of(job),
        intent.dropped_checks(subject.stages),
        runs.landmarks_of(first.module).floats,
        tolerance,
    )
    outcome = try_numbers(replace(pair, is_spread=is_spread), inputs)
    return outcome if isinstance(outcome, Refuted) else None
