"""The steps that are no single pass: schedules, specialisation and named pipelines."""

from __future__ import annotations

import json
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tvm_ffi

from goldtest.tvmapi.host import host_build, relax, s_tir, tirx, tvm
from goldtest.tvmapi.ir import facts, modules
from goldtest.tvmapi.types import Expr, Function, Module, PrimFunc, Schedule, Var

SCHEDULE_SEED = 1


def new_schedule(mod: Module) -> Schedule:
    """A schedule of the module, with a fixed seed and all of TVM's own checks on."""
    return s_tir.Schedule(mod, seed=SCHEDULE_SEED, debug_mask="all")


def scheduled_module(schedule: Schedule) -> Module:
    """The module as the schedule has changed it so far."""
    return schedule.mod


def replay(schedule: Schedule, mod: Module) -> Module:
    """The module that a schedule's trace makes of `mod`, after the trace has been through JSON."""

    def plain(value: Any) -> Any:
        return value.value if isinstance(value, tirx.IntImm | tirx.FloatImm) else list(value)

    trace = json.loads(json.dumps(schedule.trace.as_json(), default=plain))
    again = new_schedule(mod)
    s_tir.Trace.apply_json_to_schedule(trace, again)
    return again.mod


def bindable_names(mod: Module) -> set[str]:
    """The names that `specialize` can bind in this module."""
    return {name for _, function in mod.functions_items() for name in _bindable(function)}


def specialize(mod: Module, values: Mapping[str, Any]) -> Module:
    """Binds scalar parameters and symbolic sizes by name."""
    functions = mod.functions_items()
    # A kernel's `n` need not be its caller's, so a name that Relax has is bound in Relax alone.
    relax_names = {n for _, f in functions if modules.is_relax_function(f) for n in _bindable(f)}
    result = mod.clone()
    for variable, function in functions:
        free = _bindable(function)
        is_relax = modules.is_relax_function(function)
        names = [n for n in values if n in free and (is_relax or n not in relax_names)]
        bound = {free[name]: values[name] for name in names}
        if bound and is_relax:
            result[variable] = _bind_relax(function, bound)
        elif bound:
            result[variable] = _bind_tir(function, bound)
    return result


def _is_scalar(variable: Var) -> bool:
    return isinstance(variable.ty, tvm.ir.PrimType)


def _bindable(function: Function) -> dict[str, Var]:
    """A function's scalar parameters and symbolic sizes, by name."""
    found: dict[str, Var] = {}

    def note(variable: Var) -> None:
        if _is_scalar(variable):
            found[str(variable.name)] = variable

    for parameter in getattr(function, "params", ()):
        note(parameter)
        tvm_ffi.structural_walk(parameter.ty, (tvm.ir.Var, note))
    return found


def _constant(variable: Var, value: Any) -> Expr:
    dtype = str(variable.ty.dtype)
    if not isinstance(value, numbers.Real) or ("int" in dtype and value % 1):
        raise TypeError(f"'{variable.name}' is {dtype}, so it cannot be {value!r}")
    return tirx.const(int(value) if isinstance(value, float) and "int" in dtype else value, dtype)


def _bind_tir(function: Function, bound: Mapping[Var, object]) -> PrimFunc:
    # TVM specialises parameters alone, so a size becomes one for the moment.
    sizes = [v for v in bound if not any(v.same_as(p) for p in function.params)]
    if sizes:
        parameters = [*function.params, *sizes]
        function = tirx.PrimFunc(parameters, function.body, function.ret_type, attrs=function.attrs)
    return function.specialize({v: _constant(v, value) for v, value in bound.items()})


def _bind_relax(function: Function, bound: Mapping[Var, object]) -> Function:
    constants = {v: _constant(v, value) for v, value in bound.items()}
    scalars = {v: c for v, c in constants.items() if any(v.same_as(p) for p in function.params)}
    sizes = {v: c for v, c in constants.items() if not any(v.same_as(p) for p in scalars)}
    if sizes:
        function = function.bind_symbolic_vars(sizes)
    if scalars:
        function = function.bind_params({str(v.name): c for v, c in scalars.items()})
    return function


def pipeline_names() -> list[str]:
    """The names of TVM's registered pipelines, such as `relax.zero`."""
    known = host_build().pipelines()
    return [f"{space}.{name}" for space, names in known.items() for name in names]


def pipeline(name: str, options: Mapping[str, Any]) -> Callable[[Module], Module]:
    """A function that applies one of the pipelines in `pipeline_names()`."""
    space, _, short = name.partition(".")
    if space == "relax":
        made: Callable[[Module], Module] = relax.get_pipeline(short, **options)
        return made

    def run(mod: Module) -> Module:
        target = tvm.target.Target.current() or tvm.target.Target("llvm")
        its_host = target.host or (target if target.kind.name in ("llvm", "c") else "llvm")
        return host_build().lowering(short, target.with_host(its_host), options)(mod)

    return run


def only(mod: Module, names: Sequence[str]) -> Module:
    """The module with these functions alone, and those that they call."""
    kept = facts.reachable(mod, names)
    result = mod.clone()
    for name in set(modules.function_names(mod)).difference(kept):
        del result[name]
    return result
