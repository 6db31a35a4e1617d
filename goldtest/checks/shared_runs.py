"""The interpretations and builds that a unit's EXEC and PROVE tests have in common."""

from __future__ import annotations

from goldtest.case.view import CaseView
from goldtest.judge.runs import Runs


def runs_of(view: CaseView) -> Runs:
    return view.shared.once(Runs, lambda: Runs(view.unit.suite.interpreter_budget, view.monitor))
