"""What a build generates, as text."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from goldtest.failure import Unsupported
from goldtest.tvmapi.host import host, tvm
from goldtest.tvmapi.runtime import build, nvidia
from goldtest.tvmapi.types import Module, PassInfo, RuntimeModule, Target


@contextmanager
def recorded_passes() -> Iterator[list[str]]:
    """Inside, the current PassContext also lists each pass that runs."""
    names: list[str] = []

    class Recorder:
        def run_before_pass(self, mod: Module, info: PassInfo) -> None:
            names.append(str(info.name))

    context = tvm.transform.PassContext.current()
    recorder = host.pass_instrument(Recorder)()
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


def ptx_from_nvidia(built: build.Built, target: Target) -> str:
    """The CUDA source, compiled. Raises nvidia.Rejected and Unsupported."""
    if reason := nvidia.unavailable():
        raise Unsupported(f"the CUDA source was generated, but {reason}", "nvcc")
    sources = [str(module.inspect_source()) for module in build.device_modules(built.executable)]
    return "\n".join(nvidia.ptx(text, target) for text in sources)


def _joined(modules: list[RuntimeModule], form: str) -> str:
    return "\n".join(str(module.inspect_source(form)) for module in modules)
