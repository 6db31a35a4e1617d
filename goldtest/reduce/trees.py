"""Questions about TVMScript as Python's syntax tree, and small changes to such a tree."""

from __future__ import annotations

import ast
import copy
import re
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from goldtest.code_text import STRING_OR_COMMENT

Body: TypeAlias = list[ast.stmt]

_WIDEST_SIGNATURE = 120
_INTEGER_TYPES = ("T.int64", "T.int32")
_ALLOCATIONS = ("T.sblock_alloc_buffer", "T.alloc_buffer")


def callee(node: ast.AST | None) -> str:
    """The dotted name that a call, or a statement that is one, calls; else empty."""
    if isinstance(node, ast.Expr | ast.Assign | ast.AnnAssign):
        node = node.value
    elif isinstance(node, ast.With):
        node = node.items[0].context_expr
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name | ast.Attribute):
        return ast.unparse(node.func)
    return ""


def call_of(statement: ast.stmt) -> ast.Call | None:
    """The call that a statement makes or assigns."""
    value = getattr(statement, "value", None)
    return value if isinstance(value, ast.Call) else None


def is_relax(function: ast.FunctionDef) -> bool:
    return any(ast.unparse(each).startswith("R.") for each in function.decorator_list)


def is_allocation(node: ast.AST) -> bool:
    return isinstance(node, ast.Assign) and callee(node) in _ALLOCATIONS


def expression(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def inner_bodies(statement: ast.AST) -> list[Body]:
    """The lists of statements right inside a statement."""
    found = (getattr(statement, name, None) for name in ("body", "orelse"))
    return [body for body in found if isinstance(body, list)]


def statements(root: ast.AST) -> Iterator[tuple[Body, ast.stmt]]:
    """Each statement inside `root` with the list that holds it, in the order of the text."""
    for body in inner_bodies(root):
        for statement in list(body):
            yield body, statement
            yield from statements(statement)


def following(body: Body, statement: ast.stmt) -> Body:
    return body[body.index(statement) + 1 :]


def discard(body: Body, statement: ast.stmt) -> None:
    """Removes a statement, unless an earlier edit has."""
    if statement in body:
        body.remove(statement)


def assigned(statement: ast.stmt) -> list[str]:
    """The names that an assignment binds."""
    if isinstance(statement, ast.Assign):
        return target_names(statement.targets[0])
    if isinstance(statement, ast.AnnAssign):
        return target_names(statement.target)
    return []


def target_names(target: ast.expr) -> list[str]:
    parts = target.elts if isinstance(target, ast.Tuple | ast.List) else [target]
    return [part.id for part in parts if isinstance(part, ast.Name)]


def as_target(names: list[str]) -> ast.expr:
    parts: list[ast.expr] = [ast.Name(name, ast.Store()) for name in names]
    return parts[0] if len(parts) == 1 else ast.Tuple(parts, ast.Store())


def names_used(roots: Iterable[ast.AST]) -> set[str]:
    """The variables that are read. Being listed in `R.output` is no use."""
    used = set()
    pending = list(roots)
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name):
            if isinstance(node.ctx, ast.Load):
                used.add(node.id)
        elif not (isinstance(node, ast.Expr) and callee(node) == "R.output"):
            pending += ast.iter_child_nodes(node)
    return used


def indices(access: ast.Subscript) -> list[ast.expr]:
    return list(access.slice.elts) if isinstance(access.slice, ast.Tuple) else [access.slice]


def integer(node: ast.AST) -> ast.Constant | None:
    """The literal of `4` or `T.int64(4)`."""
    if isinstance(node, ast.Call) and callee(node) in _INTEGER_TYPES and len(node.args) == 1:
        node = node.args[0]
    return node if isinstance(node, ast.Constant) and type(node.value) is int else None


def number(node: ast.AST) -> int | None:
    """The value of `4` or `T.int64(4)`."""
    literal = integer(node)
    return literal.value if literal and isinstance(literal.value, int) else None


def replace(root: ast.AST, old: ast.AST, new: ast.AST) -> None:
    """Puts `new` in the place of one node."""
    for parent in ast.walk(root):
        for name, value in ast.iter_fields(parent):
            if value is old:
                setattr(parent, name, new)
                return
            if isinstance(value, list) and old in value:
                value[value.index(old)] = new
                return


def substitute(roots: Iterable[ast.AST], name: str, value: ast.expr) -> None:
    """Replaces each use of a variable. Where that puts a 0 into arithmetic, it is worked out."""
    substitution = _Substitution(name, value)
    for root in roots:
        substitution.visit(root)


class _Substitution(ast.NodeTransformer):
    def __init__(self, name: str, value: ast.expr) -> None:
        self._name = name
        self._value = value

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id == self._name and isinstance(node.ctx, ast.Load):
            return copy.deepcopy(self._value)
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        left, right = node.left, node.right
        self.generic_visit(node)
        if node.left is not left and number(node.left) == 0:
            if isinstance(node.op, ast.Add):
                return node.right
            if isinstance(node.op, ast.Mult | ast.FloorDiv | ast.Mod):
                return node.left
        if node.right is not right and number(node.right) == 0:
            if isinstance(node.op, ast.Add | ast.Sub):
                return node.left
            if isinstance(node.op, ast.Mult):
                return node.right
        return node


def source_of(tree: ast.AST) -> str:
    """The text of a tree, with double quotes, and with very long signatures wrapped."""
    lines: list[str] = []
    for line in ast.unparse(ast.fix_missing_locations(tree)).splitlines():
        if not line and lines and lines[-1].endswith(":"):
            continue
        is_long_signature = line.lstrip().startswith("def ") and len(line) > _WIDEST_SIGNATURE
        lines += _wrapped_signature(line) if is_long_signature else [line]
    return STRING_OR_COMMENT.sub(_double_quoted, "\n".join(lines)) + "\n" if lines else ""


def _wrapped_signature(line: str) -> list[str]:
    indent = line[: len(line) - len(line.lstrip())]
    function = ast.parse(f"{line.lstrip()} pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    if len(function.args.args) < 2 or function.args.defaults:
        return [line]
    parameters = [f"{indent}    {ast.unparse(each)}," for each in function.args.args]
    returns = f" -> {ast.unparse(function.returns)}" if function.returns else ""
    return [f"{indent}def {function.name}(", *parameters, f"{indent}){returns}:"]


def _double_quoted(string: re.Match[str]) -> str:
    if string["quote"] != "'" or '"' in string["content"]:
        return string[0]
    return f'{string["formatted"] or ""}"{string["content"]}"'
