"""Any device for which the user's TVM has a runtime: cuda, metal, vulkan, rocm, opencl, ..."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from goldtest.executors.base import Job, Runner, local_program, plain_build, require
from goldtest.tvmapi.runtime import devices
from goldtest.tvmapi.runtime.build import Built

build = plain_build


def unavailable(kind: str) -> str | None:
    reason = devices.missing(kind)
    return reason and f"{reason}; use a machine with such a device and its driver, or via=rpc"


def describe(kind: str) -> str:
    return f"{devices.name_of(kind)}, through TVM's runtime"


@contextmanager
def start(job: Job, built: Built) -> Iterator[Runner]:
    require(unavailable(job.kind), job.kind)
    with devices.gpu_lock():
        yield Runner(describe(job.kind), local_program(job, built).call)
