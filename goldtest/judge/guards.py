"""Tells the model where a TVM that adds guards and barriers by itself has done so."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from goldtest.engine.pipeline import Stage
from goldtest.semantics.implied_barriers import SHARED_SCOPES
from goldtest.tvmapi.passes import tracing
from goldtest.tvmapi.passes.meaning import GUARD_PASS, GUARDED, SYNCED
from goldtest.tvmapi.types import Module


def marked(before: Module, stages: Sequence[Stage], marks: Sequence[str] = ()) -> Sequence[Stage]:
    """The stages, with each module marked from the one on in which nothing is implied any more."""
    if not GUARD_PASS:
        return stages
    found = []
    for stage in stages:
        inner = tuple(marked(before, stage.inner, marks))
        if _runs_guard_pass(stage):
            marks = [*marks, GUARDED]
        if _takes_from_complete_barriers(before, stage.module):
            marks = [*marks, SYNCED]
        module = reduce(tracing.with_mark, marks, stage.module)
        found.append(replace(stage, module=module, inner=inner))
        before = stage.module
    return found


def _runs_guard_pass(stage: Stage) -> bool:
    names = [*stage.passes, stage.step.partition(" ")[0]]
    return GUARD_PASS in names or any(map(_runs_guard_pass, stage.inner))


def _takes_from_complete_barriers(before: Module, after: Module) -> bool:
    """Whether a step removes barriers from a module to which ThreadSync would add none."""
    if tracing.barrier_count(after) >= tracing.barrier_count(before):
        return False
    return not any(tracing.thread_sync_changes(before, scope) for scope in SHARED_SCOPES)
