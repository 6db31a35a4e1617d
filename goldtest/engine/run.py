"""Builds a job and runs it on inputs, with TVM's exceptions turned into failures."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import replace

from goldtest import executors
from goldtest.engine.monitor import PLAIN, Monitor, catching
from goldtest.executors.base import Job, Runner
from goldtest.failure import Failed, Kind, Unsupported, Verdict
from goldtest.numeric.references import Outcome
from goldtest.tvmapi import install
from goldtest.tvmapi.passes import context
from goldtest.tvmapi.runtime import devices, gpu_lock, pipelines
from goldtest.tvmapi.types import Module


class Builds:
    """Remembers builds, for jobs that need the same code. It keeps their modules alive."""

    def __init__(self) -> None:
        self._known: list[tuple[Job, object]] = []

    def of(self, job: Job, monitor: Monitor = PLAIN) -> object:
        """Builds the job unless that has been done. Raises the Verdict of a build that failed."""
        found = [built for other, built in self._known if _needs_same_code(job, other)]
        if not found:
            try:
                found.append(build(job, monitor))
            except Verdict as verdict:
                found.append(verdict)
            self._known.append((job, found[0]))
        if isinstance(found[0], Verdict):
            raise found[0]
        return found[0]


def _needs_same_code(job: Job, other: Job) -> bool:
    return (
        job.module is other.module
        and job.context is other.context
        and job.pipelines == other.pipelines
        and (job.func, job.vm, str(job.target)) == (other.func, other.vm, str(other.target))
        and executors.choose(job).build is executors.choose(other).build
    )


def build(job: Job, monitor: Monitor = PLAIN) -> object:
    """Makes what the job's executor needs to run it. Raises CodeRaised or Unsupported."""
    if job.target is not None and (reason := install.cannot_execute(job.feature)):
        raise Unsupported(reason, job.kind)
    pass_context = context.pass_context(job.context) if job.context else nullcontext()
    with (
        hinting_at_pipeline(job.module, job.pipelines),
        attempt(monitor, Kind.BUILD, job, "building", "for"),
        pass_context,
    ):
        return executors.choose(job).build(job)


@contextmanager
def hinting_at_pipeline(module: Module, chosen: pipelines.Pipelines) -> Iterator[None]:
    """Adds a hint to the failure of a build that another pipeline is likely to manage."""
    try:
        yield
    except Failed as failed:
        if hint := pipelines.hint_for(module, chosen):
            raise type(failed)(*(replace(each, hint=hint) for each in failed.failures)) from failed
        raise


@contextmanager
def loaded(job: Job, built: object, monitor: Monitor = PLAIN) -> Iterator[Runner]:
    """Loads a build, and holds a remote device. Loading and calling raise a Verdict."""

    def call(arguments: Mapping[str, object]) -> Outcome:
        with _turn_on_gpu(job, monitor), attempt(monitor, Kind.EXECUTION, job, "running", "on"):
            return runner.call(arguments)

    verb = "getting a device and loading" if job.via == "rpc" else "loading"
    with ExitStack() as stack:
        with attempt(monitor, Kind.EXECUTION, job, verb, "for"):
            runner = stack.enter_context(executors.choose(job).start(job, built))
        yield replace(runner, call=call)


def run(
    job: Job,
    arguments: Mapping[str, object],
    monitor: Monitor = PLAIN,
    builds: Builds | None = None,
) -> Outcome:
    """Builds a job and calls it once, with arguments by name. Raises a Verdict."""
    built = builds.of(job, monitor) if builds else build(job, monitor)
    with loaded(job, built, monitor) as runner:
        return runner.call(arguments)


@contextmanager
def _turn_on_gpu(job: Job, monitor: Monitor) -> Iterator[None]:
    """Holds the GPU lock if the job needs it: for one call, since a reference may need it too."""
    if not executors.uses_local_gpu(job):
        yield
        return
    if error := devices.lost():
        raise Unsupported(f"an earlier error has left the device unusable: {error}", job.kind)
    with gpu_lock.held(lambda path: monitor.waiting(f"waiting for the GPU lock {path}", job.span)):
        yield


@contextmanager
def attempt(monitor: Monitor, kind: Kind, job: Job, verb: str, preposition: str) -> Iterator[None]:
    """Announces what is done with a job, and turns what that raises into CodeRaised."""
    activity = " ".join(word for word in (verb, job.subject, preposition, job.kind) if word)
    monitor.doing(activity, job.span, job.step)
    with catching(monitor, kind, f"{activity}: ", job.span):
        yield
