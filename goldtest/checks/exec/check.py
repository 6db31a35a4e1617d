"""EXEC: builds the output for one target, runs it, and checks the numbers."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from numbers import Real

from goldtest.case.session import Session
from goldtest.checks.exec import jobs, reference
from goldtest.checks.exec.callee import Callee
from goldtest.checks.exec.judge import Judge
from goldtest.checks.exec.reference import Trial
from goldtest.checks.exec.sets import input_sets
from goldtest.checks.exec.snapshot import Snapshot
from goldtest.checks.raises import must_raise
from goldtest.engine.reference import is_reference
from goldtest.engine.run import loaded
from goldtest.executors.base import Job, Runner
from goldtest.failure import Unsupported, mistake
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.references import Outcome
from goldtest.numeric.tolerance import Tolerance
from goldtest.plan.model import Case, Execution
from goldtest.syntax import nodes
from goldtest.tvmapi.runtime import devices


def check(session: Session, execution: Execution) -> None:
    """Returns if the test passes, and raises a Verdict otherwise."""
    case, line = session.case, execution.directive
    target = session.build_target(execution.target)
    tolerance = Tolerance(_limit(session, line.rtol), _limit(session, line.atol))
    _refuse_unused(case)
    callee = jobs.find_callee(session, line.func, line.span)
    job = jobs.job_of(session, execution, callee, target)
    if case.raises_build:
        must_raise(session, case.raises_build, "the build", partial(_build_and_link, session, job))
    elif case.raises_exec:
        sets = input_sets(session, callee)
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
        _compare(session, callee, job, line, tolerance)


def _started(session: Session, job: Job) -> AbstractContextManager[Runner]:
    return loaded(job, session.builds.of(job, session.monitor), session.monitor)


def _build_and_link(session: Session, job: Job) -> None:
    """Builds, and loads too, since that is where C source meets its compiler."""
    built = session.builds.of(job, session.monitor)
    with contextlib.suppress(Unsupported), loaded(job, built, session.monitor):
        pass


def _compare(
    session: Session, callee: Callee, job: Job, line: nodes.Exec, tolerance: Tolerance
) -> None:
    """Runs every input set against its reference. Under an update, proposes a new snapshot."""
    case = session.case
    sets = input_sets(session, callee)
    direct = [inputs for inputs in sets if not reference.is_stored(case, inputs)]
    for inputs in direct:
        if reference.is_written(case, inputs):
            # A mistake in a written reference is reported also where there is no device.
            reference.trial(session, callee, job, inputs)
        elif not case.steps and is_reference(job):
            message = "with no RUN and no REF, EXEC on llvm compares the module with itself"
            raise mistake(message, job.span, "add a REF or a RUN, or take llvm off the line")
    snapshot = None
    stored: list[Trial] = []
    if len(direct) < len(sets):
        snapshot = Snapshot(session, callee, line, [each for each in sets if each not in direct])
        if session.options.update:
            # Nothing is stored on the word of a test that cannot run.
            with _started(session, job):
                pass
            stored = snapshot.fresh(job)
        else:
            stored = snapshot.stored()

    judge = Judge(session, callee, job, tolerance)
    outcomes: list[Outcome] = []
    with _started(session, job) as runner:
        session.notes.append(f"device: {runner.device}")
        for trial in _trials(session, callee, job, judge, stored, direct):
            outcome = runner.call(trial.inputs.values)
            if len(outcomes) < len(stored):
                outcomes.append(outcome)
            if not judge.record(trial, outcome):
                break
    judge.conclude()
    if snapshot and session.options.update:
        old = snapshot.stored_if_usable()
        if old is None or not all(map(judge.agrees, old, outcomes)):
            session.proposals.append(snapshot.proposal(job))


def _trials(
    session: Session,
    callee: Callee,
    job: Job,
    judge: Judge,
    stored: Sequence[Trial],
    direct: Sequence[InputSet],
) -> Iterator[Trial]:
    """Gives the trials in turn. The judge must have recorded each before the next is taken."""
    yield from stored
    for inputs in direct:
        trial = reference.trial(session, callee, job, inputs)
        yield trial
        # A bool that is never written is right half of the time, so start it from the other value.
        for buffers in judge.doubtful(trial):
            key = ("contrast", inputs, *buffers)
            other = session.once(key, partial(inputs.contrasted, buffers))
            yield reference.trial(session, callee, job, other)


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
