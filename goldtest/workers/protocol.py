"""What passes between the supervisor and a worker, pickled. Results pass as they are."""

from __future__ import annotations

from dataclasses import dataclass, field

from goldtest.plan.model import Options, Unit
from goldtest.process import channel
from goldtest.process.endings import Doing, Limits
from goldtest.result import Result
from goldtest.xfail import Expectation


@dataclass(frozen=True)
class UnitOrder:
    """A unit to run. Only a worker's first order holds the file's text, which stays the same."""

    unit: Unit
    options: Options


@dataclass(frozen=True)
class Task:
    """A call that a worker makes in a child of its own, and answers with its Ending.

    `function` is written `package.module:name`, so that the sender need not import it, nor TVM.
    """

    function: str
    arguments: tuple[object, ...] = ()
    limits: Limits = field(default_factory=Limits)


@dataclass(frozen=True)
class Provisional:
    """The running test's verdict, sent before more work on it. `lack` is noted if that dies."""

    result: Result
    lack: str


@dataclass(frozen=True)
class Limit:
    """The running test's own time limit."""

    seconds: float


@dataclass(frozen=True)
class InChild:
    """The unit runs in this child of the worker."""

    pid: int


@dataclass(frozen=True)
class Done:
    """The unit is over. A worker that is `spent` must get no other."""

    spent: bool


class Parent:
    """The Supervisor in the parent process. Where there is none, nobody hears."""

    def doing(self, doing: Doing) -> None:
        channel.tell(doing)

    def provisional(self, result: Result, lack: str) -> None:
        channel.tell(Provisional(result, lack))

    def limit(self, seconds: float) -> None:
        channel.tell(Limit(seconds))

    def expecting(self, expectation: Expectation) -> None:
        channel.tell(expectation)


def needs_other_checks(unit: Unit, options: Options) -> bool:
    """Whether a unit needs more than the IR checks, which alone are loaded from the start."""
    return options.update or any(test.subject for test in unit.tests)
