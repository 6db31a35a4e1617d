"""What the executors share that run GPU kernels with no GPU runtime in TVM."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypeAlias

from goldtest.executors.base import Job, Runner, local_program, require, require_kernel
from goldtest.failure import Failed, Failure, Kind, MemoryFault, Verdict
from goldtest.numeric import guards
from goldtest.numeric.launch import Launch
from goldtest.numeric.references import Outcome
from goldtest.tvmapi.runtime import devices, emulation

# Runs a launch, and returns each fault that it found.
Engine: TypeAlias = Callable[[Launch], list[MemoryFault]]


def conflict(kind: str) -> str | None:
    """TVM keeps one runtime for a kind of device, so its own cannot be stood in for."""
    if devices.has_runtime(kind):
        return f"this TVM has its own {kind} runtime, which needs a {kind} driver on the system"
    return None


def build(job: Job) -> emulation.Emulated:
    built = emulation.compile_module(job.module, job.target, job.func, job.vm)
    require_kernel(built, job.target, job.span)
    return built


def guarded(run: Callable[[Launch], None]) -> Engine:
    """An engine that gives each buffer of each launch guard bands."""

    def engine(launch: Launch) -> list[MemoryFault]:
        padded = [guards.surround(buffer, salt) for salt, buffer in enumerate(launch.buffers)]
        run(replace(launch, buffers=padded, margin=guards.WIDTH))
        faults = []
        for salt, (buffer, result) in enumerate(zip(launch.buffers, padded, strict=True)):
            # Constants may lie in memory that is read-only.
            if (buffer != guards.inside(result)).any():
                buffer[:] = guards.inside(result)
            position = next(
                i for i, a in enumerate(launch.arguments) if type(a) is int and a == salt
            )
            faults += guards.breaches(result, salt, f"argument {position} of {launch.kernel}")
        return faults

    return engine


@contextmanager
def start(job: Job, built: emulation.Emulated, device: str, engine: Engine) -> Iterator[Runner]:
    require(built.obstacle, job.kind)
    faults: list[MemoryFault] = []
    verdicts: list[Verdict] = []
    launched = returned = False

    def run(launch: Launch) -> None:
        nonlocal launched
        launched = True
        try:
            faults.extend(engine(launch))
        except Verdict as verdict:
            verdicts.append(verdict)
            raise

    def call(arguments: Mapping[str, Any]) -> Outcome:
        nonlocal returned
        faults.clear()
        try:
            outcome = program.call(arguments)
        except Exception:
            # On its way through the host code, a verdict may have become one of TVM's errors.
            if verdicts:
                raise verdicts.pop() from None
            raise
        returned = True
        return replace(outcome, faults=tuple(dict.fromkeys([*faults, *outcome.faults])))

    with emulation.running(built, job.kind, run):
        program = local_program(job, built)
        yield Runner(device, call)
    if returned and not launched:
        # Host code can reach "device" memory here, so it could pass for a kernel.
        message = f"'{job.func}' launched no {job.kind} kernel: only host code ran"
        raise Failed(Failure(Kind.EXECUTION, message, job.span))
