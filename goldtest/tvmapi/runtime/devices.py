"""The devices that this TVM's own runtimes reach."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tvm
from tvm_ffi.utils import FileLock

from goldtest.failure import Span, mistake, suggest
from goldtest.tvmapi import registry
from goldtest.tvmapi.runtime import signatures, targets


def runtime_of(kind: str) -> str:
    """The name of the device on which a target kind's code runs."""
    return {"llvm": "cpu", "c": "cpu", "nvptx": "cuda"}.get(kind, kind)


def has_runtime(kind: str) -> bool:
    return registry.find(f"device_api.{runtime_of(kind)}") is not None


def has_llvm() -> bool:
    return registry.find("target.build.llvm") is not None


def llvm_version() -> int:
    return int(tvm.target.codegen.llvm_version_major())


def refuse_unknown_hardware(target: Any, span: Span) -> None:
    """LLVM only warns of an `mcpu` or `mattr` that it does not know, and builds without it."""
    if targets.kind_of(target) != "llvm" or not has_llvm():
        return
    codegen = tvm.target.codegen
    triple = targets.triple(target) or str(codegen.llvm_get_system_triple())
    cpu = str(target.attrs.get("mcpu", ""))

    def bare(**attributes: Any) -> Any:
        return tvm.target.Target({"kind": "llvm", "mtriple": triple, **attributes})

    try:
        codegen.build_module(tvm.IRModule(), bare())
    except RuntimeError:
        return  # The build will refuse this triple, and the questions below would crash on it.
    cpus = [str(name) for name in codegen.llvm_get_cpu_archlist(bare())]
    if cpu and cpu not in cpus and not codegen.llvm_is_valid_cpu(cpu, triple):
        raise mistake(f"LLVM knows no mcpu '{cpu}' for {triple}", span, suggest(cpu, cpus))
    for feature in (
        f for listed in target.attrs.get("mattr", ()) for f in str(listed).split(",") if f
    ):
        if not feature.startswith(("+", "-")):
            raise mistake(f"mattr '{feature}' has no sign", span, f"write '+{feature}'")
        if feature[1:] not in codegen.llvm_get_cpu_features(bare(mattr=[f"+{feature[1:]}"])):
            raise mistake(f"LLVM knows no mattr '{feature}' for {triple}", span)


def missing(kind: str, index: int = 0) -> str | None:
    """Why there is no such device, or None if there is."""
    if not has_runtime(kind):
        return f"TVM has no {runtime_of(kind)} runtime here"
    if not tvm.device(runtime_of(kind), index).exist:
        return f"there is no {runtime_of(kind)} device" + (f" number {index}" if index else "")
    return None


def name_of(kind: str) -> str:
    return str(tvm.device(runtime_of(kind), 0).device_name or f"{runtime_of(kind)}:0")


def places(mod: Any, target: Any) -> list[tuple[str, int]]:
    """The kind and number of each device that the module needs, in the order of the VM's list."""
    virtual = signatures.virtual_devices(mod)
    found = [(targets.kind_of(device.target), int(device.vdevice_id)) for device in virtual]
    return found or [(targets.kind_of(target), 0)]


def local(kind: str, index: int) -> Any:
    return tvm.device(runtime_of(kind), index)


@contextmanager
def gpu_lock() -> Iterator[None]:
    """Holds the lock that TVM's tests take in `tvm.testing.run_with_gpu_lock`.

    That function cannot be used in a `with`, and its package imports pytest.
    """
    chosen = os.environ.get("TVM_TEST_LOCK_DIR")
    folder = Path(chosen or f"{tempfile.gettempdir()}/tvm-testing-locks").expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(str(folder / "gpu.lock")):
        yield
