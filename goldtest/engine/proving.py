"""Works out what there is to prove of a run of steps: which functions, across which steps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from goldtest.engine.pipeline import Stage
from goldtest.failure import Unsupported
from goldtest.numeric.pairing import Changed, pair
from goldtest.tvmapi.ir import facts, modules
from goldtest.tvmapi.passes import meaning
from goldtest.tvmapi.runtime import signatures
from goldtest.tvmapi.types import Module


@dataclass(frozen=True)
class StepStretch:
    """Steps in a row that are all meant to keep the meaning of `before`."""

    before: Module
    stages: tuple[Stage, ...]

    @property
    def after(self) -> Module:
        return self.stages[-1].module


def stretches(module: Module, stages: Sequence[Stage]) -> tuple[list[StepStretch], list[str]]:
    """Splits the stages at the steps that change the meaning on purpose, and names those."""
    found: list[StepStretch] = []
    on_purpose: list[str] = []
    start = previous = module
    current: list[Stage] = []
    for stage in stages:
        if _is_changed_on_purpose(previous, stage):
            on_purpose.append(stage.step)
            if current:
                found.append(StepStretch(start, tuple(current)))
            start, current = stage.module, []
        else:
            current.append(stage)
        previous = stage.module
    if current:
        found.append(StepStretch(start, tuple(current)))
    return found, on_purpose


def _is_changed_on_purpose(before: Module, stage: Stage) -> bool:
    names = (stage.step.partition("(")[0], *stage.passes)
    if meaning.changes_values(names):
        return True
    if not meaning.may_change_signatures(names):
        return False
    return any(signature_change(before, stage.module, name) for name in subjects(before))


def subjects(module: Module) -> list[str]:
    """The functions to prove: the public ones, or if there is none, those that nothing calls."""
    if public := facts.public_names(module):
        return public
    names = modules.function_names(module)
    called = {other for name in names for other in facts.reachable(module, [name]) if other != name}
    return [name for name in names if name not in called]


def signature_change(before: Module, after: Module, name: str) -> str | None:
    """How the function's callers would have to change; None if they need not, or if unknown."""
    if name not in modules.function_names(after):
        return "the output lacks it"
    if signatures.is_packed(after, name):
        return None
    try:
        old, new = signatures.read(before, name), signatures.read(after, name)
        pairing = pair(old, new)
    except Unsupported:
        return None
    except Changed as change:
        return str(change)
    if len(pairing.names) < len(old.parameters):
        were, are = (", ".join(signature.parameters) for signature in (old, new))
        return f"the parameters were ({were}) and are ({are})"
    if pairing.fixed:
        return f"the size '{next(iter(pairing.fixed))}' is no longer symbolic"
    return None
