"""Keeps the visible names up to date. TVM collects them anew for every expression."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import tvm_ffi
from tvm.script.parser.core import parser as core

from goldtest.tvmapi.patches import Replacement


def replacements() -> list[Replacement]:
    return [(core, "VarTable", _VarTable)]


class _VarTable(core.VarTable):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self._visible: dict[str, Any] = {}
        self._objects: Counter[int] = Counter()

    @contextmanager
    def _popping(self) -> Iterator[None]:
        try:
            yield
        finally:
            for name in self.frames.pop().vars:
                values = self.name2value[name]
                self._count(values.pop(), -1)
                if values:
                    self._visible[name] = values[-1]
                else:
                    del self._visible[name]

    def with_frame(self) -> Any:
        self.frames.append(core.VarTableFrame())
        return self._popping()

    def add(self, var: str, value: Any, allow_shadowing: bool = False) -> None:
        values = self.name2value[var]
        depth = len(values)
        super().add(var, value, allow_shadowing)
        if len(values) == depth:
            self._count(self._visible[var], -1)
        self._visible[var] = values[-1]
        self._count(values[-1], 1)

    def _count(self, value: Any, change: int) -> None:
        if isinstance(value, tvm_ffi.Object):
            self._objects[value.__chandle__()] += change

    def get(self) -> dict[str, Any]:
        return self._visible.copy()

    def exist(self, value: Any) -> bool:
        return self._objects[value.__chandle__()] > 0
