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
_PLACE = ("lineno", "col_offset", "end_lineno", "end_col_offset")
# The fields of each class, and those of them that may hold other nodes.
_FIELDS = {
    kind: (set(kind._FIELDS), [name for name in kind._FIELDS if name not in _PLACE])
    for kind in _DOC_CLASSES.values()
}


def replacements() -> list[Replacement]:
    tirx_parser = importlib.import_module("tvm.tirx.script.parser.parser")
    return [(doc, "to_doc", _to_doc), (tirx_parser, "deepcopy", _copy)]


def _to_doc(node: SyntaxNode) -> SyntaxNode:
    kind = _DOC_CLASSES.get(type(node))
    if kind is None:
        return [_to_doc(item) for item in node] if type(node) is list else _plain_to_doc(node)
    names, children = _FIELDS[kind]
    if node.__dict__.keys() == names:
        fields = node.__dict__.copy()
    else:
        fields = {name: getattr(node, name, None) for name in kind._FIELDS}
    for name in children:
        value = fields[name]
        if type(value) not in _ATOMS:
            fields[name] = _to_doc(value)
    made = kind.__new__(kind)
    made.__dict__ = fields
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
