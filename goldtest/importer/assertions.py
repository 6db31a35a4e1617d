"""Finds what else a test asserts, so that a case can say what it does not carry over.

This reads the source of the test and of the helpers that it names. It may list an assertion in a
branch that did not run.
"""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Collection, Iterator
from typing import Any

from goldtest.importer import excerpts
from goldtest.tvmapi.ledger import Site
from goldtest.tvmapi.watching import is_library

_CHECKING = re.compile(r"_?(assert|check|verify|fail$|warns$|deprecated_call$)")
# These are seen as they run.
_WATCHED = re.compile(r"assert_structural_equal|assertRaises")
_SCRIPT = re.compile(r"(prim_func|ir_module|\.function|macro|inline)\b")


def is_asserted(site: Site) -> bool:
    """Whether the call on this line must give True for the test to pass."""
    statement = _statement(site)
    if isinstance(statement, ast.Assert):
        return _callee(statement.test) == "structural_equal"
    call = statement.value if isinstance(statement, ast.Expr) else None
    if isinstance(call, ast.Call) and _callee(call) == "assertTrue" and call.args:
        return _callee(call.args[0]) == "structural_equal"
    return False


def quote(site: Site) -> str:
    statement = _statement(site)
    return _shortened(statement) if statement else f"line {site[1]}"


def _statement(site: Site) -> ast.stmt | None:
    found = excerpts.module(site[0]).around(site[1])
    return next((node for node in found if isinstance(node, ast.stmt)), None)


def others(test: Any, owner: Any, seen: Collection[Site]) -> list[str]:
    """The assertions of a test function, a method of `owner`, but for those on the lines `seen`."""
    found = []
    functions = [inspect.unwrap(test)]
    for function in functions:
        file = function.__code__.co_filename
        body = excerpts.module(file).around(function.__code__.co_firstlineno)
        root = next((n for n in body if isinstance(n, ast.FunctionDef | ast.Lambda)), None)
        nodes = list(_python(root)) if root else []
        local = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        for node in nodes:
            helper = _helper(node, function, owner)
            if helper and helper not in functions:
                functions.append(helper)
            name = _callee(node)
            checks = bool(_CHECKING.match(name)) and not _WATCHED.match(name) and name not in local
            if checks and isinstance(node, ast.Call) and _helper(node.func, function, owner):
                continue
            if checks or isinstance(node, ast.Assert) or _raises_assertion(node):
                if not any(f == file and node.lineno <= n <= node.end_lineno for f, n in seen):
                    found.append(_shortened(node))
    return [text for text in dict.fromkeys(found) if not any(text in f != text for f in found)]


def _python(node: ast.AST) -> Iterator[Any]:
    """The nodes in order, less TVMScript, whose `assert` is a statement of the IR."""
    yield node
    for child in ast.iter_child_nodes(node):
        decorators = getattr(child, "decorator_list", ())
        if not any(_SCRIPT.search(ast.unparse(decorator)) for decorator in decorators):
            yield from _python(child)


def _helper(node: ast.AST, function: Any, owner: Any) -> Any:
    """The function of the test's own that a name or an attribute stands for."""
    value = None
    if isinstance(node, ast.Name):
        value = function.__globals__.get(node.id)
    elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        base = (
            owner if node.value.id in ("self", "cls") else function.__globals__.get(node.value.id)
        )
        value = inspect.getattr_static(base, node.attr, None)
    value = value.__func__ if isinstance(value, staticmethod | classmethod) else value
    value = inspect.unwrap(value) if inspect.isfunction(value) else None
    return (
        value if inspect.isfunction(value) and not is_library(value.__code__.co_filename) else None
    )


def _callee(node: ast.AST) -> str:
    return ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""


def _raises_assertion(node: ast.AST) -> bool:
    return isinstance(node, ast.Raise) and "AssertionError" in ast.unparse(node)


def _shortened(node: ast.AST) -> str:
    text = ast.unparse(node).partition("\n")[0]
    return text if len(text) <= 70 else f"{text[:67]}..."
