"""Runs a function in a child process, so that a crash or a hang becomes a value."""

from __future__ import annotations

import os
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import closing
from typing import Any, TypeVar

from goldtest.failure import Unsupported, Verdict
from goldtest.process import channel, start
from goldtest.process.child import Child
from goldtest.process.endings import Died, Doing, Ending, Limits, Raised, Returned, TimedOut

_T = TypeVar("_T")


def isolated(
    function: Callable[[], _T], limits: Limits, hear: Callable[[Any], None] = lambda message: None
) -> Ending[_T]:
    """Calls `function` in a forked child, and says how that ended.

    The value comes back pickled, and `hear` gets what the function sends with `channel.tell`.
    Threads do not survive a fork, so the calling process must not have run a parallel kernel or
    opened a GPU. Raises Unsupported where there is no fork.
    """
    if not hasattr(os, "fork"):
        raise Unsupported("this needs fork(), which this system lacks")
    sys.stdout.flush()
    sys.stderr.flush()
    ours, theirs = channel.open_pipes()
    with closing(Child(start.Forked(lambda: _answer(function), theirs), ours)) as child:
        child.watch(limits, Doing("starting"))
        while not isinstance(message := child.receive(), Returned | Raised | Died | TimedOut):
            hear(message)
    return message


def guarded(
    function: Callable[[], _T], limits: Limits, hear: Callable[[Any], None] = lambda message: None
) -> Ending[_T]:
    """As `isolated`, in a child that dumps no core, and that any timer which it sets will end."""

    def call() -> _T:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        for timer in (signal.SIGPROF, signal.SIGALRM):
            signal.signal(timer, signal.SIG_DFL)
        return function()

    return isolated(call, limits, hear)


def _answer(function: Callable[[], object]) -> None:
    try:
        channel.tell(Returned(function()))
    except BaseException as error:
        failures = error.failures if isinstance(error, Verdict) else ()
        channel.tell(Raised(f"{type(error).__name__}: {error}", traceback.format_exc(), failures))
