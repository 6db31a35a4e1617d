"""What went wrong, as data: made once, and rendered by each reporter."""

from __future__ import annotations

import difflib
import enum
from collections.abc import Callable, Iterable, Sequence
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
    line above it. A `source` block quotes the test's own code, and an `ir` block a module. A
    `cause` block says where the failure comes from.
    """

    title: str
    text: str
    style: Literal["plain", "diff", "marked", "source", "ir", "cause"] = "plain"


@dataclass(frozen=True)
class ErrorMap:
    """Where in a tensor the wrong elements lie: the share of them in each cell of a coarse grid.

    The grid's columns run along the last axis, and its rows along all the others.
    """

    title: str
    shape: tuple[int, ...]
    cells: tuple[tuple[float, ...], ...]


class Kind(str, enum.Enum):
    """Every kind of failure. The status that goes with each is in brackets."""

    MISTAKE = "mistake"
    """The test itself is wrong (ERROR)."""
    WARNING = "warning"
    """The test may check less than it seems to (any status; ERROR where the run is strict)."""
    INTERNAL = "internal"
    """goldtest could not finish the test (ERROR)."""
    UNSUPPORTED = "unsupported"
    """The check cannot run here (UNSUPPORTED)."""
    REQUIRED = "require"
    """It cannot run here, and `--require` says that it must (FAIL)."""
    STEP_RAISED = "step"
    """A step raised an exception (FAIL)."""
    MUTATION = "mutation"
    """A step changed the module that it was given (FAIL)."""
    ILL_FORMED = "well_formed"
    """A step's output is not well-formed (FAIL)."""
    GOLDEN = "golden"
    """The output differs from the golden (FAIL)."""
    PATTERN = "check"
    """A check line does not hold (FAIL)."""
    RAISES = "raises"
    """The expected error was not raised (FAIL)."""
    VERIFY = "verify"
    """A property that VERIFY names does not hold (FAIL)."""
    VALUE = "value"
    """The expression of an EVAL line has another value, or raises another error (FAIL)."""
    WRONG_ANSWER = "answer"
    """An answer of TVM's arithmetic, or a type that TVM has inferred, is false (FAIL)."""
    PRINT = "print"
    """TVM cannot print the output (FAIL)."""
    BUILD = "build"
    """The build raised an exception, or holds no kernel (FAIL)."""
    EXECUTION = "execution"
    """Loading or running raised an exception (FAIL)."""
    RPC = "rpc"
    """The RPC server died (FAIL)."""
    NUMBERS = "numbers"
    """A result differs from its reference (FAIL)."""
    SNAPSHOT = "snapshot"
    """The snapshot is missing, damaged or for other inputs (ERROR or FAIL)."""
    MEMORY = "memory"
    """A guard band or a sanitizer found a fault, which is in `Failure.memory` (FAIL)."""
    REFUTED = "refuted"
    """A proof found inputs on which the output computes something else (FAIL)."""
    UNDECIDED = "undecided"
    """A proof that the test asks for was not found, and neither was a counterexample (FAIL)."""
    CRASH = "crash"
    """The process died, of `Failure.signal` if a signal ended it (CRASH)."""
    MEMORY_LIMIT = "memory_limit"
    """The process used too much memory (CRASH)."""
    TIMEOUT = "timeout"
    """The process ran out of time (TIMEOUT)."""
    XFAIL = "xfail"
    """The test does not fail as XFAIL says (XPASS, or the status that it has anyway)."""
    UPDATE = "update"
    """An update was refused, or is pending in a dry run (FAIL)."""


class Hazard(enum.Enum):
    """What a guard band or a sanitizer can find."""

    OUT_OF_BOUNDS = "out of bounds"
    UNINITIALISED = "uninitialised"
    RACE = "race"
    DIVERGENT_BARRIER = "divergent barrier"
    DEADLOCK = "deadlock"
    MISALIGNED = "misaligned address"
    DIVISION_BY_ZERO = "division by zero"
    CONSTANT_WRITTEN = "write to a constant"
    BAD_CAST = "cast out of range"


