"""Finds the stored files that nothing refers to."""

from __future__ import annotations

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

from goldtest.numeric.names import snapshot_name
from goldtest.plan.model import PlannedExecution, Unit

_CONSTANT = re.compile(r"(.+)\.[0-9a-f]{12}\.npy")
_SNAPSHOT_END = ".snapshot.npz"


class Folder:
    """The stored files of one folder, by the stem of the golden file that they were made for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        names = sorted(os.listdir(path))
        self._code = [name for name in names if name.endswith(".py")]
        stems = {Path(name).stem for name in self._code}
        self._stored: dict[str | None, list[str]] = defaultdict(list)
        for name in names:
            if constant := _CONSTANT.fullmatch(name):
                self._stored[constant[1] if constant[1] in stems else None].append(name)
            elif name.endswith(_SNAPSHOT_END):
                owners = [stem for stem in stems if name.startswith(f"{stem}.")]
                self._stored[max(owners, key=len, default=None)].append(name)

    def unused(self, units: Sequence[Unit], content: bytes) -> list[Path]:
        """Those of one golden file, given all its units and its new content."""
        own = units[0].source.real
        snapshots = _snapshots(units)
        names = [
            n for n in self._stored[own.stem] if n not in snapshots and _mark(n) not in content
        ]
        return self._unnamed(names, but=own.name)

    def ownerless(self) -> list[Path]:
        """Those whose golden file is gone."""
        return self._unnamed(self._stored[None], but="")

    def _unnamed(self, names: list[str], but: str) -> list[Path]:
        # A case that was moved or copied to another file still names its constants.
        for code in self._code:
            if names and code != but:
                with contextlib.suppress(OSError):
                    content = (self.path / code).read_bytes()
                    names = [name for name in names if _mark(name) not in content]
        return [self.path / name for name in names]


def is_snapshot(path: Path) -> bool:
    return path.name.endswith(_SNAPSHOT_END)


def lacks_a_snapshot(units: Sequence[Unit], updated: Collection[str]) -> bool:
    """Whether a file needs a snapshot that is not stored, nor made by the `updated` tests."""
    folder = units[0].source.real.parent
    return any(
        not (folder / name).exists() and not any(test in updated for test in tests)
        for name, tests in _snapshots(units).items()
    )


def _snapshots(units: Sequence[Unit]) -> dict[str, list[str]]:
    """The names of one file's snapshots, each with the ids of the tests that read it."""
    readers = defaultdict(list)
    for unit in units:
        for test in unit.tests:
            if unit.case and unit.case.has_snapshot and isinstance(test.subject, PlannedExecution):
                func = test.subject.directive.func
                path = str(unit.source.real)
                name = snapshot_name(path, unit.case.name, test.row, func.text if func else None)
                readers[name].append(test.id)
    return dict(readers)


def _mark(name: str) -> bytes:
    """What a reference to the file holds, in any encoding: of a constant, its digest."""
    return os.fsencode(name[-16:] if name.endswith(".npy") else name)
