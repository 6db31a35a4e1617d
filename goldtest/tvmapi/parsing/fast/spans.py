"""Makes a node's span the current one without TVM's two nested generators."""

from __future__ import annotations

import functools

from tvm.ir import SourceName, Span
from tvm.script.ir_builder import _ffi_api as builder_api
from tvm.script.parser.core import parser as core

from goldtest.tvmapi.patches import Replacement
from goldtest.tvmapi.types import Parser, SyntaxNode

_source_name = functools.lru_cache(maxsize=16)(SourceName)


def replacements() -> list[Replacement]:
    return [(core.Parser, "with_source_span", lambda parser, node: _SpanScope(parser, node))]


def span_of(parser: Parser, node: SyntaxNode) -> object | None:
    """A node's span, or None if it has no place in the source."""
    if getattr(node, "lineno", None) is None or getattr(node, "col_offset", None) is None:
        return None
    source = parser.diag.source
    line, column, end_line, end_column = source.location(node)
    name = _source_name(source.source_name or "<unknown>")
    span: object = Span(name, line, end_line, column, end_column)
    return span


class _SpanScope:
    """Makes a node's span the current one within a `with` block."""

    __slots__ = ("_builder", "_span")

    def __init__(self, parser: Parser, node: SyntaxNode) -> None:
        self._span = span_of(parser, node)
        self._builder = None

    def __enter__(self) -> None:
        if self._span is not None and builder_api.IRBuilderIsInScope():
            self._builder = builder_api.IRBuilderCurrent()
            builder_api.IRBuilderPushSourceSpan(self._builder, self._span)

    def __exit__(self, *_: object) -> None:
        if self._builder is not None:
            builder_api.IRBuilderPopSourceSpan(self._builder)
