"""The devices that this TVM's own runtimes reach."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import tvm_ffi

from goldtest.failure import Span, mistake, suggest
from goldtest.tvmapi import registry
from goldtest.tvmapi.host import host, tvm
from goldtest.tvmapi.runtime import signatures, targets
from goldtest.tvmapi.types import Device, Module, Target

_GPU_RUNTIMES = ("cuda", "rocm", "vulkan", "opencl", "metal")


def runtime_of(kind: str) -> str:
    """The name of the device on which a target kind's code runs."""
    return {"llvm": "cpu", "c": "cpu", "nvptx": "cuda"}.get(kind, kind)


def has_runtime(kind: str) -> bool:
    return registry.find(f"device_api.{runtime_of(kind)}") is not None


def llvm_version() -> int:
    return int(host.llvm.version_major())


def refuse_unknown_hardware(target: Target, span: Span) -> None:
    """LLVM only warns of an `mcpu` or `mattr` that it does not know, and builds without it."""
    if targets.kind_of(target) != "llvm" or not targets.has_llvm():
        return
    triple = targets.triple(target) or str(host.llvm.get_system_triple())
    cpu = str(target.attrs.get("mcpu", ""))

    def bare(**attributes: object) -> Target:
        return tvm.target.Target({"kind": "llvm", "mtriple": triple, **attributes})

    try:
        host.llvm.build_module(tvm.IRModule(), bare())
    except RuntimeError:
        return  # The build will refuse this triple, and the questions below would crash on it.
    cpus = [str(name) for name in host.llvm.get_cpu_archlist(bare())]
    if cpu and cpu not in cpus and not host.llvm.is_valid_cpu(cpu, triple):
        raise mistake(f"LLVM knows no mcpu '{cpu}' for {triple}", span, suggest(cpu, cpus))
    features = ",".join(map(str, target.attrs.get("mattr", ()))).split(",")
    for feature in filter(None, features):
        if not feature.startswith(("+", "-")):
            raise mistake(f"mattr '{feature}' has no sign", span, f"write '+{feature}'")
        if feature[1:] not in host.llvm.get_cpu_features(bare(mattr=[f"+{feature[1:]}"])):
            raise mistake(f"LLVM knows no mattr '{feature}' for {triple}", span)


def missing(kind: str, index: int = 0) -> str | None:
    """Why there is no such device, or None if there is."""
    if not has_runtime(kind):
        return f"TVM has no {runtime_of(kind)} runtime here"
    if not tvm_ffi.device(runtime_of(kind), index).exist:
        return f"there is no {runtime_of(kind)} device" + (f" number {index}" if index else "")
    return None


def name_of(kind: str) -> str:
    return str(tvm_ffi.device(runtime_of(kind), 0).device_name or f"{runtime_of(kind)}:0")


def places(mod: Module, target: Target) -> list[tuple[str, int]]:
    """The kind and number of each device that the module needs, in the order of the VM's list."""
    virtual = signatures.virtual_devices(mod)
    found = [(targets.kind_of(device.target), int(device.vdevice_id)) for device in virtual]
    return found or [(targets.kind_of(target), 0)]


def local(kind: str, index: int) -> Device:
    return tvm_ffi.device(runtime_of(kind), index)


@contextmanager
def untouched() -> Iterator[None]:
    """Inside, the first use of a GPU's runtime raises. For what runs ahead of a fork.

    TVM asks the device even to parse `T.target("cuda")`, and a child of a process that has opened
    the driver finds no device.
    """

    def refuse() -> None:
        raise RuntimeError("no device may be opened before the process forks")

    with ExitStack() as stack:
        for kind in filter(has_runtime, _GPU_RUNTIMES):
            stack.enter_context(registry.registered(f"device_api.{kind}", refuse))
        yield


@dataclass
class _Health:
    error: str | None = None


_health = _Health()


def lost() -> str | None:
    """The error that has made a GPU unusable for the rest of this process, if one has."""
    return _health.error


def check_after_error(used: Sequence[Device], held: object) -> None:
    """Finds out whether the error was of the kind that sticks, such as an illegal address.

    If so, `held` is never freed: freeing device memory would throw in a destructor, and abort.
    """
    try:
        for device in used:
            device.sync()
    except Exception as error:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(held))
        _health.error = str(error).strip().rpartition("\n")[2]
