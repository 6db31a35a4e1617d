"""Tells the interpreter what the steps and the build say of a module's barriers."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace

from goldtest.engine.pipeline import Stage
from goldtest.semantics.implied_barriers import SHARED_SCOPES, BarrierHistory
from goldtest.tvmapi.passes import tracing
from goldtest.tvmapi.passes.context import Settings
from goldtest.tvmapi.passes.meaning import PIPELINES_WITHOUT_BARRIERS, THREAD_SYNC
from goldtest.tvmapi.types import Module


def after(stages: Sequence[Stage], earlier: BarrierHistory | None = None) -> BarrierHistory:
    """The history once these stages have run."""
    history = earlier or BarrierHistory()
    synced = set(history.synced)
    for stage in stages:
        inside = [each for each in stage.inner if each.step.partition(" ")[0] == THREAD_SYNC]
        for each in [stage, *inside] if THREAD_SYNC in stage.passes else inside:
            synced.update(_synced_scopes(each.module))
    return replace(history, synced=frozenset(synced))


@functools.lru_cache(maxsize=8)
def _synced_scopes(module: Module) -> list[str]:
    """The scopes in which ThreadSync has no more to do. A pass does not tell its own scope."""
    return [scope for scope in SHARED_SCOPES if not tracing.thread_sync_changes(module, scope)]


def why_none_are_added(context: Settings | None, pipeline: str = "") -> str:
    """Why a build with this PassContext and TIR pipeline adds no barriers. Empty if it does."""
    if context is not None and THREAD_SYNC in context.disabled_pass:
        return f"CONFIG disables {THREAD_SYNC}"
    if pipeline in PIPELINES_WITHOUT_BARRIERS:
        return f"pipeline={pipeline} does not run {THREAD_SYNC}"
    return ""
