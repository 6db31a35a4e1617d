"""What the fuzzer's processes tell each other. It needs no TVM."""

from __future__ import annotations

import enum
from collections import Counter
from dataclasses import dataclass, field
from typing import TypeAlias

from goldtest.reduce.causes import Cause

Config: TypeAlias = tuple[tuple[str, object], ...]


@dataclass(frozen=True)
class SeedCase:
    """A suite's input as TVMScript. `steps` are its case's own, if they stand alone."""

    name: str
    source: str
    steps: tuple[str, ...] = ()
    config: Config = ()
    target: str = ""

    @property
    def is_relax(self) -> bool:
        return "@R.function" in self.source


@dataclass(frozen=True)
class FuzzSettings:
    """All that decides what a trial does, but for its number.

    `aim` holds the steps of `-p`, and `code` the statements that make them importable. A step hangs
    if it takes more than `step_seconds` of CPU time.
    """

    seeds: tuple[SeedCase, ...] = ()
    seed: int = 0
    aim: tuple[str, ...] = ()
    code: tuple[str, ...] = ()
    step_seconds: float = 3.0


@dataclass(frozen=True)
class TrialSteps:
    """Steps as RUN writes them: those that a trial is about, and then TVM's own lowering.

    `target` is the kind of the current target, if there is one. `build` is the kind for which the
    output is then built and run, in the position after the last step.
    """

    chosen: tuple[str, ...] = ()
    lowering: tuple[str, ...] = ()
    config: Config = ()
    target: str = ""
    build: str = ""

    @property
    def steps(self) -> tuple[str, ...]:
        return self.chosen + self.lowering


@dataclass(frozen=True)
class Finding:
    """A trial that failed. The build of `recipe` is at fault, or else its last step."""

    trial: int
    cause: Cause
    recipe: TrialSteps
    message: str


class TrialEnd(enum.Enum):
    """How a trial ended. The last two judged nothing."""

    PASSED = "passed"
    FAILED = "failed"
    REFUSED = "refused by TVM"
    UNUSABLE = "undefined or not interpretable"


@dataclass
class Harvest:
    """What came of some trials.

    `own_errors` are tracebacks of goldtest's. `peak_mb` is the most memory that a process had.
    """

    ends: Counter[TrialEnd] = field(default_factory=Counter)
    findings: list[Finding] = field(default_factory=list)
    own_errors: list[str] = field(default_factory=list)
    cpu_seconds: float = 0.0
    peak_mb: float = 0.0
