"""The ways to execute a module. Each is a module that implements `way.Way`."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from goldtest.executors.base import Job, Way

# For each target kind or feature, the ways to try in turn. Any other kind has `device` alone.
# They are imported on demand, because they import TVM.
WAYS = {
    "llvm": ("cpu",),
    "c": ("cpu",),
    "opencl": ("device", "gpu.opencl"),
    "webgpu": ("device", "gpu.webgpu"),
    "oclgrind": ("gpu.oclgrind",),
    "rpc": ("rpc",),
}


def _way(feature: str) -> Way:
    names = WAYS.get(feature, ("device",))
    *preferred, last = (cast("Way", importlib.import_module(f"{__name__}.{n}")) for n in names)
    return next((way for way in preferred if way.unavailable(feature) is None), last)


def choose(job: Job) -> Way:
    """The way that can run the job; if none can, the one that best says why."""
    return _way(job.feature)


def unavailable(kind: str) -> str | None:
    """Why a target kind, "rpc", "oclgrind" or "nvcc" cannot be used here, or None if it can."""
    if kind == "nvcc":
        from goldtest.tvmapi.runtime.listings import nvcc

        return None if nvcc() else "nvcc is not on the PATH; install the CUDA toolkit"
    return _way(kind).unavailable(kind)


def describe(kind: str) -> str:
    """What would run it; empty if it is unavailable."""
    if unavailable(kind):
        return ""
    if kind == "nvcc":
        from goldtest.tvmapi.runtime.listings import nvcc

        return str(nvcc())
    return _way(kind).describe(kind)
