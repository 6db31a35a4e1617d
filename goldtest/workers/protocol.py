"""What passes between the supervisor and a worker, pickled. Results pass as they are."""

from __future__ import annotations

import pickle
from dataclasses import dataclass
from typing import IO

from goldtest.failure import Span
from goldtest.plan.model import Options, Unit

# Written to the output pipe after each test, so that what is printed goes to the right one.
END_OF_TEST = b"\0\x1e goldtest: end of test \x1e\0"


@dataclass(frozen=True)
class Job:
    """The unit's source has its text in a worker's first job alone: the file stays the same."""

    unit: Unit
    options: Options


@dataclass(frozen=True)
class Doing:
    activity: str
    span: Span | None = None
    step: str | None = None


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


def send(stream: IO[bytes], message: object) -> None:
    stream.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    stream.flush()


def receive(stream: IO[bytes]) -> object | None:
    """None if the other side is gone."""
    try:
        message: object = pickle.load(stream)
    except Exception:  # A process that dies in the middle of a message leaves any kind of fault.
        return None
    return message
