"""The supervisor's hold on one worker: it sends a unit, and makes a verdict of a death."""

from __future__ import annotations

import contextlib
import re
import signal
import time
from collections.abc import Iterator
from dataclasses import replace

from goldtest.engine import linux
from goldtest.failure import Failure, Kind
from goldtest.plan.model import Options, Test, Unit
from goldtest.result import Result, Status
from goldtest.workers import protocol
from goldtest.workers.capture import Capture
from goldtest.workers.launch import Launcher, kill_group
from goldtest.xfail import Expectation

DEFAULT_TIMEOUT = 120.0
DEFAULT_MEMORY_MB = min(8192.0, linux.physical_mb() / 2)
MAX_UNITS = 1000  # TVM keeps some of what it has seen, so a worker is replaced now and then.
# TVM's handler of a fault prints the C stack, most of which is CPython's and hides TVM's part.
_INTERPRETER_FRAME = re.compile(
    r'^  File "(?:[^"\n]*/)?(?:Objects|Python|Modules|Include)/[^"\n]*\.[ch]", line \d+, in .*\n',
    re.M,
)


def worker_key(unit: Unit) -> tuple[str, str, bool]:
    """Units with equal keys may share a worker. One that has run a test must not fork."""
    return unit.source.path, unit.source.digest, unit.isolated


class Worker:
    """`run` is called by one thread, and `watch` by another."""

    def __init__(self, launcher: Launcher, unit: Unit) -> None:
        self.key = worker_key(unit)
        self.spent = False
        self._launcher = launcher
        self._process = launcher.start()
        self._capture = Capture(self._process.output)
        self._units = 0
        self._exit_code: int | None = None
        self._pid = self._process.pid
        self._started: float | None = None
        self._limit = DEFAULT_TIMEOUT
        self._memory_mb = unit.suite.memory_mb or DEFAULT_MEMORY_MB
        self._stopped: tuple[Status, str, str] | None = None

    def run(self, unit: Unit, options: Options) -> Iterator[Result]:
        """The results of the unit's first tests: of all, unless the worker dies."""
        limit = options.timeout or unit.suite.timeout or DEFAULT_TIMEOUT
        sent = replace(unit, source=replace(unit.source, text="")) if self._units else unit
        self._units += 1
        self._limit, self._started = limit, time.monotonic()
        with contextlib.suppress(OSError):
            protocol.send(self._process.jobs, protocol.Job(sent, options))
        pending = list(unit.tests)
        doing: protocol.Doing | None = None
        expectation: Expectation | None = None
        while (message := protocol.receive(self._process.messages)) is not None:
            if isinstance(message, protocol.Doing):
                doing = message
            elif isinstance(message, protocol.Limit):
                self._limit = message.seconds
            elif isinstance(message, protocol.Forked):
                self._pid = message.pid
            elif isinstance(message, Expectation):
                expectation = message
            elif isinstance(message, Result):
                self._started, self._limit = time.monotonic(), limit
                doing = expectation = None
                del pending[0]
                yield replace(message, output=self._capture.next_test())
            elif isinstance(message, protocol.Done):
                self._started, self._pid = None, self._process.pid
                self.spent = message.spent or self._units >= MAX_UNITS or bool(self._stopped)
                return
        self.spent = True
        if pending:
            result = self._death(unit, pending[0], options, doing)
            # XFAIL speaks of the test, not of a pattern of its own that never ends.
            if expectation and not (doing and doing.span == expectation.span):
                result = expectation.apply(result)
            yield result

    def watch(self) -> None:
        """Ends a worker that is over its time or its memory."""
        started = self._started
        if started is None or self._stopped:
            return
        elapsed = time.monotonic() - started
        if elapsed > self._limit:
            hint = "if it needs longer, add `# TIMEOUT: seconds` or pass --timeout"
            self._stopped = (Status.TIMEOUT, f"timed out after {self._limit:g} s", hint)
        elif linux.resident_mb(self._pid) > self._memory_mb:
            message = f"went over the memory limit of {self._memory_mb:.0f} MB, and got SIGKILL"
            self._stopped = (Status.CRASH, message, "memory_mb in goldtest.toml sets the limit")
        # Something that a dead worker forked may hold its pipes open.
        elif elapsed < 1 or not self._launcher.has_exited(self._process.pid):
            return
        self.kill()

    def kill(self) -> None:
        if self._exit_code is None:
            kill_group(self._process.pid)

    def close(self) -> int:
        """Ends the worker and all that it started. Returns its exit code."""
        if self._exit_code is None:
            self._started = None
            self._exit_code = self._launcher.reap(self._process.pid)
            for stream in (self._process.jobs, self._process.messages):
                with contextlib.suppress(OSError):
                    stream.close()
        return self._exit_code

    def _death(
        self, unit: Unit, test: Test, options: Options, doing: protocol.Doing | None
    ) -> Result:
        seconds = time.monotonic() - (self._started or 0)
        code = self.close()
        status, what, hint = self._stopped or (Status.CRASH, _cause(code), "")
        doing = doing or protocol.Doing("starting the test")
        span = doing.span or (unit.case.span if unit.case else None)
        message = f"the process {what} while {doing.activity}"
        result = test.result(
            status, options, Failure(Kind.CRASH, message, span, (), hint, doing.step)
        )
        output = _INTERPRETER_FRAME.sub("", self._capture.next_test())
        return replace(result, seconds=seconds, output=output)


def _cause(code: int) -> str:
    if code >= 0:
        return f"exited with code {code}"
    try:
        return f"died of {signal.Signals(-code).name} ({signal.strsignal(-code)})"
    except ValueError:
        return f"died of signal {-code}"
