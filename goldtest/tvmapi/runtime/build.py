"""Compiles modules, and turns what is compiled into something that can be loaded."""

from __future__ import annotations

import functools
import os
import re
import shlex
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from goldtest import compilers
from goldtest.failure import Unsupported
from goldtest.tvmapi import registry
from goldtest.tvmapi.host import host_build, relax, tvm
from goldtest.tvmapi.ir.modules import global_symbol, is_prim_func
from goldtest.tvmapi.runtime import nvidia, targets
from goldtest.tvmapi.runtime.nvidia import CudaForm
from goldtest.tvmapi.runtime.pipelines import DEFAULTS, Pipelines
from goldtest.tvmapi.types import Module, RuntimeModule, Target

_COMPILER_OUTPUT = re.compile(r"Compilation error:\n(.*)\nCommand line: ", re.DOTALL)
_HOST_MODULES = ("llvm", "c", "const_loader", "relax.VMExecutable", "library", "static_library")


@dataclass(frozen=True)
class Built:
    """`symbol` is what the chosen function is called in the executable."""

    executable: RuntimeModule
    symbol: str
    has_kernel: bool


def compile_module(
    mod: Module,
    target: Target,
    func: str | None = None,
    vm: str = "bytecode",
    pipelines: Pipelines = DEFAULTS,
    cuda_form: CudaForm = "cubin",
) -> Built:
    """Builds as `tvm.compile` does, with `func` callable. Raises what TVM raises.

    `cuda_form` is how far CUDA kernels are compiled if there is a driver. Else they stay source.
    """
    if reason := _no_toolchain(targets.kind_of(target)):
        raise Unsupported(f"not compiled: {reason}", targets.kind_of(target))
    symbol = ""
    if func is not None:
        # MakePackedAPI puts this prefix on a symbol, and a look-up puts it on again.
        symbol = (global_symbol(mod[func]) or func).removeprefix("__tvm_ffi_")
        mod = _with_entry(mod, func)
    with nvidia.building(cuda_form):
        executable = host_build().compile(mod.clone(), target, vm, pipelines.tir, pipelines.relax)
    external = bool(mod.attrs) and bool(mod.attrs.get("external_mods", ()))
    return Built(executable, symbol, external or bool(device_modules(executable)))


def _with_entry(mod: Module, func: str) -> Module:
    """The module with `func` public, and with no Relax function if `func` is a PrimFunc."""
    if global_symbol(mod[func]) is None:
        mod = mod.clone()
        mod[mod.get_global_var(func)] = mod[func].with_attr("global_symbol", func)
    if is_prim_func(mod[func]):
        primitives = {v: f for v, f in mod.functions.items() if is_prim_func(f)}
        mod = tvm.IRModule(primitives, attrs=mod.attrs)
    return mod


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


def modules(executable: RuntimeModule) -> list[RuntimeModule]:
    """Each runtime module in the executable, importers first."""
    found = [executable.mod]
    for module in found:
        found += [inner for inner in module.imports if not any(map(inner.same_as, found))]
    return found


def device_modules(executable: RuntimeModule) -> list[RuntimeModule]:
    return [module for module in modules(executable) if module.kind not in _HOST_MODULES]


def called_by_vm(built: Built) -> list[str]:
    """The names of the functions that the Relax bytecode calls."""
    if not relax or not isinstance(built.executable, relax.VMExecutable):
        return []
    return re.findall(r"^@(\S+) packed_func", built.executable.as_text(), re.MULTILINE)


def c_compiler() -> str | None:
    """The command line of the compiler with which TVM links libraries."""
    command = compilers.command(tvm.support.cc.get_cc() or "")
    return shlex.join(command) if command else None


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
        with _linking(compiler) as chosen:
            built.executable.export_library(
                os.fspath(path), workspace_dir=folder, options=list(options), **chosen
            )
        yield path


@contextmanager
def _linking(compiler: str | None) -> Iterator[dict[str, Any]]:
    """The arguments that have TVM use the compiler. Raises Mistake if that dies."""
    compiler = str(compiler or c_compiler())
    with tempfile.TemporaryDirectory() as folder:
        program = _as_program(compilers.command(compiler) or [compiler], folder)
        # TVM's own function would ask CXX for the triple, as one word.
        link: Any = functools.partial(tvm.support.cc.create_shared)
        link.get_target_triple = functools.partial(_triple_of, program)
        try:
            yield {"fcompile": link, "cc": program}
        except RuntimeError as error:
            refusal = _COMPILER_OUTPUT.match(str(error))
            if refusal and compilers.has_died(refusal[1]):
                raise compilers.died(compiler, refusal[1]) from None
            raise


def _triple_of(program: str) -> str:
    if triple := tvm.support.cc.get_target_by_dump_machine(program)():
        return str(triple)
    raise compilers.died(program, "it does not answer -dumpmachine")


def _as_program(command: Sequence[str], folder: str) -> str:
    """One program that runs the command, since TVM takes no more than that."""
    if len(command) == 1:
        return command[0]
    script = Path(folder, "compiler")
    script.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    script.chmod(0o700)
    return str(script)


def load(built: Built, export: bool) -> RuntimeModule:
    """The runtime module: from a library that is exported first, or compiled in memory."""
    if not export and not needs_compiler(built):
        return built.executable.jit()
    if not export:
        with _linking(None) as chosen:
            return built.executable.jit(**chosen)
    with exported(built) as path:
        return tvm.runtime.load_module(os.fspath(path))
