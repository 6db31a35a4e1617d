"""The last resort for an input that has no TVMScript: the test's own Python that builds it."""

from __future__ import annotations

import ast
import textwrap
from collections.abc import Iterator

from goldtest.importer import excerpts
from goldtest.tvmapi import ir
from goldtest.tvmapi.ledger import Caller, bodies


def sources(caller: Caller, module: object) -> Iterator[str]:
    """Functions `before` that may give the module, from what the caller ran up to its call."""
    source = excerpts.module(caller.site[0])
    line = caller.site[1]
    function = next((n for n in source.around(line) if isinstance(n, ast.FunctionDef)), None)
    earlier = [s for s in function.body if (s.end_lineno or line) < line] if function else []
    for name, value in reversed(list(caller.scope.items())):
        if ir.is_ir(value) and bodies(value) == bodies(module):
            if statements := _needed(earlier, name):
                body = "".join(map(source.text, statements)) + f"return {name}\n"
                yield "def before():\n" + textwrap.indent(body, "    ")


def _needed(statements: list[ast.stmt], name: str) -> list[ast.stmt]:
    """Those that bind a name on which `name` depends, or that may change its object."""
    wanted = {name}
    kept: list[ast.stmt] = []
    for statement in reversed(statements):
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        if isinstance(statement, excerpts.Definition):
            touched = {statement.name}
        elif isinstance(statement, ast.Assert):
            touched = set()
        else:
            touched = {node.id for node in names if isinstance(node.ctx, ast.Store)}
            # As in `builder.emit(x)` and `module["main"] = f`.
            parts = (n for n in ast.walk(statement) if isinstance(n, ast.Attribute | ast.Subscript))
            owners = {part.value.id for part in parts if isinstance(part.value, ast.Name)}
            touched |= owners & _bound(statements)
        if touched & wanted:
            kept.insert(0, statement)
            wanted.update(node.id for node in names)
    return kept


def _bound(statements: list[ast.stmt]) -> set[str]:
    names = (n for statement in statements for n in ast.walk(statement) if isinstance(n, ast.Name))
    return {node.id for node in names if isinstance(node.ctx, ast.Store)}
