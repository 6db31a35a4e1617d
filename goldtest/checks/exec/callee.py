"""The function that an EXEC line calls, followed through the steps."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from goldtest.failure import Span, mistake, suggest
from goldtest.numeric.pairing import Changed, pair
from goldtest.numeric.signature import Signature
from goldtest.syntax.nodes import Word
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.runtime import signatures
from goldtest.tvmapi.types import Module


@dataclass(frozen=True)
class SameAsInput:
    """The input has the function, and it takes the same arguments there."""


@dataclass(frozen=True)
class MadeBySteps:
    """The input has no such function."""


@dataclass(frozen=True)
class SignatureChanged:
    """The input has the function, but it takes other arguments there."""

    how: str


Lineage: TypeAlias = SameAsInput | MadeBySteps | SignatureChanged


@dataclass(frozen=True)
class Callee:
    """`names` is what the function is called in the output and in the input.

    `signature` is the one that INPUT and REF are written for: the input's if the function is
    SameAsInput, and else the output's. `fixed` holds the sizes and scalars that the steps bound.
    `history` is the input and each step's output.
    """

    names: tuple[str, ...]
    signature: Signature
    fixed: Mapping[str, object]
    lineage: Lineage
    history: Sequence[Module]
    span: Span

    def within(self, module: Module) -> tuple[str, Signature]:
        """The function's name in a module, and its signature there under INPUT's names.

        Raises Changed.
        """
        present = modules.function_names(module)
        name = next((name for name in self.names if name in present), None)
        if name is None:
            raise Changed(f"it has no function '{self.names[0]}'")
        own = _signature(self.history, module, name)
        renamed = zip(pair(self.signature, own).names, own.parameters.values(), strict=True)
        return name, replace(own, parameters=dict(renamed))


def resolve_callee(
    history: Sequence[Module], func: Word | None, bound: Mapping[str, object], span: Span
) -> Callee:
    """Finds the function `func`, or the default one. Raises Mistake.

    `bound` holds the values that `specialize` gave, which the output no longer shows.
    """
    first, last = history[0], history[-1]
    name = _name(last, func, span)
    after = _signature(history, last, name)
    old_name = name
    if name not in modules.function_names(first):
        candidates = signatures.entries(first)
        if func or len(candidates) != 1 or candidates[0] in modules.function_names(last):
            return Callee((name,), after, {}, MadeBySteps(), history, span)
        old_name = candidates[0]
    before = _signature(history, first, old_name)
    try:
        fixed = {**pair(before, after).fixed, **bound}
    except Changed as change:
        return Callee((name, old_name), after, {}, SignatureChanged(str(change)), history, span)
    signature = replace(before, result=after.result, bounds={**before.bounds, **after.bounds})
    return Callee((name, old_name), signature, fixed, SameAsInput(), history, span)


def _name(module: Module, func: Word | None, span: Span) -> str:
    if func is not None:
        present = modules.function_names(module)
        if func.text not in present:
            message = f"the output has no function '{func.text}'"
            raise mistake(message, func.span, suggest(func.text, present))
        return func.text
    candidates = signatures.entries(module)
    if len(candidates) != 1:
        hint = f"add func= with one of: {', '.join(candidates)}" if candidates else ""
        raise mistake("it is not clear which function to execute", span, hint)
    return candidates[0]


def _signature(history: Sequence[Module], module: Module, name: str) -> Signature:
    """What callers pass. MakePackedAPI hides that, so it may come from an earlier module."""
    if signatures.is_packed(module, name):
        for earlier in reversed(history):
            if name in modules.function_names(earlier) and not signatures.is_packed(earlier, name):
                return signatures.read(earlier, name)
    return signatures.read(module, name)
