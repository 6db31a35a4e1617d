"""What a child process says that it does, its limits, and the ways in which it can end."""

from __future__ import annotations

import math
import signal
from dataclasses import dataclass, replace
from typing import ClassVar, Generic, TypeAlias, TypeVar

from goldtest import tvm_choice
from goldtest.failure import Failure, Kind, Span
from goldtest.process import linux

_T = TypeVar("_T")


@dataclass(frozen=True)
class Limits:
    """A wait for another process has a limit of its own, of WAIT_FACTOR times the `seconds`."""

    WAIT_FACTOR: ClassVar[int] = 10

    seconds: float = 120.0
    memory_mb: float = min(8192.0, linux.physical_mb() / 2)


NO_LIMITS = Limits(math.inf, math.inf)


@dataclass(frozen=True)
class Doing:
    """What a process runs next. `activity` follows "while", as in "building for llvm".

    Time in which it `is_waiting` for another process does not count against its limit.
    """

    activity: str
    span: Span | None = None
    step: str | None = None
    is_waiting: bool = False


@dataclass(frozen=True)
class TimeLimit:
    """The time limit that a process sets for its running job."""

    seconds: float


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
    def how(self) -> str:
        """Words that follow "the process"."""
        if self.over_mb is not None:
            return f"went over the memory limit of {self.over_mb:.0f} MB, and got SIGKILL"
        if self.code >= 0:
            return f"exited with code {self.code}"
        try:
            return f"died of {signal.Signals(-self.code).name} ({signal.strsignal(-self.code)})"
        except ValueError:
            return f"died of signal {-self.code}"

    @property
    def failure(self) -> Failure:
        if self.over_mb is not None:
            hint = "memory_mb in goldtest.toml sets the limit"
            return _ending(Kind.MEMORY_LIMIT, self.how, self.doing, hint)
        number = -self.code if self.code < 0 else None
        hint = tvm_choice.known_fault() if number == signal.SIGSEGV else ""
        return replace(_ending(Kind.CRASH, self.how, self.doing, hint), signal=number)


@dataclass(frozen=True)
class TimedOut:
    seconds: float
    doing: Doing
    output: str = ""

    @property
    def how(self) -> str:
        """Words that follow "the process"."""
        return f"timed out after {self.seconds:g} s"

    @property
    def failure(self) -> Failure:
        hint = "if it needs longer, add `# TIMEOUT: seconds` or pass --timeout"
        return _ending(Kind.TIMEOUT, self.how, self.doing, hint)


Ending: TypeAlias = Returned[_T] | Raised | Died | TimedOut


def _ending(kind: Kind, how: str, doing: Doing, hint: str = "") -> Failure:
    message = f"the process {how} while {doing.activity}"
    activity = doing.activity.partition(" ")[0]
    return Failure(kind, message, doing.span, hint=hint, step=doing.step, activity=activity)