@dataclass(frozen=True)
class MemoryFault:
    """Something that a run did wrong, whatever its results are."""

    hazard: Hazard
    message: str
    blocks: tuple[Block, ...] = ()

    def failure(self, span: Span | None) -> Failure:
        return Failure(Kind.MEMORY, self.message, span, self.blocks, memory=self)


_REDUCIBLE = (
    *(Kind.STEP_RAISED, Kind.MUTATION, Kind.ILL_FORMED, Kind.BUILD, Kind.EXECUTION),
    *(Kind.NUMBERS, Kind.MEMORY, Kind.REFUTED, Kind.CRASH, Kind.MEMORY_LIMIT, Kind.TIMEOUT),
)


@dataclass(frozen=True)
class Failure:
    """One thing that is wrong.

    `step` is the step to blame, as RUN writes it. `error` is the text of the exception or of the
    verifier's finding behind the failure. `updatable` says that `--update-goldens` can fix it.
    `activity` is the first word of what a process was doing when it died, such as "building".
    `allowance` is the word of ALLOW that would accept it.
    `detail` tells failures of one kind apart, as by the built-in property that does not hold.
    `in_build` is the part of TVM's build to blame. `input_line` is an INPUT line on which
    `function` fails again, where the test's own lines may not be enough. `operator` is that of
    the model's node that a converter has got wrong.
    """

    kind: Kind
    message: str
    span: Span | None = None
    blocks: tuple[Block, ...] = ()
    hint: str = ""
    step: str | None = None
    maps: tuple[ErrorMap, ...] = ()
    signal: int | None = None
    memory: MemoryFault | None = None
    error: str = ""
    updatable: bool = False
    activity: str = ""
    allowance: str = ""
    detail: str = ""
    in_build: str = ""
    function: str = ""
    input_line: str = ""
    operator: str = ""

    @property
    def is_reducible(self) -> bool:
        """Whether it is wrong for any module, unlike a check that was written for this one."""
        if self.kind is Kind.VERIFY:
            return bool(self.detail)
        return self.kind in _REDUCIBLE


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


class Undiagnosed(Failed):
    """A FAIL whose cause is yet to be looked for, which may crash or hang.

    `diagnose` gives the same failures with their cause.
    """

    def __init__(
        self, failures: Sequence[Failure], diagnose: Callable[[], Sequence[Failure]]
    ) -> None:
        super().__init__(*failures)
        self.diagnose = diagnose


class Unsupported(Verdict):
    """The check cannot run here: UNSUPPORTED. `feature` is what `--require` would name."""

    def __init__(self, reason: str, feature: str = "") -> None:
        super().__init__(Failure(Kind.UNSUPPORTED, reason))
        self.feature = feature


def mistake(message: str, span: Span | None, hint: str = "") -> Mistake:
    """A Mistake of one failure, to be raised."""
    return Mistake(Failure(Kind.MISTAKE, message, span, hint=hint))


def warning(message: str, span: Span | None, hint: str = "") -> Failure:
    return Failure(Kind.WARNING, message, span, hint=hint)


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice of which a word is probably a misspelling."""
    folded = {choice.lower(): choice for choice in sorted(choices)}
    near = difflib.get_close_matches(word.lower(), folded, n=1, cutoff=0.6)
    return folded[near[0]] if near else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """A hint that names the nearest spelling; else all the choices, if they are few."""
    folded = {choice.lower(): choice for choice in sorted(choices)}
    if near := nearest(word, folded.values()):
        return f"did you mean '{near}'?"
    return f"the choices are: {', '.join(folded.values())}" if 0 < len(folded) <= 12 else ""


class UsageError(Exception):
    """A path, an id or a flag is wrong, so no test was run."""


class GoldenWarning(UserWarning):
    """The category under which pytest reports a golden test's warnings."""
