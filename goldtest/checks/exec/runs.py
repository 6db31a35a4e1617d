"""Builds and runs, with TVM's exceptions turned into failures."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace
from typing import Any

from goldtest import executors, filecheck
from goldtest.case import values
from goldtest.case.session import Session
from goldtest.executors.base import Job, Runner
from goldtest.failure import Block, Failed, Failure, Kind, Mistake, Span
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.references import Outcome
from goldtest.syntax import nodes
from goldtest.tvmapi.ir import errors
from goldtest.tvmapi.runtime import devices, targets
from goldtest.tvmapi.runtime.build import Built


class Raised(Failed):
    """The code under test raised. `text` is what RAISES-BUILD and RAISES-EXEC match."""

    def __init__(self, failure: Failure, text: str) -> None:
        super().__init__(failure)
        self.text = text


@contextmanager
def attempt(session: Session, activity: str, span: Span, step: str | None = None) -> Iterator[None]:
    """Tells the supervisor what runs inside, and turns what it raises into Raised."""
    session.doing(activity, span, step)
    try:
        yield
    except values.Raised as error:
        failure = values.explain(Kind.EXECUTION, f"{activity}: ", error, span, session.namespace)
        if values.is_slip(error, span):
            raise Mistake(replace(failure, kind=Kind.MISTAKE)) from error
        raise Raised(failure, errors.describe_error(error)) from error


def must_raise(session: Session, raises: nodes.Raises, what: str, act: Callable[[], Any]) -> None:
    try:
        act()
    except Raised as raised:
        pattern = raises.pattern
        session.doing(f"matching the {raises.name} pattern", pattern.span)
        if not filecheck.search(pattern.text, pattern.span, raised.text, session.variables):
            blocks = (Block("what was raised", raised.text),)
            failure = Failure(Kind.RAISES, "the error does not match", pattern.span, blocks)
            raise Failed(failure) from None
    else:
        raise Failed(Failure(Kind.RAISES, f"{what} raised nothing", raises.span))


def build_target(session: Session, ref: nodes.TargetRef) -> Any:
    """The target of an EXEC or EMIT. Raises Mistake."""
    target = session.target(ref)
    # A tag's attributes are TVM's own, and the file cannot mend them.
    if not target.tag and target.attrs.keys() & {"mcpu", "mattr"}:
        devices.refuse_unknown_hardware(target, ref.span)
    return target


def require_kernel(built: Built, target: Any, span: Span) -> None:
    if targets.is_gpu(target) and not built.has_kernel:
        message = f"the build for {targets.kind_of(target)} holds no kernel, only host code"
        hint = "bind a loop to blockIdx or threadIdx"
        raise Failed(Failure(Kind.BUILD, message, span, hint=hint))


class Run:
    """One job. A `plain` one is built without CONFIG, as a reference is.

    `subject` names the module in messages, and `step` is the one that made it.
    """

    def __init__(
        self,
        session: Session,
        job: Job,
        subject: str = "",
        plain: bool = False,
        step: str | None = None,
    ) -> None:
        self.session, self.job = session, job
        self.way = executors.choose(job)
        self._subject = f"{subject} " if subject else ""
        self._configured = bool(session.case.config) and not plain
        self._step = step

    def _attempt(self, verb: str, preposition: str) -> Any:
        activity = f"{verb} {self._subject}{preposition} {self.job.kind}"
        return attempt(self.session, activity, self.job.span, self._step)

    def build(self) -> Built:
        """Built once for all the tests of the unit that need the same code."""
        job = self.job

        def make() -> Built:
            context = self.session.pass_context() if self._configured else nullcontext()
            with self._attempt("building", "for"), context:
                return self.way.build(job)

        key = id(job.module), job.func, str(job.target), job.vm, self.way.build, self._configured
        return self.session.once(("build", *key), make)

    @contextmanager
    def started(self) -> Iterator[Runner]:
        built = self.build()
        require_kernel(built, self.job.target, self.job.span)
        with ExitStack() as stack:
            remote = self.job.via == "rpc"
            with self._attempt("getting a device and loading" if remote else "loading", "for"):
                runner = stack.enter_context(self.way.start(self.job, built))
            yield runner

    def call(self, runner: Runner, inputs: InputSet) -> Outcome:
        with self._attempt("running", "on"):
            return runner.call(inputs.values)

    def once(self, inputs: InputSet) -> Outcome:
        with self.started() as runner:
            return self.call(runner, inputs)
