"""Annotations for three details of lowered TIR that TVMScript cannot write.

They keep the comparison exact where a golden would otherwise have to be text. `add` puts them
in before printing, and `resolve` turns them into what they stand for after parsing.

    with T.attr({"goldtest.nested": 1}):             a sequence directly within a sequence
    annotations={"goldtest.thread_dtype": "int32"}   a thread binding's dtype, if not its loop's
    annotations={"goldtest.variable": i}             a loop's variable, if a pragma named it before
"""

from __future__ import annotations

import json
import re
from typing import Any

import tvm
from tvm import tirx

from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.types import ModuleOrFunction, PrimFunc, Stmt

_NESTED = "goldtest.nested"
_THREAD_DTYPE = "goldtest.thread_dtype"
_VARIABLE = "goldtest.variable"
MENTIONED = re.compile("|".join(map(re.escape, (_NESTED, _THREAD_DTYPE, _VARIABLE))))


def add(function: PrimFunc) -> PrimFunc:
    """The function with annotations for the details that printing would lose."""
    # Parents first: rebuilding a sequence around a changed child would flatten it.
    function = nodes.replace(function, tirx.SeqStmt, _mark_nested, order="pre")
    pragmas = [a for a in nodes.find(function, tirx.AttrStmt) if a.attr_key.startswith("pragma_")]
    early = [
        pragma.node
        for pragma in pragmas
        if any(loop.loop_var.same_as(pragma.node) for loop in nodes.find(pragma.body, tirx.For))
    ]

    def annotate(loop: Stmt) -> Stmt:
        added = {}
        if loop.thread_binding is not None and loop.thread_binding.var.ty != loop.loop_var.ty:
            added[_THREAD_DTYPE] = str(loop.thread_binding.var.ty.dtype)
        if any(loop.loop_var.same_as(variable) for variable in early):
            added[_VARIABLE] = loop.loop_var
        return _loop_with(loop, annotations={**loop.annotations, **added}) if added else loop

    return nodes.replace(function, tirx.For, annotate)


def resolve(value: ModuleOrFunction) -> ModuleOrFunction:
    """A module or function with its annotations turned into what they stand for."""
    if isinstance(value, tvm.IRModule):
        for variable, function in value.functions_items():
            if isinstance(function, tirx.PrimFunc):
                value[variable] = nodes.replace(function, tirx.For, _resolve_loop)
    elif isinstance(value, tirx.PrimFunc):
        value = nodes.replace(value, tirx.For, _resolve_loop)
    return _nest(value)


def _mark_nested(sequence: Stmt) -> Stmt:
    def marked(statement: Stmt) -> Stmt:
        nested = isinstance(statement, tirx.SeqStmt)
        return tirx.AttrStmt(0, _NESTED, 1, _mark_nested(statement)) if nested else statement

    if not any(isinstance(statement, tirx.SeqStmt) for statement in sequence.seq):
        return sequence
    return tirx.SeqStmt([marked(statement) for statement in sequence.seq])


def _nest(value: ModuleOrFunction) -> ModuleOrFunction:
    """Turns each marked statement back into a nested sequence.

    It edits the serialised graph, because every constructor in reach flattens a sequence.
    """
    if all(attribute.attr_key != _NESTED for attribute in nodes.find(value, tirx.AttrStmt)):
        return value
    graph = json.loads(tvm.ir.save_json(value))
    table = graph["nodes"]
    bodies = {
        index: node["data"]["body"]
        for index, node in enumerate(table)
        if node["type"] == "tirx.AttrStmt" and table[node["data"]["attr_key"]]["data"] == _NESTED
    }
    for node in table:
        if node["type"] == "tirx.SeqStmt":
            statements = table[node["data"]["seq"]]
            statements["data"] = [bodies.get(index, index) for index in statements["data"]]
    return tvm.ir.load_json(json.dumps(graph))


def _resolve_loop(loop: Stmt) -> Stmt:
    """The loop with what its annotations stand for, and without them."""
    annotations = dict(loop.annotations)
    changes: dict[str, Any] = {}
    if (dtype := annotations.pop(_THREAD_DTYPE, None)) is not None:
        thread = loop.thread_binding
        variable = tirx.Var(thread.var.name, str(dtype))
        changes["thread_binding"] = tirx.IterVar(
            thread.dom, variable, thread.iter_type, thread.thread_tag
        )
    if (earlier := annotations.pop(_VARIABLE, None)) is not None:
        changes["loop_var"] = earlier
        changes["body"] = nodes.replace(
            loop.body, tirx.Var, lambda used: earlier if used.same_as(loop.loop_var) else used
        )
    return _loop_with(loop, annotations=annotations, **changes) if changes else loop


def _loop_with(loop: Stmt, **changes: Any) -> Stmt:
    fields = ("loop_var", "min", "extent", "kind", "body", "thread_binding", "annotations", "step")
    return tirx.For(**{field: getattr(loop, field) for field in fields} | changes)
