"""What a test puts into TVM's registries, where a pass may look it up."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from goldtest.importer import assertions, excerpts
from goldtest.importer.model import Unwritable
from goldtest.importer.scope import Scope
from goldtest.tvmapi.recording.frames import is_library
from goldtest.tvmapi.recording.trace import Caller
from goldtest.update.new_file.draft import Piece

_REGISTERS = re.compile(r"register|\.(re)?set_attr$")


def carry(scope: Scope, test: Any, fixtures: Sequence[Any], callers: Sequence[Caller]) -> list[str]:
    """Adds the `register` calls of the fixtures, and of the test up to its first pass.

    Returns those that cannot be written down.
    """
    lost = []
    for function in (f for f in (*fixtures, test) if not is_library(f.__code__.co_filename)):
        file, names = function.__code__.co_filename, function.__globals__
        around = excerpts.module(file).around(function.__code__.co_firstlineno)
        node: Any = next((node for node in around if isinstance(node, ast.FunctionDef)), None)
        body = node.body if node else []
        for caller in callers:
            if not body:
                break
            if caller.site[0] == file and body[0].lineno <= caller.site[1] <= body[-1].end_lineno:
                body, names = [s for s in body if s.end_lineno < caller.site[1]], caller.scope
                break
        lost += _register(scope, file, body, names)
    return lost


def spare(scope: Scope, test: Any) -> tuple[Piece, ...]:
    """The module's imports and `register` calls, which most of its tests have no use for."""
    before = len(scope.pieces)
    file = test.__code__.co_filename
    scope.pieces += _imports(file, scope)
    _register(scope, file, excerpts.module(file).tree.body, test.__globals__)
    return tuple(scope.pieces[before:])


def _imports(file: str, scope: Scope) -> Iterator[Piece]:
    names = []
    for node in excerpts.module(file).nodes:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    for name in dict.fromkeys(names):
        late = name in sys.modules and name not in scope.recorder.preloaded
        if late and name.startswith("tvm.") and ".testing" not in name:
            yield Piece(name, f"import {name}\n", "import")


def _register(
    scope: Scope, file: str, body: Sequence[ast.stmt], names: Mapping[str, Any]
) -> list[str]:
    lost = []
    for statement in body:
        value = statement.value if isinstance(statement, ast.Expr) else None
        if isinstance(value, ast.Yield):  # The rest is a fixture's teardown.
            break
        calls = getattr(statement, "decorator_list", [value] if isinstance(value, ast.Call) else [])
        if not any(_REGISTERS.search(ast.unparse(getattr(c, "func", c))) for c in calls):
            continue
        if scope.has_schedule and "TensorIntrin.register(" in ast.unparse(statement):
            continue  # The schedule's step has brought those that it uses.
        source, name = excerpts.module(file).text(statement), getattr(statement, "name", "")
        try:
            with scope.attempt():
                scope.provide(source, names, (file, statement.lineno), name)
                if not any(piece.source == source for piece in scope.pieces):
                    if name and not scope.is_free(name):
                        raise Unwritable(f"the name '{name}' would mean two things")
                    scope.add(Piece(name or source, source), object())
        except Unwritable:
            lost.append(assertions.quote((file, statement.lineno)))
    return lost
