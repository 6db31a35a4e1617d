"""Runs the items' tests in goldtest's workers, ahead of pytest's asking for them."""

from __future__ import annotations

from collections.abc import Generator, Iterable
from dataclasses import replace

import pytest

from goldtest.plan import selection
from goldtest.plan.model import Unit
from goldtest.pytest_plugin import updating, verdicts
from goldtest.pytest_plugin.items import GoldenItem
from goldtest.pytest_plugin.settings import jobs_of, options_of
from goldtest.result import Result
from goldtest.workers.launch import Launcher
from goldtest.workers.pool import Pool


class SuiteRun:
    """A plugin that is registered once there is a suite. Without a launcher it runs nothing."""

    def __init__(self, config: pytest.Config, launcher: Launcher | None) -> None:
        self._config = config
        self._launcher = launcher
        self._is_xdist_worker = hasattr(config, "workerinput")
        self._pool: Pool | None = None
        self._ahead: list[GoldenItem] = []
        self._collected: list[Unit] = []
        self._submitted: set[str] = set()
        self._arrived: dict[str, Result] = {}
        self._has_sent_choice = False

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        if isinstance(item, GoldenItem):
            self._collected.append(item.unit)

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_modifyitems(
        self, items: list[pytest.Item]
    ) -> Generator[None, object, object]:
        """A file that cannot be read may hold any test, so -k alone does not hide it."""
        option = self._config.option
        faults = []
        if option.keyword and not (option.markexpr or option.deselect):
            faults = [i for i in items if isinstance(i, GoldenItem) and i.test.case is None]
            items[:] = [item for item in items if item not in faults]
        result = yield
        items += faults
        return result

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if self._launcher and not any(isinstance(item, GoldenItem) for item in session.items):
            self._launcher.close()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(
        self, nextitem: pytest.Item | None
    ) -> Generator[None, object, object]:
        # The next item is all that an xdist worker knows of its share.
        if self._is_xdist_worker and not self._config.option.goldtest_update:
            self._ahead = _free([nextitem])
        return (yield)

    def result(self, item: GoldenItem) -> Result | None:
        """Waits for an item's result. Raises UsageError."""
        assert self._launcher is not None
        if self._is_updated(item):
            if self._is_xdist_worker:
                return None
            update = updating.of(self._config, lambda: _choice(item.session), self._launcher)
            return update.result(updating.key(item))
        if self._pool is None:
            options = options_of(self._config)
            selection.check_required(options.require, self._collected)
            jobs = 1 if self._is_xdist_worker else jobs_of(self._config)
            self._pool = Pool(self._launcher, options, jobs)
            if not (self._is_xdist_worker or self._config.option.goldtest_update):
                self._ahead = _free(item.session.items)
        self._pool.submit(self._units([item, *self._ahead]))
        self._ahead = []
        while item.test.id not in self._arrived:
            result = self._pool.next_result()
            self._arrived[result.id] = result
        # An item that a plugin repeats is run anew.
        self._submitted.remove(item.test.id)
        return self._arrived.pop(item.test.id)

    def _is_updated(self, item: GoldenItem) -> bool:
        return bool(self._config.option.goldtest_update) and not item.is_set_aside

    def _units(self, items: Iterable[GoldenItem]) -> list[Unit]:
        """The tests that are not submitted yet, with those of one unit together."""
        units: dict[int, Unit] = {}
        for item in items:
            if item.test.id not in self._submitted:
                self._submitted.add(item.test.id)
                earlier = units[id(item.unit)].tests if id(item.unit) in units else ()
                units[id(item.unit)] = replace(item.unit, tests=(*earlier, item.test))
        return list(units.values())

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.when == "call" and isinstance(item, GoldenItem):
            if item.result:
                verdicts.complete(report, item.result)
                item.result = None
            elif self._is_xdist_worker and self._is_updated(item) and report.skipped:
                choice = [] if self._has_sent_choice else _choice(item.session)
                updating.defer(report, updating.key(item), choice)
                self._has_sent_choice = True
        return report

    def pytest_sessionfinish(self) -> None:
        if self._pool:
            self._pool.close()


def _free(items: Iterable[pytest.Item | None]) -> list[GoldenItem]:
    return [item for item in items if isinstance(item, GoldenItem) and not item.is_set_aside]


def _choice(session: pytest.Session) -> list[updating.Key]:
    return [updating.key(item) for item in _free(session.items)]
