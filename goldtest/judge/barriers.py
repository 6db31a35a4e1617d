"""Tells the interpreter what the steps and the build say of a module's barriers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from goldtest.engine.pipeline import Stage
from goldtest.semantics.implied_barriers import (
    SHARED_SCOPES,
    BarrierHistory,
)
from goldtest.tvmapi.passes.context import Settings
from goldtest.tvmapi.passes.meaning import PIPELINES_WITHOUT_BARRIERS, THREAD_SYNC


def after(stages: Sequence[Stage], earlier: BarrierHistory | None = None) -> BarrierHistory:
    """The history once these stages have run. A ThreadSync that names no scope counts for all."""
    history = earlier or BarrierHistory()
    synced = set(history.synced)
    for stage in stages:
        if THREAD_SYNC in stage.passes:
            named = re.findall(r"""ThreadSync\((?:\w+=)?["']([\w.]+)["']\)""", stage.step)
            synced.update(named or SHARED_SCOPES)
    return replace(history, synced=frozenset(synced))


def why_none_are_added(context: Settings | None, pipeline: str = "") -> str:
    """Why a build with this PassContext and TIR pipeline adds no barriers. Empty if it does."""
    if context is not None and THREAD_SYNC in context.disabled_pass:
        return f"CONFIG disables {THREAD_SYNC}"
    if pipeline in PIPELINES_WITHOUT_BARRIERS:
        return f"pipeline={pipeline} does not run {THREAD_SYNC}"
    return ""
