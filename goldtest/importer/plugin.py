"""The process that runs pytest under the recorder, and reports each test to the importer."""

from __future__ import annotations

import ast
import inspect
import os
from collections.abc import Generator
from typing import Any

import pytest

from goldtest.importer import drafting, errors, excerpts, skips
from goldtest.importer.model import Collected, Reason, Recorded, Started
from goldtest.process import channel, linux
from goldtest.process.endings import Returned
from goldtest.tvmapi.ir.errors import describe_error
from goldtest.tvmapi.parsing.fast.shortcuts import SHORTCUTS
from goldtest.tvmapi.recording import conversions
from goldtest.tvmapi.recording.hooks import Recorder
from goldtest.update.new_file import naming
from goldtest.update.new_file.draft import Draft


class Plugin:
    """The pytest plugin that records each test and drafts its cases.

    `done` holds the tests and the modules that an earlier process has dealt with.
    """

    def __init__(self, done: set[str]) -> None:
        self.recorder = Recorder()
        self.caught: list[errors.Caught] = []
        self._done = done
        self._result: Recorded | None = None
        self._calling = False

    def _start(self, node: pytest.Item | pytest.Collector, activity: Any) -> None:
        channel.tell(Started(_id(node), str(node.path), activity))

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        # The workers of xdist would not be watched.
        config.option.dist, config.option.tx = "no", []
        config.option.continue_on_collection_errors = True

    @pytest.hookimpl(tryfirst=True, specname="pytest_make_collect_report")
    def pytest_skip_crashed(self, collector: pytest.Collector) -> pytest.CollectReport | None:
        if isinstance(collector, pytest.Module) and _id(collector) in self._done:
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        return None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        if isinstance(collector, pytest.Module):
            self._start(collector, "collected")
        report = yield
        if not report.passed:
            text = "its module is skipped" if report.skipped else "pytest cannot collect it"
            reason = Reason(text, _last_words(report))
            channel.tell(Recorded(_id(collector), str(collector.path), reasons=(reason,)))
        return report

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        channel.tell(Collected({_id(item): str(item.path) for item in items}))
        items[:] = [item for item in items if _id(item) not in self._done]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, Any, Any]:
        self._start(item, "run")
        self._result = None
        self.caught.clear()
        self.recorder.schedules.primitives = 0
        self.recorder.trace.begin_test()
        result = yield
        if self._result:
            channel.tell(self._result)
        self.recorder.trace.end_test()
        return result

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, Any, Any]:
        """A report that is made within this is a subtest's, and the test has more to do."""
        self._calling = True
        try:
            return (yield)
        finally:
            self._calling = False

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, Any, Any]:
        report = yield
        if report.when == "setup":
            self.recorder.trace.keep()
        if not report.passed and (self._result is None or self._result.drafts):
            text = "it fails under pytest" if report.failed else "pytest skips it"
            text = "it is expected to fail" if hasattr(report, "wasxfail") else text
            reason = Reason(text, _last_words(report))
            self._result = Recorded(_id(item), str(item.path), reasons=(reason,))
        elif report.when == "call" and self._result is None and not self._calling:
            self._start(item, "written down")
            self._result = self._record(item, hasattr(report, "wasxfail"))
            self._start(item, "run")
        return report

    def _record(self, item: pytest.Item, xfail: bool) -> Recorded:
        recorder = self.recorder
        compares = bool(recorder.trace.applies_pass and drafting.asserted_comparisons(recorder))
        schedules = recorder.schedules.primitives > 0
        try:
            with recorder.paused():
                drafts, reasons = drafting.draft(recorder, self._subject(item, xfail))
        except Exception as error:  # One odd test must not cost all the others.
            drafts, reasons = (
                [],
                [Reason("the importer fails on it", describe_error(error))],
            )
        about = ast.get_docstring(excerpts.module(str(item.path)).tree) or ""
        return Recorded(
            _id(item), str(item.path), tuple(drafts), tuple(reasons), compares, about, schedules
        )

    def _subject(self, item: pytest.Item, xfail: bool) -> drafting.PytestItem:
        function, owner = getattr(item, "function", None), getattr(item, "cls", None)
        call = getattr(item, "callspec", None)
        docstring = getattr(function, "__doc__", None)
        inherited = owner is not None and getattr(item, "originalname", "") not in vars(owner)
        if owner and owner.__doc__ and (inherited or not docstring):
            docstring = owner.__doc__
        name = naming.case(owner.__name__ if owner else "", item.name.partition("[")[0])
        requires, notes = skips.requirements(item)
        if xfail:
            notes.append("the test is marked xfail, and yet it passed")
        blank = Draft(
            test=_id(item),
            name=name,
            row=naming.title(call.id) if call else "",
            run=(),
            code=(),
            check="",
            comment=inspect.cleandoc(docstring or ""),
            requires=tuple(requires),
            notes=tuple(notes),
        )
        function = getattr(function, "__func__", function)
        return drafting.PytestItem(
            blank,
            naming.stem(item.path),
            function if inspect.isfunction(function) else None,
            owner,
            _fixtures(item),
            list(getattr(item, "funcargs", {}).values()),
            call.params if call else {},
            self.caught,
        )


def _id(node: pytest.Item | pytest.Collector) -> str:
    """pytest's id, which lacks the file's path if that is outside the root folder."""
    if node.path.is_relative_to(node.config.rootpath):
        return node.nodeid
    path = os.path.relpath(node.path, node.config.invocation_params.dir)
    return "".join([path, *node.nodeid.partition("::")[1:]])


def _fixtures(item: pytest.Item) -> list[Any]:
    """The functions of a test's fixtures. pytest has no public way to ask for them."""
    known = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    functions = (inspect.unwrap(definitions[-1].func) for definitions in known.values())
    return [function for function in functions if inspect.isfunction(function)]


def _last_words(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return str(report.wasxfail)
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[2]).removeprefix("Skipped: ")
    crash = getattr(report.longrepr, "reprcrash", None)
    lines = crash.message.splitlines()[:1] if crash else str(report.longrepr).splitlines()[-1:]
    return "".join(lines).removeprefix("E ").strip()


def main() -> None:
    """Runs pytest as the importer orders, and answers with its exit code."""
    linux.die_with_parent()
    arguments, done = channel.next_order()
    plugin = Plugin(done)
    conversions.watch(plugin.recorder)
    with SHORTCUTS, plugin.recorder.hooks, errors.hooks(plugin.caught.append):
        code = pytest.main(arguments, [plugin])
    channel.tell(Returned(int(code)))
