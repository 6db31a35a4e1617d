"""Evaluates a parameter's annotation directly if it holds no name."""

from __future__ import annotations

import importlib
from typing import Any

from tvm.script.parser.core import doc

from goldtest.tvmapi.patches import Replacement
from goldtest.tvmapi.types import Parser, SyntaxNode

_tirx_parser = importlib.import_module("tvm.tirx.script.parser.parser")
_plain_annotation = _tirx_parser._eval_signature_annotation


def replacements() -> list[Replacement]:
    return [(_tirx_parser, "_eval_signature_annotation", _annotation)]


def _annotation(parser: Parser, node: SyntaxNode, dtypes: Any, **options: Any) -> Any:
    """Evaluates a parameter's annotation, directly if it holds no name.

    TVM copies a parameter's annotation four times, to look for names in a buffer's shape.
    """
    if type(node) is doc.Attribute and type(node.value) is doc.Name:
        return parser.eval_expr(node)
    if (
        type(node) is doc.Call
        and node.args
        and _is_number(node.args[0])
        and all(type(arg) is doc.Constant for arg in node.args[1:])
        and not node.keywords
    ):
        return parser.eval_expr(node)
    return _plain_annotation(parser, node, dtypes, **options)


def _is_number(node: SyntaxNode) -> bool:
    """Whether it is a literal such as `4` or `T.int64(4)`, or a tuple of them."""
    if type(node) is doc.Call:
        owner = getattr(getattr(node.func, "value", None), "id", None)
        return owner == "T" and not node.keywords and all(map(_is_number, node.args))
    if type(node) is doc.Tuple or type(node) is doc.List:
        return all(map(_is_number, node.elts))
    return type(node) is doc.Constant and type(node.value) is int
