"""What runs a module. Each executor is a Python module that implements `base.Executor`."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, cast

from goldtest.executors.names import INTERPRETER

if TYPE_CHECKING:
    from goldtest.executors.base import Executor, Job

# For each target kind or feature, the executors to try in turn. Any other kind has `device` alone.
# They are imported on demand, because they import TVM.
EXECUTORS = {
    "llvm": ("cpu",),
    "c": ("cpu",),
    "opencl": ("device", "gpu.opencl"),
    "webgpu": ("device", "gpu.webgpu"),
    "cuda_on_cpu": ("gpu.cuda",),
    "metal_on_cpu": ("gpu.metal",),
    "oclgrind": ("gpu.oclgrind",),
    "rpc": ("rpc",),
    INTERPRETER: ("interpreter",),
}


def _executor(feature: str) -> Executor:
    *preferred, last = map(_load, EXECUTORS.get(feature, ("device",)))
    for executor in preferred:
        if executor.unavailable(feature) is None:
            return executor
    return last


def _load(name: str) -> Executor:
    return cast("Executor", importlib.import_module(f"{__name__}.{name}"))


def choose(job: Job) -> Executor:
    """The executor that can run the job; if none can, the one that best says why."""
    stand_in = f"{job.feature}_on_cpu"
    if stand_in in EXECUTORS and not job.real_device and unavailable(job.feature):
        return _executor(stand_in)
    return _executor(job.feature)


def is_on_real_cuda(job: Job) -> bool:
    """Whether the job runs on a GPU of NVIDIA's, here or over RPC."""
    return job.kind == "cuda" and choose(job) is not _load("gpu.cuda")


def uses_local_gpu(job: Job) -> bool:
    """Whether the job runs on a GPU of this machine, through TVM's own runtime."""
    from goldtest.tvmapi.runtime import devices

    if choose(job) not in (_load("cpu"), _load("device")):
        return False
    gpus = [(kind, index) for kind, index in job.places if devices.runtime_of(kind) != "cpu"]
    return any(devices.missing(kind, index) is None for kind, index in gpus)


def unavailable(kind: str) -> str | None:
    """Why a target kind or a feature such as "rpc" cannot be used here, or None if it can."""
    from goldtest.tvmapi import install

    if kind != INTERPRETER and (reason := install.cannot_execute(kind)):
        return reason
    if kind == "nvcc":
        from goldtest.tvmapi.runtime.nvidia import nvcc

        return None if nvcc() else "nvcc is not on the PATH; install the CUDA toolkit"
    return _executor(kind).unavailable(kind)


def describe(kind: str) -> str:
    """What would run it; empty if it is unavailable."""
    if unavailable(kind):
        return ""
    if kind == "nvcc":
        from goldtest.tvmapi.runtime.nvidia import nvcc

        return str(nvcc())
    return _executor(kind).describe(kind)
