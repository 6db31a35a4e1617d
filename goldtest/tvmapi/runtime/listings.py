"""What a build generates, as text."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import tvm

from goldtest.tvmapi.runtime import build


@contextmanager
def recorded_passes() -> Iterator[list[str]]:
    """Inside, the current PassContext also lists each pass that runs."""
    names: list[str] = []

    class Recorder:
        def run_before_pass(self, mod: Any, info: Any) -> None:
            names.append(str(info.name))

    context = tvm.transform.PassContext.current()
    recorder = tvm.ir.instrument.pass_instrument(Recorder)()
    context.override_instruments([*context.instruments, recorder])
    yield names


def source(built: build.Built) -> str:
    """The device code, else the host's."""
    hosts = [m for m in build.modules(built.executable) if m.kind in ("llvm", "c")]
    return _joined(build.device_modules(built.executable) or hosts, "")


def llvm(built: build.Built, form: str) -> str:
    """The host's LLVM IR (`ll`) or assembly (`asm`); empty if LLVM had no part in it."""
    return _joined([m for m in build.modules(built.executable) if m.kind == "llvm"], form)


def ptx_from_llvm(built: build.Built) -> str:
    return _joined(build.device_modules(built.executable), "ptx")


def nvcc() -> str | None:
    return shutil.which("nvcc")


def ptx_from_nvcc(built: build.Built, target: Any) -> str:
    from tvm.support.nvcc import compile_cuda

    # It reads the architecture from the current target.
    with target:
        codes = [str(module.inspect_source()) for module in build.device_modules(built.executable)]
        return "\n".join(bytes(compile_cuda(c, "ptx", compiler="nvcc")).decode() for c in codes)


def _joined(modules: list[Any], form: str) -> str:
    return "\n".join(str(module.inspect_source(form)) for module in modules)
