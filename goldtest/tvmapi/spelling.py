"""Python source for the values of TVM's that tests hand to passes."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import tvm
import tvm_ffi
from tvm.relax import dpl

from goldtest.tvmapi import constants, context, nodes, passes, script
from goldtest.tvmapi.ledger import Recipe, functions

Spell = Callable[[Any], str]


def plain(value: Any) -> Any:
    """TVM's containers and strings as Python's; anything else as it is."""
    if isinstance(value, tvm_ffi.Array):
        return list(value)
    if isinstance(value, tvm_ffi.Map):
        return dict(value.items())
    return str(value) if isinstance(value, str) else value


def expression(value: Any, spell: Spell, tensors: constants.Speller) -> str | None:
    """None if this is no value of TVM's or NumPy's, or has no spelling."""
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
    if isinstance(value, tvm_ffi.Object):
        with contextlib.suppress(Exception):  # Most nodes do not print as one expression.
            text = str(value.script(verbose_expr=True)).strip()
            if tvm_ffi.structural_equal(eval(text, script.default_names()), value):
                return text
    return None


def target_table(target: Any) -> dict[str, Any]:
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
    return next((name for name, own in passes.catalog().items() if own is factory), None)


def is_pattern(value: Any) -> bool:
    return isinstance(value, dpl.DFPattern)


def pattern(recipe: Recipe, spell: Spell) -> str | None:
    """The commonest dataflow patterns as people write them; None for the others."""
    if not inspect.isclass(recipe.factory) or not issubclass(recipe.factory, dpl.DFPattern):
        return None
    given = inspect.signature(recipe.factory).bind(*recipe.args, **recipe.kwargs).arguments
    if recipe.factory is dpl.WildcardPattern:
        return f"{spell(dpl.wildcard)}()"
    if recipe.factory is dpl.ExprPattern and isinstance(given["expr"], tvm.ir.Op):
        return f"{spell(dpl.is_op)}({spell(given['expr'].name)})"
    if recipe.factory is dpl.CallPattern and given["args"] is not None:
        rest = ["varg_default_wildcard=True"] * bool(given.get("varg_default_wildcard"))
        return f"{spell(given['op'])}({', '.join([*map(spell, given['args']), *rest])})"
    return None


def parameter(value: Any, name: str, written: Any) -> str | None:
    """A variable as one of the parameters of `written`, the IR that the file binds to `name`."""
    if "Var" not in nodes.kind(value):
        return None
    for own, function in functions(written).items():
        for index, candidate in enumerate(getattr(function, "params", ())):
            if candidate.same_as(value):
                selected = f'["{own}"]' if name[0].isupper() else ""
                return f"{name}{selected}.params[{index}]"
    return None


def is_dialect(name: str, value: Any) -> bool:
    """Whether this is TVMScript's `I`, `T` or `R`, which TVM offers under several paths."""
    home = getattr(value, "__name__", "") if inspect.ismodule(value) else ""
    dialect = {"I": "ir", "T": "tirx", "R": "relax"}.get(name)
    parts = home.split(".")
    return dialect in parts and "script" in parts and not any("builder" in p for p in parts)


def usual_decorator(path: str) -> str:
    """`I.ir_module` for `tvm.script.ir_module`, and so on."""
    last = path.rpartition(".")[2]
    space = {"ir_module": "I", "prim_func": "T", "function": "R"}.get(last)
    return f"{space}.{last}" if space else path


def as_class(name: str, function: str) -> str:
    """A module of one function, whose source is indented already."""
    return f"@I.ir_module\nclass {name}:\n{function}"
