"""Says where a failure comes from: the input, one of the steps, or the build."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from goldtest.engine import reference
from goldtest.engine.pipeline import Stage
from goldtest.executors.base import Job
from goldtest.executors.interpreter import outcome_of
from goldtest.failure import Verdict
from goldtest.judge.build import blame_in_build, build_stages, job_after
from goldtest.judge.conversion import THE_MODEL
from goldtest.judge.question import Question
from goldtest.judge.references import Trial
from goldtest.judge.stages import (
    MOST_BUILT_IN_ORDER,
    MOST_IN_ORDER,
    Blame,
    WrongStage,
    first_wrong_stage,
)
from goldtest.judge.subject import INPUT_MODULE, Subject
from goldtest.judge.values.first_wrong import with_place
from goldtest.judge.values.first_wrong_node import with_node
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.pairing import Changed
from goldtest.numeric.references import Outcome
from goldtest.semantics import faults
from goldtest.semantics.outcome import Finished
from goldtest.tvmapi.passes.meaning import THREAD_SYNC
from goldtest.tvmapi.types import Module

# Whether the module of a job is right. None if that cannot be told.
IsRight = Callable[[Job], bool | None]


def of_fault(question: Question, inputs: InputSet) -> Blame:
    """The cause of a fault that the output has when it is interpreted."""

    def is_clean(job: Job) -> bool | None:
        ending = question.interpret(job, inputs)
        if faults.is_clean(ending):
            return True
        return False if faults.counts_against(ending, question.definition_on(inputs)) else None

    subject, job = question.subject, question.output_job
    first = Stage("", subject.input)
    input_is_clean = True if subject.model else _verdict(subject, job, first, is_clean)
    if not subject.stages or input_is_clean is False:
        return Blame("the input already has this fault, before any step")
    wrong = first_wrong_stage(subject.stages, lambda s: _verdict(subject, job, s, is_clean))
    return _of_step(wrong, "has this fault", input_is_clean)


def of_missing_pass(question: Question, job: Job, inputs: InputSet) -> Blame | None:
    """The cause of a race that the job has only because its build adds no barriers."""
    if not job.barriers.never or not faults.is_defect(question.interpret(job, inputs)):
        return None
    usual = replace(job, barriers=replace(job.barriers, never=""))
    if not faults.is_clean(question.interpret(usual, inputs)):
        return None
    text = f"{job.barriers.never}, which would place the barriers that this kernel needs"
    return Blame(text, in_build=THREAD_SYNC)


def _verdict(subject: Subject, job: Job, stage: Stage, is_right: IsRight) -> bool | None:
    """Judges the function in a stage, which is the input if it names no step."""
    try:
        own = subject.job_for(job, stage.module, stage.step or None)
    except (Changed, Verdict):
        return None
    return is_right(own)


def _of_step(wrong: WrongStage, fault: str, input_is_right: bool | None) -> Blame:
    """Words for the first wrong stage. Its step is blamed if anything before it is right."""
    unknown = [f"the output of {stage.step}" for stage in wrong.unknown]
    nothing_is_right = input_is_right is None and wrong.last_right is None
    if nothing_is_right:
        unknown.insert(0, "the input")
    lines = wrong.lines(fault)
    if unknown:
        lines.append(f"{', '.join(unknown)} could not be run, so the fault may be older")
    return Blame("\n".join(lines), None if nothing_is_right else wrong.stage.step)


class CauseSearch:
    """Runs other modules on a trial that `job` has failed, and has `agrees` judge each run.

    If it `locates`, it also names the first wrong value of a Relax function.
    """

    def __init__(
        self,
        question: Question,
        job: Job,
        trial: Trial,
        agrees: Callable[[Job, Outcome], bool],
        locates: bool = True,
    ) -> None:
        self._question = question
        self._subject = question.subject
        self._job = job
        self._trial = trial
        self._agrees = agrees
        self._locates = locates and job.driver is None and job.signature.relax
        self._not_for_reference: list[Module] = []

    def blame(self) -> Blame:
        job, stages = self._job, self._subject.stages
        if found := of_missing_pass(self._question, job, self._trial.inputs):
            return found
        interpreted = False if job.target is None else self._interpreted(job)
        if interpreted:
            return self._blame_the_build()
        on_reference: bool | None = False
        if interpreted is None and not reference.is_reference(job):
            own = self._subject.job_for(job, job.module, stages[-1].step if stages else None)
            on_reference = self._built(reference.reference_job(own))
        if on_reference:
            return self._placed(Blame(self._only_this_target()), reference.reference_job(job), job)
        if stages:
            return self._blame_a_step(on_reference is not None, needs_builds=interpreted is None)
        if on_reference is None or job.target is None or reference.is_reference(job):
            return Blame("")
        where = reference.KIND if interpreted is None else "the interpreter"
        text = f"the input itself is wrong or disagrees with {self._trial.source}, also on {where}"
        return Blame(f"{text}: {job.kind} is not at fault")

    def _blame_the_build(self) -> Blame:
        """The interpreter finds the output right."""
        job = self._job
        lines = []
        if not reference.is_reference(job) and self._built(reference.reference_job(job)):
            lines.append(self._only_this_target())
        right = "the steps are right: their output" if self._subject.stages else "the module"
        lines.append(f"{right} agrees when it is interpreted, and is wrong once it is built")

        stages = build_stages(job, self._question.runs.monitor)

        def agrees(stage: Stage) -> bool | None:
            name = f"the output of {stage.step}"
            return self._interpreted(replace(job_after(job, stages, stage), subject=name))

        found = blame_in_build(stages, agrees, job.kind)
        found = replace(found, text="\n".join([*lines, found.text]))
        return self._placed(found, replace(job, target=None), job)

    def _only_this_target(self) -> str:
        alone = reference.describe(self._job)
        return f"only {alone} is wrong: the same module agrees on {reference.NAME}"

    def _blame_a_step(self, runs_on_reference: bool, needs_builds: bool) -> Blame:
        subject, source = self._subject, self._trial.source

        def agrees(stage: Stage) -> bool | None:
            return _verdict(subject, self._job, stage, self._anywhere)

        input_agrees = source in (INPUT_MODULE, THE_MODEL) or self._input_agrees()
        if input_agrees is False:
            return Blame(f"the input already disagrees with {source}, before any step")
        most_in_order = MOST_BUILT_IN_ORDER if needs_builds else MOST_IN_ORDER
        wrong = first_wrong_stage(subject.stages, agrees, most_in_order)
        found = _of_step(wrong, "computes something else", input_agrees)
        if not runs_on_reference and wrong.stage is subject.stages[-1]:
            text = (
                f"{found.text}\nits output does not run on {reference.KIND}, "
                f"so the fault may be in the build for {self._job.kind}"
            )
            found = replace(found, text=text)
        return self._placed_in_step(found, wrong) if found.step and self._locates else found

    def _input_agrees(self) -> bool | None:
        """Judges the input module, or the model, by a reference that is not the input."""
        model = self._question.model_reference
        if model is None:
            return _verdict(
                self._subject, self._job, Stage("", self._subject.input), self._anywhere
            )
        try:
            return self._agrees(self._question.defining_job, model.outcome(self._trial.inputs))
        except Verdict:
            return None

    def _placed_in_step(self, found: Blame, wrong: WrongStage) -> Blame:
        """Adds the first wrong value across the step, or the first wrong node of a converter."""
        model, inputs = self._question.model_reference, self._trial.inputs
        if model and wrong.stage is self._subject.stages[0]:
            job = self._question.defining_job
            if not isinstance(self._question.interpret(job, inputs), Finished):
                job = self._buildable(self._subject.job_for(self._job, job.module))
            return with_node(found, model, job, inputs.values, self._question.runs)
        before, stage = wrong.across(self._subject.input)
        try:
            right_job = self._subject.job_for(self._job, before)
            wrong_job = self._subject.job_for(self._job, stage.module, stage.step)
        except (Changed, Verdict):
            return found
        sides = (right_job, wrong_job)
        endings = (self._question.interpret(job, self._trial.inputs) for job in sides)
        if all(isinstance(ending, Finished) for ending in endings):
            return self._placed(found, *(replace(job, target=None) for job in sides))
        return self._placed(found, *map(self._buildable, sides))

    def _buildable(self, job: Job) -> Job:
        """The reference job, unless the module has been found to need the test's own target."""
        needs_own = any(job.module is module for module in self._not_for_reference)
        return job if needs_own else reference.reference_job(job)

    def _placed(self, found: Blame, right: Job, wrong: Job) -> Blame:
        if not self._locates:
            return found
        return with_place(found, right, wrong, self._trial.inputs.values, self._question.runs)

    def _anywhere(self, job: Job) -> bool | None:
        """Judges a module by the interpreter, else as the reference build, else as the test's."""
        verdict = self._interpreted(job)
        if verdict is not None or job.target is None:
            return verdict
        verdict = self._built(reference.reference_job(job))
        return self._built(job) if verdict is None else verdict

    def _interpreted(self, job: Job) -> bool | None:
        inputs = self._trial.inputs
        ending = self._question.interpret(job, inputs)
        if isinstance(ending, Finished):
            return self._agrees(replace(job, target=None), outcome_of(ending, job.signature))
        has_fault = faults.counts_against(ending, self._question.definition_on(inputs))
        return False if has_fault else None

    def _built(self, job: Job) -> bool | None:
        try:
            return self._agrees(job, self._question.runs.run(job, self._trial.inputs.values))
        except Verdict:
            if reference.is_reference(job):
                self._not_for_reference.append(job.module)
            return None
