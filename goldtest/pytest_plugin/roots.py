"""Tells which suite a folder lies in, without the rest of goldtest."""

from __future__ import annotations

import os
from pathlib import Path

import pytest


class Roots:
    """The folders with a goldtest.toml, and those of `goldtest_paths`."""

    def __init__(self, config: pytest.Config) -> None:
        self._named = {path.resolve() for path in config.getini("goldtest_paths")}
        for path in self._named:
            if not path.is_dir():
                raise pytest.UsageError(f"goldtest_paths names {path}, which is not a folder")
        self._known: dict[Path, Path | None] = {}

    def of(self, folder: Path) -> Path | None:
        """The outermost suite that holds a folder."""
        if folder not in self._known:
            root = self.of(folder.parent) if folder.parent != folder else None
            named = bool(self._named) and folder.resolve() in self._named
            if root is None and (named or os.path.lexists(folder / "goldtest.toml")):
                root = folder
            self._known[folder] = root
        return self._known[folder]
