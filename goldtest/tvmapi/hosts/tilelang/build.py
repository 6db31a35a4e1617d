"""TileLang's compiler."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from goldtest.failure import Unsupported
from goldtest.tvmapi.host import tvm
from goldtest.tvmapi.types import Module, RuntimeModule, Target

# The package has a function of the same name.
_lower: Any = importlib.import_module("tilelang.engine.lower")


def compile(
    mod: Module, target: Target, vm: str, tir_pipeline: str, relax_pipeline: str
) -> RuntimeModule:
    """The source of the kernels. Their host code is not built."""
    context = _context(target)
    with target:
        _, on_device, *_ = _lower.lower_to_host_device_ir(mod, context)
        made = _lower.device_codegen_without_compile(on_device, context)
    return tvm.runtime.Executable(made)


def pipelines() -> Mapping[str, Sequence[str]]:
    return {"tirx": ["default"]}


def lowering(name: str, target: Target, options: Mapping[str, Any]) -> Callable[[Module], Module]:
    def lower(mod: Module) -> Module:
        with target:
            return _context(target).lower(mod, **options)

    return lower


def _context(target: Target) -> Any:
    if target.kind.name == "llvm":
        raise Unsupported("TileLang has no LLVM: name a target such as c or cuda", "llvm")
    return _lower.create_backend_context(target, "c", "tvm_ffi")
