"""TVM's well-formedness checks, less the findings that TVM's own pipelines provoke."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import tvm
from tvm import relax, s_tir, tirx

from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.ir.errors import message

_UNDEFINED = re.compile(r"undefined variable (\S+) at|Var \S+ is not defined")
_IN_ATTRIBUTE = re.compile(r"undefined variable \S+ at \S+\.node\.(\s|$)")
_IN_SHAPE = re.compile(r"undefined variable \S+ at \S+\.(buffer(\.ty)?\.shape\[\d+\]|node\.dom)\.")
_IN_REDUCTION = re.compile(r'non-opaque current block "[^"]*_cross_thread"')

# 0.27 moved the verifier that knows blocks to s_tir.
_verify = getattr(s_tir.analysis, "verify_well_formed", tirx.analysis.verify_well_formed)


def ill_formed(mod: Any, free_vars: bool = False) -> str | None:
    """Why a module is not well-formed; None if it is."""
    reason = _finding(relax.analysis.well_formed, mod)
    if reason and not (free_vars and _UNDEFINED.search(reason)):
        return reason
    functions = [f for f in mod.functions.values() if isinstance(f, tirx.PrimFunc)]
    if functions and (reason := _finding(_verify, mod)):
        known = (_IN_ATTRIBUTE, _IN_SHAPE, _IN_REDUCTION, *([_UNDEFINED] if free_vars else []))
        if not any(pattern.search(reason) for pattern in known):
            return reason
        for function in functions:
            if reason := _past_tolerated(function, free_vars):
                return reason
    for function in functions:
        if not function.attrs.get("s_tir", False) and (
            reason := _finding(tirx.analysis.verify_tirx_well_formed, function)
        ):
            return reason
    return None


def _finding(check: Callable[[Any], object], subject: Any) -> str | None:
    try:
        check(subject)
    except Exception as error:
        return message(error).removeprefix("ValueError: ") or type(error).__name__
    return None


def _past_tolerated(function: Any, free_vars: bool) -> str | None:
    """The verifier stops at its first finding, so each tolerated one is mended in a copy."""
    while reason := _finding(_verify, function):
        undefined = _UNDEFINED.search(reason)
        if _IN_REDUCTION.search(reason):
            mended = nodes.replace(function, tirx.Stmt, _without_cross_thread_block)
        elif _IN_ATTRIBUTE.search(reason):
            mended = nodes.replace(function, tirx.AttrStmt, _without_pragma_variable)
            if mended.same_as(function) and free_vars:
                return None
        elif undefined and free_vars:
            mended = _with_definition(function, undefined[1])
            if mended.same_as(function):
                return None
        elif undefined and _IN_SHAPE.search(reason) and function.attrs.get("tirx.is_global_func"):
            # SplitHostDevice passes a kernel no size that is only in a shape or a thread's range.
            if undefined[1] in _undefined_outside_shapes(function):
                return reason
            mended = _with_definition(function, undefined[1])
        else:
            return reason
        if mended.same_as(function):
            return reason
        function = mended
    return None


def _without_cross_thread_block(statement: Any) -> Any:
    """LowerCrossThreadReduction uses a thread's loop variable inside the block that it makes."""
    block = statement.block if nodes.kind(statement) == "SBlockRealize" else None
    return tirx.Evaluate(0) if block and block.name_hint.endswith("_cross_thread") else statement


def _without_pragma_variable(attribute: Any) -> Any:
    """LowerOpaqueBlock puts a loop's pragmas, which name its variable, outside the loop."""
    if attribute.attr_key.startswith("pragma_") and isinstance(attribute.node, tirx.Var):
        return tirx.AttrStmt(0, attribute.attr_key, attribute.value, attribute.body)
    return attribute


def _undefined_outside_shapes(function: Any) -> set[str]:
    def undeclared(statement: Any) -> Any:
        declares = isinstance(statement, tirx.DeclBuffer | tirx.AllocBuffer)
        return tirx.Evaluate(0) if declares else statement

    body = nodes.replace(function.body, tirx.Stmt, undeclared)
    undefined = tirx.analysis.undefined_vars(body, function.params)
    return {variable.name for variable in undefined if nodes.kind(variable.ty) == "PrimType"}


def _with_definition(function: Any, name: str) -> Any:
    """The function with a value for the variable that the verifier missed, if one can be given."""
    for variable in nodes.find(function.body, tirx.Var):
        if variable.name != name:
            continue
        try:
            value = tvm.ir.Call("tirx.call_extern", [], ret_ty=variable.ty)
            body = function.body
            rest = body.seq if isinstance(body, tirx.SeqStmt) else [body]
            mended = function.with_body(tirx.SeqStmt([tirx.Bind(variable, value), *rest]))
        except Exception:  # a buffer, say, cannot be bound so
            continue
        if f" {name} " not in (_finding(_verify, mended) or ""):
            return mended
    return function
