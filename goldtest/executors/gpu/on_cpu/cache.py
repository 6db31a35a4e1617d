"""Compiled files that are kept between runs, and that many processes use at once.

The cache only saves time. What is damaged in it, or another user's, is made again, and where it
cannot be written, a temporary folder holds what this process has made.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import hashlib
import os
import shutil
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import platformdirs

# An entry that was used this recently may still be in use.
_IN_USE_SECONDS = 3600
_CHECKSUMS = "checksums"


@dataclass(frozen=True)
class Cache:
    """A folder of entries, which keeps the `capacity` that were used last."""

    name: str
    capacity: int

    def entry(self, key: str, fill: Callable[[Path], None]) -> Path:
        """The folder that is kept for `key`. If there is none, `fill` is given an empty one.

        Nothing is kept if `fill` raises. A process that finds another filling the entry waits.
        """
        shared = _root() / self.name / hashlib.sha256(key.encode()).hexdigest()[:32]
        if _is_intact(shared):
            with contextlib.suppress(OSError):
                os.utime(shared)
            return shared
        private = _private_root() / self.name / shared.name
        if _is_intact(private):
            return private
        # One lock stands for a sixteenth of the entries, and for the draft that its holder uses.
        stem = shared.parent.with_name(f"{self.name}-{shared.name[0]}")
        with _locked(stem.with_suffix(".lock")) as is_locked:
            if _is_intact(shared):
                return shared
            made = _made(shared.name, fill)
            if is_locked:
                with contextlib.suppress(OSError):
                    _publish(made, shared, stem.with_suffix(".draft"))
                    self._prune(shared.parent, stem.with_suffix(".draft"))
        if _is_intact(shared):
            shutil.rmtree(made.parent)
            return shared
        private.parent.mkdir(exist_ok=True)
        with contextlib.suppress(OSError):  # Another process may have been first.
            made.rename(private)
        return private

    def _prune(self, folder: Path, draft: Path) -> None:
        entries = list(folder.iterdir())
        if len(entries) <= self.capacity:
            return
        by_age = sorted((entry.stat().st_mtime, entry) for entry in entries)
        for used, entry in by_age[: -self.capacity]:
            if time.time() - used > _IN_USE_SECONDS:
                # Renamed first, so that nobody finds half an entry.
                shutil.rmtree(entry.rename(draft))


def _root() -> Path:
    chosen = os.environ.get("GOLDTEST_KERNEL_CACHE")
    return (
        Path(chosen).absolute() if chosen else platformdirs.user_cache_path("goldtest") / "kernels"
    )


@functools.cache
def _private_root() -> Path:
    temporary = tempfile.mkdtemp(prefix="goldtest-kernels-")
    atexit.register(shutil.rmtree, temporary, ignore_errors=True)
    return Path(temporary)


def _checksums(entry: Path) -> bytes:
    """Changes with the entry's name, and with the name, content or permission of any file in it."""
    files = sorted(file for file in entry.iterdir() if file.name != _CHECKSUMS)
    rows = [(f.name, zlib.crc32(f.read_bytes()), os.access(f, os.X_OK)) for f in files]
    return repr((entry.name, rows)).encode()


def _is_ours(path: Path) -> bool:
    return path.stat().st_uid == os.geteuid()


def _is_intact(entry: Path) -> bool:
    try:
        return _is_ours(entry) and (entry / _CHECKSUMS).read_bytes() == _checksums(entry)
    except OSError:
        return False


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[bool]:
    """Gives False if the lock's folder is not this user's to write."""
    import fcntl  # Windows has none.

    with contextlib.ExitStack() as stack:
        is_locked = False
        with contextlib.suppress(OSError):
            if _is_ours(next(folder for folder in path.parents if folder.exists())):
                path.parent.mkdir(parents=True, exist_ok=True)
                fcntl.flock(stack.enter_context(path.open("a")), fcntl.LOCK_EX)
                is_locked = True
        yield is_locked


def _made(name: str, fill: Callable[[Path], None]) -> Path:
    """A new entry among the temporary files, which go with a worker even if that is killed."""
    entry = Path(tempfile.mkdtemp(dir=_private_root()), name)
    entry.mkdir()
    fill(entry)
    (entry / _CHECKSUMS).write_bytes(_checksums(entry))
    return entry


def _publish(made: Path, shared: Path, draft: Path) -> None:
    """Puts a copy of `made` in the place of `shared`, in one step. Raises OSError."""
    shutil.rmtree(draft, ignore_errors=True)  # What a killed process has left.
    try:
        shutil.copytree(made, draft / "new")
        shared.parent.mkdir(exist_ok=True)
        if os.path.lexists(shared):
            shared.rename(draft / "damaged")
        (draft / "new").rename(shared)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
