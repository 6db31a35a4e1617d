"""An update from start to end, as the command and the pytest plugin both do it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from goldtest.plan.model import Options, Unit
from goldtest.plan.selection import Plan
from goldtest.result import Report
from goldtest.update import decide
from goldtest.update.updater import Approver, Updater, options_for_update


@dataclass(frozen=True)
class Updated:
    """The outcome of an update.

    `report` holds the chosen tests, as they stand once the files are written.
    """

    report: Report
    remarks: Sequence[str]
    patch: bytes


def update(
    plan: Plan,
    options: Options,
    run: Callable[[Sequence[Unit], Options], Report],
    dry_run: bool = False,
    approve: Approver | None = None,
) -> Updated:
    """Runs the chosen tests and writes the goldens that they propose."""
    chosen = {test.id for test in plan.tests}
    updater = Updater(plan.everything, chosen, dry_run, approve)
    units = decide.widen(plan.everything, plan.units)
    report = updater.apply(run(units, options_for_update(options)))
    # The other tests ran only to have their say, which a refusal quotes.
    results = tuple(result for result in report.results if result.id in chosen)
    report = replace(report, results=results, changes_pending=bool(updater.patch))
    return Updated(report, updater.remarks, bytes(updater.patch))
