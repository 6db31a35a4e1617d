"""Makes the engine's job of an EXEC line's target and options."""

from __future__ import annotations

from dataclasses import replace

from goldtest.case.view import CaseView
from goldtest.executors.base import SANITIZERS, Job
from goldtest.failure import mistake
from goldtest.judge import barriers
from goldtest.judge.question import Question
from goldtest.plan.model import PlannedExecution
from goldtest.syntax import nodes
from goldtest.tvmapi.runtime import pipelines
from goldtest.tvmapi.types import Target


def job_of(
    view: CaseView, execution: PlannedExecution, question: Question, target: Target | None
) -> Job:
    """The job that runs the case's output as the test says. Raises Mistake."""
    line, own = execution.directive, question.output_job
    if target is None:
        _refuse_build_options(execution)
    if line.vm and not own.signature.relax:
        message = f"vm= is for Relax functions, and '{own.func}' is a PrimFunc"
        raise mistake(message, line.vm[0].span)
    named = view.targets.table_of(execution.target)
    remote = named is not None and bool(named.tracker or named.key)
    job = replace(
        own,
        target=target,
        span=execution.target.span,
        context=view.steps.settings if view.case.config else None,
        via="rpc" if remote and not line.via else execution.via,
        vm=execution.vm or "bytecode",
        pipelines=pipelines.choose([(w.text, w.span) for w in line.pipeline], own.module),
        real_device=view.targets.kind_of(execution.target) in view.options.require,
        named=named,
        seconds=_seconds(view),
        budget=question.runs.budget,
    )
    never = barriers.why_none_are_added(job.context, job.pipelines.tir)
    job = replace(job, barriers=replace(job.barriers, never=never))
    if line.driver and (target is None or job.via == "rpc"):
        message = "a driver runs on a build on this machine, not on interp and not over RPC"
        raise mistake(message, line.driver.span, "give the driver an EXEC line of its own")
    return replace(job, sanitize=_has_device_sanitizer(view, line, job))


def _seconds(view: CaseView) -> float:
    """The test's time limit, after which a farm takes its device back from a hung kernel."""
    own = view.case.timeout and view.code.evaluate(view.case.timeout)
    return float(own or view.options.timeout or view.unit.suite.timeout or Job.seconds)


def sanitize_option(view: CaseView, line: nodes.Exec) -> bool | None:
    """What the line says to `sanitize=`, if anything. Raises Mistake."""
    if line.sanitize is None:
        return None
    sanitize = view.code.evaluate(line.sanitize)
    if not isinstance(sanitize, bool):
        raise mistake(f"sanitize is True or False, not {sanitize!r}", line.sanitize.span)
    return sanitize


def _has_device_sanitizer(view: CaseView, line: nodes.Exec, job: Job) -> bool:
    """Whether the job's kernels are to run under a sanitizer of their own. Raises Mistake."""
    if job.kind not in SANITIZERS or not sanitize_option(view, line):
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
