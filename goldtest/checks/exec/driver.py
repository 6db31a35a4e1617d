"""EXEC with `driver=`: runs a sequence of calls on the output and on the reference."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from goldtest.case.session import Session
from goldtest.checks.exec import jobs, vacuity
from goldtest.checks.exec.driver_calls import DriverCalls, are_identical, arrays_of
from goldtest.checks.raises import must_raise
from goldtest.diagnose.blame import MOST_BUILT_IN_ORDER, Blame, first_wrong_stage
from goldtest.engine import reference
from goldtest.engine.run import loaded, run
from goldtest.executors.base import Job
from goldtest.failure import Failed, Failure, Undiagnosed, Unsupported, Verdict, mistake
from goldtest.numeric.compare import compare
from goldtest.numeric.dtypes import is_float
from goldtest.numeric.references import RESULT, Outcome, Want
from goldtest.numeric.tolerance import Tolerance
from goldtest.plan.model import PlannedExecution
from goldtest.syntax import nodes
from goldtest.tvmapi.ir import facts
from goldtest.tvmapi.runtime import signatures
from goldtest.tvmapi.types import Module, Target


def driven_job(session: Session, execution: PlannedExecution, target: Target | None) -> Job:
    """The job that runs the line's driver on the output. Raises Mistake."""
    line = execution.directive
    assert line.driver is not None
    span = line.driver.span
    if line.func:
        raise mistake("a driver chooses its functions itself, so func= has no use", line.func.span)
    function = session.evaluate(line.driver)
    if not callable(function):
        raise mistake(f"a driver is a function, not a {type(function).__name__}", span)
    if _only_drivers(session):
        _refuse_inputs(session)
    entry = nodes.Word(_entry(session.output, line), span)
    job = jobs.job_of(session, execution, jobs.find_callee(session, entry, span), target)
    if target is None or job.via == "rpc":
        message = "a driver runs on a build on this machine, not on interp and not over RPC"
        raise mistake(message, span, "give the driver an EXEC line of its own")
    return replace(job, driver=DriverCalls(function, span))


def _only_drivers(session: Session) -> bool:
    """Whether INPUT and REF can be meant for no other EXEC line than a driver's."""
    return all(line.driver for line in session.case.execs)


def _refuse_inputs(session: Session) -> None:
    case = session.case
    for line in case.inputs:
        if case.owns(line.span):
            raise mistake("nothing uses INPUT: a driver makes its own inputs", line.span)
    if case.ref and (case.ref.snapshot or any(argument.key for argument in case.ref.arguments)):
        message = "with a driver, REF is the value that the driver should return"
        raise mistake(message, case.ref.span, "write that alone, with no names and no snapshot")


def _entry(module: Module, line: nodes.Exec) -> str:
    """A public function whose build holds all the others. Raises Mistake."""
    public = facts.public_names(module)
    if not public:
        raise mistake("the module has no public function for the driver to call", line.span)
    return next((name for name in public if signatures.is_relax(module, name)), public[0])


def check(session: Session, line: nodes.Exec, job: Job, tolerance: Tolerance) -> None:
    """Returns if the test passes, and raises a Verdict otherwise."""
    _DriverTest(session, line, job, tolerance).check()


