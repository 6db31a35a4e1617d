"""Finds what else a test asserts, so that a case can say what it does not carry over.

This reads the source of the test, of its fixtures and of the helpers that they name. It may list an
assertion in a branch that did not run.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from typing import Any

from goldtest.importer import excerpts
from goldtest.tvmapi.recording.frames import is_library
from goldtest.tvmapi.recording.trace import Site

_CHECKING = re.compile(r"_?(assert|check|verify|fail$|warns$|deprecated_call$)")
# These are seen as they run.
_WATCHED = re.compile(r"assert_structural_equal|assertRaises")
_SCRIPT = re.compile(r"(prim_func|ir_module|\.function|macro|inline)\b")


def is_asserted(site: Site) -> bool:
    """Whether the call on this line must give True for the test to pass."""
    statement = _statement(site)
    if isinstance(statement, ast.Assert):
        return "structural_equal" in map(_callee, _conjuncts(statement))
    call = statement.value if isinstance(statement, ast.Expr) else None
    if isinstance(call, ast.Call) and _callee(call) == "assertTrue" and call.args:
        return _callee(call.args[0]) == "structural_equal"
    return False


def _conjuncts(statement: ast.Assert) -> list[ast.expr]:
    test = statement.test
    return test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else [test]


def quote(site: Site) -> str:
    """The shortened statement at a place in a test, or else its line number."""
    statement = _statement(site)
    return _shortened(statement) if statement else f"line {site[1]}"


def _statement(site: Site) -> ast.stmt | None:
    found = excerpts.module(site[0]).around(site[1])
    return next((node for node in found if isinstance(node, ast.stmt)), None)


def others(
    code: Iterable[Any], owner: Any, seen: Collection[Site], carried: Iterable[str]
) -> list[str]:
    """The checks in the test's own functions among `code`, and in those that they lead to.

    `owner` is the test's class. A check on a line `seen`, or in source that is `carried` into a
    case, is not lost.
    """
    checks: dict[tuple[str, int, int, str], ast.AST] = {}
    functions = list(dict.fromkeys(f for value in code for f in _functions(value)))
    for function in functions:
        file = function.__code__.co_filename
        body = excerpts.module(file).around(function.__code__.co_firstlineno)
        root = next((n for n in body if isinstance(n, ast.FunctionDef | ast.Lambda)), None)
        nodes = list(_python(root)) if root else []
        local = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        for node in nodes:
            functions += [f for f in _helpers(node, function, owner) if f not in functions]
            if not is_check(node) or _callee(node) in local:
                continue
            if isinstance(node, ast.Call) and _helpers(node.func, function, owner):
                continue
            if not any(f == file and node.lineno <= n <= node.end_lineno for f, n in seen):
                checks[file, node.lineno, node.col_offset, ast.unparse(node)] = node
            elif isinstance(node, ast.Assert) and _conjuncts(node)[1:]:
                rest = (part for part in _conjuncts(node) if _callee(part) != "structural_equal")
                for part in map(ast.Assert, rest):
                    checks[file, node.lineno, node.col_offset, ast.unparse(part)] = part
    # A test may assert the same before and after a primitive, and a case may have only the first.
    kept: Counter[str] = Counter()
    for source in carried:
        kept |= Counter(ast.unparse(n) for n in _python(ast.parse(source)) if is_check(n))
    lost = Counter(map(ast.unparse, checks.values())) - kept
    found = list(dict.fromkeys(_shortened(n) for n in checks.values() if ast.unparse(n) in lost))
    return [text for text in found if not any(text in other != text for other in found)]


def is_check(node: ast.AST) -> bool:
    """Whether a node checks something that the recorder does not see."""
    if isinstance(node, ast.Expr):  # As in `caught.match("...")`.
        return _callee(node.value) == "match"
    if isinstance(node, ast.Raise):
        return node.exc is not None and not re.search("Skip|NotImplemented", ast.unparse(node))
    name = _callee(node)
    return isinstance(node, ast.Assert) or bool(_CHECKING.match(name) and not _WATCHED.match(name))


def _python(node: ast.AST) -> Iterator[Any]:
    """The nodes in order, less TVMScript, whose `assert` is a statement of the IR."""
    yield node
    for child in ast.iter_child_nodes(node):
        decorators = getattr(child, "decorator_list", ())
        if not any(_SCRIPT.search(ast.unparse(decorator)) for decorator in decorators):
            yield from _python(child)


def _helpers(node: ast.AST, function: Any, owner: Any) -> list[Any]:
    """The test's own functions that a name or an attribute stands for, or that a call sets up."""
    if isinstance(node, ast.Call):
        kind = _value(node.func, function, owner)
        classes = kind.__mro__ if inspect.isclass(kind) else ()
        values = [member for each in classes for member in vars(each).values()]
    elif isinstance(node, ast.Attribute) and _callee(node.value) == "super":
        values = [vars(base).get(node.attr) for base in getattr(owner, "__mro__", ())[1:]]
    else:
        values = [_value(node, function, owner)]
    return [found for value in values for found in _functions(value)]


def _value(node: ast.AST, function: Any, owner: Any) -> Any:
    if isinstance(node, ast.Attribute):
        return inspect.getattr_static(_value(node.value, function, owner), node.attr, None)
    if not isinstance(node, ast.Name):
        return None
    if node.id in ("self", "cls"):
        return owner
    if node.id in (enclosed := function.__code__.co_freevars):
        with contextlib.suppress(ValueError):  # The cell is still empty.
            return function.__closure__[enclosed.index(node.id)].cell_contents
    return function.__globals__.get(node.id)


def _functions(value: Any) -> Iterator[Any]:
    """A function of the test's own, and the one that it wraps."""
    if isinstance(value, functools.partial):
        value = value.func
    if isinstance(value, staticmethod | classmethod) or inspect.ismethod(value):
        value = value.__func__
    if inspect.isfunction(value):
        if not is_library(value.__code__.co_filename):
            yield value
        yield from _functions(getattr(value, "__wrapped__", None))


def _callee(node: ast.AST) -> str:
    return ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""


def _shortened(node: ast.AST) -> str:
    text = ast.unparse(node).partition("\n")[0]
    return text if len(text) <= 70 else f"{text[:67]}..."
