"""Finds the golden files under the paths that a user names."""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from goldtest.failure import Failure, Kind, Mistake, Span
from goldtest.suite import Suite, Suites


@dataclass(frozen=True)
class DiscoveredFile:
    """A file to plan. With `faults`, it is a file or a folder that cannot be planned."""

    path: Path
    suite: Suite
    faults: tuple[Failure, ...] = ()


def is_skipped(path: Path, suite: Suite, folder: bool) -> bool:
    """Whether discovery passes over this entry of a folder."""
    name = path.name
    if folder and (name.startswith(".") or name in ("Inputs", "__pycache__")):
        return True
    if not folder and (path.suffix != ".py" or name[0] in "_." or name == "conftest.py"):
        return True
    for root, pattern in suite.excludes:
        relative = Path(os.path.relpath(path, root)).as_posix()
        if any(fnmatch.fnmatchcase(text, pattern.rstrip("/")) for text in (name, relative)):
            return True
    return False


def is_in_suite(path: Path, suites: Suites) -> bool:
    """Whether discovery from the root of its suite would find this file, or this folder's files."""
    try:
        roots = suites.of(path if path.is_dir() else path.parent).roots
        below = [p for p in (path, *path.parents) if roots and Path(roots[0]) in p.parents]
        return bool(roots) and not any(
            is_skipped(p, suites.of(p.parent), p.is_dir()) for p in below
        )
    except Mistake:  # Planning the file reports the goldtest.toml.
        return not is_skipped(path, Suite(), path.is_dir())


def discover(path: Path, suites: Suites) -> Iterator[DiscoveredFile]:
    """The golden files at or under an absolute path. A file is taken whatever its name."""
    if path.is_dir():
        yield from _walk(path, suites, frozenset())
        return
    try:
        yield DiscoveredFile(path, suites.of(path.parent))
    except Mistake as error:
        yield DiscoveredFile(path, Suite(), error.failures)


def _walk(folder: Path, suites: Suites, above: frozenset[str]) -> Iterator[DiscoveredFile]:
    """The golden files under a folder. `above` holds the real paths of its parents."""
    real = os.path.realpath(folder)
    try:
        if real in above:
            raise OSError(0, f"it is a symlink loop, back to {real}")
        suite = suites.of(folder)
        entries = sorted(folder.iterdir())
    except Mistake as error:
        yield DiscoveredFile(folder, Suite(), error.failures)
        return
    except OSError as error:
        fault = Failure(
            Kind.MISTAKE, f"cannot read the folder: {error.strerror}", Span(str(folder), 1)
        )
        yield DiscoveredFile(folder, Suite(), (fault,))
        return
    for entry in entries:
        is_folder = os.path.isdir(entry)
        if is_skipped(entry, suite, is_folder):
            continue
        if is_folder:
            yield from _walk(entry, suites, above | {real})
        elif os.path.exists(entry) and not os.path.isfile(entry):  # To read a pipe would hang.
            fault = Failure(Kind.MISTAKE, "this is not a regular file", Span(str(entry), 1))
            yield DiscoveredFile(entry, suite, (fault,))
        else:
            yield DiscoveredFile(entry, suite)
