"""What went wrong, as data: made once, and rendered by each reporter."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Span:
    """A place in a file. Lines and columns count from 1; `source` is that line's text."""

    file: str
    line: int
    column: int = 1
    width: int = 0
    source: str = ""


@dataclass(frozen=True)
class Block:
    """Preformatted text under a failure's message.

    A `diff` block is a unified diff. In a `marked` block, a line of carets underlines the
    line above it. A `source` block quotes the test's own code.
    """

    title: str
    text: str
    style: Literal["plain", "diff", "marked", "source"] = "plain"


@dataclass(frozen=True)
class ErrorMap:
    """Where in a tensor the wrong elements lie: the share of them in each cell of a coarse grid.

    The grid's columns run along the last axis, and its rows along all the others.
    """

    title: str
    shape: tuple[int, ...]
    cells: tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Failure:
    """One thing that is wrong. `kind` names the check that found it.

    The kind `golden` is kept for what `--update-goldens` can mend.
    """

    kind: str
    message: str
    span: Span | None = None
    blocks: tuple[Block, ...] = ()
    hint: str = ""
    step: str | None = None
    maps: tuple[ErrorMap, ...] = ()


class Verdict(Exception):
    """Ends a test early. Each subclass stands for one status."""

    def __init__(self, *failures: Failure) -> None:
        super().__init__(*failures)
        self.failures = failures

    def __str__(self) -> str:
        return "; ".join(failure.message for failure in self.failures)


class Mistake(Verdict):
    """The test itself is wrong: ERROR."""


class Failed(Verdict):
    """The code under test is wrong: FAIL."""


class Unsupported(Verdict):
    """The check cannot run here: UNSUPPORTED. `feature` is what `--require` would name."""

    def __init__(self, reason: str, feature: str = "") -> None:
        super().__init__(Failure("unsupported", reason))
        self.feature = feature


def mistake(message: str, span: Span | None, hint: str = "") -> Mistake:
    """A Mistake of one failure, to be raised."""
    return Mistake(Failure("mistake", message, span, hint=hint))


def suggest(word: str, choices: Iterable[str]) -> str:
    """A hint that names the nearest spelling; else all the choices, if they are few."""
    folded = {choice.lower(): choice for choice in sorted(choices)}
    near = difflib.get_close_matches(word.lower(), folded, n=1, cutoff=0.6)
    if near:
        return f"did you mean '{folded[near[0]]}'?"
    return f"the choices are: {', '.join(folded.values())}" if 0 < len(folded) <= 12 else ""


class UsageError(Exception):
    """A path, an id or a flag is wrong, so no test was run."""
