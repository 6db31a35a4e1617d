"""`goldtest PATH... --watch`

TVM stays loaded in the process that workers are forked from. Each round has new workers, which
import the helpers anew, and a change to anything outside the suite loads TVM again as well.
"""

from __future__ import annotations

import argparse
import os
import sys
import time
from collections.abc import Sequence
from typing import NoReturn

from goldtest.cli import testing
from goldtest.cli.changes import Changes, file_of
from goldtest.failure import UsageError
from goldtest.failure_text import shown_path
from goldtest.report.terminal import Terminal
from goldtest.workers import launch


class _Watch:
    def __init__(self, flags: argparse.Namespace) -> None:
        self._flags = flags
        self._terminal = Terminal(sys.stdout)
        self._load()
        self._changes = Changes(flags.paths)
        self._bad: dict[str, int] = {}  # By file, as of its latest round.

    def _load(self) -> None:
        self._loaded_at = time.time_ns()
        self.launcher = launch.launcher(self._flags.paths)
        self._tvm: set[str] = set()

    def forever(self) -> NoReturn:
        self._round(self._flags.paths)
        while True:
            bad = sum(n for file, n in self._bad.items() if file in self._changes.goldens)
            state = f"{bad} failing in all; " if bad else ""
            self._terminal.write([("FAIL" if bad else "note", f"{state}watching; Ctrl-C ends it")])
            paths = self._next_paths()
            try:
                if paths:
                    self._round(paths)
            except UsageError as error:  # Such as a TVM that is half built.
                self._terminal.write([("ERROR", f"goldtest: {error}")])

    def _next_paths(self) -> list[str]:
        changes = self._changes
        goldens = changes.goldens
        changed = changes.wait()
        goldens = (goldens | changes.goldens) - changes.imported
        more = f" and {len(changed) - 1} more" if len(changed) > 1 else ""
        self._terminal.write([("title", f"\nchanged: {shown_path(min(changed))}{more}")])
        outside = any(not (file in goldens or changes.is_local(file)) for file in changed)
        if outside or changed & self._tvm or not self._tvm:  # The last load may have failed.
            self._terminal.write([("note", "loading TVM again")])
            self.launcher.close()
            self._load()
        if changed <= goldens:
            return _leading_to(self._flags.paths, sorted(changed & changes.goldens))
        return list(self._flags.paths)

    def _round(self, paths: Sequence[str]) -> None:
        flags = argparse.Namespace(**{**vars(self._flags), "paths": paths})
        report = testing.run_tests(flags, self.launcher)
        if report.interrupted:
            raise KeyboardInterrupt
        if isinstance(self.launcher, launch.Forker) and not self._tvm:
            self._tvm = set(self.launcher.loaded_files())
        imported = (file for result in report.results for file in result.imported)
        self._changes.add_imported([*self._tvm, *imported], self._loaded_at)
        files = [os.path.abspath(result.file) for result in report.results]
        self._bad.update(dict.fromkeys(files, 0))
        for file, result in zip(files, report.results, strict=True):
            self._bad[file] += result.status.bad


def watch(flags: argparse.Namespace) -> NoReturn:
    """Ends by KeyboardInterrupt, or by UsageError if the first round cannot run."""
    watching = _Watch(flags)
    try:
        watching.forever()
    finally:
        watching.launcher.close()


def _leading_to(paths: Sequence[str], files: Sequence[str]) -> list[str]:
    """What `paths` ask for of these files."""
    folders = tuple(os.path.join(os.path.abspath(p), "") for p in paths if os.path.isdir(p))
    named = [path for path in paths if file_of(path) in files]
    return named + [file for file in files if file.startswith(folders)]
