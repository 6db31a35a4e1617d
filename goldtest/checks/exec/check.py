"""EXEC: builds the output for one target, runs it, and has the judge check the numbers."""

from __future__ import annotations

import contextlib
import math
from dataclasses import replace
from functools import partial
from numbers import Real

from goldtest.case.view import CaseView
from goldtest.checks.exec import driver, jobs, other_functions, questions, vacuity
from goldtest.checks.exec.snapshot import Snapshot
from goldtest.checks.findings import Found, RunNote, WithTvmAlone
from goldtest.checks.raises import must_raise
from goldtest.engine.run import loaded
from goldtest.executors.base import Job
from goldtest.failure import Failure, Unsupported, mistake
from goldtest.judge.inputs import InputPlan
from goldtest.judge.runs import Runs
from goldtest.judge.verdict import Judge, Rules
from goldtest.numeric.tolerance import Tolerance
from goldtest.plan.model import Case, PlannedExecution
from goldtest.syntax import nodes
from goldtest.tvmapi.runtime import devices


def check(view: CaseView, execution: PlannedExecution) -> Found:
    """Runs the output as the line says, and checks what it computes or raises."""
    case, line = view.case, execution.directive
    target = None
    if not view.targets.is_interpreter(execution.target):
        target = view.targets.for_build(execution.target)
    tolerance = Tolerance(_limit(view, line.rtol), _limit(view, line.atol))
    _refuse_unused(case)
    plan = driver.plan_of(view, line) if line.driver else questions.plan_of(view, line)
    job = jobs.job_of(view, execution, plan.question, target)
    if case.raises_build:
        build = partial(_build_and_link, plan.question.runs, job)
        must_raise(view, case.raises_build, "the build", build)
    elif case.raises_exec:
        yield from _must_raise_on_each_set(view, case.raises_exec, plan, job)
    else:
        rules = Rules(tolerance, jobs.sanitize_option(view, line), partial(_is_unexpected, view))
        rules = replace(rules, compares_effects="new_meaning" not in case.allow)
        yield from _compare(view, line, plan, job, rules)


def _build_and_link(runs: Runs, job: Job) -> None:
    """Builds, and loads too, since that is where C source meets its compiler."""
    built = runs.built(job)
    with contextlib.suppress(Unsupported), loaded(job, built, runs.monitor):
        pass


def _must_raise_on_each_set(
    view: CaseView, raises: nodes.Raises, plan: InputPlan, job: Job
) -> Found:
    sets = plan.drawn
    with plan.question.runs.started(job) as runner:
        yield RunNote(f"device: {runner.device}")
        for inputs in sets:
            must_raise(view, raises, "the execution", partial(runner.call, inputs.values))
            if devices.lost() and inputs is not sets[-1]:
                raise Unsupported(
                    "the error left the device unusable, so the later inputs did not run; "
                    "give each INPUT a case of its own"
                )


def _is_unexpected(view: CaseView, finding: Failure) -> bool:
    """Whether the test has an XFAIL that expects another failure, which the run may then show."""
    return view.expectation is not None and not view.expectation.describes(finding)


def _compare(view: CaseView, line: nodes.Exec, plan: InputPlan, job: Job, rules: Rules) -> Found:
    """Has the judge check the function, and then makes sure that this has checked something."""
    judge = Judge(plan.question, plan, job, rules)
    snapshot = Snapshot(view, line, plan, job) if plan.question.specification.stored else None
    try:
        if line.driver:
            called = driver.check(judge, plan, job)
        else:
            judge.check(snapshot.trials() if snapshot else ())
            called = list(plan.question.subject.names)
        proposals = snapshot.proposals(judge) if snapshot and view.options.update else []
    finally:
        yield from map(RunNote, judge.checked.notes)
        if judge.checked.with_tvm_alone:
            yield WithTvmAlone()
    if not line.driver:
        vacuity.refuse_empty(plan.question, judge.checked, rules)
        yield from vacuity.gaps(plan, judge.checked, rules.tolerance, line)
    yield from other_functions.check(view, line, called, job, rules)
    yield from proposals


def _limit(view: CaseView, written: nodes.Value | None) -> float | None:
    if written is None:
        return None
    value = view.code.evaluate(written)
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise mistake(f"a tolerance is a finite number from 0 up, not {value!r}", written.span)
    return float(value)


def _refuse_unused(case: Case) -> None:
    """Raises Mistake for a case's own INPUT or REF that nothing uses."""
    arrows = [line for line in case.inputs if line.results is not None]
    unused: list[tuple[nodes.Directive | None, str]] = []
    if case.raises_build:
        unused = [(line, "INPUT: the build is to raise") for line in case.inputs]
    elif case.raises_exec:
        unused = [(line, "the results after =>: the execution is to raise") for line in arrows]
        unused.append((case.ref, "REF: the execution is to raise"))
    elif arrows and len(arrows) == len(case.inputs):
        unused = [(case.ref, "REF: every INPUT has its results after =>")]
    for directive, what in unused:
        if directive is not None and case.owns(directive.span):
            raise mistake(f"nothing uses {what}", directive.span)