class _DriverTest:
    def __init__(self, session: Session, line: nodes.Exec, job: Job, tolerance: Tolerance) -> None:
        assert isinstance(job.driver, DriverCalls) and line.driver is not None
        self._session, self._line, self._job, self._tolerance = session, line, job, tolerance
        self._driver, self._span = job.driver, line.driver.span
        self._ref = session.case.ref if _only_drivers(session) else None
        self._source = "REF" if self._ref else jobs.INPUT_MODULE

    def check(self) -> None:
        session, job = self._session, self._job
        raises = session.case.raises_exec
        want = None if raises else self._reference()
        with loaded(job, session.builds.of(job, session.monitor), session.monitor) as runner:
            session.notes.append(f"device: {runner.device}")
            if raises:
                must_raise(session, raises, "the execution", partial(runner.call, {}))
                return
            outcome = runner.call({})
        assert want is not None
        if failures := self._failures(outcome, want):
            self._refuse_unrepeatable(want)
            raise Undiagnosed(failures, partial(self._with_cause, failures, want))
        self._refuse_empty(outcome, want)
        vacuity.warn_of_unchecked_functions(session, self._line, self._span, self._driver.called)

    def _reference(self) -> Want:
        """What the driver should return. Raises Mistake."""
        if self._ref:
            self._session.doing("computing the reference", self._ref.span)
            values = tuple(self._session.evaluate(each.value) for each in self._ref.arguments)
            value = values[0] if len(values) == 1 else values
            return Want(value, "written", self._ref.span, uncast=value)
        if not self._session.case.steps and reference.is_reference(self._job):
            message = "with no RUN and no REF, EXEC on llvm compares the module with itself"
            raise mistake(message, self._job.span, "add a REF or a RUN, or take llvm off the line")
        try:
            outcome = self._run(reference.reference_job(self._job_for(self._session.input, None)))
        except (Failed, Unsupported) as verdict:
            message = f"there is no reference: {verdict}"
            raise mistake(message, self._span, "the driver must work on the input too") from None
        if failures := [fault.failure(self._span) for fault in outcome.faults]:
            raise Failed(*(replace(f, message=f"in {self._source}: {f.message}") for f in failures))
        return Want(outcome.values[RESULT], "computed", self._span, generated=True)

    def _job_for(self, module: Module, step: str | None) -> Job:
        func = _entry(module, self._line)
        signature = replace(self._job.signature, relax=signatures.is_relax(module, func))
        subject = f"the output of {step}" if step else jobs.INPUT_MODULE
        job = replace(self._job, module=module, func=func, signature=signature)
        return replace(job, subject=subject, step=step)

    def _run(self, job: Job) -> Outcome:
        return run(job, {}, self._session.monitor, self._session.builds)

    def _failures(self, outcome: Outcome, want: Want) -> list[Failure]:
        compared = compare(outcome, {RESULT: want}, self._tolerance, self._source)
        return [*(fault.failure(self._job.span) for fault in outcome.faults), *compared.failures]

    def _refuse_unrepeatable(self, want: Want) -> None:
        """Raises Mistake if the reference does not even agree with itself."""
        if want.origin == "computed":
            again = self._reference().value
            if not are_identical(again, want.value) and self._failures(
                Outcome({RESULT: again}), want
            ):
                message = "the driver gives other results each time, also on the input module"
                hint = "make its inputs inside it, as with np.random.default_rng(0)"
                raise mistake(message, self._span, hint)

    def _refuse_empty(self, outcome: Outcome, want: Want) -> None:
        """Raises Mistake if the comparison could not have failed."""
        result = outcome.values[RESULT]
        pairs = compare(outcome, {RESULT: want}, self._tolerance, self._source).pairs
        compared = [pair.actual for pair in pairs if pair.actual.size]
        if not self._driver.called:
            problem = "the driver calls no function of the module"
        elif not compared or not arrays_of(result):
            problem = "the driver returns no numbers to compare"
        elif want.generated and any(is_float(a.dtype) and np.isnan(a).all() for a in compared):
            problem = "a result of the driver is all NaN"
        elif self._driver.ignores_the_module(result, facts.public_names(self._job.module)):
            problem = "what the driver returns does not depend on what the module computes"
        else:
            return
        raise mistake(f"{problem}, so this checks nothing", self._span)

    def _with_cause(self, failures: Sequence[Failure], want: Want) -> list[Failure]:
        blame = self._blame(want)
        *others, last = failures
        return [*others, replace(last, blocks=(*last.blocks, *blame.as_blocks()), step=blame.step)]

    def _blame(self, want: Want) -> Blame:
        session, job = self._session, self._job

        def agrees(candidate: Job) -> bool | None:
            try:
                return not self._failures(self._run(candidate), want)
            except Verdict:
                return None

        def agrees_anywhere(module: Module, step: str | None) -> bool | None:
            own = self._job_for(module, step)
            verdict = agrees(reference.reference_job(own))
            return agrees(own) if verdict is None else verdict

        if not reference.is_reference(job) and agrees(reference.reference_job(job)):
            alone = reference.describe(job)
            return Blame(f"only {alone} is wrong: the same module agrees on {reference.NAME}")
        if not session.stages:
            return Blame("")
        input_agrees = not self._ref or agrees_anywhere(session.input, None)
        if input_agrees is False:
            return Blame("the input already disagrees with REF, before any step")
        wrong = first_wrong_stage(
            session.stages, lambda s: agrees_anywhere(s.module, s.step), MOST_BUILT_IN_ORDER
        )
        lines = wrong.lines("computes something else")
        if wrong.unknown or (input_agrees is None and wrong.last_right is None):
            lines.append("the module before it could not be run, so the fault may be older")
        return Blame("\n".join(lines), wrong.stage.step)
