"""TVM's named lowering pipelines, which `pipeline=` chooses among."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from goldtest.failure import Span, mistake, suggest
from goldtest.tvmapi.host import host_build, s_tir
from goldtest.tvmapi.ir.modules import has_relax, is_prim_func
from goldtest.tvmapi.types import Module

DEFAULT = "default"


@dataclass(frozen=True)
class Pipelines:
    """The `tir_pipeline` and `relax_pipeline` of `tvm.compile`."""

    tir: str = DEFAULT
    relax: str = DEFAULT


DEFAULTS = Pipelines()


def choose(names: Sequence[tuple[str, Span]], module: Module) -> Pipelines:
    """The pipelines with these names: at most one for TIR and one for Relax. Raises Mistake."""
    registered = host_build().pipelines()
    known = {"TIR": registered["tirx"], "Relax": registered.get("relax", ())}
    chosen: dict[str, str] = {}
    for name, span in names:
        if name == DEFAULT:
            continue
        level = next((level for level in known if name in known[level]), None)
        if level is None:
            hint = suggest(name, {*known["TIR"], *known["Relax"]})
            raise mistake(f"unknown pipeline '{name}'", span, hint)
        if level in chosen:
            message = f"'{chosen[level]}' and '{name}' are both pipelines for {level}"
            raise mistake(message, span, "a build takes one for TIR and one for Relax")
        if level == "Relax" and not has_relax(module):
            raise mistake(f"'{name}' is a Relax pipeline, and there is no Relax function", span)
        chosen[level] = name
    return Pipelines(chosen.get("TIR", DEFAULT), chosen.get("Relax", DEFAULT))


def hint_for(module: Module, pipelines: Pipelines) -> str:
    """What to try if the module does not build; empty if the pipeline is not likely at fault."""
    if pipelines.tir == "tirx" or "tirx" not in host_build().pipelines()["tirx"] or not s_tir:
        return ""
    for function in module.functions.values():
        if is_prim_func(function) and not function.attrs.get("s_tir", False):
            text = function.script()
            if "device_entry" in text or "Tx." in text:
                return "TVM lowers TIRx kernels in a pipeline of their own: add pipeline=tirx"
    return ""
