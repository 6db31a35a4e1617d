"""What a child process says that it does, its limits, and the ways in which it can end."""

from __future__ import annotations

import signal
import time
from dataclasses import dataclass, replace
from typing import Generic, TypeAlias, TypeVar

from goldtest.failure import Failure, Kind, Span
from goldtest.process import linux

_T = TypeVar("_T")


@dataclass(frozen=True)
class Limits:
    seconds: float = 120.0
    memory_mb: float = min(8192.0, linux.physical_mb() / 2)


@dataclass(frozen=True)
class Doing:
    """What a process runs next. `activity` follows "while", as in "building for llvm".

    Time in which it `is_waiting` for another process does not count against its limit.
    """

    activity: str
    span: Span | None = None
    step: str | None = None
    is_waiting: bool = False


class Stopwatch:
    """Measures a process's time against a limit. A wait has a longer limit of its own."""

    WAIT_FACTOR = 10

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._waiting_since: float | None = None

    def hear(self, doing: Doing) -> None:
        now = time.monotonic()
        if self._waiting_since is not None:
            self._started += now - self._waiting_since
        self._waiting_since = now if doing.is_waiting else None

    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def is_over(self, seconds: float) -> bool:
        waiting_since = self._waiting_since
        if waiting_since is not None:
            return time.monotonic() - waiting_since > seconds * self.WAIT_FACTOR
        return self.elapsed() > seconds


@dataclass(frozen=True)
class Returned(Generic[_T]):
    value: _T


@dataclass(frozen=True)
class Raised:
    """`error` is `TypeName: message`. A Verdict's `failures` are kept."""

    error: str
    traceback: str
    failures: tuple[Failure, ...] = ()


@dataclass(frozen=True)
class Died:
    """`code` is the exit code, or minus the signal. `over_mb` is the memory limit that it broke."""

    code: int
    doing: Doing
    output: str = ""
    over_mb: float | None = None

    @property
    def failure(self) -> Failure:
        if self.over_mb is not None:
            what = f"went over the memory limit of {self.over_mb:.0f} MB, and got SIGKILL"
            hint = "memory_mb in goldtest.toml sets the limit"
            return _ending(Kind.MEMORY_LIMIT, what, self.doing, hint)
        if self.code >= 0:
            return _ending(Kind.CRASH, f"exited with code {self.code}", self.doing)
        number = -self.code
        try:
            what = f"died of {signal.Signals(number).name} ({signal.strsignal(number)})"
        except ValueError:
            what = f"died of signal {number}"
        return replace(_ending(Kind.CRASH, what, self.doing), signal=number)


@dataclass(frozen=True)
class TimedOut:
    seconds: float
    doing: Doing
    output: str = ""

    @property
    def failure(self) -> Failure:
        hint = "if it needs longer, add `# TIMEOUT: seconds` or pass --timeout"
        seconds = self.seconds * Stopwatch.WAIT_FACTOR if self.doing.is_waiting else self.seconds
        return _ending(Kind.TIMEOUT, f"timed out after {seconds:g} s", self.doing, hint)


Ending: TypeAlias = Returned[_T] | Raised | Died | TimedOut


def _ending(kind: Kind, what: str, doing: Doing, hint: str = "") -> Failure:
    message = f"the process {what} while {doing.activity}"
    activity = doing.activity.partition(" ")[0]
    return Failure(kind, message, doing.span, hint=hint, step=doing.step, activity=activity)
