"""Loads the modules of a recorded call, as the judge has to see them."""

from __future__ import annotations

import functools

from goldtest.process.spool import Spool
from goldtest.tvmapi.passes import meaning, tracing
from goldtest.tvmapi.types import Module
from goldtest.tvmapi.watching import saving
from goldtest.tvmapi.watching.records import RecordedCall


def module_of(spool: Spool, call: RecordedCall, digest: str) -> Module:
    """The module, marked where the program has placed guards or barriers. Raises as TVM does."""
    marks = []
    if meaning.GUARD_PASS in call.earlier:
        marks.append(meaning.GUARDED)
    # That pass may serve one scope at a time.
    if meaning.THREAD_SYNC in call.earlier and meaning.THREAD_SYNC not in call.names:
        marks.append(meaning.SYNCED)
    return _loaded(spool, digest, tuple(marks))


@functools.lru_cache(maxsize=4)
def _loaded(spool: Spool, digest: str, marks: tuple[str, ...]) -> Module:
    return functools.reduce(tracing.with_mark, marks, saving.load_module(spool, digest))
