"""The table of Relax operators that have a definition of our own."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from goldtest.semantics.interpreter.relax.tensor import OperatorContext

Definition = TypeVar("Definition", bound=Callable[..., object])


@dataclass(frozen=True)
class Operator:
    """A function that takes a call's arguments by position, and its attributes by keyword."""

    function: Callable[..., object]
    keywords: frozenset[str]
    #: For an attribute that is implemented in part, the values that are.
    only: Mapping[str, Collection[object]]

    def implements(self, attributes: Mapping[str, object]) -> bool:
        """Whether the definition knows every attribute, and the value that it has."""
        if not self.keywords.issuperset(attributes):
            return False
        return all(attributes.get(name) in values for name, values in self.only.items())

    def call(
        self,
        context: OperatorContext,
        arguments: Sequence[object],
        attributes: Mapping[str, object],
    ) -> object:
        if "context" in self.keywords:
            return self.function(*arguments, context=context, **attributes)
        return self.function(*arguments, **attributes)


OPERATORS: dict[str, Operator] = {}


def operator(*names: str, **only: Collection[object]) -> Callable[[Definition], Definition]:
    """Enters the decorated function as the meaning of `relax.NAME`, for each name."""

    def enter(function: Definition) -> Definition:
        parameters = inspect.signature(function).parameters.values()
        keywords = frozenset(p.name for p in parameters if p.kind is p.KEYWORD_ONLY)
        for name in names:
            OPERATORS[name] = Operator(function, keywords, only)
        return function

    return enter
