"""One golden test as a pytest item."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pytest

from goldtest.failure import UsageError
from goldtest.failure_text import inert_text
from goldtest.plan import features
from goldtest.plan.model import PlannedExecution, Test, Unit
from goldtest.pytest_plugin import verdicts
from goldtest.result import Result
from goldtest.syntax import nodes


def register_markers(config: pytest.Config) -> None:
    """Declares a marker for each kind of target."""
    for kind in features.KINDS:
        config.addinivalue_line("markers", f"{kind}: a golden test that builds for {kind}")


class GoldenItem(pytest.Item):
    """One golden test, as pytest sees it.

    `result` is set once it has run. `obtain` gives None where another process decides.
    """

    def __init__(
        self,
        *,
        unit: Unit,
        test: Test,
        obtain: Callable[[GoldenItem], Result | None],
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self.unit = unit
        self.test = test
        self.result: Result | None = None
        self._obtain = obtain
        for marker in dict.fromkeys(_markers(unit, test)):
            self.add_marker(marker)

    @classmethod
    def of(
        cls,
        file: pytest.File,
        unit: Unit,
        test: Test,
        obtain: Callable[[GoldenItem], Result | None],
        asked: Sequence[str],
    ) -> GoldenItem:
        """`asked` are the names of the file's tests on the command line."""
        # An id that pytest 9.2 makes of a name with brackets equals none that --lf has read.
        nodeid = f"{file.nodeid}::{test.name}" if test.name else file.nodeid
        name = test.name or file.name
        if test.mistakes:
            # pytest selects by name, and a wrong case or file stands for all the tests in it.
            name = next((n for n in asked if test.case in (None, n.partition("[")[0])), name)
        return cls.from_parent(file, name=name, nodeid=nodeid, unit=unit, test=test, obtain=obtain)

    @property
    def is_set_aside(self) -> bool:
        """Whether a conftest.py has marked it to be skipped or to fail."""
        return any(
            mark.name == "skip" or (mark.name in ("skipif", "xfail") and any(mark.args or [True]))
            for mark in self.iter_markers()
        )

    def runtest(self) -> None:
        try:
            self.result = self._obtain(self)
        except UsageError as error:
            self.session.shouldfail = "goldtest cannot run"
            raise pytest.fail.Exception(inert_text(str(error)), pytrace=False) from None
        if self.result is None:
            pytest.skip("left to the xdist controller, which updates the goldens")
        verdicts.announce(self.config, self.result)

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(excinfo.value, verdicts.BadResult):
            return verdicts.explanation(excinfo.value.result)
        if isinstance(excinfo.value, pytest.xfail.Exception) and self.result:
            return verdicts.explanation(self.result)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.test.line - 1, self.test.name or self.path.name


def _markers(unit: Unit, test: Test) -> Iterator[str]:
    yield "golden"
    if test.kind:
        yield test.kind
    # EMIT builds for a GPU and needs none.
    needed = [test.kind] if isinstance(test.subject, PlannedExecution) else []
    if test.mistakes and unit.case:
        # A wrong case has one test, which must not vanish from a selection of its targets.
        needed = [target.name for line in unit.case.execs for target in line.targets]
        names = [*needed, *(line.target.name for line in unit.case.emits)]
        yield from (kind for kind in features.KINDS if kind in names)
    if unit.case:
        for condition in unit.case.conditions:
            if condition.name == "REQUIRES":
                needed += _wanted(condition.expression)
    if any(kind in features.GPU_KINDS for kind in needed):
        yield "gpu"


def _wanted(expression: nodes.Feature | nodes.Logic) -> list[str]:
    """The features that a condition names, less those under a `!`."""
    if isinstance(expression, nodes.Feature):
        return [expression.text]
    operands = () if expression.operator == "!" else expression.operands
    return [name for operand in operands for name in _wanted(operand)]
