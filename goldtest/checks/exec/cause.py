"""Says where wrong numbers come from: the input, one of the steps, or the build."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from goldtest.checks.exec import jobs
from goldtest.checks.exec.context import ExecContext
from goldtest.checks.exec.reference import Trial
from goldtest.diagnose.blame import Blame, first_wrong_stage
from goldtest.diagnose.build import blame_in_build, build_stages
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
            return Blame(self._only_this_target())
        if stages:
            return self._blame_a_step(runs_on_reference=on_reference is not None)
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
        return Blame("\n".join(lines))

    def _only_this_target(self) -> str:
        alone = reference.describe(self._job)
        return f"only {alone} is wrong: the same module agrees on {reference.NAME}"

    def _blame_a_step(self, runs_on_reference: bool) -> Blame:
        session, source = self._context.session, self._trial.source
        stages = session.stages
        input_agrees = source == jobs.INPUT_MODULE or self._anywhere(session.input, None)
        if input_agrees is False:
            return Blame(f"the input already disagrees with {source}, before any step")
        wrong = first_wrong_stage(stages, lambda stage: self._anywhere(stage.module, stage.step))
        unknown = [f"the output of {stage.step}" for stage in wrong.unknown]
        nothing_agreed = input_agrees is None and (*wrong.unknown, wrong.stage)[0] is stages[0]
        if nothing_agreed:
            unknown.insert(0, "the input")
        lines = [f"{wrong.stage.step} is the first step whose output computes something else"]
        if unknown:
            lines.append(f"{', '.join(unknown)} could not be run, so the fault may be older")
        if not runs_on_reference and wrong.stage is stages[-1]:
            lines.append(
                f"its output does not run on {reference.KIND}, "
                f"so the fault may be in the build for {self._job.kind}"
            )
        return Blame("\n".join(lines), None if nothing_agreed else wrong.stage.step)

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
            return None
