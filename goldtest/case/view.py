"""Opens a unit in a process that has TVM, and gives the view of it that checks work with."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from goldtest.case import imports, values
from goldtest.case.code import CaseCode
from goldtest.case.steps import CaseSteps
from goldtest.case.targets import CaseTargets
from goldtest.engine.monitor import Monitor
from goldtest.failure import Failure, Kind, Span
from goldtest.memo import Memo
from goldtest.plan.model import Case, Options, Unit
from goldtest.xfail import Expectation


@dataclass(frozen=True)
class CaseView:
    """What a check may ask of its case.

    `shared` holds the work that the unit's tests have in common. `expectation` is the running
    test's XFAIL.
    """

    unit: Unit
    case: Case
    options: Options
    monitor: Monitor
    code: CaseCode
    steps: CaseSteps
    targets: CaseTargets
    shared: Memo
    expectation: Expectation | None = None


class _CaseMonitor(Monitor):
    """Explains errors by the file's own lines."""

    def __init__(self, namespace: Callable[[], dict[str, Any]]) -> None:
        self._namespace = namespace

    def explain(self, kind: Kind, lead: str, error: BaseException, span: Span) -> Failure:
        if values.is_own_error(error, span):
            raise values.as_mistake(error, span, self._namespace()) from error
        return values.explain(kind, lead, error, span, self._namespace())


@contextmanager
def opened(unit: Unit, options: Options) -> Iterator[CaseView]:
    """Lets the unit's code run, and cleans up after it. Nothing runs until it is asked for."""
    case = unit.case
    assert case is not None
    with imports.search_path(unit.source.path, unit.suite.roots), ExitStack() as cleanup:
        monitor: Monitor = _CaseMonitor(lambda: code.namespace)
        code: CaseCode = CaseCode(unit, case, monitor, cleanup)
        targets = CaseTargets(unit, code)
        steps = CaseSteps(case, code, targets, monitor, is_shared=len(unit.tests) > 1)
        yield CaseView(unit, case, options, monitor, code, steps, targets, Memo())
