"""Values that a test writes for inputs and references, with no tie to a file's syntax."""

from __future__ import annotations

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
