"""Remembers what has been worked out for a unit, also where that ended in a verdict."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from goldtest.failure import Verdict

_T = TypeVar("_T")


class Memo:
    def __init__(self) -> None:
        self._known: dict[Hashable, tuple[Any, Verdict | None]] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._known

    def once(self, key: Hashable, make: Callable[[], _T]) -> _T:
        """Calls `make` the first time, and then gives its value or raises its Verdict again."""
        if key not in self._known:
            try:
                self._known[key] = (make(), None)
            except Verdict as raised:
                self._known[key] = (None, raised)
        value: _T
        value, verdict = self._known[key]
        if verdict is not None:
            raise verdict
        return value

    def clear(self) -> None:
        self._known.clear()
