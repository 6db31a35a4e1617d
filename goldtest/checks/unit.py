"""Runs a unit's tests one by one, and turns what happens into results."""

from __future__ import annotations

import difflib
import importlib
import time
import traceback
from collections.abc import Iterator
from dataclasses import replace
from types import ModuleType

from goldtest.case import hidden_typos, hints, imports, loading
from goldtest.case.conditions import Conditions
from goldtest.case.values import evaluate
from goldtest.case.view import CaseView, opened
from goldtest.checks.findings import Findings, Found
from goldtest.engine.pipeline import shown
from goldtest.failure import (
    Block,
    Failed,
    Failure,
    Kind,
    Mistake,
    Undiagnosed,
    Unsupported,
    Verdict,
    mistake,
)
from goldtest.plan import rules
from goldtest.plan.model import Case, Options, PlannedExecution, Test, Unit
from goldtest.process import channel
from goldtest.process.endings import TimeLimit
from goldtest.result import (
    Meaning,
    MeaningCheck,
    NewSnapshots,
    NewValues,
    Provisional,
    Result,
    Status,
)
from goldtest.syntax.directives import OwnTest, row_of


def run(unit: Unit, options: Options) -> Iterator[Result]:
    """Runs the unit's tests in turn, and gives the result of each.

    On the way it tells the parent process what that needs to judge a test that dies.
    """
    assert unit.case is not None
    if rules.expects_failure(unit.case):
        options = replace(options, update=False)
    with opened(unit, options) as view:
        for test in unit.tests:
            if view.steps.undo_later_changes():
                # What was computed since may have seen the change, or hold the changed array.
                view.shared.clear()
            yield _run_test(view, test)


def _run_test(view: CaseView, test: Test) -> Result:
    started = time.perf_counter()
    findings = Findings()
    result = test.result(Status.PASS, view.options)
    try:
        _set_limit(view, view.case)
        loading.require_its_tvm(view.unit)
        loading.preload(view.unit)
        conditions = Conditions(view, test)
        findings.collect(_refuse_unsupported(view, test, conditions))
        if expectation := conditions.expectation():
            view = replace(view, expectation=expectation)
            channel.tell(expectation)
            findings.collect(hidden_typos.check_expected_to_fail(view, test))
        _check(view, test, findings)
    except Unsupported as skipped:
        result = replace(result, status=Status.UNSUPPORTED, reason=str(skipped))
        if skipped.feature in view.options.require:
            message = f"--require {skipped.feature}, but this test cannot run: {skipped}"
            failure = Failure(Kind.REQUIRED, message, view.case.span)
            result = replace(result, status=Status.FAIL, reason="", failures=(failure,))
            view = replace(view, expectation=None)
    except Undiagnosed as verdict:
        result = replace(result, status=Status.FAIL, failures=verdict.failures)
        provisional = _completed(view, result, findings, started)
        channel.tell(Provisional(provisional, "the cause was not found"))
        try:
            result = replace(result, failures=tuple(verdict.diagnose()))
        except Exception as error:
            findings.notes.append(f"the cause was not found: {type(error).__name__}: {error}")
    except Verdict as verdict:
        status = Status.ERROR if isinstance(verdict, Mistake) else Status.FAIL
        result = replace(result, status=status, failures=verdict.failures)
    except (Exception, SystemExit) as error:
        blocks = (Block("traceback", "".join(traceback.format_exception(error))),)
        message = f"goldtest could not finish this test: {type(error).__name__}: {error}"
        failure = Failure(Kind.INTERNAL, message, view.case.span, blocks)
        result = replace(result, status=Status.ERROR, failures=(failure,))
    result = _completed(view, result, findings, started)
    if _wants_meaning(view, result):
        undecided = MeaningCheck(Meaning.UNDECIDED, "its check crashed or ran out of time")
        channel.tell(Provisional(replace(result, meaning=undecided), "the meaning was not checked"))
        result = check_module("prove").with_meaning(view, result)
    if view.options.list_imports:
        result = replace(result, imported=imports.newly_loaded(view.unit.source.path))
    if view.expectation:
        view.monitor.doing("matching XFAIL's pattern", view.expectation.span)
        result = view.expectation.apply(result)
    return result


