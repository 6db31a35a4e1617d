"""Python source for the values of TVM's that tests hand to passes."""

from __future__ import annotations

import contextlib
import inspect
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tvm_ffi

from goldtest.tvmapi.host import relax, tvm
from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.parsing import parse
from goldtest.tvmapi.passes import catalog, context
from goldtest.tvmapi.printing import constants
from goldtest.tvmapi.recording.trace import Recipe, functions
from goldtest.tvmapi.types import Function, Module, Target, Var

Spell = Callable[[Any], str]
_DIALECTS = {"I": "ir", "T": "tirx", "R": "relax"}


def plain(value: Any) -> Any:
    """TVM's containers and strings as Python's; anything else as it is."""
    if isinstance(value, tvm_ffi.Array):
        return list(value)
    if isinstance(value, tvm_ffi.Map):
        return dict(value.items())
    return str(value) if isinstance(value, str) else value


def expression(
    value: Any, spell: Spell, bind: Callable[[str, Any], None], tensors: constants.ConstantWriter
) -> str | None:
    """A Python expression that gives this value.

    None if this has no spelling here. `bind` defines a variable that the value mentions.
    """
    if isinstance(value, np.ndarray):
        tensor = tensors.value(tvm.runtime.tensor(value))
        return tensor.removeprefix("tvm.runtime.tensor(")[:-1]
    if isinstance(value, np.generic):
        return f"np.{type(value).__name__}({spell(value.item())})"
    if isinstance(value, tvm.target.Target):
        table = target_table(value)
        return f"Target({spell(table if len(table) > 1 else table['kind'])})"
    if isinstance(value, tvm.ir.Op):
        return f"tvm.ir.Op.get({spell(value.name)})"
    if isinstance(value, tvm_ffi.Shape):
        return f"tvm.runtime.ShapeTuple({spell(list(value))})"
    with contextlib.suppress(constants.Inexpressible):
        return tensors.value(value)
    if is_variable(value):
        scalar = isinstance(value.ty, tvm.ir.PrimType)
        kind = f'"{value.ty.dtype}"' if scalar else spell(value.ty)
        maker = "tirx.Var" if scalar else f"relax.{nodes.kind(value)}"
        return f"{maker}({spell(nodes.name(value))}, {kind})"
    return _node(value, spell, bind) if isinstance(value, tvm_ffi.Object) else None


def _node(value: Any, spell: Spell, bind: Callable[[str, Any], None]) -> str | None:
    """As TVM prints it, or else by its constructor: whichever gives an equal node."""
    variables = {nodes.name(v): v for v in nodes.find(value, tvm.ir.Var)}
    text = None
    with contextlib.suppress(Exception):  # Most nodes do not print as one expression.
        printed = str(value.script(verbose_expr=True)).strip().rpartition("\n")[2]
        for wording in (printed, f"{printed}.as_ty()"):
            made = eval(wording, {**parse.default_names(), **variables})
            if isinstance(made, tvm_ffi.Object) and tvm_ffi.structural_equal(made, value):
                text = wording
                break
    if text:
        for name, variable in variables.items():
            bind(name, variable)
        return text
    kind = type(value)
    try:
        names = [name for name in inspect.signature(kind).parameters if name != "span"]
        fields = {name: getattr(value, name) for name in names}
        if not tvm_ffi.structural_equal(kind(**fields), value):
            return None
    except Exception:
        return None
    return f"{spell(kind)}({', '.join(f'{name}={spell(v)}' for name, v in fields.items())})"


def target_table(target: Target) -> dict[str, Any]:
    """A target's kind, and the attributes that do not follow from it."""
    whole = {str(key): plain(value) for key, value in target.export().items()}
    table = {"kind": whole["kind"], **dict(sorted(whole.items()))}
    if target.host is not None:
        host = target_table(target.host)
        table["host"] = host if len(host) > 1 else host["kind"]
    for key in list(table)[1:]:
        fewer = {k: value for k, value in table.items() if k != key}
        with contextlib.suppress(Exception):
            if tvm_ffi.structural_equal(tvm.target.Target(fewer).export(), target.export()):
                table = fewer
    return table


