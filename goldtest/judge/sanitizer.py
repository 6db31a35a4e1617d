"""Runs the interpreter's sanitizer on the output, and says where a fault comes from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from goldtest.engine.pipeline import Stage
from goldtest.executors.base import Job
from goldtest.executors.interpreter import fault_of, why_not_run
from goldtest.executors.names import INTERPRETER
from goldtest.failure import Failure, Kind, Unsupported
from goldtest.judge import blame, showing
from goldtest.judge.build import build_stages, job_after
from goldtest.judge.question import Question
from goldtest.judge.stages import Blame
from goldtest.numeric.inputs import InputSet
from goldtest.semantics import faults
from goldtest.semantics.outcome import Faulted, Finished


def finding(question: Question, job: Job, inputs: InputSet) -> Failure | None:
    """The fault of the output on a set, or of the input where that is the reference.

    What compiled code raises too is left to the run.
    """
    before = question.definition_on(inputs)
    after = question.interpret(job, inputs)
    if faults.counts_against(after, before) and faults.role_of(after) is not faults.Role.RAISED:
        assert isinstance(after, Faulted)
        # Without the input's word, a generated index may be what is wrong.
        blamed = set(after.depends_on.parameters) if after.depends_on else set()
        if isinstance(before, Finished | Faulted) or not blamed & inputs.left_out:
            cause = blame.of_missing_pass(question, job, inputs) or blame.of_fault(question, inputs)
            return _failure(question, job, after, inputs, cause)
    is_reference = question.specification.written_for(inputs) is None and not question.subject.model
    if faults.is_defect(before) and is_reference:
        assert isinstance(before, Faulted)
        cause = Blame("the fault is in the input, which is the reference")
        own = replace(question.defining_job, span=job.span)
        return _failure(question, own, before, inputs, cause)
    return None


def finding_in_build(question: Question, job: Job, sets: Sequence[InputSet]) -> Failure | None:
    """The first fault of the output as TVM's build lowers it, for `sanitize=True`.

    Raises Unsupported if not even the output can be sanitized.
    """
    for inputs in sets:
        ending = question.interpret(job, inputs)
        if not isinstance(ending, Finished) and not faults.is_clean(ending):
            raise Unsupported(f"the numbers are right, but {why_not_run(ending)}", INTERPRETER)
    if job.target is None:
        return None
    stages = build_stages(job, question.runs.monitor)
    for inputs in sets:
        found: tuple[Stage, Faulted] | None = None
        for stage in reversed(stages):
            ending = question.interpret(job_after(job, stages, stage), inputs)
            if faults.is_clean(ending):
                break
            if isinstance(ending, Faulted) and faults.is_defect(ending):
                found = stage, ending
        if found:
            stage, fault = found
            text = f"the steps are right: {stage.step} in TVM's build brings the fault in"
            lowered = replace(job, module=stage.module)
            return _failure(question, lowered, fault, inputs, Blame(text, in_build=stage.step))
    return None


def _failure(
    question: Question, job: Job, fault: Faulted, inputs: InputSet, cause: Blame
) -> Failure:
    if memory := fault_of(fault, job.module):
        failure = memory.failure(job.span)
    else:
        message = f"the input is defined here, but after the steps {why_not_run(fault)}"
        failure = Failure(Kind.NUMBERS, message, job.span, detail=fault.kind.value)
    return showing.with_inputs(cause.added_to(failure), question, inputs)
