"""Compiles modules, and turns what is compiled into something that can be loaded."""

from __future__ import annotations

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tvm
from tvm import relax, tirx
from tvm.support import cc

from goldtest.failure import Unsupported
from goldtest.tvmapi import registry
from goldtest.tvmapi.ir import modules as ir
from goldtest.tvmapi.patches import Patches
from goldtest.tvmapi.runtime import signatures, targets

_HOST_MODULES = ("llvm", "c", "const_loader", "relax.VMExecutable", "library", "static_library")


@dataclass(frozen=True)
class Built:
    """`symbol` is what the chosen function is called in the executable."""

    executable: Any
    symbol: str
    has_kernel: bool


def compile_module(mod: Any, target: Any, func: str | None = None, vm: str = "bytecode") -> Built:
    """Builds as `tvm.compile` does, with `func` callable. Raises what TVM raises."""
    if reason := _no_toolchain(targets.kind_of(target)):
        raise Unsupported(f"not compiled: {reason}", targets.kind_of(target))
    symbol = ""
    if func is not None:
        # MakePackedAPI puts this prefix on a symbol, and a look-up puts it on again.
        symbol = (ir.global_symbol(mod[func]) or func).removeprefix("__tvm_ffi_")
        if ir.global_symbol(mod[func]) is None:
            mod = mod.clone()
            mod[mod.get_global_var(func)] = mod[func].with_attr("global_symbol", func)
        if isinstance(mod[func], tirx.PrimFunc):
            primitives = {v: f for v, f in mod.functions.items() if isinstance(f, tirx.PrimFunc)}
            mod = tvm.IRModule(primitives, attrs=mod.attrs)
    if any(isinstance(function, relax.Function) for function in mod.functions.values()):
        executable = relax.build(mod.clone(), target, exec_mode=vm)
    elif any(signatures.is_packed(mod, name) for name in ir.function_names(mod)):
        executable = _compile_lowered(mod.clone(), target)
    else:
        executable = tvm.compile(mod.clone(), target)
    external = bool(mod.attrs) and bool(mod.attrs.get("external_mods", ()))
    return Built(executable, symbol, external or bool(device_modules(executable)))


def _no_toolchain(kind: str) -> str | None:
    """What a build would fail for want of, through no fault of the module."""
    if registry.find(f"target.build.{kind}") is None:
        return f"this TVM has no code generator for {kind}"
    try:
        if kind == "rocm":
            from tvm.support.rocm import find_rocm_path

            find_rocm_path()
        elif kind == "nvptx":
            from tvm.support.nvcc import find_libdevice_path

            find_libdevice_path(80)
    except (RuntimeError, OSError) as error:
        return f"TVM does not find the toolkit for {kind} ({error})"
    return None


def _compile_lowered(mod: Any, target: Any) -> Any:
    """TVM's pipeline cannot be run on its own output, and its build has no way to leave it out."""
    _, *finishing = tirx.get_tir_pipeline("default")
    rest = (lambda lowered: lowered, *finishing)
    with Patches(lambda: [(tirx, "get_tir_pipeline", lambda name: rest)]):
        return tvm.compile(mod, target)


def modules(executable: Any) -> list[Any]:
    """Each runtime module in the executable, importers first."""
    found = [executable.mod]
    for module in found:
        found += [inner for inner in module.imports if not any(map(inner.same_as, found))]
    return found


def device_modules(executable: Any) -> list[Any]:
    return [module for module in modules(executable) if module.kind not in _HOST_MODULES]


def c_compiler() -> str | None:
    """The compiler with which TVM links libraries."""
    compiler = cc.get_cc()
    return shutil.which(compiler) if compiler else None


def needs_compiler(built: Built) -> bool:
    """Whether it holds C source or objects, which no JIT takes."""
    return any(module.kind in ("c", "static_library") for module in modules(built.executable))


@contextmanager
def exported(
    built: Built, compiler: str | None = None, options: Sequence[str] = ()
) -> Iterator[Path]:
    """A shared library, linked by `compiler` or else by the system's."""
    with tempfile.TemporaryDirectory() as folder:
        # A name is never used twice: loading a path again would run the code that it held before.
        path = Path(folder, f"lib{uuid.uuid4().hex}.so")
        chosen = {"cc": compiler, "options": list(options)} if compiler or options else {}
        built.executable.export_library(os.fspath(path), workspace_dir=folder, **chosen)
        yield path


def load(built: Built, export: bool) -> Any:
    """The runtime module: from a library that is exported first, or compiled in memory."""
    if not export:
        return built.executable.jit()
    with exported(built) as path:
        return tvm.runtime.load_module(os.fspath(path))
