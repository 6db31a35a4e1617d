"""Finds the first step whose output is wrong, and the first such pass inside that step."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from goldtest.engine.pipeline import Stage
from goldtest.failure import Block, Failure
from goldtest.tvmapi.types import Module

# Up to so many stages are judged in order, which also finds a fault that a later step hides.
MOST_IN_ORDER = 16
MOST_BUILT_IN_ORDER = 4


@dataclass(frozen=True)
class Blame:
    """The cause of a failure in words, which may be empty, and the step at fault if one is.

    `blocks` show more of it. `in_build` is the part of TVM's build that is at fault, if one is.
    `operator` is that of the model's node that a converter has got wrong.
    """

    text: str
    step: str | None = None
    blocks: tuple[Block, ...] = ()
    in_build: str = ""
    operator: str = ""

    def added_to(self, failure: Failure) -> Failure:
        """The failure, with this for its cause."""
        shown = (Block("cause", self.text, "cause"), *self.blocks) if self.text else ()
        blocks = (*failure.blocks, *shown)
        failure = replace(failure, blocks=blocks, step=self.step)
        return replace(failure, in_build=self.in_build, operator=self.operator)


@dataclass(frozen=True)
class WrongStage:
    """`unknown` are the stages right before `stage` that could not be judged.

    `last_right` is the stage before those, if there is one. `inner` is the same for the passes
    inside `stage`, if it ran any.
    """

    stage: Stage
    unknown: tuple[Stage, ...]
    last_right: Stage | None = None
    inner: WrongStage | None = None

    def lines(self, fault: str) -> list[str]:
        """Names the step and the pass whose output has a `fault` such as "has this fault"."""
        lines = [f"{self.stage.step} is the first step whose output {fault}"]
        if self.inner is not None:
            lines.append(f"inside it, that starts with {self.inner.stage.step}")
            if self.inner.unknown:
                names = ", ".join(stage.step for stage in self.inner.unknown)
                lines[-1] += f", or with one of these, whose output could not be run: {names}"
        return lines

    def across(self, first: Module) -> tuple[Module, Stage]:
        """The last module that is right and the first stage that is wrong, passes included.

        `first` is the module that the stages started from.
        """
        before = first if self.last_right is None else self.last_right.module
        return (before, self.stage) if self.inner is None else self.inner.across(before)


def first_wrong_stage(
    stages: Sequence[Stage],
    agrees: Callable[[Stage], bool | None],
    most_in_order: int = MOST_IN_ORDER,
) -> WrongStage:
    """The earliest stage that disagrees with the reference, given that the last one does.

    `agrees` gives None for a stage that it cannot run. A long list is bisected, which finds a
    wrong stage that follows a right one.
    """
    right, wrong = -1, len(stages) - 1
    untried = list(range(wrong))
    while untried:
        index = untried.pop(0 if len(stages) <= most_in_order else len(untried) // 2)
        verdict = agrees(stages[index])
        if verdict is not None:
            right, wrong = (index, wrong) if verdict else (right, index)
            untried = [each for each in untried if right < each < wrong]
    last_right = stages[right] if right >= 0 else None
    found = WrongStage(stages[wrong], tuple(stages[right + 1 : wrong]), last_right)
    if not found.stage.inner:
        return found
    return replace(found, inner=first_wrong_stage(found.stage.inner, agrees, most_in_order))
