"""Writes a golden file and its stored files, so that a fault at any point loses nothing."""

from __future__ import annotations

import contextlib
import errno
import hashlib
import os
import stat
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from goldtest.syntax.nodes import Source

_SUFFIX = ".goldtest-new"


class Refused(Exception):
    """The file stays as it was, for this reason."""


def read_unchanged(source: Source) -> bytes:
    """The file's bytes, if they are still those that the tests ran on."""
    try:
        data = Path(source.path).read_bytes()
    except OSError as error:
        raise Refused(f"the file cannot be read again: {error.strerror}") from None
    if hashlib.sha256(data).hexdigest() != source.digest:
        raise Refused("the file was edited since it was read; run the update again")
    return data


def write(source: Source, content: bytes | None, stored: Mapping[str, bytes]) -> None:
    """Replaces a golden file and the stored files beside it.

    `content` is None if only stored files change. Raises Refused.

    Everything is written out under other names first, and then renamed, the golden file last: at
    no moment does it name a constant that is not there.
    """
    golden = source.real
    wanted = {(golden.parent / name).resolve(): data for name, data in stored.items()}
    if content is not None:
        wanted[golden] = content
    staged: list[Path] = []
    created: list[Path] = []
    try:
        with _locked(golden.parent):
            for path, data in wanted.items():
                staged.append(staging_path(path))
                _stage(path, data)
            read_unchanged(source)
            for path in wanted:
                is_new = not path.exists()
                os.replace(staging_path(path), path)
                if is_new:
                    created.append(path)
                staged.remove(staging_path(path))
            created.clear()
    except OSError as error:
        raise Refused(f"the file cannot be written: {error.strerror}") from None
    finally:
        # Ctrl-C may come just after the last rename, and then the new files are in use.
        undone = created if any(path.exists() for path in staged) else []
        for path in (*staged, *undone):
            with contextlib.suppress(OSError):
                path.unlink()


def staging_path(path: Path) -> Path:
    """A hidden name that discovery ignores. The next update overwrites what a kill leaves there."""
    return path.with_name(f".{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}{_SUFFIX}")


def _stage(path: Path, data: bytes) -> None:
    old = path.stat() if path.exists() else None
    # A rename would go through a read-only file, and root may write to any.
    if old and not (old.st_mode & 0o222 and os.access(path, os.W_OK)):
        raise OSError(errno.EACCES, f"{path.name} is read-only")
    staging = staging_path(path)
    staging.unlink(missing_ok=True)
    with open(staging, "xb") as file:
        if old:
            if hasattr(os, "chown"):
                with contextlib.suppress(PermissionError):
                    os.chown(staging, old.st_uid, old.st_gid)
            os.chmod(staging, stat.S_IMODE(old.st_mode))
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keeps two updates from both finding the file unchanged."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
