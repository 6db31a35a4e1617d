"""Makes the engine's job of an EXEC line's target and options."""

from __future__ import annotations

from dataclasses import replace

from goldtest.case.session import Session
from goldtest.checks.exec.callee import Callee, resolve_callee
from goldtest.executors.base import SANITIZERS, Job
from goldtest.failure import Span, mistake
from goldtest.plan.model import PlannedExecution
from goldtest.suite import NamedTarget
from goldtest.syntax import nodes
from goldtest.tvmapi.runtime import pipelines, targets
from goldtest.tvmapi.types import Module, Target

INPUT_MODULE = "the input module"


def find_callee(session: Session, func: nodes.Word | None, span: Span) -> Callee:
    """The case's function `func`, or its default one. Raises Mistake."""
    history = [session.input, *(stage.module for stage in session.stages)]
    return resolve_callee(history, func, specialized(session), span)


def specialized(session: Session) -> dict[str, object]:
    """The values that the case's `specialize` steps bind."""
    if "specialize" in session.namespace:
        return {}
    steps = [step for step in session.case.steps if step.name.text == "specialize"]
    arguments = [argument for step in steps for argument in step.arguments or ()]
    return {a.key.text: session.evaluate(a.value) for a in arguments if a.key}


def job_of(
    session: Session, execution: PlannedExecution, callee: Callee, target: Target | None
) -> Job:
    """The job that runs the case's output as the test says. Raises Mistake."""
    line = execution.directive
    if target is None:
        _refuse_build_options(execution)
    func, signature = callee.within(session.output)
    if line.vm and not signature.relax:
        raise mistake(f"vm= is for Relax functions, and '{func}' is a PrimFunc", line.vm[0].span)
    named = _named(session, execution.target)
    remote = named is not None and bool(named.tracker or named.key)
    job = Job(
        session.output,
        func,
        signature,
        target,
        execution.target.span,
        context=session.settings if session.case.config else None,
        via="rpc" if remote and not line.via else execution.via,
        vm=execution.vm or "bytecode",
        pipelines=pipelines.choose([(w.text, w.span) for w in line.pipeline], session.output),
        real_device=session.kind_of(execution.target) in session.options.require,
        named=named,
        seconds=_seconds(session),
        budget=session.oracle.budget,
    )
    return replace(job, sanitize=_has_device_sanitizer(session, line, job))


def for_module(job: Job, callee: Callee, module: Module, step: str | None = None) -> Job:
    """The same job for the output of `step`, or for the input. Raises Changed."""
    func, signature = callee.within(module)
    subject = f"the output of {step}" if step else INPUT_MODULE
    return replace(job, module=module, func=func, signature=signature, subject=subject, step=step)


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


def sanitize_option(session: Session, line: nodes.Exec) -> bool | None:
    """What the line says to `sanitize=`, if anything. Raises Mistake."""
    if line.sanitize is None:
        return None
    sanitize = session.evaluate(line.sanitize)
    if not isinstance(sanitize, bool):
        raise mistake(f"sanitize is True or False, not {sanitize!r}", line.sanitize.span)
    return sanitize


def _has_device_sanitizer(session: Session, line: nodes.Exec, job: Job) -> bool:
    """Whether the job's kernels are to run under a sanitizer of their own. Raises Mistake."""
    if job.kind not in SANITIZERS or not sanitize_option(session, line):
        return False
    if job.via == "rpc":
        assert line.sanitize is not None
        message = "sanitize=True takes a target that runs on this machine, not over RPC"
        raise mistake(message, line.sanitize.span)
    return True


def _refuse_build_options(execution: PlannedExecution) -> None:
    """Raises Mistake if `interp` comes with something that only a build could heed."""
    line = execution.directive
    if execution.target.attributes:
        raise mistake("interp takes no attributes", execution.target.span)
    for words in (line.via, line.vm, line.pipeline):
        if words:
            message = "interp builds nothing, so it takes no via=, vm= or pipeline="
            raise mistake(message, words[0].span, "give it an EXEC line of its own")
