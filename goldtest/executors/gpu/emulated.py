"""What the executors share that run GPU kernels without TVM's runtime for the GPU."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeAlias

from goldtest.executors.base import Job, Runner, local_program, require, require_kernel
from goldtest.failure import Failed, Failure, Kind, MemoryFault, Verdict
from goldtest.numeric import guards
from goldtest.numeric.launch import DeviceError, Launch
from goldtest.numeric.references import Outcome
from goldtest.tvmapi.runtime import emulation, targets
from goldtest.tvmapi.runtime.emulation import Emulated

# Runs a launch, and returns each fault that it found.
Engine: TypeAlias = Callable[[Launch], list[MemoryFault]]


def build(job: Job) -> Emulated:
    job = _hosted_here(job)
    built = emulation.compile_module(job.module, job.target, job.func, job.vm, job.pipelines)
    require_kernel(built, job.target, job.span)
    return built


def _hosted_here(job: Job) -> Job:
    """The job with host code for this machine. The kernels are the same under any host."""
    module = emulation.hosted_here(job.module)
    return replace(job, module=module, target=targets.hosted_here(job.target))


def refuse_dynamic_shared_memory(built: Emulated, feature: str) -> None:
    """Raises Unsupported, for an engine that has none."""
    for source in built.sources:
        if any(emulation.DYNAMIC_SHARED in kernel.axes for kernel in source.kernels.values()):
            require("a kernel uses dynamic shared memory", feature)


def guarded(run: Callable[[Launch], None]) -> Engine:
    """An engine that gives each buffer of each launch guard bands."""

    def engine(launch: Launch) -> list[MemoryFault]:
        padded = [guards.surround(buffer, salt) for salt, buffer in enumerate(launch.buffers)]
        run(replace(launch, buffers=padded, margin=guards.WIDTH))
        launch.update_buffers([guards.inside(result) for result in padded])
        faults = []
        for index, result in enumerate(padded):
            name = f"argument {launch.position_of(index)} of {launch.kernel}"
            faults += guards.breaches(result, index, name)
        return faults

    return engine


class _Launches:
    """Hands launches to an engine, and keeps what cannot pass through TVM's host code."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.count = 0
        self.faults: list[MemoryFault] = []
        self.raised: Verdict | DeviceError | None = None

    def run(self, launch: Launch) -> None:
        self.count += 1
        try:
            self.faults += self._engine(launch)
        except (Verdict, DeviceError) as error:
            self.raised = error
            raise


@contextmanager
def start(job: Job, built: Emulated, device: str, engine: Engine) -> Iterator[Runner]:
    """Loads the host code, whose launches go to `engine`."""
    require(built.obstacle, job.kind)
    launches = _Launches(engine)
    returned = False

    def call(arguments: Mapping[str, object]) -> Outcome:
        nonlocal returned
        launches.faults, launches.raised = [], None
        try:
            with emulation.running(built, job.kind, launches.run):
                outcome = program.call(arguments)
        except Exception:
            if launches.raised is None:
                raise
            raise _placed(launches.raised, job) from None
        returned = True
        return replace(outcome, faults=tuple(dict.fromkeys([*launches.faults, *outcome.faults])))

    program = local_program(_hosted_here(job), built, stand_in=emulation.device)
    yield Runner(device, call)
    if returned and not launches.count:
        # Host code can reach "device" memory here, so it could pass for a kernel.
        message = f"'{job.func}' launched no {job.kind} kernel: only host code ran"
        raise Failed(Failure(Kind.EXECUTION, message, job.span))


def _placed(error: Verdict | DeviceError, job: Job) -> Verdict | DeviceError:
    """Gives failures the job's place in the file, which an engine does not know."""
    if not isinstance(error, Failed):
        return error
    return Failed(*(replace(each, span=each.span or job.span) for each in error.failures))
