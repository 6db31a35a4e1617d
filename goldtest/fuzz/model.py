"""What the fuzzer's processes tell each other. It needs no TVM."""

from __future__ import annotations

import enum
from collections import Counter
from dataclasses import dataclass, field
from typing import TypeAlias

from goldtest.failure import Failure, Hazard, Kind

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

    `target` is the kind of the current target, if there is one.
    """

    chosen: tuple[str, ...] = ()
    lowering: tuple[str, ...] = ()
    config: Config = ()
    target: str = ""

    @property
    def steps(self) -> tuple[str, ...]:
        return self.chosen + self.lowering


class Effect(enum.Enum):
    """What a faulty step does. The value follows the step's name in a sentence."""

    WRONG = "changes the result"
    RACE = "makes a race"
    ILL_FORMED = "leaves ill-formed IR"
    MUTATION = "changes its argument"
    ERROR = "raises an internal error"
    CRASH = "crashes"
    HANG = "hangs"


_EFFECTS = {
    **dict.fromkeys((Kind.NUMBERS, Kind.MEMORY, Kind.EXECUTION), Effect.WRONG),
    **dict.fromkeys((Kind.TIMEOUT, Kind.MEMORY_LIMIT), Effect.HANG),
    Kind.ILL_FORMED: Effect.ILL_FORMED,
    Kind.MUTATION: Effect.MUTATION,
    Kind.STEP_RAISED: Effect.ERROR,
    Kind.CRASH: Effect.CRASH,
}


def effect_of(failure: Failure) -> Effect | None:
    """What a failure shows of the step that it blames. None if it is no step's fault."""
    if failure.memory is not None and failure.memory.hazard is Hazard.RACE:
        return Effect.RACE
    return _EFFECTS.get(failure.kind)


@dataclass(frozen=True)
class Cause:
    """Findings with equal causes count as one bug.

    `culprit` is a pass or a schedule primitive. `context` is the operator that it fails on, or the
    primitive without which it does not fail. `error` is an exception's text without particulars.
    """

    culprit: str
    effect: Effect
    context: str = ""
    error: str = ""

    def __str__(self) -> str:
        text = f"{self.culprit} {self.effect.value}"
        if not self.context:
            return text
        return f"{text} {'of' if self.context.startswith('relax.') else 'after'} {self.context}"


@dataclass(frozen=True)
class Finding:
    """A trial that failed. The last step of `recipe` is the one at fault."""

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
