"""The supervisor's hold on one worker: it sends a unit, and makes a verdict of a death."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

from goldtest.plan.model import Options, Test, Unit
from goldtest.process.endings import Died, Doing, Limits, TimedOut
from goldtest.result import Provisional, Result, Status
from goldtest.workers import protocol
from goldtest.workers.launch import Launcher
from goldtest.xfail import Expectation

DEFAULTS = Limits()
_STARTING = Doing("starting the test")
MAX_UNITS = 1000  # TVM keeps some of what it has seen, so a worker is replaced now and then.
# TVM's handler of a fault prints the C stack, most of which is CPython's and hides TVM's part.
_INTERPRETER_FRAME = re.compile(
    r'^  File "(?:[^"\n]*/)?(?:Objects|Python|Modules|Include)/[^"\n]*\.[ch]", line \d+, in .*\n',
    re.M,
)


def worker_key(unit: Unit) -> Hashable:
    """Units with equal keys may share a worker. One that has run a test must not fork."""
    return unit.source.path, unit.source.digest, unit.isolated, protocol.modules_for_models(unit)


@dataclass
class _Progress:
    """What a worker has said of its running test."""

    expectation: Expectation | None = None
    verdict: Provisional | None = None


class Worker:
    """`run` is called by one thread, and `kill` by any."""

    def __init__(self, launcher: Launcher, unit: Unit, options: Options) -> None:
        self.key = worker_key(unit)
        self.spent = False
        all_checks = protocol.needs_other_checks(unit, options)
        self._child = launcher.start(all_checks, protocol.modules_for_models(unit))
        self._units = 0

    def run(self, unit: Unit, options: Options) -> Iterator[Result]:
        """The results of the unit's first tests: of all, unless the worker dies."""
        child = self._child
        seconds = options.timeout or unit.suite.timeout or DEFAULTS.seconds
        limits = Limits(seconds, unit.suite.memory_mb or DEFAULTS.memory_mb)
        sent = replace(unit, source=replace(unit.source, text="")) if self._units else unit
        self._units += 1
        child.memory_of = child.pid
        child.watch(limits, _STARTING)
        child.send(protocol.UnitOrder(sent, options))
        pending = list(unit.tests)
        progress = _Progress()
        while not isinstance(message := child.receive(), Died | TimedOut):
            if isinstance(message, Provisional):
                progress.verdict = message
            elif isinstance(message, protocol.InChild):
                child.memory_of = message.pid
            elif isinstance(message, Expectation):
                progress.expectation = message
            elif isinstance(message, Result):
                child.watch(limits, _STARTING)
                progress = _Progress()
                del pending[0]
                yield replace(message, output=child.next_output())
            elif isinstance(message, protocol.Done):
                self.spent = message.spent or self._units >= MAX_UNITS or child.is_closed
                return
        self.spent = True
        if pending:
            if message.doing.span is None and unit.case:
                message = replace(message, doing=replace(message.doing, span=unit.case.span))
            result = _death(message, pending[0], options, progress)
            yield replace(result, seconds=child.elapsed())

    def kill(self) -> None:
        self._child.kill()

    def close(self) -> None:
        """Ends the worker and all that it started."""
        self._child.close()


def _death(ending: Died | TimedOut, test: Test, options: Options, progress: _Progress) -> Result:
    """The result of the test during which the worker died or was stopped."""
    if progress.verdict is None:
        status = Status.TIMEOUT if isinstance(ending, TimedOut) else Status.CRASH
        result = test.result(status, options, ending.failure)
    else:
        result = progress.verdict.result
        note = f"{progress.verdict.lack}: {ending.failure.message}"
        result = replace(result, notes=(*result.notes, note))
    result = replace(result, output=_INTERPRETER_FRAME.sub("", ending.output))
    # XFAIL speaks of the test, not of a pattern of its own that never ends.
    if progress.expectation and ending.doing.span != progress.expectation.span:
        result = progress.expectation.apply(result)
    return result
