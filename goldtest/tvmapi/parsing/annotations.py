"""Gives TVM's parser the values that Python would have made of a definition's annotations.

The parser takes every string in a buffer's shape for a size, and so fails on `cfg["n"]`. It then
falls back on the function's `__annotations__`, which a definition parsed from its text lacks.
"""

from __future__ import annotations

import ast
from dataclasses import dataclass


@dataclass(frozen=True)
class SourceAnnotations:
    """Stands in for the parser's table of functions. Nothing is evaluated until it is needed."""

    source: str
    namespace: dict[str, object]

    def get(self, function: str, default: object = None) -> _FunctionAnnotations:
        return _FunctionAnnotations(self, function)


@dataclass(frozen=True)
class _FunctionAnnotations:
    definition: SourceAnnotations
    function: str

    def get(self, parameter: str, default: object = None) -> object:
        """The annotation's value, or `default` if Python cannot evaluate it either."""
        for node in ast.walk(ast.parse(self.definition.source)):
            if isinstance(node, ast.FunctionDef) and node.name == self.function:
                for argument in node.args.args:
                    if argument.arg == parameter and argument.annotation:
                        return self._evaluate(argument.annotation, default)
        return default

    def _evaluate(self, annotation: ast.expr, default: object) -> object:
        code = compile(ast.Expression(annotation), "<annotation>", "eval")
        try:
            return eval(code, dict(self.definition.namespace))
        except Exception:  # The parser's own error has a place, so that one is reported.
            return default
