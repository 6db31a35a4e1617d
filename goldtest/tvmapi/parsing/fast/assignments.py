"""Binds plain names directly. TVM compiles and runs each assignment."""

from __future__ import annotations

from typing import Any

import tvm_ffi
from tvm.script.parser.core import doc, evaluator

from goldtest.tvmapi.patches import Replacement
from goldtest.tvmapi.types import SyntaxNode

_plain_assign = evaluator._eval_assign


def replacements() -> list[Replacement]:
    return [(evaluator, "_eval_assign", _assign)]


def _assign(target: SyntaxNode, source: Any) -> Any:
    """The names that an assignment binds, with their values."""
    if type(target) is doc.Name and type(target.ctx) is doc.Store:
        return {target.id: source}
    if (
        type(target) is doc.Tuple
        and isinstance(source, list | tuple | tvm_ffi.Array)
        and len(source) == len(target.elts)
        and all(type(element) is doc.Name for element in target.elts)
    ):
        return {element.id: value for element, value in zip(target.elts, source, strict=True)}
    return _plain_assign(target, source)
