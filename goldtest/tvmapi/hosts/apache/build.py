"""apache-tvm's compiler."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tvm
from tvm import relax, tirx
from tvm.tirx.compilation_pipeline import PIPELINE_MAP

from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.patches import Patches
from goldtest.tvmapi.runtime import signatures
from goldtest.tvmapi.types import Module, RuntimeModule, Target


def compile(
    mod: Module, target: Target, vm: str, tir_pipeline: str, relax_pipeline: str
) -> RuntimeModule:
    if modules.has_relax(mod):
        return relax.build(
            mod, target, relax_pipeline=relax_pipeline, tir_pipeline=tir_pipeline, exec_mode=vm
        )
    if not any(signatures.is_packed(mod, name) for name in modules.function_names(mod)):
        return tvm.compile(mod, target, tir_pipeline=tir_pipeline)
    # TVM's pipeline cannot be run on its own output, and its build has no way to leave it out.
    _, *finishing = tirx.get_tir_pipeline(tir_pipeline)
    rest = (lambda lowered: lowered, *finishing)
    with Patches(lambda: [(tirx, "get_tir_pipeline", lambda name: rest)]):
        return tvm.compile(mod, target)


def pipelines() -> Mapping[str, Sequence[str]]:
    return {"relax": list(relax.pipeline.PIPELINE_MAP), "tirx": list(PIPELINE_MAP)}


def lowering(name: str, target: Target, options: Mapping[str, Any]) -> Callable[[Module], Module]:
    lower = tirx.get_tir_pipeline(name, **options)[0]
    # TVM's build binds a target and a host first, and its pipelines count on that.
    return lambda mod: lower(tirx.transform.BindTarget(target)(mod))
