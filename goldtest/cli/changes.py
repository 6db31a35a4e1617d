"""Notices when a file that a run depends on has changed, for `--watch`.

It polls: that needs no package, and works on network mounts and in containers too.
"""

from __future__ import annotations

import contextlib
import importlib.util
import os
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from goldtest import stored
from goldtest.numeric.names import SUFFIX
from goldtest.plan.discovery import discover
from goldtest.suite import CONFIG_NAME, Suites

POLL_SECONDS = 0.1
_CLOCK_SLACK_NS = 20_000_000  # A file's clock runs a tick behind time.time_ns().

_Stamp = tuple[int, ...] | None


def file_of(written: str) -> str:
    """The absolute path in a PATH, which may be an id."""
    return os.path.abspath(written if os.path.lexists(written) else written.partition("::")[0])


class Changes:
    """Watches the `goldens` that paths lead to, what lies beside them, and `imported` files."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.goldens: set[str] = set()
        self.imported: set[str] = set()
        self._beside: set[str] = set()
        self._folders: tuple[str, ...] = ()
        self._paths = [Path(file_of(path)) for path in paths]
        self._stamps = self._scan()

    def is_local(self, file: str) -> bool:
        """Whether a file belongs to the suite, so that only workers ever load it."""
        return file in self._beside or (file.startswith(self._folders) and "-packages" not in file)

    def add_imported(self, files: Iterable[str], since_ns: int) -> None:
        """Files that were read some time after `since_ns`, and may have changed again by now."""
        for file in set(files) - self.imported:
            self.imported.add(file)
            stamp = _stamp(file)
            is_settled = stamp is not None and stamp[0] < since_ns - _CLOCK_SLACK_NS
            self._stamps.setdefault(file, stamp if is_settled else None)

    def wait(self) -> set[str]:
        """The files that changed, came or went, once they have stopped changing."""
        latest = self._stamps
        while True:
            started = time.perf_counter()
            before, latest = latest, self._scan()
            files = latest.keys() | self._stamps.keys() if latest != self._stamps else ()
            changed = {file for file in files if latest.get(file) != self._stamps.get(file)}
            if changed and latest == before:
                break
            # However large the suite, most of a core stays free.
            time.sleep(max(POLL_SECONDS, 3 * (time.perf_counter() - started)))
        self._stamps = latest
        for file in changed & self.imported:
            # Bytecode passes for fresh after an edit of equal size in the same second.
            with contextlib.suppress(OSError):
                os.remove(importlib.util.cache_from_source(file))
        return changed

    def _scan(self) -> dict[str, _Stamp]:
        suites = Suites()
        found = [one for path in self._paths for one in discover(path, suites)]
        self.goldens = {str(one.path) for one in found}
        folders = {one.path.parent for one in found}
        folders.update(Path(root) for one in found for root in one.suite.roots)
        self._folders = tuple(os.path.join(folder, "") for folder in folders)
        self._beside = {file for folder in folders for file in _beside(folder)}
        # One that is wrong leaves no suite to learn its place from.
        above = {*self._paths, *(one.path for one in found if one.faults)}
        self._beside.update(str(p / CONFIG_NAME) for path in above for p in (path, *path.parents))
        return {file: _stamp(file) for file in self.goldens | self._beside | self.imported}


def _beside(folder: Path) -> list[str]:
    """Not every file: a log or a report that the run itself writes must not start the next."""
    files = [os.path.join(at, n) for at, _, names in os.walk(folder / "Inputs") for n in names]
    with contextlib.suppress(OSError):
        for name in os.listdir(folder):
            is_stored = stored.NAME.fullmatch(name) or name.endswith(SUFFIX)
            if is_stored or name.endswith((".py", ".so")) or name == CONFIG_NAME:
                files.append(os.path.join(folder, name))
    return [f for f in files if not os.path.basename(f).startswith(".") and f[-4:] != ".pyc"]


def _stamp(file: str) -> _Stamp:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino
