"""Lets TVM's host code launch its GPU kernels with no GPU, and without TVM's runtime for one.

The pipeline and both code generators run as usual. Between them, each launch in the host code is
pointed at one Python function and given the sizes of its buffers, which a bare pointer lacks.

The host code is also given `ext_dev` as its device, whose memory is the host's while it runs. TVM
keeps for good the first runtime that it finds for a kind of device, so the GPU's is left alone.
"""

from __future__ import annotations

import ctypes
import importlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import cast

import numpy as np
import tvm_ffi

from goldtest.numeric.launch import DeviceError, Launch
from goldtest.tvmapi import registry
from goldtest.tvmapi.host import tirx, tvm
from goldtest.tvmapi.patches import Patches
from goldtest.tvmapi.runtime import build, targets
from goldtest.tvmapi.runtime.pipelines import DEFAULTS, Pipelines
from goldtest.tvmapi.types import (
    Buffer,
    Device,
    Expr,
    Module,
    PackedFunction,
    PrimFunc,
    Stmt,
    Target,
    Tensor,
)

_LAUNCH = "goldtest.launch"
_TO_DEVICE = "vm.builtin.to_device"
_CALLS = ("tirx.tvm_call_packed", "tirx.call_ffi_kernel")  # the second from 0.27 on
_STAND_IN = "ext_dev"
_STAND_IN_TYPE = int(tvm_ffi.DLDeviceType.kDLExtDev)
_DEVICE_TYPE_FIELD = 10  # of a DLTensor, for tvm_struct_get

DYNAMIC_SHARED = "tirx.use_dyn_shared_memory"
_AXES = tuple(f"{tag}.{axis}" for tag in ("blockIdx", "threadIdx") for axis in "xyz")
# All that TVM's runtimes pass to a kernel, by src/runtime/pack_args.h.
_SCALAR_TYPES = ("int32", "uint32", "int64", "float32", "float64")
# Functions that TVM has only with a real device and its libraries.
_NEEDS_A_DEVICE = (
    *(f"tvm.contrib.{name}" for name in ("cublas", "cudnn", "curand", "thrust", "vllm", "mps")),
    *("cutlass.", "flashinfer.", "metal.", "runtime.cuTensorMap", "runtime.nvshmem"),
    *("runtime.disco", "runtime.get_cuda_stream", "vm.builtin.cuda_graph"),
)


@dataclass(frozen=True)
class Kernel:
    """`scalars` holds each parameter's dtype, or None for a pointer. `axes` follow them."""

    scalars: tuple[str | None, ...]
    axes: tuple[str, ...]


@dataclass(frozen=True)
class DeviceSource:
    """What the code generator made for one target."""

    text: str
    target: Target
    kernels: Mapping[str, Kernel]


@dataclass(frozen=True)
class Emulated(build.Built):
    """`obstacle` says why the kernels, which did compile, cannot be launched this way."""

    sources: Sequence[DeviceSource]
    obstacle: str | None


def compile_module(
    mod: Module, target: Target, func: str, vm: str, pipelines: Pipelines = DEFAULTS
) -> Emulated:
    """Builds the host code, and keeps the source of the target's kernels beside it."""
    kind = targets.kind_of(target)
    sources: list[DeviceSource] = []
    obstacles: list[str] = []
    driver = importlib.import_module("tvm.tirx.build")
    split, generate = driver.split_host_device_mods, registry.find(f"target.build.{kind}")

    def redirecting_split(lowered: Module) -> tuple[Module, Mapping[Target, Module]]:
        host, devices = split(lowered)
        kernels: dict[str, Kernel] = {}
        for device, functions in devices.items():
            if targets.kind_of(device) == kind:
                kernels.update(_kernels(functions))
        for variable, function in list(host.functions.items()):
            redirected = _redirect_launches(function, kernels, obstacles)
            host[variable] = _move_to_stand_in(redirected, target.get_target_device_type())
        return host, devices

    def keep_source(functions: Module, device: Target) -> None:
        # With no module returned, nothing that needs the missing runtime is linked in.
        text = str(generate(functions, device).inspect_source())
        sources.append(DeviceSource(text, device, dict(_kernels(functions))))

    with (
        Patches(lambda: [(driver, "split_host_device_mods", redirecting_split)]),
        registry.registered(f"target.build.{kind}", keep_source),
    ):
        built = build.compile_module(mod, target, func, vm, pipelines, cuda_form="source")
    obstacles += _obstacles(built, sources)
    has_kernel = built.has_kernel or any(source.kernels for source in sources)
    return Emulated(
        built.executable, built.symbol, has_kernel, sources, next(iter(obstacles), None)
    )


def hosted_here(mod: Module) -> Module:
    """The module, with this machine as the host of each function that is bound to another."""
    moved = mod.clone()
    for variable, function in mod.functions.items():
        target = function.attrs.get("target") if function.attrs else None
        if target is not None and targets.foreign(target):
            moved[variable] = function.with_attr("target", targets.hosted_here(target))
    return moved


def _kernels(functions: Module) -> Iterator[tuple[str, Kernel]]:
    for function in functions.functions.values():
        if int(function.attrs.get("calling_conv", 0)) == 2:
            types = [parameter.ty for parameter in function.params]
            scalars = [str(ty.dtype) if isinstance(ty, tvm.ir.PrimType) else None for ty in types]
            axes = map(str, function.attrs.get("tirx.kernel_launch_params", ()))
            yield str(function.attrs["global_symbol"]), Kernel(tuple(scalars), tuple(axes))


def _obstacles(built: build.Built, sources: Sequence[DeviceSource]) -> Iterator[str]:
    for source in sources:
        for name, kernel in source.kernels.items():
            for axis in kernel.axes:
                if axis not in (*_AXES, DYNAMIC_SHARED):
                    yield f"{name} is launched with {axis}, which takes a real device"
    for module in build.device_modules(built.executable):
        yield f"the build holds a {module.kind} module, which takes a real device"
    for name in build.called_by_vm(built):
        if name.startswith(_NEEDS_A_DEVICE):
            yield f"the module calls {name}, which takes a real device"


def _redirect_launches(
    function: PrimFunc, kernels: Mapping[str, Kernel], obstacles: list[str]
) -> PrimFunc:
    declared: dict[Buffer, Expr] = {}

    def note(declaration: Stmt) -> None:
        declared[declaration.buffer] = declaration.data

    def size(pointer: Expr) -> Expr:
        # A view may be smaller or larger than its memory, so the first buffer in the chain counts.
        buffer = None
        while (inner := _buffer_of(pointer)) is not None:
            buffer, pointer = inner, declared.get(inner)
        if buffer is None or "texture" in buffer.scope():
            obstacles.append("a kernel is given a texture, or a pointer of unknown extent")
            return tirx.const(0, "int64")
        itemsize = tirx.const(tvm.DataType(str(buffer.dtype)).itemsize, "int64")
        return math.prod((extent.astype("int64") for extent in buffer.shape), start=itemsize)

    def launch(call: Expr) -> Expr:
        if _operator(call) not in _CALLS:
            return call
        name, *arguments = call.args
        if str(name.value).startswith(_NEEDS_A_DEVICE):
            what = "TMA" if "cuTensorMap" in str(name.value) else name.value
            obstacles.append(f"the host code uses {what}, which takes a real device")
        kernel = kernels.get(str(name.value))
        if kernel is None:
            return call
        pointers = [a for a, dtype in zip(arguments, kernel.scalars, strict=False) if not dtype]
        return tirx.call_packed(_LAUNCH, name, *arguments, *map(size, pointers))

    tvm_ffi.structural_walk(function.body, (tirx.DeclBuffer, note))
    return function.with_body(tvm_ffi.structural_map(function.body, (tvm.ir.Call, launch)))


