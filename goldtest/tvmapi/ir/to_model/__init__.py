"""Turns TVM's IR into the model of `goldtest.semantics`, and finds the way back for messages."""

from __future__ import annotations

from goldtest.semantics import model
from goldtest.semantics.outcome import Site
from goldtest.tvmapi import types
from goldtest.tvmapi.host import host_nodes
from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.ir.modules import global_symbol, is_relax_function, print_module
from goldtest.tvmapi.ir.to_model.relax import RelaxConverter, convert_function

_LINES_BEFORE = 12
_LINES_AFTER = 2


def to_model(mod: types.Module) -> model.Module:
    """The model of a module. What has none is marked, and is unsupported only if it is reached."""
    functions = {str(variable.name_hint): f for variable, f in mod.functions.items()}
    return model.Module({name: _function(name, functions[name]) for name in sorted(functions)})


def _function(name: str, function: types.Function) -> model.BaseFunction:
    kind = nodes.kind(function)
    try:
        if kind == "PrimFunc":
            converted: model.BaseFunction = host_nodes().converter().function(name, function)
            return converted
        if is_relax_function(function):
            return convert_function(name, function)
    except RecursionError:
        kind = "IR that is nested too deeply"
    except Exception as error:
        # A gap in the converter is no fault of the module, and must not fail its test.
        kind = f"IR that goldtest fails to read ({error!r})"
    return model.UnknownFunction(name, global_symbol(function), kind)


def underlined(mod: types.Module, site: Site) -> str:
    """The lines of TVMScript that lead up to the statement at `site`, with carets under it.

    Empty if the site is no statement or binding of `mod`.
    """
    names = [str(variable.name_hint) for variable in mod.get_global_vars()]
    if site.statement is None or site.function not in names:
        return ""
    function = mod[site.function]
    if nodes.kind(function) == "PrimFunc":
        converter = host_nodes().converter()
        converter.function(site.function, function)
        statement = converter.statements[site.statement]
    elif nodes.kind(function) == "Function":
        relax_converter = RelaxConverter(site.function)
        relax_converter.function(function)
        statement = relax_converter.bindings[site.statement].value
    else:
        return ""
    lines = print_module(function, obj_to_underline=[statement], name=site.function).splitlines()
    marks = [index for index, line in enumerate(lines) if set(line.strip()) == {"^"}]
    if not marks:
        return ""
    # Of a statement with a body, only the first line keeps its carets.
    first = marks[0]
    lines = [line for index, line in enumerate(lines) if index not in marks[1:]]
    header = next(index for index, line in enumerate(lines) if line.startswith("def "))
    start = max(first - _LINES_BEFORE, header + 1)
    gap = ["    ..."] if start > header + 1 else []
    return "\n".join([lines[header], *gap, *lines[start : first + 1 + _LINES_AFTER]])
