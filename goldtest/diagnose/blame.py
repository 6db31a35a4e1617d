"""Finds the first step whose output is wrong."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from goldtest.engine.pipeline import Stage


@dataclass(frozen=True)
class Blame:
    """The cause of a failure in words, which may be empty, and the step at fault if one is."""

    text: str
    step: str | None = None


@dataclass(frozen=True)
class WrongStage:
    """`unknown` are the stages right before `stage` that could not be judged."""

    stage: Stage
    unknown: tuple[Stage, ...]


def first_wrong_stage(
    stages: Sequence[Stage], agrees: Callable[[Stage], bool | None]
) -> WrongStage:
    """The earliest stage that disagrees with the reference, given that the last one does.

    `agrees` gives None for a stage that it cannot run.
    """
    unknown: list[Stage] = []
    for stage in stages[:-1]:
        verdict = agrees(stage)
        if verdict is False:
            return WrongStage(stage, tuple(unknown))
        if verdict is None:
            unknown.append(stage)
        else:
            unknown.clear()
    return WrongStage(stages[-1], tuple(unknown))
