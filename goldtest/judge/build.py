"""Looks inside TVM's build for the pass that makes a right module wrong."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace

from goldtest.engine.monitor import Monitor
from goldtest.engine.pipeline import Stage
from goldtest.engine.run import attempt, build
from goldtest.executors.base import Job, plain_build
from goldtest.failure import Kind, Verdict
from goldtest.judge import barriers
from goldtest.judge.stages import Blame
from goldtest.tvmapi.passes import tracing
from goldtest.tvmapi.passes.context import Settings
from goldtest.tvmapi.runtime import targets


def job_after(job: Job, stages: Sequence[Stage], stage: Stage) -> Job:
    """The job for the module of one of its build's stages."""
    count = next(index for index, each in enumerate(stages, 1) if each is stage)
    history = barriers.after(stages[:count], job.barriers)
    return replace(job, module=stage.module, barriers=history)


def build_stages(job: Job, monitor: Monitor) -> list[Stage]:
    """The whole module after each pass of the job's build that changes it."""
    with tracing.recording(job.context or Settings()) as made, contextlib.suppress(Verdict):
        if job.target is not None and targets.is_gpu(job.target):
            # A stand-in's own build has host code for another device.
            with attempt(monitor, Kind.BUILD, job, "building", "for"):
                plain_build(job, "source")
        else:
            build(replace(job, context=None), monitor)
    stages = []
    module = job.module
    for name, part in made:
        module = tracing.overlaid(module, part)
        stages.append(Stage(name, module, passes=(name,)))
    return stages


def blame_in_build(
    stages: Sequence[Stage], agrees: Callable[[Stage], bool | None], kind: str
) -> Blame:
    """Names the pass after which the module stays wrong, or else the code generator.

    `agrees` gives None for a stage that it cannot judge.
    """
    wrong: Stage | None = None
    unknown: list[str] = []
    for stage in reversed(stages):
        verdict = agrees(stage)
        if verdict:
            break
        if verdict is None:
            unknown.insert(0, stage.step)
        else:
            wrong, unknown = stage, []
    place = f"the code generator for {kind}" if wrong is None else wrong.step
    text = place if wrong is None else f"{place}, in TVM's build"
    if unknown:
        text += (
            f", or one of these passes, whose output cannot be interpreted: {', '.join(unknown)}"
        )
    return Blame(f"the fault is in {text}", in_build=place)
