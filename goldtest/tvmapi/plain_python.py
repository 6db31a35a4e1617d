"""Python source that does with TVM alone what goldtest does. It works on a variable `mod`."""

from __future__ import annotations

import ast
import json
from collections.abc import Mapping, Sequence

import tvm_ffi

from goldtest.tvmapi.host import host, relax, s_tir, tvm
from goldtest.tvmapi.passes import builtin_steps, catalog
from goldtest.tvmapi.passes.context import Settings
from goldtest.tvmapi.types import Target

REMEMBER_INPUT = ("given = mod", "copy = tvm.ir.load_json(tvm.ir.save_json(mod))")
ASSERT_INPUT_UNCHANGED = "tvm.ir.assert_structural_equal(given, copy)"
PARSED_BACK = "tvm.script.from_source(mod.script())"


def module_of(function: str, symbol: str | None) -> str:
    """A module whose `main` is the function."""
    if symbol is not None:
        function = f'{function}.with_attr("global_symbol", "{symbol}")'
    return f'tvm.IRModule({{"main": {function}}})'


def factory(step: str) -> str:
    """The function that makes the pass with this full step name."""
    space, _, name = step.partition(".")
    if space == "dl":
        return step
    made = catalog.catalog()[step]
    homes = dict(host.passes[space])
    if space == "relax":
        homes["relax.backend"] = relax.backend
    for path, home in homes.items():
        if getattr(home, name, None) is made:
            return f"{path}.{name}"
    names = tvm_ffi.registry.list_global_func_names()
    found = (n for n in names if n.startswith(f"{space}.") and n.endswith(f"transform.{name}"))
    return f'tvm.get_global_func("{min(found)}")'


def rule_as_pass(rule: str) -> str:
    return f"dl.ApplyDefaultSchedule({rule})"


def pipeline(arguments: Sequence[str]) -> str:
    """A function of a module that applies a named pipeline. A TIR one binds llvm first."""
    name = ast.literal_eval(arguments[0])
    short = name.rpartition(".")[2]
    listed = ", ".join([f'"{short}"', *arguments[1:]])
    if "tir" not in name.partition(".")[0] and f"relax.{short}" in builtin_steps.pipeline_names():
        return f"relax.get_pipeline({listed})"
    bind = 'tirx.transform.BindTarget((Target.current() or Target("llvm")).with_host("llvm"))'
    return f"tvm.transform.Sequential([{bind}, tirx.get_tir_pipeline({listed})[0]])"


def schedule(function: str, arguments: Sequence[str]) -> list[str]:
    callee = function if function.isidentifier() else f"({function})"
    return [
        f'sch = s_tir.Schedule(mod, seed={builtin_steps.SCHEDULE_SEED}, debug_mask="all")',
        f"{callee}({', '.join(['sch', *arguments])})",
        "mod = sch.mod",
    ]


def target(made: Target) -> str:
    kind = str(made.kind.name)
    is_plain = str(made) == str(tvm.target.Target(kind))
    return f'Target("{kind}")' if is_plain else f"Target({json.loads(str(made))!r})"


def pass_context(settings: Settings, written: Mapping[str, str]) -> str:
    """`written` holds the source of each of CONFIG's values."""
    options = [f"{key}={written[key]}" for key in ("opt_level", "instruments") if key in written]
    for key, names in (
        ("required_pass", settings.required_pass),
        ("disabled_pass", settings.disabled_pass),
    ):
        if names:
            options.append(f"{key}={json.dumps(list(names))}")
    if settings.config:
        entries = ", ".join(f'"{key}": {written[key]}' for key in settings.config)
        options.append(f"config={{{entries}}}")
    return f"tvm.transform.PassContext({', '.join(options)})"


def assert_equal(first: str, second: str) -> str:
    return f"tvm.ir.assert_structural_equal({first}, {second})"


def check_well_formed() -> list[str]:
    home = "s_tir" if hasattr(s_tir.analysis, "verify_well_formed") else "tirx"
    return ["relax.analysis.well_formed(mod)", f"{home}.analysis.verify_well_formed(mod)"]


def build(target_source: str, vm: str | None) -> str:
    if vm:
        return f'executable = relax.build(mod, {target_source}, exec_mode="{vm}")'
    return f"executable = tvm.compile(mod, {target_source})"


def load(kind: str, is_relax: bool) -> list[str]:
    """Statements that bind `device`, and `functions` to what holds the compiled functions."""
    device = "tvm.cpu()" if kind in ("llvm", "c") else f'tvm.device("{kind}")'
    functions = "relax.VirtualMachine(executable, device)" if is_relax else "executable.jit()"
    return [f"device = {device}", f"functions = {functions}"]


def tensor(array: str) -> str:
    return f"tvm.runtime.tensor({array}, device)"
