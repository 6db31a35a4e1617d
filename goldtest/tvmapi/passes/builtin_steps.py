"""The steps that are no single pass: schedules, specialisation and named pipelines."""

from __future__ import annotations

import json
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tvm
import tvm_ffi
from tvm import relax, s_tir, tirx

SCHEDULE_SEED = 1


def new_schedule(mod: Any) -> Any:
    return s_tir.Schedule(mod, seed=SCHEDULE_SEED, debug_mask="all")


def scheduled_module(schedule: Any) -> Any:
    return schedule.mod


def replay(schedule: Any, mod: Any) -> Any:
    """The module that a schedule's trace makes of `mod`, after the trace has been through JSON."""

    def plain(value: Any) -> Any:
        return value.value if isinstance(value, tirx.IntImm | tirx.FloatImm) else list(value)

    trace = json.loads(json.dumps(schedule.trace.as_json(), default=plain))
    again = new_schedule(mod)
    s_tir.Trace.apply_json_to_schedule(trace, again)
    return again.mod


def bindable_names(mod: Any) -> set[str]:
    return {name for _, function in mod.functions_items() for name in _bindable(function)}


def specialize(mod: Any, values: Mapping[str, Any]) -> Any:
    """Binds scalar parameters and symbolic sizes by name."""
    functions = mod.functions_items()
    # A kernel's `n` need not be its caller's, so Relax functions have the first claim on a name.
    claimed = {n for _, f in functions if isinstance(f, relax.Function) for n in _bindable(f)}
    result = mod.clone()
    for variable, function in functions:
        free = _bindable(function)
        is_relax = isinstance(function, relax.Function)
        bound = {
            free[n]: v for n, v in values.items() if n in free and (is_relax or n not in claimed)
        }
        if bound:
            result[variable] = (_bind_relax if is_relax else _bind_tir)(function, bound)
    return result


def _is_scalar(variable: Any) -> bool:
    return isinstance(variable.ty, tvm.ir.PrimType)


def _bindable(function: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}

    def note(variable: Any) -> None:
        if _is_scalar(variable):
            found[str(variable.name)] = variable

    for parameter in getattr(function, "params", ()):
        note(parameter)
        tvm_ffi.structural_walk(parameter.ty, (tvm.ir.Var, note))
    return found


def _constant(variable: Any, value: Any) -> Any:
    dtype = str(variable.ty.dtype)
    if not isinstance(value, numbers.Real) or ("int" in dtype and value % 1):
        raise TypeError(f"'{variable.name}' is {dtype}, so it cannot be {value!r}")
    return tirx.const(int(value) if isinstance(value, float) and "int" in dtype else value, dtype)


def _bind_tir(function: Any, bound: Mapping[Any, Any]) -> Any:
    # TVM specialises parameters alone, so a size becomes one for the moment.
    sizes = [v for v in bound if not any(v.same_as(p) for p in function.params)]
    if sizes:
        parameters = [*function.params, *sizes]
        function = tirx.PrimFunc(parameters, function.body, function.ret_type, attrs=function.attrs)
    return function.specialize({v: _constant(v, value) for v, value in bound.items()})


def _bind_relax(function: Any, bound: Mapping[Any, Any]) -> Any:
    constants = {v: _constant(v, value) for v, value in bound.items()}
    scalars = {v: c for v, c in constants.items() if any(v.same_as(p) for p in function.params)}
    sizes = {v: c for v, c in constants.items() if not any(v.same_as(p) for p in scalars)}
    if sizes:
        function = function.bind_symbolic_vars(sizes)
    return (
        function.bind_params({str(v.name): c for v, c in scalars.items()}) if scalars else function
    )


def pipeline_names() -> list[str]:
    from tvm.tirx.compilation_pipeline import PIPELINE_MAP

    relax_names = [f"relax.{name}" for name in relax.pipeline.PIPELINE_MAP]
    return relax_names + [f"tirx.{name}" for name in PIPELINE_MAP]


def pipeline(name: str, options: Mapping[str, Any]) -> Callable[[Any], Any]:
    """`name` is one of `pipeline_names()`."""
    space, _, short = name.partition(".")
    if space == "relax":
        made: Callable[[Any], Any] = relax.get_pipeline(short, **options)
        return made
    lower = tirx.get_tir_pipeline(short, **options)[0]

    def run(mod: Any) -> Any:
        # TVM's build binds a target and a host first, and its pipelines count on that.
        target = tvm.target.Target.current() or tvm.target.Target("llvm")
        host = target.host or (target if target.kind.name in ("llvm", "c") else "llvm")
        return lower(tirx.transform.BindTarget(target.with_host(host))(mod))

    return run


def only(mod: Any, names: Sequence[str]) -> Any:
    """The module with these functions alone, and those that they call."""
    kept = list(names)
    present = {str(variable.name_hint) for variable in mod.get_global_vars()}

    def note(variable: Any) -> None:
        if variable.name_hint in present and variable.name_hint not in kept:
            kept.append(str(variable.name_hint))

    for name in kept:
        tvm_ffi.structural_walk(mod[name], (tvm.ir.GlobalVar, note))
    result = mod.clone()
    for name in present.difference(kept):
        del result[name]
    return result
