"""Changes modules as they are imported, before others bind their names. This imports no TVM."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class AfterImport:
    """A finder for `sys.meta_path` that leaves the finding to the others.

    It gives `hook` each module whose name it `wants`, once the module's code has run.
    """

    def __init__(self, wants: Callable[[str], bool], hook: Callable[[ModuleType], None]) -> None:
        self._wants = wants
        self._hook = hook

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not self._wants(name):
            return None
        others = (finder for finder in sys.meta_path if not isinstance(finder, AfterImport))
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if spec is None or spec.loader is None:
            return spec
        loader: Any = spec.loader

        def execute(module: ModuleType) -> None:
            del loader.exec_module
            loader.exec_module(module)
            self._hook(module)

        loader.exec_module = execute
        return spec
