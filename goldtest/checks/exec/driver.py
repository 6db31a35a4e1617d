"""EXEC with `driver=`: has the judge take a sequence of calls for one function."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from goldtest.case.view import CaseView
from goldtest.checks.exec import questions
from goldtest.checks.exec.driver_calls import DriverCalls
from goldtest.checks.shared_runs import runs_of
from goldtest.executors.base import Job
from goldtest.failure import Span, Undiagnosed, Verdict, mistake
from goldtest.judge.inputs import InputPlan
from goldtest.judge.question import Question
from goldtest.judge.subject import driven
from goldtest.judge.verdict import Checked, Judge
from goldtest.numeric.compare import compare
from goldtest.numeric.dtypes import is_float
from goldtest.numeric.pairing import Changed
from goldtest.numeric.references import RESULT, Outcome
from goldtest.numeric.tolerance import Tolerance
from goldtest.syntax import nodes
from goldtest.tvmapi.ir import facts


def plan_of(view: CaseView, line: nodes.Exec) -> InputPlan:
    """The plan whose one set runs the line's driver. Raises a Verdict."""
    assert line.driver is not None
    case, span = view.case, line.driver.span
    if line.func:
        raise mistake("a driver chooses its functions itself, so func= has no use", line.func.span)
    function = view.code.evaluate(line.driver)
    if not callable(function):
        raise mistake(f"a driver is a function, not a {type(function).__name__}", span)
    specification = questions.bare_specification(view)
    # INPUT and REF are the driver's only if they can be meant for no other line.
    if all(each.driver for each in case.execs):
        _refuse_inputs(view)
        if case.ref:
            ref = questions.written(view, case.ref.arguments, case.ref.span, ())
            specification = replace(specification, ref=ref)
    if view.code.model and specification.ref is None:
        raise mistake("a driver cannot call a model, so there is no reference", span, "add a REF")
    try:
        calls = DriverCalls(function, span)
        subject = driven(view.steps.first_module, view.steps.stages, calls, span)
    except Changed as change:
        raise mistake(str(change), line.span) from None
    return InputPlan(Question(subject, specification, runs_of(view)))


def _refuse_inputs(view: CaseView) -> None:
    case = view.case
    for line in case.inputs:
        if case.owns(line.span):
            raise mistake("nothing uses INPUT: a driver makes its own inputs", line.span)
    if case.ref and (case.ref.snapshot or any(argument.key for argument in case.ref.arguments)):
        message = "with a driver, REF is the value that the driver should return"
        raise mistake(message, case.ref.span, "write that alone, with no names and no snapshot")


def check(judge: Judge, plan: InputPlan, job: Job) -> list[str]:
    """Gives the functions that the driver calls, if all is well. Raises a Verdict otherwise."""
    driver, span = job.driver, plan.question.subject.span
    assert isinstance(driver, DriverCalls)
    try:
        judge.check()
    except Undiagnosed:
        _refuse_unrepeatable(plan)
        raise
    # The driver remembers its latest run, which may have been one of the judge's own.
    outcome = plan.question.runs.run(job, {})
    _refuse_empty(driver, job, outcome, judge.checked, span)
    return driver.called


def _refuse_unrepeatable(plan: InputPlan) -> None:
    """Raises Mistake if the input does not even agree with itself."""
    (inputs,) = plan.usual
    if plan.question.specification.ref is not None:
        return
    try:
        first, again = (plan.references.from_build(inputs).reference for _ in range(2))
    except Verdict:
        return
    if compare(Outcome({RESULT: again[RESULT].value}), first, Tolerance(), "").failures:
        message = "the driver gives other results each time, also on the input module"
        hint = "make its inputs inside it, as with np.random.default_rng(0)"
        raise mistake(message, plan.question.subject.span, hint)


def _refuse_empty(
    driver: DriverCalls, job: Job, outcome: Outcome, checked: Checked, span: Span
) -> None:
    """Raises Mistake if the comparison could not have failed."""
    compared = [pair for pair in checked.usual if pair.actual.size]
    floats = [
        pair.actual for pair in compared if pair.want.generated and is_float(pair.actual.dtype)
    ]
    if not driver.called:
        problem = "the driver calls no function of the module"
    elif not compared:
        problem = "the driver returns no numbers to compare"
    elif any(np.isnan(array).all() for array in floats):
        problem = "a result of the driver is all NaN"
    elif driver.ignores_the_module(outcome.values[RESULT], facts.public_names(job.module)):
        problem = "what the driver returns does not depend on what the module computes"
    else:
        return
    raise mistake(f"{problem}, so this checks nothing", span)
