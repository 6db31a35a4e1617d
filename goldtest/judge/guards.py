"""Tells the model where a TVM that guards accesses by itself has done so."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from goldtest.engine.pipeline import Stage
from goldtest.tvmapi.passes import tracing
from goldtest.tvmapi.passes.meaning import GUARD_PASS, GUARDED


def marked(stages: Sequence[Stage], has_run: bool = False) -> Sequence[Stage]:
    """The stages, with each module marked from the pass that places the guards on."""
    if not GUARD_PASS:
        return stages
    found = []
    for stage in stages:
        inner = tuple(marked(stage.inner, has_run))
        has_run = has_run or _runs_guard_pass(stage)
        module = tracing.with_mark(stage.module, GUARDED) if has_run else stage.module
        found.append(replace(stage, module=module, inner=inner))
    return found


def _runs_guard_pass(stage: Stage) -> bool:
    names = [*stage.passes, stage.step.partition(" ")[0]]
    return GUARD_PASS in names or any(map(_runs_guard_pass, stage.inner))
