"""What a faulty step does, by which the fuzzer and the audit group their findings."""

from __future__ import annotations

import enum
from dataclasses import dataclass

from goldtest.failure import Failure, Hazard, Kind


class Effect(enum.Enum):
    """What a faulty step does. The value follows the step's name in a sentence."""

    WRONG = "changes the result"
    RACE = "makes a race"
    ILL_FORMED = "leaves ill-formed IR"
    MUTATION = "changes its argument"
    ERROR = "raises an internal error"
    CRASH = "crashes"
    HANG = "hangs"
    ANSWER = "gives a wrong answer"
    INVALID_CODE = "gives no code that runs"

    def is_shown_by(self, failure: Failure) -> bool:
        """Whether a test's failure is of this effect."""
        if self is Effect.INVALID_CODE:
            return failure.kind in (Kind.BUILD, Kind.EXECUTION)
        return effect_of(failure) is self


_EFFECTS = {
    **dict.fromkeys((Kind.NUMBERS, Kind.MEMORY, Kind.EXECUTION, Kind.REFUTED), Effect.WRONG),
    **dict.fromkeys((Kind.TIMEOUT, Kind.MEMORY_LIMIT), Effect.HANG),
    Kind.ILL_FORMED: Effect.ILL_FORMED,
    Kind.MUTATION: Effect.MUTATION,
    Kind.STEP_RAISED: Effect.ERROR,
    Kind.CRASH: Effect.CRASH,
    Kind.WRONG_ANSWER: Effect.ANSWER,
}


def effect_of(failure: Failure) -> Effect | None:
    """What a failure shows of the step that it blames. None if it is no step's fault."""
    if failure.memory is not None and failure.memory.hazard is Hazard.RACE:
        return Effect.RACE
    return _EFFECTS.get(failure.kind)


@dataclass(frozen=True)
class Cause:
    """Findings with equal causes count as one bug.

    `culprit` is a pass, a schedule primitive or a part of a build. `context` is the operator that
    it fails on, or the primitive without which it does not fail.
    `error` is an exception's text without particulars.
    """

    culprit: str
    effect: Effect
    context: str = ""
    error: str = ""

    def __str__(self) -> str:
        text = f"{self.culprit} {self.effect.value}"
        if not self.context:
            return text
        is_operator = self.context.startswith(("relax.", "T."))
        return f"{text} {'of' if is_operator else 'after'} {self.context}"
