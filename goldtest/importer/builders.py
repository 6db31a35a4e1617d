"""The last resort for IR that has no TVMScript: the test's own Python that builds it."""

from __future__ import annotations

import ast
import textwrap
from collections.abc import Iterator

from goldtest.importer import excerpts
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.recording.trace import Caller, bodies


def sources(caller: Caller, module: object, name: str) -> Iterator[str]:
    """Functions of this name that may give the module, from what the caller ran up to its call."""
    source = excerpts.module(caller.site[0])
    line = caller.site[1]
    function = next((n for n in source.around(line) if isinstance(n, ast.FunctionDef)), None)
    earlier = [s for s in function.body if (s.end_lineno or line) < line] if function else []
    held = [n for n, v in caller.scope.items() if modules.is_ir(v) and bodies(v) == bodies(module)]
    running = next((n for n in source.around(line) if isinstance(n, ast.stmt)), ast.Pass())
    calls = (node for node in ast.walk(running) if isinstance(node, ast.Call))
    inline = {ast.unparse(a) for call in calls for a in call.args if isinstance(a, ast.Call)}
    for result in (*reversed(held), *sorted(inline, key=lambda text: (len(text), text))):
        statements = _needed(earlier, set(excerpts.free_names(result)))
        body = "".join(map(source.text, statements)) + f"return {result}\n"
        yield f"def {name}():\n" + textwrap.indent(body, "    ")


def _needed(statements: list[ast.stmt], wanted: set[str]) -> list[ast.stmt]:
    """Those that bind a name on which those `wanted` depend, or that may change its object."""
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
