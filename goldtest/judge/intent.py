"""Which steps are meant to keep the meaning, and how functions answer to earlier ones."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from goldtest.engine.pipeline import Stage
from goldtest.failure import Unsupported
from goldtest.numeric.pairing import Changed, pair
from goldtest.semantics.outcome import CheckKind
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
    """Splits the stages at the passes that change the meaning on purpose, and names those."""
    found: list[StepStretch] = []
    on_purpose: list[str] = []
    start = module
    current: list[Stage] = []
    for before, stage, names in _passes(module, stages):
        if _is_changed_on_purpose(before, stage.module, names):
            on_purpose.append(names[0])
            if current:
                found.append(StepStretch(start, tuple(current)))
            start, current = stage.module, []
        else:
            current.append(stage)
    if current:
        found.append(StepStretch(start, tuple(current)))
    return found, on_purpose


def pass_with_new_parameters(module: Module, stages: Sequence[Stage], name: str) -> str | None:
    """The pass, if any, after which a function takes other values, even if of the same types."""
    for before, stage, names in _passes(module, stages):
        if meaning.replaces_parameters(names) and name in modules.function_names(before):
            if not _is_unchanged(before, stage.module, name):
                return names[0]
    return None


def dropped_checks(stages: Sequence[Stage]) -> frozenset[CheckKind]:
    """The kinds of check that the steps may drop on purpose."""
    names = [name for stage in stages for name in stage.passes]
    names += [inner.step.partition(" (")[0] for stage in stages for inner in stage.inner]
    return meaning.dropped_checks(names)


def _passes(module: Module, stages: Sequence[Stage]) -> Iterator[tuple[Module, Stage, list[str]]]:
    """Each stage, with the module before it and the names of what made it.

    A step is taken apart if a pass inside it may change the meaning on purpose.
    """
    for stage in stages:
        inner_names = [inner.step.partition(" (")[0] for inner in stage.inner]
        own_name = stage.step.partition("(")[0]
        if meaning.is_known(inner_names) and not meaning.is_known([own_name]):
            for inner, name in zip(stage.inner, inner_names, strict=True):
                yield module, Stage(stage.step, inner.module, inner=(inner,)), [name]
                module = inner.module
        else:
            # The passes that a step is made of count only if it is not known which of them ran.
            yield module, stage, [own_name, *(() if stage.inner else stage.passes)]
        module = stage.module


def _is_changed_on_purpose(before: Module, after: Module, names: Sequence[str]) -> bool:
    if meaning.changes_values(names) or meaning.replaces_parameters(names):
        return not all(_is_unchanged(before, after, name) for name in entry_points(before))
    if meaning.may_change_signatures(names):
        return any(interface_change(before, after, name) for name in entry_points(before))
    return False


def _is_unchanged(before: Module, after: Module, name: str) -> bool:
    return name in modules.function_names(after) and facts.is_unchanged(before, after, name)


def entry_points(module: Module) -> list[str]:
    """The public functions, or if there is none, those that nothing calls."""
    return facts.public_names(module) or uncalled(module)


def uncalled(module: Module) -> list[str]:
    """The functions that no other one calls."""
    names = modules.function_names(module)
    called = {other for name in names for other in facts.reachable(module, [name]) if other != name}
    return [name for name in names if name not in called]


def counterpart(before: Module, after: Module, name: str) -> str | None:
    """What `after` calls a function of `before`: the one with its symbol, or else with its name."""
    present = modules.function_names(after)
    symbol = facts.symbol_of(before, name)
    if symbol is not None:
        for other in present:
            if facts.symbol_of(after, other) == symbol:
                return other
    return name if name in present else None


def loss_of(before: Module, after: Module, name: str) -> str | None:
    """Why callers can no longer reach a function of `before`. None if they can."""
    other = counterpart(before, after, name)
    if other is None:
        return "the output lacks it"
    if facts.symbol_of(before, name) and not facts.symbol_of(after, other):
        return "it is no longer public"
    return None


def interface_change(before: Module, after: Module, name: str) -> str | None:
    """How the function's callers would have to change; None if they need not, or if unknown."""
    if loss := loss_of(before, after, name):
        return loss
    other = counterpart(before, after, name) or name
    if signatures.is_packed(after, other):
        return None
    try:
        old, new = signatures.read(before, name), signatures.read(after, other)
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
