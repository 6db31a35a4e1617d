"""Brings results into line with what an update did, and did not do."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from goldtest.failure import Failure, Kind
from goldtest.plan import rules
from goldtest.plan.model import Unit
from goldtest.result import NewSnapshots, NewValues, Result, Status
from goldtest.syntax import nodes
from goldtest.update.edits import Edit


def leave(results: dict[str, Result], name: str, reason: str) -> None:
    """Says why a test's proposal is not taken."""
    result = results[name]
    if not result.proposals:
        return
    what = {NewSnapshots: "snapshot", NewValues: "value"}.get(type(result.proposals[0]), "golden")
    message = f"the {what} is not updated: {reason}"
    result = replace(result, proposals=())
    if what == "golden" and not result.status.bad:  # A text golden that still holds.
        results[name] = replace(result, notes=(*result.notes, message))
        return
    # Nobody is to be told to run the update again.
    failures = [replace(f, updatable=False) for f in result.failures]
    status = result.status if result.status.bad else Status.FAIL
    results[name] = replace(
        result, status=status, failures=(*failures, Failure(Kind.UPDATE, message))
    )


def explain_fixed_golden(unit: Unit, results: dict[str, Result]) -> None:
    """Adds to a failed golden's result why an update cannot rewrite it."""
    result, case = results.get(unit.tests[0].id), unit.case
    if result and case and result.status.bad and not rules.can_update(case):
        if any(failure.kind is Kind.GOLDEN for failure in result.failures):
            why = "the case has an XFAIL" if rules.expects_failure(case) else "code computes it"
            failure = Failure(Kind.UPDATE, f"the golden is not updated: {why}")
            results[result.id] = replace(result, failures=(*result.failures, failure))


def skipped(units: Sequence[Unit], results: Mapping[str, Result]) -> list[str]:
    """The cases whose goldens or snapshots no test has looked at."""
    remarks = {}
    for unit in units:
        case = unit.case
        if case is None:
            continue
        for test in unit.tests:
            is_auto = isinstance(test.subject, nodes.Emit) and test.subject.auto
            is_value = isinstance(test.subject, nodes.Eval)
            stores = test.subject is None or case.has_snapshot or is_auto or is_value
            result = results.get(test.id)
            if stores and result and result.status is Status.UNSUPPORTED:
                name = f"{test.file}::{test.case}"
                remarks[name] = f"skipped {name}, whose golden may now be stale: {result.reason}"
    return list(remarks.values())


def moved(result: Result, path: str, edits: Sequence[Edit]) -> Result:
    """A bad result with the line numbers that its file has after the edits."""
    if not result.status.bad or result.proposals:
        return result

    def line(old: int) -> int:
        return old + sum(len(e.lines) - (e.end - e.start) for e in edits if e.end < old)

    failures = tuple(
        replace(f, span=replace(f.span, line=line(f.span.line)))
        if f.span and f.span.file == path
        else f
        for f in result.failures
    )
    return replace(result, line=line(result.line), failures=failures)
