"""Finds the test that an id means, and a file that stands alone and fails as that test does."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from goldtest.bug import Bug, bug_of
from goldtest.failure import Kind
from goldtest.plan import selection
from goldtest.plan.model import Unit
from goldtest.reduce import same_bug
from goldtest.reduce.answers import INSPECTION
from goldtest.reduce.extraction import Extraction
from goldtest.reduce.mutators.functions import only_function
from goldtest.reduce.reduction import (
    NotReducible,
    positions_to_start_from,
    require_bug,
    require_steady,
    starting_from,
)
from goldtest.reduce.reproducer import Reproducer
from goldtest.reduce.runs import TrialRunner
from goldtest.reduce.same_bug import Confirmed
from goldtest.result import Result, Status

_WRONG_RESULTS = (Kind.NUMBERS, Kind.MEMORY, Kind.REFUTED)


@dataclass(frozen=True)
class BadTest:
    """A unit of one test, without its XFAIL, and the result of that."""

    unit: Unit
    result: Result


def first_bad_test(test_id: str, runner: TrialRunner, on_trial: Callable[[str], None]) -> BadTest:
    """The first test under an id that is bad, or else the first that is expected to fail.

    Raises UsageError for an unknown id, and NotReducible if no test fails.
    """
    plan = selection.choose([test_id], prove=runner.options.prove)
    units = [replace(unit, tests=(test,)) for unit in plan.units for test in unit.tests]
    results = []
    expected: list[Unit] = []
    for unit in units:
        on_trial(f"running {unit.tests[0].id}")
        results.append(runner.run_unit(unit))
        if results[-1].status is Status.XFAIL:
            expected.append(unit)
        elif results[-1].status.bad and results[-1].status is not Status.XPASS:
            return BadTest(_without_xfail(unit), results[-1])
    if expected:
        unit = _without_xfail(expected[0])
        return BadTest(unit, runner.run_unit(unit))
    if all(result.status is Status.UNSUPPORTED for result in results):
        raise NotReducible(f"it cannot run here: {results[0].reason}")
    raise NotReducible("it passes" if len(results) == 1 else "none of its tests fails")


def _without_xfail(unit: Unit) -> Unit:
    if unit.case is None:
        return unit
    conditions = tuple(each for each in unit.case.conditions if each.name != "XFAIL")
    return replace(unit, case=replace(unit.case, conditions=conditions))


def first_reproducer(
    bad: BadTest, runner: TrialRunner, stem: str, on_trial: Callable[[str], None]
) -> Confirmed:
    """The first form of the test that fails as it does, and each time. Raises NotReducible."""
    bug = require_bug(bad.result)
    extraction = Extraction(bad.unit, bug, round(bad.result.seconds))
    wanted = extraction.bug()
    seconds = max(bad.result.seconds * 4, runner.options.timeout or 120)
    last = None
    for reproducer in _reproducers(bad, bug, extraction, runner, stem):
        on_trial("making the test stand alone")
        last = runner.run(reproducer, seconds)
        found = bug_of(last.failures)
        if found is not None and wanted.is_shown_by(found):
            if bug.kind is Kind.NUMBERS and same_bug.has_written_reference(reproducer):
                _require_agreement(runner.run(same_bug.reference_check(reproducer), seconds))
            require_steady(runner, runner.unit_of(reproducer), last)
            return Confirmed(reproducer, last, found)
    require_steady(runner, bad.unit, bad.result, at_least=1)
    outcome = "nothing"
    if last is not None:
        outcome = last.failures[0].message if last.failures else last.status.value
    raise NotReducible(
        "it fails only in its own file and suite, or only sometimes; "
        f"taken out of them, it gives: {outcome}"
    )


def _require_agreement(check: Result) -> None:
    if check.status is Status.PASS:
        return
    why = check.failures[0].message if check.failures else check.reason
    raise NotReducible(
        "it fails only against its written reference, and the input itself is not known to give"
        f" those results, so nothing says what a smaller module should compute: {why}"
    )


def _reproducers(
    bad: BadTest, bug: Bug, extraction: Extraction, runner: TrialRunner, stem: str
) -> Iterator[Reproducer]:
    """Single functions of a large module come first, since a trial of all of it is slow."""
    unit = bad.unit
    assert unit.case is not None
    steps = [step.text for step in unit.case.steps]
    position = positions_to_start_from(steps, bug)[0]
    can_run_step = bug.step in steps and bug.kind in _WRONG_RESULTS
    parts = runner.ask(f"{INSPECTION}:suspect_functions", unit, position, stem, can_run_step)
    for part in parts or ():
        whole = starting_from(next(extraction.reproducers(part)), position, part)
        yield only_function(whole, part.function) or whole

    module = runner.ask(f"{INSPECTION}:module_after", unit, 0, stem)
    if module is not None:
        yield from extraction.reproducers(module)
    else:
        for text in runner.ask(f"{INSPECTION}:onnx_texts", unit) or ():
            yield from extraction.reproducers(text)
    yield from extraction.reproducers(None)
