"""This TVM's compiler."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tvm_tirx import tirx
from tvm_tirx.tirx.compilation_pipeline import PIPELINE_MAP

from goldtest.failure import Unsupported
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.runtime import signatures
from goldtest.tvmapi.types import Module, RuntimeModule, Target


def compile(
    mod: Module, target: Target, vm: str, tir_pipeline: str, relax_pipeline: str
) -> RuntimeModule:
    if any(signatures.is_packed(mod, name) for name in modules.function_names(mod)):
        raise Unsupported("this TVM's build cannot take the output of MakePackedAPI")
    return tirx.compile(mod, target, tir_pipeline)


def pipelines() -> Mapping[str, Sequence[str]]:
    return {"tirx": list(PIPELINE_MAP)}


def lowering(name: str, target: Target, options: Mapping[str, Any]) -> Callable[[Module], Module]:
    lower: Callable[[Module], Module] = tirx.get_tir_pipeline(name, target=target, **options)[0]
    return lower
