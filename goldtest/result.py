"""The outcome of a test."""

from __future__ import annotations

import enum
import re
import shlex
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from goldtest.failure import Block, Failure
from goldtest.failure_text import Line, raw_block_lines, raw_failure_lines, safe_lines, shown_path


class Status(enum.Enum):
    PASS = "PASS"
    XFAIL = "XFAIL"
    UNSUPPORTED = "UNSUPPORTED"
    FAIL = "FAIL"
    XPASS = "XPASS"
    CRASH = "CRASH"
    TIMEOUT = "TIMEOUT"
    ERROR = "ERROR"

    @property
    def bad(self) -> bool:
        """Whether this status makes the run fail."""
        return self not in (Status.PASS, Status.XFAIL, Status.UNSUPPORTED)


@dataclass(frozen=True)
class NewGolden:
    """A golden in TVMScript. `files` hold its large constants, by name."""

    source: str
    files: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class NewTextGolden:
    """A golden that is a string. `reason` says why it cannot be TVMScript."""

    source: str
    reason: str


@dataclass(frozen=True)
class NewSnapshots:
    """Snapshots to be written beside the golden file, by name."""

    files: Mapping[str, bytes]


@dataclass(frozen=True)
class NewCheckLines:
    """The comments that are to be all of a case's check lines with one prefix."""

    prefix: str
    comments: tuple[str, ...]


@dataclass(frozen=True)
class NewValues:
    """The right sides of some EVAL lines, by the line on which each directive starts."""

    texts: Mapping[int, str]


# What an update would store so that a test passes.
Proposal: TypeAlias = NewGolden | NewTextGolden | NewSnapshots | NewCheckLines | NewValues


class Meaning(enum.Enum):
    """Whether an output that differs from its golden still computes what the input does."""

    PROVED = "proved"
    REFUTED = "refuted"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class MeaningCheck:
    """`text` says how far the proof goes, or what the counterexample is, or what was in the way."""

    meaning: Meaning
    text: str

    @property
    def summary(self) -> str:
        """One line on the output's meaning."""
        lead = {
            Meaning.PROVED: "the output computes what the input does",
            Meaning.REFUTED: "the output computes something else",
            Meaning.UNDECIDED: "the meaning is undecided",
        }
        return f"{lead[self.meaning]}: {self.text}"


@dataclass(frozen=True)
class Result:
    """One test's verdict.

    `reason` says why a test is UNSUPPORTED or expected to fail. `notes` are facts about the run,
    such as the device. `output` is what the test printed. `steps` is the IR after each step, where
    it was asked for. `rerun_flags` are the flags that a rerun needs to give the same verdict.
    `imported` are files of modules that the worker has loaded, where that was asked for.
    `warnings` say where the test may check less than it seems to, whatever its status.
    `meaning` is set where the output differs from the golden, and `diff` once that is updated.
    It was compared `with_tvm_alone` if the interpreter could not give its reference.
    """

    id: str
    file: str
    line: int
    case: str | None
    target: str | None
    status: Status
    seconds: float = 0.0
    failures: tuple[Failure, ...] = ()
    reason: str = ""
    notes: tuple[str, ...] = ()
    output: str = ""
    row: str = ""
    steps: tuple[Block, ...] = ()
    proposals: tuple[Proposal, ...] = ()
    rerun_flags: str = ""
    imported: tuple[str, ...] = ()
    meaning: MeaningCheck | None = None
    diff: Block | None = None
    warnings: tuple[Failure, ...] = ()
    with_tvm_alone: bool = False

    @property
    def name(self) -> str:
        """The id without its file. It is empty for a fault of the whole file."""
        return self.id[len(self.file) + 2 :]

    @property
    def step(self) -> str | None:
        """The step that raised, crashed, hung or is blamed for wrong numbers."""
        return next((failure.step for failure in self.failures if failure.step), None)

    @property
    def message(self) -> str:
        """All that the terminal shows for this test, without colour."""
        return "\n".join(text for _, text in result_lines(self))


@dataclass(frozen=True)
class Provisional:
    """The running test's verdict, sent before more work on it. `lack` is noted if that dies."""

    result: Result
    lack: str


@dataclass(frozen=True)
class Report:
    """A run's results, in the order of their tests.

    `not_run` counts the tests that a stop left out. `changes_pending` is set by a dry run of an
    update that would change something.
    """

    results: tuple[Result, ...]
    seconds: float = 0.0
    not_run: int = 0
    interrupted: bool = False
    changes_pending: bool = False

    @property
    def warnings(self) -> tuple[Failure, ...]:
        """The results' warnings. One that several tests share is here once."""
        return tuple(dict.fromkeys(w for result in self.results for w in result.warnings))

    @property
    def ok(self) -> bool:
        """Whether every test ran, and none has a bad status."""
        unfinished = self.not_run or self.interrupted or self.changes_pending
        return not (unfinished or any(r.status.bad for r in self.results))


def result_lines(result: Result) -> list[Line]:
    """All that is shown for a test, below its status line."""
    return list(safe_lines(_result_lines(result)))


def _result_lines(result: Result) -> Iterator[Line]:
    if result.reason:
        yield "message", result.reason
    if result.status.bad:
        for failure in result.failures:
            yield from raw_failure_lines(failure)
    for warning in result.warnings:
        yield from raw_failure_lines(warning)
    if result.meaning:
        yield "note", f"note: {result.meaning.summary}"
    for note in result.notes:
        yield "note", f"note: {note}"
    if not result.status.bad:
        return
    if result.output.strip():
        yield from raw_block_lines(Block("what the test printed", result.output))
    for command in commands(result):
        yield "command", command


def commands(result: Result) -> Iterator[str]:
    """What to type next about a bad test."""
    if not result.status.bad:
        return
    command = f"goldtest {shlex.quote(result.id)}"
    yield f"rerun:  {command}{result.rerun_flags}"
    if any(failure.updatable for failure in result.failures):
        yield f"update: {command} --update-goldens"
    if result.status is not Status.ERROR and any(each.is_reducible for each in result.failures):
        flags = "".join(re.findall(r" --seed \d+| --prove", result.rerun_flags))
        yield f"reduce: goldtest reduce {shlex.quote(result.id)} -o reduced.py{flags}"
    if result.status in (Status.CRASH, Status.TIMEOUT):
        python = f"{shlex.quote(shown_path(sys.executable))} -m"
        yield f"debug:  gdb -ex run --args {python} {command}{result.rerun_flags} --in-process"
