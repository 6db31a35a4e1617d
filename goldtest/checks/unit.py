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
from goldtest.case.session import Session, Supervisor
from goldtest.case.values import evaluate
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
from goldtest.result import (
    Meaning,
    MeaningCheck,
    NewGolden,
    NewTextGolden,
    Result,
    Status,
)
from goldtest.syntax.directives import OwnTest, row_of


def run(unit: Unit, options: Options, supervisor: Supervisor) -> Iterator[Result]:
    """Runs the unit's tests in turn, and gives the result of each."""
    assert unit.case is not None
    if rules.expects_failure(unit.case):
        options = replace(options, update=False)
    session = Session(unit, unit.case, options, supervisor)
    with imports.search_path(unit.source.path, unit.suite.roots), session.cleanup:
        for test in unit.tests:
            session.undo_changes()
            yield _run_test(session, test, supervisor)


def _run_test(session: Session, test: Test, supervisor: Supervisor) -> Result:
    started = time.perf_counter()
    session.notes, session.warnings, session.proposals = [], [], []
    result = test.result(Status.PASS, session.options)
    expectation = None
    try:
        _set_limit(session, session.case, supervisor)
        loading.preload(session.unit)
        conditions = Conditions(session, test)
        _refuse_unsupported(session, test, conditions)
        expectation = session.expectation = conditions.expectation()
        if expectation:
            supervisor.expecting(expectation)
            hidden_typos.check_expected_to_fail(session, test)
        _check(session, test)
    except Unsupported as skipped:
        result = replace(result, status=Status.UNSUPPORTED, reason=str(skipped))
        if skipped.feature in session.options.require:
            message = f"--require {skipped.feature}, but this test cannot run: {skipped}"
            failure = Failure(Kind.REQUIRED, message, session.case.span)
            result = replace(result, status=Status.FAIL, reason="", failures=(failure,))
            expectation = None
    except Undiagnosed as verdict:
        result = replace(result, status=Status.FAIL, failures=verdict.failures)
        supervisor.provisional(_completed(session, result, started), "the cause was not found")
        result = replace(result, failures=_diagnosed(session, verdict))
    except Verdict as verdict:
        status = Status.ERROR if isinstance(verdict, Mistake) else Status.FAIL
        result = replace(result, status=status, failures=verdict.failures)
    except (Exception, SystemExit) as error:
        blocks = (Block("traceback", "".join(traceback.format_exception(error))),)
        message = f"goldtest could not finish this test: {type(error).__name__}: {error}"
        failure = Failure(Kind.INTERNAL, message, session.case.span, blocks)
        result = replace(result, status=Status.ERROR, failures=(failure,))
    result = _completed(session, result, started)
    if _wants_meaning(session, result):
        undecided = MeaningCheck(Meaning.UNDECIDED, "its check crashed or ran out of time")
        supervisor.provisional(replace(result, meaning=undecided), "the meaning was not checked")
        result = replace(result, meaning=check_module("prove").meaning_of_output(session))
    if session.options.list_imports:
        result = replace(result, imported=imports.newly_loaded(session.unit.source.path))
    if expectation:
        session.doing("matching XFAIL's pattern", expectation.span)
        result = expectation.apply(result)
    return result


def _refuse_unsupported(session: Session, test: Test, conditions: Conditions) -> None:
    """Raises Unsupported if the test is not to run here, but Mistake if its text shows one."""
    try:
        conditions.refuse_unsupported()
    except Unsupported:
        hidden_typos.check_skipped(session, test)
        raise


def _wants_meaning(session: Session, result: Result) -> bool:
    """Whether the test's golden differs from its output, or is to change."""
    if not session.case.steps or session.expectation:
        return False
    if any(isinstance(proposal, NewGolden | NewTextGolden) for proposal in result.proposals):
        return True
    return any(failure.kind is Kind.GOLDEN for failure in result.failures)


def _diagnosed(session: Session, verdict: Undiagnosed) -> tuple[Failure, ...]:
    """The failures with their cause, or as they are if looking for it raises."""
    try:
        return tuple(verdict.diagnose())
    except Exception as error:
        session.notes.append(f"the cause was not found: {type(error).__name__}: {error}")
        return verdict.failures


def _completed(session: Session, result: Result, started: float) -> Result:
    """Adds the test's time, notes, warnings and proposals, and its steps' IR if wanted."""
    options = session.options
    steps: tuple[Block, ...] = ()
    if options.print_after_all or (options.keep_steps and result.status.bad):
        steps = step_blocks(session, as_diffs=options.print_after_all)
    return replace(
        result,
        failures=hints.with_spelling_hints(result.failures, session.case),
        seconds=time.perf_counter() - started,
        notes=tuple(dict.fromkeys(session.notes)),
        warnings=tuple(dict.fromkeys([*result.warnings, *session.warnings])),
        proposals=tuple(session.proposals),
        steps=steps,
    )


def _set_limit(session: Session, case: Case, supervisor: Supervisor) -> None:
    if case.timeout is None:
        return
    row = dict(session.unit.params)
    own = case.timeout.names <= row.keys()
    seconds = evaluate(case.timeout, row) if own else session.evaluate(case.timeout)
    if type(seconds) not in (int, float) or not 0 < seconds < float("inf"):
        raise mistake(
            f"TIMEOUT takes a positive number of seconds, not {seconds!r}", case.timeout.span
        )
    supervisor.limit(seconds)


def _check(session: Session, test: Test) -> None:
    """Returns if the test passes."""
    # A wrong CONFIG or TARGET is a mistake even in a test that has no use for it.
    _ = session.settings
    if session.case.target:
        session.target(session.case.target)
    subject = test.subject
    if subject is None:
        _check_ir(session)
        return
    use = row_of(subject.directive if isinstance(subject, PlannedExecution) else subject).use
    assert isinstance(use, OwnTest)
    check_module(use.module).check(session, subject)


def check_module(name: str) -> ModuleType:
    """Imports a module that the table of directives names."""
    return importlib.import_module(f"goldtest.checks.{name}")


def _check_ir(session: Session) -> None:
    """Runs every check, so that one failure hides no other."""
    failures: list[Failure] = []
    wrong = False
    # An update gives a case that checks nothing a golden.
    for name in rules.ir_checks(session.case) or ["expect"]:
        try:
            failures += check_module(name).check(session)
        except (Mistake, Failed) as verdict:
            failures += verdict.failures
            wrong = wrong or isinstance(verdict, Mistake)
            if wrong and rules.expects_failure(session.case):
                break  # A crash in a later check would turn the mistake into an XFAIL.
    if failures:
        raise (Mistake if wrong else Failed)(*dict.fromkeys(failures))


def step_blocks(session: Session, as_diffs: bool) -> tuple[Block, ...]:
    """The input, and the IR after each step that has run."""
    if not session.stages_so_far:
        return ()
    text = shown(session.input)
    blocks = [Block("the input", text)]
    listed = []
    for stage in session.stages_so_far:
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
