"""EXEC: builds the output for one target, runs it, and checks the numbers."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from numbers import Real

from goldtest.case.session import Session
from goldtest.checks.exec import driver, fitting, jobs, probing, reference, sanitizer, showing
from goldtest.checks.exec.context import ExecContext
from goldtest.checks.exec.judge import Judge
from goldtest.checks.exec.reference import Trial
from goldtest.checks.exec.sets import drawn_sets
from goldtest.checks.exec.snapshot import Snapshot
from goldtest.checks.raises import must_raise
from goldtest.engine.monitor import CodeRaised
from goldtest.engine.run import loaded
from goldtest.executors.base import Job, Runner
from goldtest.executors.interpreter import UndefinedResult
from goldtest.failure import Failed, Failure, Kind, Unsupported, mistake
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.references import Outcome
from goldtest.numeric.tolerance import Tolerance
from goldtest.plan.model import Case, PlannedExecution
from goldtest.semantics.outcome import Faulted, Finished
from goldtest.syntax import nodes
from goldtest.tvmapi.runtime import devices


def check(session: Session, execution: PlannedExecution) -> None:
    """Returns if the test passes, and raises a Verdict otherwise."""
    case, line = session.case, execution.directive
    target = None
    if not session.means_interpreter(execution.target):
        target = session.build_target(execution.target)
    tolerance = Tolerance(_limit(session, line.rtol), _limit(session, line.atol))
    _refuse_unused(case)
    if line.driver is not None:
        _check_driven(session, line, driver.driven_job(session, execution, target), tolerance)
        return
    callee = jobs.find_callee(session, line.func, line.span)
    job = jobs.job_of(session, execution, callee, target)
    context = ExecContext(
        session, line, callee, job, tolerance, jobs.sanitize_option(session, line)
    )
    if case.raises_build:
        must_raise(session, case.raises_build, "the build", partial(_build_and_link, session, job))
    elif case.raises_exec:
        sets = drawn_sets(session, callee, context.defining_job)
        with _started(session, job) as runner:
            session.notes.append(f"device: {runner.device}")
            for inputs in sets:
                call = partial(runner.call, inputs.values)
                must_raise(session, case.raises_exec, "the execution", call)
                if devices.lost() and inputs is not sets[-1]:
                    message = "the error left the device unusable, so the later inputs did not run"
                    session.warn(
                        message, case.raises_exec.span, "give each INPUT a case of its own"
                    )
                    break
    else:
        _compare(context)


def _check_driven(session: Session, line: nodes.Exec, job: Job, tolerance: Tolerance) -> None:
    if raises := session.case.raises_build:
        must_raise(session, raises, "the build", partial(_build_and_link, session, job))
    else:
        driver.check(session, line, job, tolerance)


def _started(session: Session, job: Job) -> AbstractContextManager[Runner]:
    return loaded(job, session.builds.of(job, session.monitor), session.monitor)


def _build_and_link(session: Session, job: Job) -> None:
    """Builds, and loads too, since that is where C source meets its compiler."""
    built = session.builds.of(job, session.monitor)
    with contextlib.suppress(Unsupported), loaded(job, built, session.monitor):
        pass


def _compare(context: ExecContext) -> None:
    """Sanitizes the output and checks its numbers, on the usual input sets and the added ones."""
    session, job = context.session, context.job
    usual = fitting.fitted_sets(context)
    direct = [inputs for inputs in usual if not reference.is_stored(session.case, inputs)]
    for inputs in direct:
        if reference.is_written(session.case, inputs):
            # A mistake in a written reference is reported also where there is no device.
            reference.trial(context, inputs)
    finding = sanitizer.first_finding(context, usual)
    _raise_unless_deferred(context, finding)

    judge = Judge(context)
    snapshot = None
    stored: list[Trial] = []
    if len(direct) < len(usual):
        snapshot = Snapshot(context, [inputs for inputs in usual if inputs not in direct])
        stored = _stored_trials(context, snapshot)
    with _started(session, job) as runner:
        session.notes.append(f"device: {runner.device}")
        outcomes = [_check(context, judge, runner, trial) for trial in stored]
        for inputs in direct:
            _check_usual_set(context, judge, runner, inputs)
        if session.options.update:
            _check_meaning_of_stored(context, judge, stored, outcomes)
        if finding is None:
            for inputs in probing.probe_sets(context, direct):
                finding = finding or sanitizer.first_finding(context, [inputs])
                _raise_unless_deferred(context, finding)
                _check(context, judge, runner, reference.trial(context, inputs))
    if finding is None and context.sanitize and not job.sanitize:
        finding = sanitizer.finding_in_build(context, usual)
    if finding is not None:
        raise Failed(finding)
    judge.conclude()
    if snapshot and session.options.update:
        old = snapshot.stored_if_usable()
        if old is None or not all(map(judge.agrees, old, outcomes)):
            session.proposals.append(snapshot.proposal())


def _raise_unless_deferred(context: ExecContext, finding: Failure | None) -> None:
    """Raises Failed for a finding of the sanitizer, so that faulty code is not run.

    The run goes ahead if it is under a device's own sanitizer, or if XFAIL expects another text.
    """
    if finding is None or context.job.sanitize:
        return
    expectation = context.session.expectation
    if expectation is None or expectation.describes(finding):
        raise Failed(finding)


def _stored_trials(context: ExecContext, snapshot: Snapshot) -> list[Trial]:
    """The stored results, or under an update those that would be stored."""
    if not context.session.options.update:
        return snapshot.stored()
    # Nothing is stored on the word of a test that cannot run.
    with _started(context.session, context.job):
        pass
    return snapshot.fresh()


def _check(context: ExecContext, judge: Judge, runner: Runner, trial: Trial) -> Outcome:
    """Runs one set, and judges its results. Raises a Verdict."""
    inputs = trial.inputs
    try:
        outcome = runner.call(inputs.values)
    except UndefinedResult as undefined:
        if not isinstance(context.interpret(context.defining_job, inputs), Finished):
            raise
        message = f"the input is defined here, but after the steps {undefined}"
        blocks = (showing.inputs_block(context, inputs),)
        raise Failed(Failure(Kind.NUMBERS, message, context.job.span, blocks)) from None
    except CodeRaised as raised:
        block = showing.inputs_block(context, inputs)
        raise CodeRaised(
            *(replace(f, blocks=(*f.blocks, block)) for f in raised.failures)
        ) from None
    judge.check(trial, outcome)
    return outcome


def _check_usual_set(context: ExecContext, judge: Judge, runner: Runner, inputs: InputSet) -> None:
    """Checks a set, and again from other initial values where a missing write could hide."""
    trial = reference.trial(context, inputs)
    _check(context, judge, runner, trial)
    for buffers in judge.doubtful(trial):
        other = context.session.once(
            ("contrast", inputs, *buffers), partial(inputs.contrasted, buffers)
        )
        if not isinstance(context.interpret(context.defining_job, other), Faulted):
            _check(context, judge, runner, reference.trial(context, other))


def _check_meaning_of_stored(
    context: ExecContext, judge: Judge, stored: Sequence[Trial], outcomes: Sequence[Outcome]
) -> None:
    """Keeps an update from storing what a fault of TVM's build gives on both sides."""
    for trial, outcome in zip(stored, outcomes, strict=True):
        if context.input_job and isinstance(
            context.interpret(context.input_job, trial.inputs), Finished
        ):
            judge.check(reference.from_input(context, trial.inputs), outcome)


def _limit(session: Session, written: nodes.Value | None) -> float | None:
    if written is None:
        return None
    value = session.evaluate(written)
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
