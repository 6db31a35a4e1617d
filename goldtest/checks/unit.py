"""Runs a unit's tests one by one, and turns what happens into results."""

from __future__ import annotations

import difflib
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Protocol

from goldtest.case import imports, loading
from goldtest.case.conditions import Judge
from goldtest.case.session import Monitor, Session
from goldtest.case.steps import shown
from goldtest.case.values import evaluate
from goldtest.checks import emit, expect, patterns, raises, verify
from goldtest.checks.exec import check as execute
from goldtest.failure import Block, Failed, Failure, Kind, Mistake, Unsupported, Verdict, mistake
from goldtest.plan import rules
from goldtest.plan.model import Case, Execution, Options, Test, Unit
from goldtest.result import Result, Status
from goldtest.xfail import Expectation

IR_CHECKS: tuple[Callable[[Session], list[Failure]], ...] = (
    raises.check,
    expect.check,
    patterns.check,
    verify.check,
)


class Supervisor(Monitor, Protocol):
    """Whoever judges the test if this process cannot."""

    def limit(self, seconds: float) -> None: ...

    def expecting(self, expectation: Expectation) -> None: ...


def run(unit: Unit, options: Options, supervisor: Supervisor) -> Iterator[Result]:
    assert unit.case is not None
    if rules.expects_failure(unit.case):
        options = replace(options, update=False)
    session = Session(unit, unit.case, options, supervisor)
    with imports.search_path(unit.source.path, unit.suite.roots), session.cleanup:
        for test in unit.tests:
            yield _run_test(session, test, supervisor)


def _run_test(session: Session, test: Test, supervisor: Supervisor) -> Result:
    started = time.perf_counter()
    session.notes, session.proposals = [], []
    result = test.result(Status.PASS, session.options)
    expectation = None
    try:
        _set_limit(session, session.case, supervisor)
        loading.preload(session.unit)
        judge = Judge(session, test)
        judge.refuse_unsupported()
        if expectation := judge.expectation():
            supervisor.expecting(expectation)
        _check(session, test)
    except Unsupported as skipped:
        result = replace(result, status=Status.UNSUPPORTED, reason=str(skipped))
        if skipped.feature in session.options.require:
            message = f"--require {skipped.feature}, but this test cannot run: {skipped}"
            failure = Failure(Kind.REQUIRED, message, session.case.span)
            result = replace(result, status=Status.FAIL, reason="", failures=(failure,))
            expectation = None
    except Verdict as verdict:
        status = Status.ERROR if isinstance(verdict, Mistake) else Status.FAIL
        result = replace(result, status=status, failures=verdict.failures)
    except (Exception, SystemExit) as error:
        blocks = (Block("traceback", "".join(traceback.format_exception(error))),)
        message = f"goldtest could not finish this test: {type(error).__name__}: {error}"
        failure = Failure(Kind.INTERNAL, message, session.case.span, blocks)
        result = replace(result, status=Status.ERROR, failures=(failure,))
    options = session.options
    wants_steps = options.print_after_all or (options.keep_steps and result.status.bad)
    result = replace(
        result,
        seconds=time.perf_counter() - started,
        notes=tuple(dict.fromkeys(session.notes)),
        proposals=tuple(session.proposals),
        steps=step_blocks(session, as_diffs=options.print_after_all) if wants_steps else (),
        imported=imports.newly_loaded(session.unit.source.path) if options.list_imports else (),
    )
    if expectation:
        session.doing("matching XFAIL's pattern", expectation.span)
        result = expectation.apply(result)
    return result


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
    if isinstance(test.subject, Execution):
        execute.check(session, test.subject)
    elif test.subject is not None:
        emit.check(session, test.subject)
    else:
        _check_ir(session)


def _check_ir(session: Session) -> None:
    """Runs every check, so that one failure hides no other."""
    failures: list[Failure] = []
    wrong = False
    for check in IR_CHECKS:
        try:
            failures += check(session)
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
    for stage in session.stages_so_far:
        before, text = text, shown(stage.module)
        block = Block(f"after {stage.step.text}", text)
        if as_diffs:
            diff = list(difflib.unified_diff(before.split("\n"), text.split("\n"), lineterm=""))
            block = Block(block.title, "\n".join(diff[2:]) or "(prints the same)", "diff")
        blocks.append(block)
    return tuple(blocks)
