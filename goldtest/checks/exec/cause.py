"""Says where wrong numbers come from: the input, one of the steps, or the build."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from goldtest.checks.exec import jobs
from goldtest.checks.exec.context import ExecContext
from goldtest.checks.exec.reference import Trial
from goldtest.diagnose.blame import (
    MOST_BUILT_IN_ORDER,
    MOST_IN_ORDER,
    Blame,
    WrongStage,
    first_wrong_stage,
)
from goldtest.diagnose.build import blame_in_build, build_stages
from goldtest.diagnose.localise import with_place
from goldtest.engine import reference
from goldtest.engine.pipeline import Stage
from goldtest.executors.base import Job
from goldtest.executors.interpreter import is_finding, outcome_of
from goldtest.executors.names import INTERPRETER
from goldtest.failure import Verdict
from goldtest.numeric.pairing import Changed
from goldtest.numeric.references import Outcome
from goldtest.semantics.outcome import Finished
from goldtest.tvmapi.types import Module


class CauseSearch:
    """Runs other modules on a trial that the test's own job has failed.

    Each method that judges a module gives None if that cannot be run.
    """

    def __init__(
        self, context: ExecContext, trial: Trial, is_right: Callable[[Outcome], bool]
    ) -> None:
        self._context = context
        self._job = context.job
        self._trial = trial
        self._is_right = is_right
        self._not_for_reference: list[Module] = []

    def blame(self) -> Blame:
        job, stages = self._job, self._context.session.stages
        interpreted = False if job.kind == INTERPRETER else self._interpreted(job)
        if interpreted:
            return self._blame_the_build()
        on_reference: bool | None = False
        if interpreted is None and not reference.is_reference(job):
            step = stages[-1].step if stages else None
            on_reference = self._built(reference.reference_job(self._job_for(job.module, step)))
        if on_reference:
            return self._placed(Blame(self._only_this_target()), reference.reference_job(job), job)
        if stages:
            return self._blame_a_step(on_reference is not None, needs_builds=interpreted is None)
        if on_reference is None or reference.is_reference(job) or job.kind == INTERPRETER:
            return Blame("")
        where = reference.KIND if interpreted is None else "the interpreter"
        text = f"the input itself is wrong or disagrees with {self._trial.source}, also on {where}"
        return Blame(f"{text}: {job.kind} is not at fault")

    def _blame_the_build(self) -> Blame:
        """The interpreter finds the output right."""
        job, session = self._job, self._context.session
        lines = []
        if not reference.is_reference(job) and self._built(reference.reference_job(job)):
            lines.append(self._only_this_target())
        subject = "the steps are right: their output" if session.stages else "the module"
        lines.append(f"{subject} agrees when it is interpreted, and is wrong once it is built")

        def agrees(stage: Stage) -> bool | None:
            subject = f"the output of {stage.step}"
            return self._interpreted(replace(job, module=stage.module, subject=subject))

        lines.append(blame_in_build(build_stages(job, session.monitor), agrees, job.kind))
        return self._placed(Blame("\n".join(lines)), replace(job, target=None), job)

    def _only_this_target(self) -> str:
        alone = reference.describe(self._job)
        return f"only {alone} is wrong: the same module agrees on {reference.NAME}"

    def _blame_a_step(self, runs_on_reference: bool, needs_builds: bool) -> Blame:
        session, source = self._context.session, self._trial.source
        stages = session.stages
        input_agrees = source == jobs.INPUT_MODULE or self._anywhere(session.input, None)
        if input_agrees is False:
            return Blame(f"the input already disagrees with {source}, before any step")
        wrong = first_wrong_stage(
            stages,
            lambda stage: self._anywhere(stage.module, stage.step),
            MOST_BUILT_IN_ORDER if needs_builds else MOST_IN_ORDER,
        )
        unknown = [f"the output of {stage.step}" for stage in wrong.unknown]
        nothing_agreed = input_agrees is None and (*wrong.unknown, wrong.stage)[0] is stages[0]
        if nothing_agreed:
            unknown.insert(0, "the input")
        lines = wrong.lines("computes something else")
        if unknown:
            lines.append(f"{', '.join(unknown)} could not be run, so the fault may be older")
        if not runs_on_reference and wrong.stage is stages[-1]:
            lines.append(
                f"its output does not run on {reference.KIND}, "
                f"so the fault may be in the build for {self._job.kind}"
            )
        if nothing_agreed:
            return Blame("\n".join(lines))
        return self._placed_in_step(Blame("\n".join(lines), wrong.stage.step), wrong)

    def _placed_in_step(self, blame: Blame, wrong: WrongStage) -> Blame:
        """Adds the first wrong value across the step."""
        if not self._job.signature.relax:
            return blame
        before, stage = wrong.across(self._context.session.input)
        try:
            sides = [self._job_for(before, None), self._job_for(stage.module, stage.step)]
        except (Changed, Verdict):
            return blame
        inputs = self._trial.inputs
        if all(isinstance(self._context.interpret(job, inputs), Finished) for job in sides):
            return self._placed(blame, *(replace(job, target=None) for job in sides))
        return self._placed(blame, *map(self._buildable, sides))

    def _buildable(self, job: Job) -> Job:
        """The reference job, unless the module has been found to need the test's own target."""
        needs_own = any(job.module is module for module in self._not_for_reference)
        return job if needs_own else reference.reference_job(job)

    def _placed(self, blame: Blame, right: Job, wrong: Job) -> Blame:
        monitor = self._context.session.monitor
        return with_place(blame, right, wrong, self._trial.inputs.values, monitor)

    def _job_for(self, module: Module, step: str | None) -> Job:
        return jobs.for_module(self._job, self._context.callee, module, step)

    def _anywhere(self, module: Module, step: str | None) -> bool | None:
        """Judges a module by the interpreter, else as the reference build, else as the test's."""
        try:
            job = self._job_for(module, step)
        except (Changed, Verdict):
            return None
        verdict = self._interpreted(job)
        if verdict is None:
            verdict = self._built(reference.reference_job(job))
        return self._built(job) if verdict is None else verdict

    def _interpreted(self, job: Job) -> bool | None:
        ending = self._context.interpret(job, self._trial.inputs)
        if isinstance(ending, Finished):
            return self._is_right(outcome_of(ending, job.signature))
        return False if is_finding(ending) else None

    def _built(self, job: Job) -> bool | None:
        try:
            return self._is_right(self._context.run(job, self._trial.inputs))
        except Verdict:
            if reference.is_reference(job):
                self._not_for_reference.append(job.module)
            return None
