"""Compiled files that are kept between runs, and that many processes use at once."""

from __future__ import annotations

import atexit
import contextlib
import functools
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

# An entry that was used this recently may still be in use.
_IN_USE_SECONDS = 3600


@dataclass(frozen=True)
class Shelf:
    """A folder of the cache, which keeps the `capacity` entries that were used last."""

    name: str
    capacity: int

    def entry(self, key: str, fill: Callable[[Path], None]) -> Path:
        """The folder that is kept for `key`. If there is none, `fill` is given an empty one.

        Nothing is kept if `fill` raises. A process that finds another filling the entry waits.
        """
        shelf = _root() / self.name
        shelf.mkdir(parents=True, exist_ok=True)
        entry = shelf / hashlib.sha256(key.encode()).hexdigest()[:32]
        if not entry.is_dir():
            with _locked(_root() / f"{self.name}-{entry.name[0]}.lock"):
                if not entry.is_dir():
                    _fill_atomically(entry, fill)
                    self._prune(shelf)
        with contextlib.suppress(OSError):
            os.utime(entry)
        return entry

    def _prune(self, shelf: Path) -> None:
        names = os.listdir(shelf)
        if len(names) <= self.capacity:
            return
        # Another process may be pruning too.
        with contextlib.suppress(OSError):
            by_age = sorted(((shelf / name).stat().st_mtime, name) for name in names)
            for used, name in by_age[: -self.capacity]:
                if time.time() - used > _IN_USE_SECONDS:
                    # Renamed first, so that nobody finds half an entry.
                    shutil.rmtree((shelf / name).rename(shelf / f"old-{os.getpid()}-{name}"))


@functools.cache
def _root() -> Path:
    """The cache's folder; a temporary one if that cannot be written."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    root = Path(os.environ.get("GOLDTEST_KERNEL_CACHE") or f"{user_cache}/goldtest/kernels")
    with contextlib.suppress(OSError):
        root.mkdir(parents=True, exist_ok=True)
        if os.access(root, os.W_OK):
            return root.resolve()
    temporary = tempfile.mkdtemp(prefix="goldtest-kernels-")
    atexit.register(shutil.rmtree, temporary, ignore_errors=True)
    return Path(temporary)


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[None]:
    import fcntl  # Windows has none.

    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _fill_atomically(entry: Path, fill: Callable[[Path], None]) -> None:
    draft = Path(tempfile.mkdtemp(prefix="draft-", dir=entry.parent))
    try:
        fill(draft)
        draft.rename(entry)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
