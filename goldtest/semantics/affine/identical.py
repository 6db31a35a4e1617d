"""Tells whether two functions are the same but for the names in them."""

from __future__ import annotations

from dataclasses import fields, is_dataclass

import numpy as np

from goldtest.semantics.model import BaseFunction, Module, UnknownFunction, relax, tir
from goldtest.semantics.model.types import ValueType

_VARIABLES = (tir.Var, tir.Buffer, relax.RelaxVar)
_NOT_UNDERSTOOD = (tir.Unknown, relax.UnknownRelax, UnknownFunction)
# The fields that only messages use.
_LABELS = {
    "number": (tir.Stmt, relax.RelaxBinding),
    "name": (*_VARIABLES, tir.SBlock, BaseFunction),
    "symbol": (BaseFunction,),
    "text": (relax.Conditional,),
}


def are_identical(
    first: BaseFunction, second: BaseFunction, modules: tuple[Module, Module]
) -> bool:
    """Whether the functions, and all that they call in their modules, are written alike."""
    partners: tuple[dict[object, object], dict[object, object]] = {}, {}
    pending: list[tuple[object, object]] = [(first, second)]
    while pending:
        a, b = pending.pop()
        if type(a) is not type(b) or isinstance(a, _NOT_UNDERSTOOD):
            return False
        if isinstance(a, (*_VARIABLES, BaseFunction)):
            is_new = a not in partners[0]
            if partners[0].setdefault(a, b) is not b or partners[1].setdefault(b, a) is not a:
                return False
            if not is_new:
                continue
        parts = _parts(a, modules[0]), _parts(b, modules[1])
        if parts[0] is None or parts[1] is None:
            if _plain(a) != _plain(b):
                return False
        elif len(parts[0]) != len(parts[1]):
            return False
        else:
            pending += zip(parts[0], parts[1], strict=True)
    return True


def _parts(node: object, module: Module) -> list[object] | None:
    """What a node consists of, with the function that it may name. None for a plain value."""
    if isinstance(node, tuple):
        return list(node)
    if isinstance(node, dict):
        return list(node.items())
    if isinstance(node, relax.GlobalName):
        return [module.functions.get(node.name, UnknownFunction(node.name, None, "missing"))]
    if not is_dataclass(node) or isinstance(node, ValueType):
        return None
    names = [f.name for f in fields(node) if not isinstance(node, _LABELS.get(f.name, ()))]
    parts = [getattr(node, name) for name in names]
    if isinstance(node, tir.FunctionCall):
        parts.append(module.functions.get(node.name))
    elif isinstance(node, relax.PackedName):
        parts.append(module.by_symbol(node.name))
    elif isinstance(node, tir.Text | relax.TextLiteral):
        parts.append(module.by_symbol(parts[-1] or ""))
    return parts


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    return repr(value) if isinstance(value, float) else value
