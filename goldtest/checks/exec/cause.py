"""Says where wrong numbers come from: the input, one of the steps, or one target."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from goldtest.checks.exec import jobs
from goldtest.checks.exec.callee import Callee
from goldtest.diagnose.blame import Blame, first_wrong_stage
from goldtest.engine import reference
from goldtest.engine.pipeline import Stage
from goldtest.executors.base import Job
from goldtest.failure import Verdict
from goldtest.numeric.pairing import Changed
from goldtest.tvmapi.types import Module


def find(
    callee: Callee, job: Job, stages: Sequence[Stage], source: str, is_right: Callable[[Job], bool]
) -> Blame:
    """Runs the input and each step's output on the set on which `job` disagrees with `source`."""

    def agrees(module: Module, step: str | None, as_reference: bool) -> bool | None:
        """None if the module cannot be run in that way."""
        try:
            other = jobs.for_module(job, callee, module, step)
            return is_right(reference.reference_job(other) if as_reference else other)
        except (Verdict, Changed):
            return None

    def agrees_anywhere(module: Module, step: str | None) -> bool | None:
        verdict = agrees(module, step, as_reference=True)
        return agrees(module, step, as_reference=False) if verdict is None else verdict

    is_reference = reference.is_reference(job)
    last = stages[-1].step if stages else None
    on_reference = False if is_reference else agrees(job.module, last, as_reference=True)
    if on_reference:
        alone = reference.describe(job)
        return Blame(f"only {alone} is wrong: the same module agrees on {reference.NAME}")
    if not stages:
        if is_reference or on_reference is None:
            return Blame("")
        text = f"the input itself is wrong or disagrees with {source}, also on {reference.KIND}"
        return Blame(f"{text}: {job.kind} is not at fault")

    input_agrees = source == jobs.INPUT_MODULE or agrees_anywhere(callee.history[0], None)
    if input_agrees is False:
        return Blame(f"the input already disagrees with {source}, before any step")
    wrong = first_wrong_stage(stages, lambda stage: agrees_anywhere(stage.module, stage.step))
    unknown = [f"the output of {stage.step}" for stage in wrong.unknown]
    nothing_agreed = input_agrees is None and (*wrong.unknown, wrong.stage)[0] is stages[0]
    if nothing_agreed:
        unknown.insert(0, "the input")
    lines = [f"{wrong.stage.step} is the first step whose output computes something else"]
    if unknown:
        lines.append(f"{', '.join(unknown)} could not be run, so the fault may be older")
    if on_reference is None and wrong.stage is stages[-1]:
        lines.append(
            f"its output does not run on {reference.KIND}, "
            f"so the fault may be in the build for {job.kind}"
        )
    return Blame("\n".join(lines), None if nothing_agreed else wrong.stage.step)
