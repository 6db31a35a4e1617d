"""Replaces attributes of TVM's Python modules for a while."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any

Replacement = tuple[Any, str, Any]


class Patches:
    """A context manager that sets (owner, name, value) triples, until its last user leaves."""

    def __init__(self, replacements: Callable[[], Sequence[Replacement]]) -> None:
        self._replacements = replacements
        self._originals: list[Replacement] = []
        self._users = 0

    def __enter__(self) -> None:
        if not self._users:
            replacements = self._replacements()
            self._originals = [(owner, name, vars(owner)[name]) for owner, name, _ in replacements]
            for owner, name, value in replacements:
                setattr(owner, name, value)
        self._users += 1

    def __exit__(self, *_: object) -> None:
        self._users -= 1
        if not self._users:
            for owner, name, value in self._originals:
                setattr(owner, name, value)


def overlay(module: ModuleType, **changes: Any) -> ModuleType:
    """A copy of a module with some names changed, to hand to one importer and not to all."""
    copy = ModuleType(module.__name__)
    vars(copy).update(vars(module), **changes)
    return copy
