"""OpenCL kernels on any device that pyopencl finds, which is PoCL on the CPU if no other."""

from __future__ import annotations

import functools
from contextlib import AbstractContextManager

from goldtest import extras
from goldtest.executors.base import Job, Runner, require
from goldtest.executors.gpu import emulated, opencl_driver
from goldtest.tvmapi.runtime.emulation import Emulated

build = emulated.build


@functools.cache
def _no_driver() -> str | None:
    try:
        opencl_driver.device_name()
    except ImportError:
        driver = "with no driver, add pocl-binary-distribution"
        return f"pyopencl is not installed; {extras.install_command('opencl')} ({driver})"
    except Exception as error:
        return f"pyopencl finds no device ({error}); install PoCL, or a driver for the GPU"
    return None


def unavailable(kind: str) -> str | None:
    return _no_driver()


def describe(kind: str) -> str:
    return f"{opencl_driver.device_name()}, through pyopencl"


def start(job: Job, built: Emulated) -> AbstractContextManager[Runner]:
    require(unavailable(job.kind), job.kind)
    emulated.refuse_dynamic_shared_memory(built, job.kind)
    return emulated.start(job, built, describe(job.kind), emulated.guarded(opencl_driver.run))
