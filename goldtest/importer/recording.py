"""Runs pytest in another process, and starts it again after each test that takes it down."""

from __future__ import annotations

import math
from collections.abc import Generator, Sequence
from contextlib import closing

from goldtest.failure import UsageError
from goldtest.importer.model import Collected, Reason, Recorded, Started
from goldtest.process.child import Child
from goldtest.process.endings import Died, Doing, Limits, Returned, TimedOut

_PYTEST_USAGE_ERROR = 4
_SECONDS_TO_EXIT = 10


def record(arguments: Sequence[str], timeout: float) -> Generator[Collected | Recorded, None, None]:
    """One Collected, and one Recorded for each test. Raises UsageError."""
    done: set[str] = set()
    collected = None
    while True:
        running = None
        refused = False
        with closing(Child.spawn("goldtest.importer.plugin")) as pytest:
            pytest.send((list(arguments), done))
            while not isinstance(message := pytest.receive(), Died | TimedOut):
                if isinstance(message, Started):
                    running = message
                    doing = Doing(f"it was being {message.activity}")
                    pytest.watch(Limits(timeout, math.inf), doing)
                elif isinstance(message, Returned):
                    refused = message.value == _PYTEST_USAGE_ERROR
                    pytest.watch(Limits(_SECONDS_TO_EXIT, math.inf), pytest.doing)
                elif isinstance(message, Collected):
                    running = None
                    if collected is None:
                        collected = message
                        yield message
                elif message.test not in done:
                    running = None
                    done.add(message.test)
                    yield message
        if not done and (refused or (collected is None and running is None)):
            raise UsageError(f"pytest did not get to any test\n{message.output.strip()[-2000:]}")
        if running is None or refused or running.test in done:
            break
        done.add(running.test)
        yield Recorded(running.test, running.module, (), (_reason(message),))
    if not collected:
        return
    for test, module in collected.modules.items():
        if test not in done:
            yield Recorded(test, module, reasons=(Reason("pytest did not run it"),))


def _reason(ending: Died | TimedOut) -> Reason:
    text = "it runs past the time limit" if isinstance(ending, TimedOut) else "it ends the process"
    return Reason(text, ending.failure.message)