def config_value(key: str, value: Any) -> Any:
    """An option's value. For a table, that is the fields which differ from their defaults."""
    fields = context.config_fields(key)
    if fields is None:
        return value
    default = context.make(context.Settings(config={key: {}})).config[key]
    same = tvm_ffi.structural_equal
    return {
        f: getattr(value, f) for f in fields if not same(getattr(value, f), getattr(default, f))
    }


def step_name(factory: Any) -> str | None:
    """What RUN calls one of TVM's own pass factories."""
    return next((name for name, own in catalog.catalog().items() if own is factory), None)


def is_pattern(value: Any) -> bool:
    """Whether a value is a Relax dataflow pattern."""
    return isinstance(value, relax.dpl.DFPattern)


def pattern(recipe: Recipe, spell: Spell) -> str | None:
    """The commonest dataflow patterns as people write them; None for the others."""
    if not inspect.isclass(recipe.factory) or not issubclass(recipe.factory, relax.dpl.DFPattern):
        return None
    given = inspect.signature(recipe.factory).bind(*recipe.args, **recipe.kwargs).arguments
    if recipe.factory is relax.dpl.WildcardPattern:
        return f"{spell(relax.dpl.wildcard)}()"
    if recipe.factory is relax.dpl.ExprPattern and isinstance(given["expr"], tvm.ir.Op):
        return f"{spell(relax.dpl.is_op)}({spell(given['expr'].name)})"
    if recipe.factory is relax.dpl.CallPattern and given["args"] is not None:
        operator = spell(given["op"])
        arguments = [spell(argument) for argument in given["args"]]
        if given.get("varg_default_wildcard"):
            arguments.append("varg_default_wildcard=True")
        return f"{operator}({', '.join(arguments)})"
    return None


def is_variable(value: Any) -> bool:
    """Whether a value is a TIR or Relax variable."""
    return isinstance(value, tvm.ir.Var)


def mentions(module: Module, variable: Var) -> bool:
    """Whether a module or a function uses this very variable."""
    used = nodes.find(list(functions(module).values()), tvm.ir.Var)
    return any(variable.same_as(other) for other in used)


def place(variable: Var, name: str, module: Module) -> str | None:
    """An expression that reaches a variable from the module `Name` or the function `name`."""
    for own, function in functions(module).items():
        for path, candidate in _variables(function):
            if variable.same_as(candidate):
                return f'{name}["{own}"]{path}' if name[0].isupper() else name + path
    return None


def _variables(function: Function) -> Iterator[tuple[str, Var]]:
    for index, parameter in enumerate(getattr(function, "params", ())):
        yield f".params[{index}]", parameter
        shape = getattr(getattr(parameter.ty, "shape", parameter.ty), "values", None)
        for axis, size in enumerate(shape or ()):
            within = "shape" if hasattr(parameter.ty, "shape") else "values"
            yield f".params[{index}].ty.{within}[{axis}]", size
    for number, block in enumerate(getattr(getattr(function, "body", None), "blocks", ())):
        for index, binding in enumerate(block.bindings):
            yield f".body.blocks[{number}].bindings[{index}].var", binding.var


def is_dialect(name: str, value: Any) -> bool:
    """Whether this is TVMScript's `I`, `T` or `R`, which TVM offers under several paths."""
    home = getattr(value, "__name__", "") if inspect.ismodule(value) else ""
    dialect = _DIALECTS.get(name)
    parts = home.split(".")
    return dialect in parts and "script" in parts and not any("builder" in p for p in parts)


def lacks(name: str, source: str) -> bool:
    """Whether the source uses what a golden file's own `I`, `T` or `R` does not have."""
    usual = parse.default_names()[name]
    return not all(hasattr(usual, word) for word in re.findall(rf"\b{name}\.(\w+)", source))


def dialect_import(name: str) -> str:
    """The import of the parser's own `I`, `T` or `R`, which has `R.DTensor`, for one."""
    return f"from tvm.script.parser import {_DIALECTS[name]} as {name}\n"


def usual_decorator(path: str) -> str:
    """`I.ir_module` for `tvm.script.ir_module`, and so on."""
    last = path.rpartition(".")[2]
    space = {"ir_module": "I", "prim_func": "T", "function": "R"}.get(last)
    return f"{space}.{last}" if space else path


def as_class(name: str, function: str) -> str:
    """A module of one function, whose source is indented already."""
    return f"@I.ir_module\nclass {name}:\n{function}"
