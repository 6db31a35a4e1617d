"""TVM's well-formedness checks, less the findings that TVM's own pipelines provoke."""

from __future__ import annotations

import re
from collections.abc import Callable

import tvm
from tvm import relax, s_tir, tirx

from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.ir.errors import message
from goldtest.tvmapi.types import Module, ModuleOrFunction, PrimFunc, Stmt

_UNDEFINED = re.compile(r"undefined variable (\S+) at|Var \S+ is not defined")
_IN_ATTRIBUTE = re.compile(r"undefined variable \S+ at \S+\.node\.(\s|$)")
_IN_SHAPE = re.compile(r"undefined variable \S+ at \S+\.(buffer(\.ty)?\.shape\[\d+\]|node\.dom)\.")
_IN_REDUCTION = re.compile(r'non-opaque current block "[^"]*_cross_thread"')

# 0.27 moved the verifier that knows blocks to s_tir.
_verify = getattr(s_tir.analysis, "verify_well_formed", tirx.analysis.verify_well_formed)


def ill_formed(mod: Module, free_vars: bool = False) -> str | None:
    """Why a module is not well-formed; None if it is."""
    reason = _finding(relax.analysis.well_formed, mod)
    if reason and not (free_vars and _UNDEFINED.search(reason)):
        return reason
    functions = [f for f in mod.functions.values() if isinstance(f, tirx.PrimFunc)]
    if functions and (reason := _finding(_verify, mod)):
        tolerated = [_IN_ATTRIBUTE, _IN_SHAPE, _IN_REDUCTION]
        if free_vars:
            tolerated.append(_UNDEFINED)
        if not any(pattern.search(reason) for pattern in tolerated):
            return reason
        for function in functions:
            if reason := _first_real_finding(function, free_vars):
                return reason
    for function in functions:
        if function.attrs.get("s_tir", False):
            continue
        if reason := _finding(tirx.analysis.verify_tirx_well_formed, function):
            return reason
    return None


def _finding(check: Callable[[ModuleOrFunction], object], subject: ModuleOrFunction) -> str | None:
    """What one of TVM's verifiers complains of; None if it accepts the subject."""
    try:
        check(subject)
    except Exception as error:
        return message(error).removeprefix("ValueError: ") or type(error).__name__
    return None


def _first_real_finding(function: PrimFunc, free_vars: bool) -> str | None:
    """The verifier's first finding that is not tolerated; None if there is none.

    The verifier stops at its first finding, so each tolerated one is fixed in a copy.
    """
    while reason := _finding(_verify, function):
        undefined = _UNDEFINED.search(reason)
        if _IN_REDUCTION.search(reason):
            fixed = nodes.replace(function, tirx.Stmt, _without_cross_thread_block)
        elif _IN_ATTRIBUTE.search(reason):
            fixed = nodes.replace(function, tirx.AttrStmt, _without_pragma_variable)
            if fixed.same_as(function) and free_vars:
                return None
        elif undefined and free_vars:
            fixed = _with_definition(function, undefined[1])
            if fixed.same_as(function):
                return None
        elif undefined and _IN_SHAPE.search(reason) and function.attrs.get("tirx.is_global_func"):
            # SplitHostDevice passes a kernel no size that is only in a shape or a thread's range.
            if undefined[1] in _undefined_outside_shapes(function):
                return reason
            fixed = _with_definition(function, undefined[1])
        else:
            return reason
        if fixed.same_as(function):
            return reason
        function = fixed
    return None


def _without_cross_thread_block(statement: Stmt) -> Stmt:
    """Drops a cross-thread reduction's block.

    LowerCrossThreadReduction uses a thread's loop variable inside the block that it makes.
    """
    block = statement.block if nodes.kind(statement) == "SBlockRealize" else None
    return tirx.Evaluate(0) if block and block.name_hint.endswith("_cross_thread") else statement


def _without_pragma_variable(attribute: Stmt) -> Stmt:
    """Drops the variable that a pragma names.

    LowerOpaqueBlock puts a loop's pragmas, which name its variable, outside the loop.
    """
    if attribute.attr_key.startswith("pragma_") and isinstance(attribute.node, tirx.Var):
        return tirx.AttrStmt(0, attribute.attr_key, attribute.value, attribute.body)
    return attribute


def _undefined_outside_shapes(function: PrimFunc) -> set[str]:
    """The undefined scalars that are used elsewhere than in a buffer's declaration."""

    def undeclared(statement: Stmt) -> Stmt:
        declares = isinstance(statement, tirx.DeclBuffer | tirx.AllocBuffer)
        return tirx.Evaluate(0) if declares else statement

    body = nodes.replace(function.body, tirx.Stmt, undeclared)
    undefined = tirx.analysis.undefined_vars(body, function.params)
    return {variable.name for variable in undefined if nodes.kind(variable.ty) == "PrimType"}


def _with_definition(function: PrimFunc, name: str) -> PrimFunc:
    """The function with a value for the variable that the verifier missed, if one can be given."""
    for variable in nodes.find(function.body, tirx.Var):
        if variable.name != name:
            continue
        try:
            value = tvm.ir.Call("tirx.call_extern", [], ret_ty=variable.ty)
            body = function.body
            rest = body.seq if isinstance(body, tirx.SeqStmt) else [body]
            fixed = function.with_body(tirx.SeqStmt([tirx.Bind(variable, value), *rest]))
        except Exception:  # a buffer, say, cannot be bound so
            continue
        if f" {name} " not in (_finding(_verify, fixed) or ""):
            return fixed
    return function
