"""Runs the interpreter's sanitizer on a case's output, and says where a fault comes from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from goldtest.checks.exec import jobs, reference, showing
from goldtest.checks.exec.context import ExecContext
from goldtest.diagnose.blame import Blame, first_wrong_stage
from goldtest.diagnose.build import build_stages
from goldtest.engine.pipeline import Stage
from goldtest.executors.base import Job
from goldtest.executors.interpreter import fault_of, is_finding, why_not_run
from goldtest.executors.names import INTERPRETER
from goldtest.failure import Block, Failure, Unsupported
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.pairing import Changed
from goldtest.semantics.outcome import Faulted, FaultKind, Finished, Interpretation

_IN_INPUT = "the input already has this fault, before any step"


def first_finding(context: ExecContext, sets: Sequence[InputSet]) -> Failure | None:
    """The first fault of the output, or of the input where that is the reference."""
    if context.sanitize is False:
        return None
    for inputs in sets:
        if inputs.takes_usual_path:
            continue
        before = context.interpret(context.defining_job, inputs)
        if isinstance(before, Faulted) and not is_finding(before):
            continue  # Steps may do anything where the input is undefined.
        after = context.interpret(context.job, inputs)
        if isinstance(after, Faulted) and _is_fault(after, before):
            # Without the input's word, a generated index may be what is wrong.
            blamed = set(after.depends_on.parameters) if after.depends_on else set()
            if isinstance(before, Finished | Faulted) or not blamed & inputs.left_out:
                return _failure(context, context.job, after, inputs, _blame(context, inputs))
        elif not isinstance(after, Finished) and not inputs.probe:
            if context.job.kind != INTERPRETER:
                context.session.notes.append(f"not sanitized, since {why_not_run(after)}")
        if isinstance(before, Faulted) and not reference.is_written(context.session.case, inputs):
            blame = Blame("the fault is in the input, which is the reference")
            return _failure(context, context.defining_job, before, inputs, blame)
    return None


def _is_fault(ending: Faulted, of_input: Interpretation) -> bool:
    """Whether it is a finding, or a cast out of range that the steps brought in.

    A build may well saturate such a cast, so that no result shows a lost clamp.
    """
    if ending.kind is FaultKind.BAD_CAST:
        return isinstance(of_input, Finished)
    return is_finding(ending)


def finding_in_build(context: ExecContext, sets: Sequence[InputSet]) -> Failure | None:
    """The first fault of the output as TVM's build lowers it, for `sanitize=True`.

    Raises Unsupported if not even the output can be sanitized.
    """
    for inputs in sets:
        ending = context.interpret(context.job, inputs)
        if not isinstance(ending, Finished):
            raise Unsupported(f"the numbers are right, but {why_not_run(ending)}", INTERPRETER)
    if context.job.kind == INTERPRETER:
        return None
    stages = build_stages(context.job, context.session.monitor)
    for inputs in sets:
        found: tuple[Stage, Job, Faulted] | None = None
        for stage in reversed(stages):
            job = replace(context.job, module=stage.module)
            ending = context.interpret(job, inputs)
            if isinstance(ending, Finished):
                break
            if isinstance(ending, Faulted) and is_finding(ending):
                found = stage, job, ending
        if found:
            blame = Blame(
                f"the steps are right: {found[0].step} in TVM's build brings the fault in"
            )
            return _failure(context, found[1], found[2], inputs, blame)
    return None


def _blame(context: ExecContext, inputs: InputSet) -> Blame:
    def is_clean(stage: Stage) -> bool | None:
        try:
            job = jobs.for_module(context.job, context.callee, stage.module, stage.step)
        except Changed:
            return None
        ending = context.interpret(job, inputs)
        if isinstance(ending, Finished):
            return True
        of_input = context.interpret(context.defining_job, inputs)
        if isinstance(ending, Faulted) and _is_fault(ending, of_input):
            return False
        return None

    stages = context.session.stages
    input_is_clean = is_clean(Stage("", context.session.input))
    if not stages or input_is_clean is False:
        return Blame(_IN_INPUT)
    wrong = first_wrong_stage(stages, is_clean)
    text = "\n".join(wrong.lines("has this fault"))
    if wrong.unknown or (input_is_clean is None and wrong.stage is stages[0]):
        return Blame(f"{text}\nthe module before it could not be run, so the fault may be older")
    return Blame(text, wrong.stage.step)


def _failure(
    context: ExecContext, job: Job, finding: Faulted, inputs: InputSet, blame: Blame
) -> Failure:
    failure = fault_of(finding, job.module).failure(context.job.span)
    blocks = (*failure.blocks, Block("cause", blame.text), showing.inputs_block(context, inputs))
    return replace(failure, blocks=blocks, step=blame.step)
