"""Lets pytest collect and run golden files.

pytest loads this in every project. The rest of goldtest is imported when collection meets a suite.
"""

from __future__ import annotations

import argparse
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from goldtest.cli import flags
from goldtest.pytest_plugin import distributing
from goldtest.pytest_plugin.roots import Roots

if TYPE_CHECKING:
    from goldtest.pytest_plugin.collecting import Collection

_SHARED_FLAG = "--update-goldens"
_OWN_FLAG = "--goldtest-update"


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("goldtest", "golden files").addoption
    add(
        _OWN_FLAG,
        action="store_true",
        help=f"write the goldens that are missing or stale; {_SHARED_FLAG} means the same",
    )
    add("--goldtest-prove", action="store_true", help="add a proof to every case that has a RUN")
    add("--goldtest-strict", action="store_true", help="make each golden test's warning an error")
    add("--goldtest-jobs", type=flags.count, metavar="N", help="workers (default: one a core)")
    add("--goldtest-timeout", type=flags.seconds, metavar="S", help="for a test with no TIMEOUT")
    add("--goldtest-seed", type=flags.seed, default=0, metavar="N", help="for generated inputs")
    add(
        "--goldtest-require",
        action="extend",
        type=flags.names,
        default=[],
        metavar="FEATURE",
        help="fail the tests that lack this feature",
    )
    parser.addini("goldtest_paths", "folders of golden files with no goldtest.toml", type="paths")


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    parser: pytest.Parser, args: list[str]
) -> Generator[None, object, object]:
    """Takes --update-goldens without declaring it, since a flag declared twice stops pytest."""
    result = yield
    if _SHARED_FLAG in args:
        _, undeclared = parser.parse_known_and_unknown_args(args, argparse.Namespace())
        if _SHARED_FLAG in undeclared:
            args[:] = [argument for argument in args if argument != _SHARED_FLAG]
        args.insert(0, _OWN_FLAG)
    return result


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, object, object]:
    distributing.take_over_from_xdist(config)
    return (yield)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "golden: a test of a golden file")
    config.addinivalue_line("markers", "gpu: needs a GPU to run")
    if config.option.markers:
        from goldtest.pytest_plugin import items

        items.register_markers(config)
    config.pluginmanager.register(_Scout(config), "goldtest-scout")


class _Scout:
    """Notices suites, and leaves the paths in them to a Collection."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._roots = Roots(config)
        self._collection: Collection | None = None

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._session = session

    def _wanted_root(self, path: Path, folder: Path) -> Path | None:
        """pytest also looks at the neighbours of what it is to collect. Those start nothing."""
        root = self._roots.of(folder)
        if root is None or self._session.isinitpath(path, with_parents=True):
            return root
        return root if any(map(self._session.isinitpath, path.parents)) else None

    def _collecting(self) -> Collection:
        if self._collection is None:
            from goldtest.workers import launch

            # TVM's import takes longer than all else, so another process starts on it now.
            is_listing = self._config.option.collectonly
            launcher = None if is_listing else launch.launcher(self._config.args)
            if launcher:
                self._config.add_cleanup(launcher.close)
            from goldtest.pytest_plugin.collecting import Collection

            self._collection = Collection(self._config, launcher)
        return self._collection

    @pytest.hookimpl(wrapper=True)
    def pytest_ignore_collect(
        self, collection_path: Path
    ) -> Generator[None, bool | None, bool | None]:
        ignored = yield
        if ignored and (root := self._wanted_root(collection_path, collection_path.parent)):
            return not self._collecting().is_overlooked(collection_path, root)
        return ignored

    @pytest.hookimpl(tryfirst=True)
    def pytest_collect_directory(
        self, path: Path, parent: pytest.Collector
    ) -> pytest.Collector | None:
        root = self._wanted_root(path, path)
        return self._collecting().folder(path, root, parent) if root else None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if isinstance(collector, pytest.Dir) and (root := self._roots.of(collector.path)):
            report.result += self._collecting().broken_links(collector, root)
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_collect_file(
        self, file_path: Path, parent: pytest.Collector
    ) -> Generator[None, list[pytest.Collector], list[pytest.Collector]]:
        others = yield
        root = self._wanted_root(file_path, file_path.parent)
        return self._collecting().file(file_path, root, parent, others) if root else others

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """An xdist controller collects nothing, so a report is the first it sees of a suite."""
        if hasattr(report, "goldtest_pending") and not hasattr(self._config, "workerinput"):
            from goldtest.pytest_plugin import updating

            updating.settle(self._config, report)
