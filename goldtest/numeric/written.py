"""Values that a test writes for inputs and references, with no tie to a file's syntax."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from goldtest.failure import Span


@dataclass(frozen=True)
class WrittenValue:
    """An expression that reads `names`. `evaluate` takes their values, and raises Mistake."""

    text: str
    span: Span
    names: frozenset[str]
    evaluate: Callable[[Mapping[str, Any]], Any]


@dataclass(frozen=True)
class Assignment:
    """`name=value`, or a value alone. `span` is the place of the name, if there is one."""

    name: str | None
    span: Span
    value: WrittenValue


@dataclass(frozen=True)
class InputLine:
    """The values of one INPUT line. `results` follow its `=>`, and are None if it has none."""

    span: Span
    arguments: tuple[Assignment, ...]
    results: tuple[Assignment, ...] | None = None


@dataclass(frozen=True)
class WrittenReference:
    """The values of a REF, or those after a `=>`. `source` names them in messages."""

    values: tuple[Assignment, ...]
    span: Span
    source: str = "REF"

    @property
    def names(self) -> set[str]:
        """The names that it reads."""
        return {name for each in self.values for name in each.value.names}

    @property
    def tests_specials(self) -> bool:
        """Whether it looks for NaN or infinity."""
        pattern = r"\b(isnan|isinf|isfinite|nan_to_num)\b"
        return any(re.search(pattern, each.value.text) for each in self.values)

    @property
    def numbers(self) -> list[float]:
        """The finite numbers that stand in it."""
        trees = (ast.parse(each.value.text, mode="eval") for each in self.values)
        nodes = (node for tree in trees for node in ast.walk(tree))
        values = (node.value for node in nodes if isinstance(node, ast.Constant))
        return [each for each in values if isinstance(each, int | float) and abs(each) < math.inf]
