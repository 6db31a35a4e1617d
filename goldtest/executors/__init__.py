"""What runs a module. Each executor is a Python module that implements `base.Executor`."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from goldtest.executors.base import Executor, Job

# For each target kind or feature, the executors to try in turn. Any other kind has `device` alone.
# They are imported on demand, because they import TVM.
EXECUTORS = {
    "llvm": ("cpu",),
    "c": ("cpu",),
    "opencl": ("device", "gpu.opencl"),
    "webgpu": ("device", "gpu.webgpu"),
    "oclgrind": ("gpu.oclgrind",),
    "rpc": ("rpc",),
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
    return _executor(job.feature)


def unavailable(kind: str) -> str | None:
    """Why a target kind, "rpc", "oclgrind" or "nvcc" cannot be used here, or None if it can."""
    if kind == "nvcc":
        from goldtest.tvmapi.runtime.listings import nvcc

        return None if nvcc() else "nvcc is not on the PATH; install the CUDA toolkit"
    return _executor(kind).unavailable(kind)


def describe(kind: str) -> str:
    """What would run it; empty if it is unavailable."""
    if unavailable(kind):
        return ""
    if kind == "nvcc":
        from goldtest.tvmapi.runtime.listings import nvcc

        return str(nvcc())
    return _executor(kind).describe(kind)
