"""What a test puts into TVM's registries. A case gets it only if it does not pass without."""

from __future__ import annotations

import ast
import contextlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from goldtest.importer import excerpts
from goldtest.importer.model import Piece, Unwritable
from goldtest.importer.scope import Scope
from goldtest.tvmapi.watching import is_library


def spare(scope: Scope, test: Any, fixtures: Sequence[Any], line: int) -> tuple[Piece, ...]:
    """Imports and `register` calls: the module's, the fixtures', and the test's above `line`."""
    before = len(scope.pieces)
    file = test.__code__.co_filename
    scope.pieces += _imports(file, scope)
    _register(scope, file, excerpts.module(file).tree.body, test.__globals__)
    for function in (*fixtures, test):
        code = function.__code__
        if not is_library(code.co_filename):
            around = excerpts.module(code.co_filename).around(code.co_firstlineno)
            body = next((node.body for node in around if isinstance(node, ast.FunctionDef)), [])
            body = [s for s in body if function is not test or s.lineno < line]
            _register(scope, code.co_filename, body, function.__globals__)
    return tuple(scope.pieces[before:])


def _imports(file: str, scope: Scope) -> Iterator[Piece]:
    names = []
    for node in excerpts.module(file).nodes:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            names += [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
    for name in dict.fromkeys(names):
        late = name in sys.modules and name not in scope.watcher.preloaded
        if late and name.startswith("tvm.") and ".testing" not in name:
            yield Piece(name, f"import {name}\n", "import")


def _register(scope: Scope, file: str, body: Sequence[ast.stmt], names: Mapping[str, Any]) -> None:
    for statement in body:
        value = statement.value if isinstance(statement, ast.Expr) else None
        if isinstance(value, ast.Yield):  # The rest is a fixture's teardown.
            return
        calls = getattr(statement, "decorator_list", [value] if isinstance(value, ast.Call) else [])
        if any("register" in ast.unparse(getattr(call, "func", call)) for call in calls):
            source = excerpts.module(file).text(statement)
            name = getattr(statement, "name", "")
            with contextlib.suppress(Unwritable), scope.attempt():
                scope.provide(source, names, (file, statement.lineno), name)
                if not name or scope.is_free(name):
                    scope.add(Piece(name or source, source), object())
