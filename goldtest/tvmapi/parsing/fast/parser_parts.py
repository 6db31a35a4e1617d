"""Faster equivalents of parts of TVM's parser. `shortcuts` decides when they are used."""

from __future__ import annotations

import ast
import importlib
import inspect
import linecache
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

import tvm_ffi
from tvm.script.parser.core import doc, evaluator
from tvm.script.parser.core import parser as core

from goldtest.tvmapi.parsing.fast.evaluator import FastEvaluator
from goldtest.tvmapi.patches import Replacement, overlay
from goldtest.tvmapi.types import Parser, SyntaxNode

_tirx_parser = importlib.import_module("tvm.tirx.script.parser.parser")
_DECORATORS = [
    importlib.import_module(f"tvm.{package}.entry")
    for package in ("script.parser.ir", "tirx.script.parser", "relax.script.parser")
]
_plain_to_doc = doc.to_doc
_plain_eval_expr = core.Parser.eval_expr
_plain_assign = evaluator._eval_assign
_plain_annotation = getattr(_tirx_parser, "_eval_signature_annotation", None)


def replacements(release: str) -> list[Replacement]:
    """What to patch in the parser of this release of TVM."""
    quick_stack = overlay(inspect, stack=_stack)
    found: list[Replacement] = [
        *((module, "inspect", quick_stack) for module in _DECORATORS),
        (core, "inspect", overlay(inspect, getouterframes=_outer_frames)),
        (doc, "to_doc", _to_doc),
        (core, "VarTable", _VarTable),
        (core.Parser, "eval_expr", _eval_expr if release == "0.26" else _eval_and_stamp),
        (core.Parser, "with_source_span", _with_source_span),
        (evaluator, "_eval_assign", _assign),
        (_tirx_parser, "deepcopy", _copy),
    ]
    if _plain_annotation is not None:
        found.append((_tirx_parser, "_eval_signature_annotation", _annotation))
    return found


class _FrameInfo:
    """What TVM reads of a FrameInfo. To make a real one, `inspect` searches all modules."""

    __slots__ = ("frame", "lineno")

    def __init__(self, frame: FrameType) -> None:
        self.frame = frame
        self.lineno = frame.f_lineno

    @property
    def code_context(self) -> list[str] | None:
        line = linecache.getline(self.frame.f_code.co_filename, self.lineno, self.frame.f_globals)
        return [line] if line else None


def _outer_frames(frame: FrameType | None) -> Iterator[_FrameInfo]:
    while frame is not None:
        yield _FrameInfo(frame)
        frame = frame.f_back


def _stack() -> list[_FrameInfo]:
    return list(_outer_frames(sys._getframe(1)))


_DOC_CLASSES = {
    getattr(ast, name): entry.to_doc.doc_cls
    for name, entry in doc.Registry._inst.table.items()
    # Python deprecates these aliases of Constant, and its parser never makes them.
    if name not in ("Num", "Str", "Bytes", "NameConstant", "Ellipsis")
}
_ATOMS = frozenset({str, int, float, bool, type(None)})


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


def _copy(node: SyntaxNode) -> SyntaxNode:
    if type(node) is list:
        return [_copy(item) for item in node]
    if not isinstance(node, doc.AST):
        return node
    made = object.__new__(type(node))
    made.__dict__ = {field: _copy(value) for field, value in vars(node).items()}
    return made


class _VarTable(core.VarTable):  # type: ignore[misc]
    """Keeps the visible names up to date. TVM's collects them anew for every expression."""

    def __init__(self) -> None:
        super().__init__()
        self._visible: dict[str, Any] = {}
        self._objects: Counter[int] = Counter()

    @contextmanager
    def _popping(self) -> Iterator[None]:
        try:
            yield
        finally:
            for name in self.frames.pop().vars:
                values = self.name2value[name]
                self._count(values.pop(), -1)
                if values:
                    self._visible[name] = values[-1]
                else:
                    del self._visible[name]

    def with_frame(self) -> Any:
        self.frames.append(core.VarTableFrame())
        return self._popping()

    def add(self, var: str, value: Any, allow_shadowing: bool = False) -> None:
        values = self.name2value[var]
        depth = len(values)
        super().add(var, value, allow_shadowing)
        if len(values) == depth:
            self._count(self._visible[var], -1)
        self._visible[var] = values[-1]
        self._count(values[-1], 1)

    def _count(self, value: Any, change: int) -> None:
        if isinstance(value, tvm_ffi.Object):
            self._objects[value.__chandle__()] += change

    def get(self) -> dict[str, Any]:
        return self._visible.copy()

    def exist(self, value: Any) -> bool:
        return self._objects[value.__chandle__()] > 0


def _evaluator(parser: Parser) -> FastEvaluator:
    found: FastEvaluator | None = vars(parser).get("_evaluator")
    if found is None:
        found = parser._evaluator = FastEvaluator(parser)
    return found


def _eval_expr(parser: Parser, node: SyntaxNode, extra_vars: dict[str, Any] | None = None) -> Any:
    if extra_vars or _evaluator(parser).may_assign():
        return _plain_eval_expr(parser, node, extra_vars)
    return _evaluator(parser).value(node)


def _eval_and_stamp(
    parser: Parser, node: SyntaxNode, extra_vars: dict[str, Any] | None = None
) -> Any:
    return _evaluator(parser).stamp(_eval_expr(parser, node, extra_vars))


class _SpanScope:
    """Makes a node's span the current one within a `with` block."""

    def __init__(self, parser: Parser, node: SyntaxNode) -> None:
        self._evaluator = _evaluator(parser)
        self._node = node

    def __enter__(self) -> None:
        self._entered = self._evaluator.enter(self._node)

    def __exit__(self, *_: object) -> None:
        if self._entered:
            self._evaluator.leave()


def _with_source_span(parser: Parser, node: SyntaxNode) -> _SpanScope:
    return _SpanScope(parser, node)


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
    assert _plain_annotation is not None
    return _plain_annotation(parser, node, dtypes, **options)


def _is_number(node: SyntaxNode) -> bool:
    """Whether it is a literal such as `4` or `T.int64(4)`, or a tuple of them."""
    if type(node) is doc.Call:
        owner = getattr(getattr(node.func, "value", None), "id", None)
        return owner == "T" and not node.keywords and all(map(_is_number, node.args))
    if type(node) is doc.Tuple or type(node) is doc.List:
        return all(map(_is_number, node.elts))
    return type(node) is doc.Constant and type(node.value) is int
