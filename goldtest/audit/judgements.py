"""What the audit says of one record. It needs no TVM."""

from __future__ import annotations

import enum
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from goldtest.reduce.causes import Cause

#: The spool's log of pairs of a record's key and its Judgement.
JUDGEMENTS = "judgements"


class AuditRecord(Protocol):
    """What a program's hooks append to the spool. `tasks.JUDGES` has a judge for each class."""

    @property
    def name(self) -> str:
        """The row of the table in which it counts."""

    @property
    def place(self) -> str:
        """The program's file and line."""

    @property
    def key(self) -> str:
        """Records with equal keys are judged once."""


class Standing(enum.Enum):
    """From the best to the worst. A call has the worst standing of any of its functions."""

    PROVED = "proved"
    TESTED = "tested only"
    NOT_JUDGED = "not judged"
    WRONG = "wrong"


@dataclass(frozen=True)
class Judgement:
    """`message` says how far a call is proved, why it is not, or what is wrong with `function`.

    A wrong call has a `cause`, and `check` is the directive that shows it. Its golden file starts
    from the saved module `start`.
    """

    standing: Standing
    message: str
    function: str = ""
    cause: Cause | None = None
    check: str = ""
    start: str = ""
    seconds: float = 0.0


def not_judged(reason: str, function: str = "") -> Judgement:
    return Judgement(Standing.NOT_JUDGED, reason, function)


def worst(judgements: Iterable[Judgement]) -> Judgement:
    """The first of those with the worst standing."""
    return max(judgements, key=lambda each: list(Standing).index(each.standing))
