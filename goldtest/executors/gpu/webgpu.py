"""WGSL kernels on any adapter that wgpu finds, which is Mesa's lavapipe on the CPU if no other."""

from __future__ import annotations

import functools
import math
import re
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

import numpy as np

from goldtest import extras
from goldtest.executors.base import Job, Runner, require
from goldtest.executors.gpu import emulated, uniformity
from goldtest.numeric.launch import DeviceError, Launch
from goldtest.tvmapi.runtime.emulation import Emulated

if TYPE_CHECKING:
    import wgpu

_BINDING_TYPES = {
    "storage, read": "read-only-storage",
    "storage, read_write": "storage",
    "uniform": "uniform",
}
_FEATURES = {"enable f16;": "shader-f16", "enable subgroups;": "subgroups"}
_MAX_BLOCKS = 65535
# What TVM's web runtime requests, or leaves at WebGPU's default. A browser allows no more.
_MAX_BUFFERS = 10
_LARGEST_BLOCK = (256, 256, 64)
_MAX_THREADS = 1024
_MAX_SHARED_BYTES = 32 << 10


@functools.cache
def _device() -> wgpu.GPUDevice:
    import wgpu

    adapter = wgpu.gpu.request_adapter_sync()
    features = [name for name in _FEATURES.values() if name in adapter.features]
    shared = "max-compute-workgroup-storage-size"
    limits = {**adapter.limits, shared: min(adapter.limits[shared], _MAX_SHARED_BYTES)}
    return adapter.request_device_sync(required_features=features, required_limits=limits)


@functools.cache
def _no_driver() -> str | None:
    try:
        _device()
    except ImportError:
        return f"wgpu is not installed; {extras.install_command('webgpu')}"
    except Exception:
        return "wgpu finds no adapter; install a Vulkan driver, such as mesa-vulkan-drivers"
    return None


def unavailable(kind: str) -> str | None:
    return _no_driver()


def describe(kind: str) -> str:
    return f"{_device().adapter.info['device']}, through wgpu"


def build(job: Job) -> Emulated:
    """Raises what TVM raises, and uniformity.InvalidWgsl."""
    built = emulated.build(job)
    for source in built.sources:
        uniformity.check(source.text)
    return built


def start(job: Job, built: Emulated) -> AbstractContextManager[Runner]:
    require(unavailable(job.kind), job.kind)
    emulated.refuse_dynamic_shared_memory(built, job.kind)
    return emulated.start(job, built, describe(job.kind), emulated.guarded(_run))


@functools.lru_cache(maxsize=32)
def _pipeline(source: str, kernel: str) -> tuple[wgpu.GPUBindGroupLayout, wgpu.GPUComputePipeline]:
    device = _device()
    # Each kernel is a shader of its own, under a comment with its name.
    code = source.rpartition(f"// Function: {kernel}\n")[2].partition("// Function: ")[0]
    for line, feature in _FEATURES.items():
        if line in code and feature not in device.features:
            require(f"the adapter lacks {feature}", "webgpu")
    # A layout that wgpu derives would leave out the bindings that the shader does not use.
    entries = [
        {"binding": int(number), "visibility": "COMPUTE", "buffer": {"type": _BINDING_TYPES[space]}}
        for number, space in re.findall(r"@binding\((\d+)\) var<([^>]*)>", code)
    ]
    layout = device.create_bind_group_layout(entries=entries)
    pipeline = device.create_compute_pipeline(
        layout=device.create_pipeline_layout(bind_group_layouts=[layout]),
        compute={"module": device.create_shader_module(code=code), "entry_point": kernel},
    )
    return layout, pipeline


def _run(launch: Launch) -> None:
    device = _device()
    _check_limits(launch)
    most = device.limits["max-compute-invocations-per-workgroup"]
    if math.prod(launch.block) > most:
        require(f"the adapter allows {most} threads a block", "webgpu")
    layout, pipeline = _pipeline(launch.source, launch.kernel)
    if 0 in launch.grid:
        return
    # Sizes must be multiples of four.
    wholes = [
        device.create_buffer_with_data(data=np.pad(b, (0, -b.size % 4)), usage="STORAGE|COPY_SRC")
        for b in launch.buffers
    ]
    # The band behind a buffer is bound with it: WebGPU would silently drop a write beyond that.
    resources = [
        {"buffer": wholes[a], "offset": launch.margin, "size": wholes[a].size - launch.margin}
        for a in launch.arguments
        if type(a) is int
    ]
    # The last binding holds the scalars, 32 bits each, and then the number of blocks along x.
    scalars = [a.astype(f"{a.dtype.kind}4") for a in launch.arguments if isinstance(a, np.generic)]
    packed = b"".join(scalar.tobytes() for scalar in [*scalars, np.uint32(launch.grid[0])])
    uniform = device.create_buffer_with_data(data=packed, usage="UNIFORM")
    resources.append({"buffer": uniform, "offset": 0, "size": uniform.size})
    entries = [{"binding": number, "resource": each} for number, each in enumerate(resources)]

    encoder = device.create_command_encoder()
    compute = encoder.begin_compute_pass()
    compute.set_pipeline(pipeline)
    compute.set_bind_group(0, device.create_bind_group(layout=layout, entries=entries))
    compute.dispatch_workgroups(*_folded(launch.grid))
    compute.end()
    device.queue.submit([encoder.finish()])
    for buffer, whole in zip(launch.buffers, wholes, strict=True):
        buffer[:] = np.frombuffer(device.queue.read_buffer(whole), np.uint8)[: buffer.size]


def _check_limits(launch: Launch) -> None:
    """Raises DeviceError for a kernel that a browser would refuse under TVM's web runtime."""
    buffers = sum(type(argument) is int for argument in launch.arguments)
    if buffers > _MAX_BUFFERS:
        raise DeviceError(
            f"{launch.kernel} takes {buffers} storage buffers, and TVM's web runtime has a "
            f"maxStorageBuffersPerShaderStage of {_MAX_BUFFERS}"
        )
    too_long = any(size > most for size, most in zip(launch.block, _LARGEST_BLOCK, strict=True))
    if too_long or math.prod(launch.block) > _MAX_THREADS:
        raise DeviceError(
            f"{launch.kernel} has the workgroup size {launch.block}, and TVM's web runtime allows "
            f"{_LARGEST_BLOCK} with {_MAX_THREADS} invocations in all"
        )


def _folded(grid: tuple[int, ...]) -> tuple[int, int, int]:
    """Spreads too many blocks along x over z, as TVM's web runtime does and its shaders expect."""
    x, y, z = grid
    while x > _MAX_BLOCKS:
        x, z = -(-x // 2), z * 2
    return x, y, z
