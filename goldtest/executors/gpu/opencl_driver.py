"""Launches OpenCL kernels through pyopencl. It imports no TVM, so that it starts quickly.

As a program it serves launches on its standard streams, which is how Oclgrind gets to run them.
"""

from __future__ import annotations

import functools
import math
import warnings
from typing import TYPE_CHECKING

from goldtest.executors.gpu import pocl
from goldtest.failure import Unsupported
from goldtest.numeric.launch import Launch
from goldtest.process import channel

if TYPE_CHECKING:
    import pyopencl as cl


@functools.cache
def _opened() -> tuple[cl.CommandQueue, str | None]:
    """pyopencl's queue, and the processor that PoCL was told to compile for, if it was."""
    import pyopencl as cl

    # It honours PYOPENCL_CTX, which chooses among several devices.
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    return queue, pocl.name_the_processor(queue.device)


def _queue() -> cl.CommandQueue:
    return _opened()[0]


def device_name() -> str:
    """Raises ImportError without pyopencl, and one of its errors without a device."""
    queue, processor = _opened()
    platform = queue.device.platform.name.strip()
    if processor:
        platform += f", which goldtest has compile for {processor} unless {pocl.SWITCH}=0"
    return f"{queue.device.name.strip()} ({platform})"


@functools.lru_cache(maxsize=4)
def _kernels(source: str) -> dict[str, cl.Kernel]:
    import pyopencl as cl

    extensions = _queue().device.extensions
    for extension in ("cl_khr_fp16", "cl_khr_fp64"):
        if extension in source and extension not in extensions:
            raise Unsupported(f"compiled, not run: {device_name()} lacks {extension}", "opencl")
    try:
        program = _build(source)
    except cl.Error:
        _require_compiler()
        raise
    return {kernel.function_name: kernel for kernel in program.all_kernels()}


def _build(source: str) -> cl.Program:
    import pyopencl as cl

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cl.CompilerWarning)
        return cl.Program(_queue().context, source).build(cache_dir=False)


def _require_compiler() -> None:
    """A driver that refuses every kernel says nothing about TVM's."""
    import pyopencl as cl

    try:
        _build("__kernel void nothing() {}")
    except cl.Error as error:
        lines = str(error).splitlines()
        cause = next((line for line in lines if line.startswith("error")), lines[0])
        reason = f"compiled, not run: {device_name()} cannot build an empty kernel ({cause})"
        raise Unsupported(f"{reason}; PYOPENCL_CTX chooses another driver", "opencl") from None


def run(launch: Launch) -> None:
    import pyopencl as cl

    queue, kernel = _queue(), _kernels(launch.source)[launch.kernel]
    if math.prod(launch.block) > queue.device.max_work_group_size:
        most = f"{queue.device.max_work_group_size} threads a block"
        raise Unsupported(f"compiled, not run: {device_name()} allows {most}", "opencl")
    # OpenCL has no empty buffers.
    wholes = [cl.Buffer(queue.context, 0, max(buffer.size, 1)) for buffer in launch.buffers]
    filled = [pair for pair in zip(wholes, launch.buffers, strict=True) if pair[1].size]
    for whole, buffer in filled:
        cl.enqueue_copy(queue, whole, buffer)
    margin = launch.margin
    parts = [w.get_sub_region(margin, w.size - margin) if margin else w for w in wholes]
    for index, argument in enumerate(launch.arguments):
        kernel.set_arg(index, parts[argument] if type(argument) is int else argument)
    threads = [blocks * size for blocks, size in zip(launch.grid, launch.block, strict=True)]
    cl.enqueue_nd_range_kernel(queue, kernel, threads, launch.block).wait()
    for whole, buffer in filled:
        cl.enqueue_copy(queue, buffer, whole)


def _serve() -> None:
    channel.connect_standard_streams()
    channel.tell(device_name())
    while (launch := channel.next_order()) is not None:
        try:
            run(launch)
            channel.tell(("done", launch.buffers))
        except Unsupported as reason:
            channel.tell(("unsupported", str(reason)))
        except Exception as error:
            channel.tell(("error", str(error)))


if __name__ == "__main__":
    _serve()
