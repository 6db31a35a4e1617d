"""The supervisor's hold on one worker: it sends a unit, and makes a verdict of a death."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from goldtest.failure import Kind
from goldtest.plan.model import Options, Test, Unit
from goldtest.process import linux
from goldtest.process.endings import Died, Doing, Limits, Stopwatch, TimedOut
from goldtest.result import Result, Status
from goldtest.workers import protocol
from goldtest.workers.capture import Capture
from goldtest.workers.launch import Launcher, kill_group
from goldtest.xfail import Expectation

DEFAULTS = Limits()
MAX_UNITS = 1000  # TVM keeps some of what it has seen, so a worker is replaced now and then.
# TVM's handler of a fault prints the C stack, most of which is CPython's and hides TVM's part.
_INTERPRETER_FRAME = re.compile(
    r'^  File "(?:[^"\n]*/)?(?:Objects|Python|Modules|Include)/[^"\n]*\.[ch]", line \d+, in .*\n',
    re.M,
)


def worker_key(unit: Unit) -> tuple[str, str, bool]:
    """Units with equal keys may share a worker. One that has run a test must not fork."""
    return unit.source.path, unit.source.digest, unit.isolated


@dataclass
class _Progress:
    """What a worker has said of its running test."""

    doing: Doing = field(default=Doing("starting the test"))
    expectation: Expectation | None = None
    verdict: protocol.Provisional | None = None


class Worker:
    """`run` is called by one thread, and `watch` by another."""

    def __init__(self, launcher: Launcher, unit: Unit, options: Options) -> None:
        self.key = worker_key(unit)
        self.spent = False
        self._launcher = launcher
        self._process = launcher.start(protocol.needs_other_checks(unit, options))
        self._capture = Capture(self._process.output)
        self._units = 0
        self._exit_code: int | None = None
        self._pid = self._process.pid
        self._stopwatch: Stopwatch | None = None
        self._limit = DEFAULTS.seconds
        self._memory_mb = unit.suite.memory_mb or DEFAULTS.memory_mb
        self._stopped: Kind | None = None

    def run(self, unit: Unit, options: Options) -> Iterator[Result]:
        """The results of the unit's first tests: of all, unless the worker dies."""
        limit = options.timeout or unit.suite.timeout or DEFAULTS.seconds
        sent = replace(unit, source=replace(unit.source, text="")) if self._units else unit
        self._units += 1
        self._limit, self._stopwatch = limit, Stopwatch()
        with contextlib.suppress(OSError):
            protocol.send(self._process.jobs, protocol.UnitOrder(sent, options))
        pending = list(unit.tests)
        progress = _Progress()
        while (message := protocol.receive(self._process.messages)) is not None:
            if isinstance(message, Doing):
                progress.doing = message
                if self._stopwatch:
                    self._stopwatch.hear(message)
            elif isinstance(message, protocol.Provisional):
                progress.verdict = message
            elif isinstance(message, protocol.Limit):
                self._limit = message.seconds
            elif isinstance(message, protocol.Forked):
                self._pid = message.pid
            elif isinstance(message, Expectation):
                progress.expectation = message
            elif isinstance(message, Result):
                self._stopwatch, self._limit = Stopwatch(), limit
                progress = _Progress()
                del pending[0]
                yield replace(message, output=self._capture.next_test())
            elif isinstance(message, protocol.Done):
                self._stopwatch, self._pid = None, self._process.pid
                self.spent = message.spent or self._units >= MAX_UNITS or bool(self._stopped)
                return
        self.spent = True
        if pending:
            yield self._death(unit, pending[0], options, progress)

    def watch(self) -> None:
        """Ends a worker that is over its time or its memory."""
        stopwatch = self._stopwatch
        if stopwatch is None or self._stopped:
            return
        if stopwatch.is_over(self._limit):
            self._stopped = Kind.TIMEOUT
        elif linux.resident_mb(self._pid) > self._memory_mb:
            self._stopped = Kind.MEMORY_LIMIT
        # Something that a dead worker forked may hold its pipes open.
        elif stopwatch.elapsed() < 1 or not self._launcher.has_exited(self._process.pid):
            return
        self.kill()

    def kill(self) -> None:
        if self._exit_code is None:
            kill_group(self._process.pid)

    def close(self) -> int:
        """Ends the worker and all that it started. Returns its exit code."""
        if self._exit_code is None:
            self._stopwatch = None
            self._exit_code = self._launcher.reap(self._process.pid)
            for stream in (self._process.jobs, self._process.messages):
                with contextlib.suppress(OSError):
                    stream.close()
        return self._exit_code

    def _death(self, unit: Unit, test: Test, options: Options, progress: _Progress) -> Result:
        """The result of the test during which the worker died or was stopped."""
        seconds = self._stopwatch.elapsed() if self._stopwatch else 0
        code = self.close()
        doing = progress.doing
        if doing.span is None and unit.case:
            doing = replace(doing, span=unit.case.span)
        if self._stopped is Kind.TIMEOUT:
            status, failure = Status.TIMEOUT, TimedOut(self._limit, doing).failure
        else:
            over_mb = self._memory_mb if self._stopped else None
            status, failure = Status.CRASH, Died(code, doing, over_mb=over_mb).failure
        if progress.verdict is None:
            result = test.result(status, options, failure)
        else:
            result = progress.verdict.result
            note = f"{progress.verdict.lack}: {failure.message}"
            result = replace(result, notes=(*result.notes, note))
        output = _INTERPRETER_FRAME.sub("", self._capture.next_test())
        result = replace(result, seconds=seconds, output=output)
        # XFAIL speaks of the test, not of a pattern of its own that never ends.
        if progress.expectation and doing.span != progress.expectation.span:
            result = progress.expectation.apply(result)
        return result