def _refuse_unsupported(view: CaseView, test: Test, conditions: Conditions) -> Found:
    """Raises Unsupported if the test is not to run here, but Mistake if its text shows one."""
    try:
        conditions.refuse_unsupported()
    except Unsupported:
        yield from hidden_typos.check_skipped(view, test)
        raise


def _wants_meaning(view: CaseView, result: Result) -> bool:
    """Whether the test's golden differs from its output, or is to change."""
    if not view.case.steps or view.expectation:
        return False
    if any(not isinstance(proposal, NewSnapshots | NewValues) for proposal in result.proposals):
        return True
    return any(failure.kind is Kind.GOLDEN for failure in result.failures)


def _completed(view: CaseView, result: Result, findings: Findings, started: float) -> Result:
    """Adds the test's time, notes, warnings and proposals, and its steps' IR if wanted."""
    options = view.options
    steps: tuple[Block, ...] = ()
    if options.print_after_all or (options.keep_steps and result.status.bad):
        steps = step_blocks(view, as_diffs=options.print_after_all)
    return replace(
        result,
        failures=hints.with_spelling_hints(result.failures, view.case),
        seconds=time.perf_counter() - started,
        notes=tuple(dict.fromkeys([*view.steps.notes, *findings.notes])),
        warnings=tuple(dict.fromkeys([*result.warnings, *findings.warnings])),
        proposals=tuple(findings.proposals),
        steps=steps,
        with_tvm_alone=findings.with_tvm_alone,
    )


def _set_limit(view: CaseView, case: Case) -> None:
    if case.timeout is None:
        return
    row = dict(view.unit.params)
    own = case.timeout.names <= row.keys()
    seconds = evaluate(case.timeout, row) if own else view.code.evaluate(case.timeout)
    if type(seconds) not in (int, float) or not 0 < seconds < float("inf"):
        raise mistake(
            f"TIMEOUT takes a positive number of seconds, not {seconds!r}", case.timeout.span
        )
    channel.tell(TimeLimit(seconds))


def _check(view: CaseView, test: Test, findings: Findings) -> None:
    """Returns if the test passes."""
    # A wrong CONFIG or TARGET is a mistake even in a test that has no use for it.
    _ = view.steps.environment
    subject = test.subject
    if subject is None:
        _check_ir(view, findings)
    else:
        use = row_of(subject.directive if isinstance(subject, PlannedExecution) else subject).use
        assert isinstance(use, OwnTest)
        findings.collect(check_module(use.module).check(view, subject))
    if findings.failures:
        raise Failed(*dict.fromkeys(findings.failures))


def check_module(name: str) -> ModuleType:
    """Imports a module that the table of directives names."""
    return importlib.import_module(f"goldtest.checks.{name}")


def _check_ir(view: CaseView, findings: Findings) -> None:
    """Runs every check, so that one failure hides no other. Raises Mistake if any does."""
    is_wrong = False
    # An update gives a case that checks nothing a golden.
    for name in rules.ir_checks(view.case) or ["expect"]:
        try:
            findings.collect(check_module(name).check(view))
        except (Mistake, Failed) as verdict:
            findings.failures += verdict.failures
            is_wrong = is_wrong or isinstance(verdict, Mistake)
            if is_wrong and rules.expects_failure(view.case):
                break  # A crash in a later check would turn the mistake into an XFAIL.
    if is_wrong:
        raise Mistake(*dict.fromkeys(findings.failures))


def step_blocks(view: CaseView, as_diffs: bool) -> tuple[Block, ...]:
    """The input, and the IR after each step that has run."""
    if not view.steps.stages_so_far:
        return ()
    model = view.code.model
    text = "".join(f"{node.text}\n" for node in model.nodes) if model else shown(view.code.input)
    blocks = [Block("the input", text)]
    listed = []
    for stage in view.steps.stages_so_far:
        if as_diffs and stage.inner:
            listed += [(f"{stage.step}: {each.step}", each.module) for each in stage.inner]
        else:
            listed.append((stage.step, stage.module))
    for name, module in listed:
        before, text = text, shown(module)
        block = Block(f"after {name}", text)
        if as_diffs:
            diff = list(difflib.unified_diff(before.split("\n"), text.split("\n"), lineterm=""))
            block = Block(block.title, "\n".join(diff[2:]) or "(prints the same)", "diff")
        blocks.append(block)
    return tuple(blocks)
