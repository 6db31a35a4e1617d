"""Converts Python's syntax trees to TVM's, and copies them, without the general machinery."""

from __future__ import annotations

import ast
import copy
import importlib

from tvm.script.parser.core import doc

from goldtest.tvmapi.patches import Replacement
from goldtest.tvmapi.types import SyntaxNode

_plain_to_doc = doc.to_doc
_DOC_CLASSES = {
    getattr(ast, name): entry.to_doc.doc_cls
    for name, entry in doc.Registry._inst.table.items()
    # Python deprecates these aliases of Constant, and its parser never makes them.
    if name not in ("Num", "Str", "Bytes", "NameConstant", "Ellipsis")
    and type(entry.to_doc).__name__ == "DefaultTranslator"
}
_ATOMS = frozenset({str, int, float, bool, type(None)})


def replacements() -> list[Replacement]:
    tirx_parser = importlib.import_module("tvm.tirx.script.parser.parser")
    return [(doc, "to_doc", _to_doc), (tirx_parser, "deepcopy", _copy)]


def _to_doc(node: SyntaxNode) -> SyntaxNode:
    kind = _DOC_CLASSES.get(type(node))
    if kind is None:
        return [_to_doc(item) for item in node] if type(node) is list else _plain_to_doc(node)
    made = kind.__new__(kind)
    fields = made.__dict__
    for field in kind._FIELDS:
        value = getattr(node, field, None)
        fields[field] = value if type(value) in _ATOMS else _to_doc(value)
    return made


def _copy(node: SyntaxNode, memo: dict[int, object] | None = None) -> SyntaxNode:
    if memo is None and isinstance(node, doc.AST):
        return _copy_tree(node)
    return copy.deepcopy(node, memo)


def _copy_tree(node: SyntaxNode) -> SyntaxNode:
    if type(node) is list:
        return [_copy_tree(item) for item in node]
    if not isinstance(node, doc.AST):
        return node
    made = object.__new__(type(node))
    made.__dict__ = {field: _copy_tree(value) for field, value in vars(node).items()}
    return made
