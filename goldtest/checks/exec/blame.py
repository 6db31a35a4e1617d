"""Finds out where wrong numbers come from: the input, one of the steps, or one target."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from goldtest.checks.exec.callee import Callee
from goldtest.checks.exec.reference import INPUT_MODULE, Trial
from goldtest.checks.exec.runs import Run
from goldtest.executors.base import Job
from goldtest.failure import Verdict
from goldtest.numeric.compare import compare
from goldtest.numeric.pairing import Changed
from goldtest.numeric.tolerance import Tolerance
from goldtest.tvmapi.runtime import targets


@dataclass(frozen=True)
class Blame:
    text: str
    step: str | None = None


def is_plain(job: Job, configured: bool) -> bool:
    """Whether the job is built and run exactly as a reference is."""
    usual = job.via == "jit" and job.vm == "bytecode" and not configured
    return usual and str(job.target) == str(targets.plain_llvm())


def find(callee: Callee, job: Job, trial: Trial, tolerance: Tolerance) -> Blame:
    """Runs the input and each step's output on the set that failed. The text may be empty."""
    session = callee.session

    def agrees(module: Any, step: str | None, on_llvm: bool) -> bool | None:
        """None if the module cannot be run there."""
        subject = f"the output of {step}" if step else INPUT_MODULE
        try:
            other = callee.job(module, targets.plain_llvm(), job.span)
            if not on_llvm:
                other = replace(job, module=module, func=other.func, signature=other.signature)
            outcome = Run(session, other, subject, on_llvm, step).once(trial.inputs)
            wrong = compare(outcome, trial.reference, tolerance, trial.source).failures
        except (Verdict, Changed):
            return None
        return not wrong and not outcome.faults

    def judge(module: Any, step: str | None) -> bool | None:
        verdict = agrees(module, step, on_llvm=True)
        return agrees(module, step, on_llvm=False) if verdict is None else verdict

    stages = session.stages
    plain = is_plain(job, bool(session.case.config))
    last = stages[-1].step.text if stages else None
    on_llvm = False if plain else agrees(session.output, last, on_llvm=True)
    if on_llvm:
        alone = _way(job, bool(session.case.config))
        return Blame(f"only {alone} is wrong: the same module agrees on plain llvm")
    if not stages:
        same = "" if plain or on_llvm is None else f", also on llvm: {job.kind} is not at fault"
        return Blame(same and f"the input itself is wrong or disagrees with {trial.source}{same}")

    previous = trial.source == INPUT_MODULE or judge(session.input, None)
    if previous is False:
        return Blame(f"the input already disagrees with {trial.source}, before any step")
    unknown = [] if previous else ["the input"]
    for stage in stages:
        verdict = False if stage is stages[-1] else judge(stage.module, stage.step.text)
        if verdict is False:
            break
        unknown = [] if verdict else [*unknown, f"the output of {stage.step.text}"]
    text = f"{stage.step.text} is the first step whose output computes something else"
    if unknown:
        text += f"\n{', '.join(unknown)} could not be run, so the fault may be older"
    if on_llvm is None and stage is stages[-1]:
        text += (
            f"\nits output does not run on llvm, so the fault may be in the build for {job.kind}"
        )
    return Blame(text, None if "the input" in unknown else stage.step.text)


def _way(job: Job, configured: bool) -> str:
    words = [job.kind]
    if job.kind == "llvm" and str(job.target) != str(targets.plain_llvm()):
        words.append("with these attributes")
    words += [f"via={job.via}"] if job.via != "jit" else []
    words += [f"vm={job.vm}"] if job.vm != "bytecode" else []
    return " ".join([*words, "under this CONFIG"] if configured else words)