def _move_to_stand_in(function: PrimFunc, device_type: int) -> PrimFunc:
    """Replaces the device's type where the host code checks it, sets it and allocates on it."""
    stand_in = tirx.const(_STAND_IN_TYPE, "int32")

    def is_the_device(value: Expr) -> bool:
        return isinstance(value, tirx.IntImm) and value.value == device_type

    def check(equality: Expr) -> Expr:
        read = equality.a
        if _operator(read) == "tirx.tvm_struct_get" and read.args[2].value == _DEVICE_TYPE_FIELD:
            if is_the_device(equality.b):
                return tirx.EQ(read, stand_in)
        return equality

    def set_device(call: Expr) -> Expr:
        if _operator(call) in _CALLS and str(call.args[0].value) == "__tvm_set_device":
            if is_the_device(call.args[1]):
                return tirx.call_packed(call.args[0], stand_in, call.args[2])
        return call

    def attribute(statement: Stmt) -> Stmt:
        if statement.attr_key == "device_type" and is_the_device(statement.value):
            return tirx.AttrStmt(statement.node, statement.attr_key, stand_in, statement.body)
        return statement

    rules = [(tirx.EQ, check), (tvm.ir.Call, set_device), (tirx.AttrStmt, attribute)]
    return function.with_body(tvm_ffi.structural_map(function.body, rules))


def _operator(expression: Expr) -> str:
    """The name of the operator that is called; empty for anything else."""
    is_call = isinstance(expression, tvm.ir.Call)
    return str(getattr(expression.op, "name", "")) if is_call else ""


def _buffer_of(pointer: Expr) -> Buffer | None:
    return pointer.args[0] if _operator(pointer) == "tirx.buffer_data" else None


@dataclass(frozen=True)
class _Running:
    built: Emulated
    kind: str
    run: Callable[[Launch], None]
    to_device: PackedFunction


# Host code keeps the functions that it looked up first, so those cannot be closures over one run.
_running: list[_Running] = []


def _launch(name: str, *values: object) -> None:
    """`values` are the kernel's arguments, the length of each axis, and each pointer's size."""
    current, name = _running[-1], str(name)
    source = next(source for source in current.built.sources if name in source.kernels)
    kernel = source.kernels[name]
    numbers = cast("Sequence[int]", values[len(kernel.scalars) :])
    extents = dict(zip(kernel.axes, numbers, strict=False))
    sizes = iter(numbers[len(kernel.axes) :])

    lengths: dict[int, int] = {}
    arguments: list[int | np.generic] = []
    for value, dtype in zip(values, kernel.scalars, strict=False):
        if dtype is None:
            # Arguments that are the same memory must be the same buffer.
            address = getattr(value, "value", None) or 0
            lengths[address] = max(lengths.get(address, 0), next(sizes))
            arguments.append(list(lengths).index(address))
        elif dtype in _SCALAR_TYPES:
            arguments.append(np.array(value).astype(dtype).flat[0])
        else:
            raise DeviceError(f"Cannot handle {dtype} as device function argument, in {name}")
    buffers = [
        np.ctypeslib.as_array((ctypes.c_uint8 * length).from_address(address))
        for address, length in lengths.items()
    ]

    axes = [extents.get(axis, 1) for axis in _AXES]
    if current.kind != "webgpu":
        # TVM's runtimes launch one thread along an axis of length 0. Its web runtime launches none.
        axes = [max(1, length) for length in axes]
    grid, block, shared = tuple(axes[:3]), tuple(axes[3:]), extents.get(DYNAMIC_SHARED, 0)
    current.run(Launch(source.text, name, buffers, arguments, grid, block, shared_bytes=shared))


def _to_device(tensor: Tensor, device_type: int, *rest: object) -> Tensor:
    current = _running[-1]
    if device_type == tvm.device(current.kind).dlpack_device_type():
        device_type = _STAND_IN_TYPE
    return _running[0].to_device(tensor, device_type, *rest)


def device(index: int) -> Device:
    """The device that takes the GPU's place inside `running`."""
    return tvm.device(_STAND_IN, index)


@contextmanager
def running(built: Emulated, kind: str, run: Callable[[Launch], None]) -> Iterator[None]:
    """Inside, the host code can run, and hands its launches of `kind` to `run`."""
    _running.append(_Running(built, kind, run, registry.find(_TO_DEVICE)))
    try:
        with (
            registry.registered(f"device_api.{_STAND_IN}", registry.find("device_api.cpu")),
            registry.registered(_LAUNCH, _launch),
            registry.registered(_TO_DEVICE, _to_device),
        ):
            yield
    finally:
        _running.pop()
