"""Any device for which the user's TVM has a runtime: cuda, metal, vulkan, rocm, opencl, ..."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from goldtest.executors.base import Job, Runner, local_program, plain_build, require
from goldtest.numeric.references import Outcome
from goldtest.tvmapi.runtime import devices, nvidia
from goldtest.tvmapi.runtime.build import Built


def unavailable(kind: str) -> str | None:
    if reason := devices.missing(kind):
        return f"{reason}; use a machine with such a device and its driver, or via=rpc"
    if kind == "cuda" and (reason := nvidia.unavailable()):
        return f"there is a cuda device, but {reason}"
    return None


def describe(kind: str) -> str:
    return f"{devices.name_of(kind)}, through TVM's runtime"


def build(job: Job) -> Built:
    return plain_build(job, nvidia.form_for_device(job.target))


@contextmanager
def start(job: Job, built: Built) -> Iterator[Runner]:
    require(unavailable(job.kind), job.kind)
    require(nvidia.unfit_for_device(job.target), job.kind)
    program = local_program(job, built)

    def call(arguments: Mapping[str, object]) -> Outcome:
        try:
            return program.call(arguments)
        except Exception as error:
            require(nvidia.driver_too_old(error), job.kind)
            raise

    yield Runner(describe(job.kind), call)
