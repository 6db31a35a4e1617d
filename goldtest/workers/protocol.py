"""What passes between the supervisor and a worker, pickled. Results pass as they are."""

from __future__ import annotations

import pickle
from dataclasses import dataclass, field
from typing import IO

from goldtest.plan.model import Options, Unit
from goldtest.process.endings import Limits
from goldtest.result import Result

# Written to the output pipe after each test, so that what is printed goes to the right one.
END_OF_TEST = b"\0\x1e goldtest: end of test \x1e\0"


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
class Forked:
    """The unit runs in this child of the worker."""

    pid: int


@dataclass(frozen=True)
class Done:
    """The unit is over. A worker that is `spent` must get no other."""

    spent: bool


def needs_other_checks(unit: Unit, options: Options) -> bool:
    """Whether a unit needs more than the IR checks, which alone are loaded from the start."""
    return options.update or any(test.subject for test in unit.tests)


def send(stream: IO[bytes], message: object) -> None:
    """Writes one message to a pipe."""
    stream.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    stream.flush()


def receive(stream: IO[bytes]) -> object | None:
    """None if the other side is gone."""
    try:
        message: object = pickle.load(stream)
    except Exception:  # A process that dies in the middle of a message leaves any kind of fault.
        return None
    return message
