"""llvm and c, in this process."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from goldtest.executors.base import NO_COMPILER, Job, Runner, local_program, plain_build, require
from goldtest.tvmapi.runtime import devices, targets
from goldtest.tvmapi.runtime.build import Built, c_compiler


def unavailable(kind: str) -> str | None:
    if kind == "c":
        return None if c_compiler() else NO_COMPILER
    return None if targets.has_llvm() else "this TVM was built without LLVM"


def describe(kind: str) -> str:
    return f"the CPU, through {c_compiler() if kind == 'c' else f'LLVM {devices.llvm_version()}'}"


def build(job: Job) -> Built:
    built = plain_build(job)
    # C source is only half built, so not even RAISES-BUILD can be judged without a compiler.
    require(unavailable(job.kind), job.kind)
    return built


@contextmanager
def start(job: Job, built: Built) -> Iterator[Runner]:
    yield Runner(describe(job.kind), local_program(job, built).call)
