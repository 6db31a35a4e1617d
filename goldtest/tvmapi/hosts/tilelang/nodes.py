"""TileLang's IR."""

from __future__ import annotations

from goldtest.tvmapi.host import tirx, tvm
from goldtest.tvmapi.hosts.tilelang.statements import TileConverter
from goldtest.tvmapi.ir import modules, nodes
from goldtest.tvmapi.types import Module, Node, PrimFunc, Var


def converter() -> TileConverter:
    return TileConverter()


def parameters(function: PrimFunc) -> list[Var]:
    return [function.buffer_map.get(parameter, parameter) for parameter in function.params]


def declared_type(variable: Var) -> Node:
    if isinstance(variable, tirx.Buffer):
        return variable
    if variable.dtype == "handle":
        return tvm.ir.PointerType(tvm.ir.PrimType("void"))
    return tvm.ir.PrimType(variable.dtype)


def ill_formed(mod: Module, free_vars: bool) -> str | None:
    """Only a number that nothing defines counts. TileLang's own passes break TVM's other rules."""
    if free_vars:
        return None
    for name in modules.function_names(mod):
        if modules.is_prim_func(mod[name]) and (undefined := _undefined_numbers(mod[name])):
            return f"'{name}' uses the undefined variable {undefined[0].name}"
    return None


def _undefined_numbers(function: PrimFunc) -> list[Var]:
    defined = {*function.params, *_sizes(function.buffer_map.values())}
    for node in nodes.find(function.body, (tirx.Stmt, tirx.Let)):
        defined.update(_defined_by(node))
    used = nodes.find(function.body, tirx.Var)
    return [variable for variable in used if variable.dtype != "handle" and variable not in defined]


def _defined_by(node: Node) -> list[Var]:
    match nodes.kind(node):
        case "For":
            return [node.loop_var]
        case "Bind" | "Let":
            return [node.var]
        case "AttrStmt" if isinstance(node.node, tirx.IterVar):
            return [node.node.var]
        case "SBlock":
            matched = [match.buffer for match in node.match_buffers]
            return [*(axis.var for axis in node.iter_vars), *_sizes(matched)]
    return []


def _sizes(buffers: Node) -> list[Var]:
    geometry = [part for each in buffers for part in (*each.shape, *each.strides, each.elem_offset)]
    return nodes.find(geometry, tirx.Var)
