"""Decides which paths in a suite are golden files, by the rules of the command's discovery."""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from goldtest.failure import Failure, Kind, Mistake, Span
from goldtest.plan import discovery, selection
from goldtest.plan.discovery import DiscoveredFile
from goldtest.pytest_plugin import items
from goldtest.pytest_plugin.running import SuiteRun
from goldtest.suite import Suite, Suites
from goldtest.syntax import parser, source
from goldtest.workers.launch import Launcher

# pytest's default `norecursedirs`. In a suite, build/ holds the tests of building.
_OVERLOOKED = ("build", "dist", "venv", "node_modules", "CVS", "_darcs", "{arch}", "*.egg")


class Collection:
    """In each method, `root` is the outermost suite that holds the path."""

    def __init__(self, config: pytest.Config, launcher: Launcher | None) -> None:
        self._config = config
        self._suites = Suites()
        self._names: dict[str, Path] = {}
        self._run = SuiteRun(config, launcher)
        config.pluginmanager.register(self._run, "goldtest-run")
        items.register_markers(config)

    def is_overlooked(self, path: Path, root: Path) -> bool:
        """Whether pytest passes over a folder for its name alone, and the command would not."""
        option = self._config.option
        return (
            any(fnmatch.fnmatch(path.name, pattern) for pattern in _OVERLOOKED)
            and path.is_dir()
            and self._skipped(path, root) is None
            and str(path) not in map(os.path.abspath, option.ignore or ())
            and not any(
                fnmatch.fnmatch(str(path), os.path.abspath(g)) for g in option.ignore_glob or ()
            )
        )

    def folder(self, path: Path, root: Path, parent: pytest.Collector) -> pytest.Collector | None:
        if self._skipped(path, root):
            return None
        above = path.parents if path != root and path.is_symlink() else ()
        if path.resolve() in (folder.resolve() for folder in above):
            message = f"cannot read the folder: it is a symlink loop, back to {path.resolve()}"
            found = DiscoveredFile(
                path, Suite(), (Failure(Kind.MISTAKE, message, Span(str(path), 1)),)
            )
            return GoldenFile.from_parent(parent, path=path, found=found, collection=self)
        # Never a package, whose __init__.py pytest would run in its own process.
        return pytest.Dir.from_parent(parent, path=path)

    def broken_links(self, folder: pytest.Collector, root: Path) -> list[pytest.Collector]:
        """pytest drops these without a word, and with them the tests that they led to."""
        paths = (path for path in sorted(folder.path.glob("*.py")) if not os.path.exists(path))
        return [file for path in paths for file in self.file(path, root, folder, [])]

    def file(
        self, path: Path, root: Path, parent: pytest.Collector, others: list[pytest.Collector]
    ) -> list[pytest.Collector]:
        """`others` are the collectors that would import the file."""
        if skipped := self._skipped(path, root):
            # What a suite excludes may be ordinary tests, and those must not vanish.
            below = (path, *(p for p in path.parents if p.is_relative_to(skipped)))
            named = path.suffix == ".py" and any(map(parent.session.isinitpath, below))
            if not ((named or others) and _has_directives(path)):
                return others
            if not named:
                return []
        found = next(discovery.discover(path, self._suites))
        return [GoldenFile.from_parent(parent, path=path, found=found, collection=self)]

    def tests(self, file: GoldenFile) -> Iterator[items.GoldenItem]:
        # As in the command, a file with two names counts once.
        first_name = self._names.setdefault(os.path.realpath(file.path), file.path)
        if file.path == first_name or file.found.faults:
            asked = self._asked_of(file.path)
            option = self._config.option
            for unit in selection.plan_file(
                file.found, option.goldtest_update, option.goldtest_prove
            ):
                for test in unit.tests:
                    yield items.GoldenItem.of(file, unit, test, self._run.result, asked)

    def _asked_of(self, path: Path) -> list[str]:
        """The names that follow `path::` on the command line."""
        start = self._config.invocation_params.dir
        ids = (str(argument).partition("::") for argument in self._config.args)
        return [
            name for file, _, name in ids if name and os.path.abspath(start / file) == str(path)
        ]

    def _skipped(self, path: Path, root: Path) -> Path | None:
        """The path itself or the nearest folder above it that discovery passes over."""
        is_folder = path.is_dir()
        while path != root:
            try:
                suite = self._suites.of(path.parent)
            except Mistake:  # Each file below reports the goldtest.toml.
                suite = Suite()
            if discovery.is_skipped(path, suite, is_folder):
                return path
            path, is_folder = path.parent, True
        return None


def _has_directives(path: Path) -> bool:
    try:
        file = parser.parse(source.read(str(path))) if path.suffix == ".py" else None
    except Mistake:
        return False
    return bool(file and (file.header or any(section.directives for section in file.sections)))


class GoldenFile(pytest.File):
    def __init__(self, *, found: DiscoveredFile, collection: Collection, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.found = found
        self._collection = collection

    def collect(self) -> Iterator[pytest.Item]:
        return self._collection.tests(self)
