"""`pytest --update-goldens`: one process runs the command's update for all the selected items.

A golden is written only if every test that shares it agrees, and xdist may deal those tests to
different workers. So a worker runs none: it sends a pending report, which the controller fills in.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from typing import Any

import pytest

from goldtest.failure import Failure, Kind, UsageError
from goldtest.failure_text import inert_text
from goldtest.plan import selection
from goldtest.plan.model import Options, Unit
from goldtest.pytest_plugin import verdicts
from goldtest.pytest_plugin.items import GoldenItem
from goldtest.pytest_plugin.settings import jobs_of, options_of
from goldtest.result import Report, Result, Status
from goldtest.update import procedure
from goldtest.workers import launch, stream

Key = tuple[str, str]  # a file from pytest's root, which is the same on every machine, and a name

_NAME = "goldtest-update"


def key(item: GoldenItem) -> Key:
    """Identifies a test alike in all of xdist's processes."""
    return os.path.relpath(item.path, item.config.rootpath), item.test.name


class Update:
    """A plugin that holds the outcome of the session's one update."""

    def __init__(
        self, config: pytest.Config, choice: Sequence[Key], launcher: launch.Launcher
    ) -> None:
        self._root = config.rootpath
        self._results: dict[Key, Result] = {}
        self._remarks: Sequence[str] = ()
        self._fault = "the update did not run this test; has its file changed since collection?"
        try:
            self._run(config, choice, launcher)
        except UsageError as error:
            self._fault = str(error)

    def _run(self, config: pytest.Config, choice: Sequence[Key], launcher: launch.Launcher) -> None:
        paths = {os.path.normpath(self._root / file): file for file, _ in choice}
        # A folder is among them only as a symlink loop, and must not be entered.
        files = [path for path in paths if not os.path.isdir(path)]
        everything, _ = selection.collect(files, update=True, prove=config.option.goldtest_prove)
        keys = {t.id: (paths[u.source.path], t.name) for u in everything for t in u.tests}
        chosen = set(choice)
        units = selection.narrow(everything, lambda test: keys[test.id] in chosen)
        options = options_of(config)
        selection.check_required(options.require, everything)

        def run(units: Sequence[Unit], options: Options) -> Report:
            return stream.gather(units, stream.stream(units, options, launcher, jobs_of(config)))

        outcome = procedure.update(selection.Plan(units, everything), options, run)
        if outcome.report.interrupted:
            raise KeyboardInterrupt
        self._results = {keys[result.id]: result for result in outcome.report.results}
        self._remarks = outcome.remarks

    def result(self, key: Key) -> Result:
        if key in self._results:
            return self._results[key]
        file, name = str(self._root / key[0]), key[1]
        failures = (Failure(Kind.UPDATE, self._fault),)
        return Result(f"{file}::{name}", file, 1, None, None, Status.ERROR, failures=failures)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._remarks:
            terminalreporter.section("goldens")
            terminalreporter.line(inert_text("\n".join(self._remarks)))


def of(
    config: pytest.Config,
    choice: Callable[[], Sequence[Key]],
    launcher: launch.Launcher | None = None,
) -> Update:
    """The session's update, which the first call runs."""
    update: Update | None = config.pluginmanager.get_plugin(_NAME)
    if update is None:
        with ExitStack() as stack:
            launcher = launcher or stack.enter_context(closing(launch.launcher(config.args)))
            update = Update(config, choice(), launcher)
        config.pluginmanager.register(update, _NAME)
    return update


def defer(report: pytest.TestReport, own: Key, choice: Sequence[Key]) -> None:
    """Makes a worker's report pending. Its first one carries the keys of all selected items."""
    vars(report)["goldtest_pending"] = (own, list(choice))


def settle(config: pytest.Config, report: pytest.TestReport) -> None:
    """Gives a pending report the verdict that its test has after the update."""
    own, choice = vars(report).pop("goldtest_pending")
    verdicts.overwrite(config, report, of(config, lambda: choice).result(own))
