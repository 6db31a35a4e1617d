"""EXEC: builds the output for one target, runs it in one way, and checks the numbers."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from numbers import Real

from goldtest.case.session import Session
from goldtest.checks.exec import blame, reference
from goldtest.checks.exec.callee import Callee, find
from goldtest.checks.exec.judge import Judge
from goldtest.checks.exec.reference import Trial
from goldtest.checks.exec.runs import Run, build_target, must_raise
from goldtest.checks.exec.snapshot import Snapshot
from goldtest.executors.base import Job, Runner
from goldtest.failure import Unsupported, mistake
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.references import Outcome
from goldtest.numeric.tolerance import Tolerance
from goldtest.plan.model import Case, Execution
from goldtest.suite import NamedTarget
from goldtest.syntax import nodes
from goldtest.tvmapi.runtime import targets


def check(session: Session, execution: Execution) -> None:
    """Returns if the test passes, and raises a Verdict otherwise."""
    case, line = session.case, execution.directive
    target = build_target(session, execution.target)
    tolerance = Tolerance(_limit(session, line.rtol), _limit(session, line.atol))
    _refuse_unused(case)
    callee = find(session, line)
    job = _with_options(
        session, execution, callee.job(session.output, target, execution.target.span)
    )
    run = Run(session, job)
    if case.raises_build:
        must_raise(session, case.raises_build, "the build", partial(_build_and_load, run))
    elif case.raises_exec:
        sets = callee.sets
        with run.started() as runner:
            session.notes.append(f"device: {runner.device}")
            for inputs in sets:
                call = partial(run.call, runner, inputs)
                must_raise(session, case.raises_exec, "the execution", call)
    else:
        _compare(callee, run, line, tolerance)


def _build_and_load(run: Run) -> None:
    run.build()
    # Linking is where C source meets its compiler. Only a device is not needed.
    try:
        with run.started():
            pass
    except Unsupported:
        return


def _compare(callee: Callee, run: Run, line: nodes.Exec, tolerance: Tolerance) -> None:
    session, job = callee.session, run.job
    direct = [inputs for inputs in callee.sets if not reference.is_stored(callee, inputs)]
    for inputs in direct:
        if reference.spelling(callee, inputs) is not None:
            # A mistake in a written reference is reported also where there is no device.
            reference.trial(callee, inputs)
        elif not session.case.steps and blame.is_plain(job, bool(session.case.config)):
            message = "with no RUN and no REF, EXEC on llvm compares the module with itself"
            raise mistake(message, job.span, "add a REF or a RUN, or take llvm off the line")

    ref, updating = session.case.ref, session.options.update
    snapshot = Snapshot(callee, line, ref) if ref and len(direct) < len(callee.sets) else None
    stored: list[Trial] = []
    if snapshot and not updating:
        stored = snapshot.stored()
    elif snapshot:
        # Nothing is stored on the word of a test that cannot run.
        with run.started():
            pass
        stored = snapshot.fresh(job)

    judge = Judge(callee, job, tolerance)
    outcomes: list[Outcome] = []
    with run.started() as runner:
        session.notes.append(f"device: {runner.device}")
        for trial, outcome in _runs(callee, run, runner, judge, stored, direct):
            if snapshot and len(outcomes) < len(stored):
                outcomes.append(outcome)
            if not judge.record(trial, outcome):
                break
    judge.conclude()
    if snapshot and updating:
        old = snapshot.stored_if_usable()
        if old is None or not all(map(judge.agrees, old, outcomes)):
            session.proposals.append(snapshot.proposal(job))


def _runs(
    callee: Callee,
    run: Run,
    runner: Runner,
    judge: Judge,
    stored: list[Trial],
    direct: list[InputSet],
) -> Iterator[tuple[Trial, Outcome]]:
    for trial in stored:
        yield trial, run.call(runner, trial.inputs)
    for inputs in direct:
        trial = reference.trial(callee, inputs)
        yield trial, run.call(runner, inputs)
        # A bool that is never written is right half of the time, so start it from the other value.
        for buffers in judge.doubtful(trial):
            key = "contrast", id(inputs), *buffers
            other = callee.session.once(key, partial(inputs.contrasted, buffers))
            yield reference.trial(callee, other), run.call(runner, other)


def _limit(session: Session, written: nodes.Value | None) -> float | None:
    if written is None:
        return None
    value = session.evaluate(written)
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise mistake(f"a tolerance is a finite number from 0 up, not {value!r}", written.span)
    return float(value)


def _refuse_unused(case: Case) -> None:
    """What a case inherits may be there for the header's other cases, so only its own counts."""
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


def _with_options(session: Session, execution: Execution, job: Job) -> Job:
    line = execution.directive
    if line.vm and not job.signature.relax:
        raise mistake(
            f"vm= is for Relax functions, and '{job.func}' is a PrimFunc", line.vm[0].span
        )
    named = _named(session, execution.target)
    remote = named is not None and bool(named.tracker or named.key)
    via = "rpc" if remote and not line.via else execution.via
    job = replace(
        job, via=via, vm=execution.vm or "bytecode", named=named, seconds=_seconds(session)
    )
    if line.sanitize is None:
        return job
    sanitize = session.evaluate(line.sanitize)
    if not isinstance(sanitize, bool):
        raise mistake(f"sanitize is True or False, not {sanitize!r}", line.sanitize.span)
    kinds = {targets.kind_of(session.target(each)) for each in line.targets}
    if sanitize and ("opencl" not in kinds or (via == "rpc" and job.kind == "opencl")):
        message = "sanitize=True takes an opencl target that runs on this machine"
        raise mistake(message, line.sanitize.span)
    if sanitize and job.kind != "opencl":
        session.notes.append("not sanitized: only opencl can be")
    return replace(job, sanitize=sanitize and job.kind == "opencl")


def _named(session: Session, ref: nodes.TargetRef) -> NamedTarget | None:
    """The target's table in goldtest.toml, also where a PARAM or a Python name holds its name."""
    tables = session.unit.suite.targets
    if ref.quoted or (
        ref.name not in session.unit.params and ref.name in {*tables, *targets.kinds()}
    ):
        return tables.get(ref.name)
    held = session.unit.params.get(ref.name, session.namespace.get(ref.name))
    return tables.get(held) if isinstance(held, str) else None


def _seconds(session: Session) -> float:
    """The test's time limit, after which a farm takes its device back from a hung kernel."""
    own = session.case.timeout and session.evaluate(session.case.timeout)
    return float(own or session.options.timeout or session.unit.suite.timeout or Job.seconds)
