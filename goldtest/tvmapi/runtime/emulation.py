"""Lets TVM's host code launch its GPU kernels through a runtime that TVM does not have.

The pipeline and both code generators run as usual. Between them, each launch in the host code is
pointed at one Python function and given the sizes of its buffers, which a bare pointer lacks.
While the code runs, memory "on the device" is the host's.
"""

from __future__ import annotations

import ctypes
import importlib
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import tvm
import tvm_ffi
from tvm import tirx

from goldtest.numeric.launch import Launch
from goldtest.tvmapi import registry
from goldtest.tvmapi.patches import Patches
from goldtest.tvmapi.runtime import build, targets

_LAUNCH = "goldtest.launch"
_CALLS = ("tirx.tvm_call_packed", "tirx.call_ffi_kernel")  # the second from 0.27 on


@dataclass(frozen=True)
class Kernel:
    """`scalars` holds each parameter's dtype, or None for a pointer. `axes` follow them."""

    scalars: tuple[str | None, ...]
    axes: tuple[str, ...]
    source: str = ""


@dataclass(frozen=True)
class Emulated(build.Built):
    """`obstacle` says why the kernels, which did compile, cannot be launched this way."""

    kernels: Mapping[str, Kernel]
    obstacle: str | None


def compile_module(mod: Any, target: Any, func: str, vm: str) -> Emulated:
    """Builds the host code, and keeps the source of the target's kernels beside it."""
    kind = targets.kind_of(target)
    kernels: dict[str, Kernel] = {}
    obstacles: list[str] = []
    driver = importlib.import_module("tvm.tirx.build")
    split, generate = driver.split_host_device_mods, registry.find(f"target.build.{kind}")

    def redirecting_split(lowered: Any) -> tuple[Any, Any]:
        host, devices = split(lowered)
        for device, functions in devices.items():
            if targets.kind_of(device) == kind:
                kernels.update(_kernels(functions))
        for variable, function in list(host.functions.items()):
            host[variable] = _redirect(function, kernels, obstacles)
        return host, devices

    def keep_source(functions: Any, device: Any) -> None:
        # With no module returned, nothing that needs the missing runtime is linked in.
        source = str(generate(functions, device).inspect_source())
        for name, _ in _kernels(functions):
            kernels[name] = replace(kernels[name], source=source)

    with (
        Patches(lambda: [(driver, "split_host_device_mods", redirecting_split)]),
        registry.registered(f"target.build.{kind}", keep_source),
    ):
        built = build.compile_module(mod, target, func, vm)
    if any("tirx.use_dyn_shared_memory" in kernel.axes for kernel in kernels.values()):
        obstacles.append("a kernel uses dynamic shared memory")
    found = built.has_kernel or bool(kernels)
    return Emulated(built.executable, built.symbol, found, kernels, next(iter(obstacles), None))


def _kernels(functions: Any) -> Iterator[tuple[str, Kernel]]:
    for function in functions.functions.values():
        if int(function.attrs.get("calling_conv", 0)) == 2:
            types = [parameter.ty for parameter in function.params]
            scalars = [str(ty.dtype) if isinstance(ty, tvm.ir.PrimType) else None for ty in types]
            axes = map(str, function.attrs.get("tirx.kernel_launch_params", ()))
            yield str(function.attrs["global_symbol"]), Kernel(tuple(scalars), tuple(axes))


def _redirect(function: Any, kernels: Mapping[str, Kernel], obstacles: list[str]) -> Any:
    declared: dict[Any, Any] = {}

    def note(declaration: Any) -> None:
        declared[declaration.buffer] = declaration.data

    def size(pointer: Any) -> Any:
        # A view may be smaller or larger than its memory, so the first buffer in the chain counts.
        buffer = None
        while (inner := _buffer_of(pointer)) is not None:
            buffer, pointer = inner, declared.get(inner)
        if buffer is None or buffer.scope() not in ("", "global"):
            obstacles.append("a kernel is given a texture, or a pointer of unknown extent")
            return tirx.const(0, "int64")
        itemsize = tirx.const(tvm.DataType(str(buffer.dtype)).itemsize, "int64")
        return math.prod((extent.astype("int64") for extent in buffer.shape), start=itemsize)

    def launch(call: Any) -> Any:
        if getattr(call.op, "name", None) not in _CALLS:
            return call
        name, *arguments = call.args
        kernel = kernels.get(str(name.value))
        if kernel is None:
            return call
        pointers = [a for a, dtype in zip(arguments, kernel.scalars, strict=False) if not dtype]
        return tirx.call_packed(_LAUNCH, name, *arguments, *map(size, pointers))

    tvm_ffi.structural_walk(function.body, (tirx.DeclBuffer, note))
    return function.with_body(tvm_ffi.structural_map(function.body, (tvm.ir.Call, launch)))


def _buffer_of(pointer: Any) -> Any:
    operator = pointer.op if isinstance(pointer, tvm.ir.Call) else None
    return pointer.args[0] if getattr(operator, "name", "") == "tirx.buffer_data" else None


# Host code keeps the function that it looked up first, so that cannot be a closure over one run.
_running: list[tuple[Emulated, Callable[[Launch], None]]] = []


def _launch(name: str, *values: Any) -> None:
    built, run = _running[-1]
    kernel = built.kernels[str(name)]
    count = len(kernel.scalars)
    extents = dict(zip(kernel.axes, values[count:], strict=False))
    sizes = iter(values[count + len(kernel.axes) :])
    lengths: dict[int, int] = {}
    arguments: list[Any] = []
    for value, dtype in zip(values, kernel.scalars, strict=False):
        if dtype:
            arguments.append(np.array(value).astype(dtype)[()])
        else:
            # Arguments that are the same memory must be the same buffer.
            address = getattr(value, "value", value) or 0
            lengths[address] = max(lengths.get(address, 0), next(sizes))
            arguments.append(list(lengths).index(address))
    buffers = [
        np.ctypeslib.as_array((ctypes.c_uint8 * length).from_address(address))
        for address, length in lengths.items()
    ]
    # TVM's runtimes, too, launch one thread along an axis of length 0.
    grid, block = (
        tuple(max(1, extents.get(f"{tag}.{axis}", 1)) for axis in "xyz")
        for tag in ("blockIdx", "threadIdx")
    )
    run(Launch(kernel.source, str(name), buffers, arguments, grid, block))


@contextmanager
def running(built: Emulated, kind: str, run: Callable[[Launch], None]) -> Iterator[None]:
    """Inside, `kind` is a device whose kernels `run` launches.

    Both registrations are undone. TVM's C++ side caches the memory interface that it was handed,
    though, so `tvm.device(kind).exist` stays true in this process: ask the registry instead.
    """
    _running.append((built, run))
    try:
        with (
            registry.registered(f"device_api.{kind}", registry.find("device_api.cpu")),
            registry.registered(_LAUNCH, _launch),
        ):
            yield
    finally:
        _running.pop()
