"""Keeps the visible names up to date. TVM collects them anew for every expression."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import tvm_ffi
from tvm.script.parser.core import parser as core

from goldtest.tvmapi.patches import Replacement


def replacements() -> list[Replacement]:
    return [(core, "VarTable", _VarTable)]


def is_object(value: object) -> bool:
    """Whether a value is one of TVM's objects. `isinstance` would run a metaclass's Python."""
    return tvm_ffi.Object in type(value).__mro__


class _VarTable(core.VarTable):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self._visible: dict[str, Any] = {}
        self._objects: dict[int, int] = {}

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
        if not depth and not allow_shadowing:  # The common case: a new name.
            self.frames[-1].add(var)
            values.append(value)
            self._visible[var] = value
            self._count(value, 1)
            return
        super().add(var, value, allow_shadowing)
        if len(values) == depth:
            self._count(self._visible[var], -1)
        self._visible[var] = values[-1]
        self._count(values[-1], 1)

    def _count(self, value: Any, change: int) -> None:
        if is_object(value):
            handle = value.__chandle__()
            self._objects[handle] = self._objects.get(handle, 0) + change

    def get(self) -> dict[str, Any]:
        return self._visible.copy()

    def exist(self, value: Any) -> bool:
        return self._objects.get(value.__chandle__(), 0) > 0
