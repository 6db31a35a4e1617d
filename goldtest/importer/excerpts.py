"""Finds definitions in a test's source, and cuts them out for a golden file."""

from __future__ import annotations

import ast
import builtins
import functools
import io
import itertools
import linecache
import re
import tokenize
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType
from typing import Any

from goldtest.importer.model import Unwritable
from goldtest.syntax.python import names_read
from goldtest.update.new_file import comments

Definition = ast.FunctionDef | ast.ClassDef


@dataclass(frozen=True)
class SourceFile:
    lines: list[str]
    tree: ast.Module
    nodes: list[Any]  # The statements and the lambdas, outermost first.

    def around(self, line: int) -> Iterator[Any]:
        """The nodes that hold a line, innermost first."""
        return (n for n in reversed(self.nodes) if first_line(n) <= line <= n.end_lineno)

    def text(self, node: Any) -> str:
        """A statement at the left margin, with no comment that would read as a directive."""
        lines = self.lines[first_line(node) - 1 : node.end_lineno]
        margin = re.compile(rf"^[ \t]{{0,{node.col_offset}}}")
        text = "".join(margin.sub("", line).rstrip() + "\n" for line in lines)
        try:
            moved = ast.parse(text).body
        except SyntaxError:
            moved = []
        if _without_docstrings(moved) != _without_docstrings([node]):
            return ast.unparse(node) + "\n"  # Moving it has changed a string of several lines.
        return comments.defused(text)


def _without_docstrings(body: list[Any]) -> list[str]:
    docstring = re.compile(r"""Expr\(value=Constant\(value=(['"])(?:\\.|(?!\1).)*\1\)\)""")
    return [docstring.sub("", ast.dump(node)) for node in body]


@functools.lru_cache(maxsize=8)
def module(file: str) -> SourceFile:
    """A file that cannot be read is an empty one."""
    lines = linecache.getlines(file)
    try:
        tree = ast.parse("".join(lines))
    except SyntaxError:
        tree = ast.parse("")
    return SourceFile(
        lines, tree, [n for n in ast.walk(tree) if isinstance(n, ast.stmt | ast.Lambda)]
    )


def first_line(node: Any) -> int:
    """The line on which a statement starts, counting its decorators."""
    return int(min([node.lineno, *(d.lineno for d in getattr(node, "decorator_list", ()))]))


def definition_at(file: str, line: int, name: str) -> Definition:
    """The function or class of this name at a line of a file. Raises Unwritable."""
    for node in module(file).around(line):
        if isinstance(node, Definition) and node.name == name:
            return node
    raise Unwritable(f"the source of '{name}' cannot be found")


def lambda_of(code: CodeType) -> str:
    """The source of the lambda that has this code. Raises Unwritable."""
    nodes = module(code.co_filename).nodes
    found = [n for n in nodes if isinstance(n, ast.Lambda) and n.lineno == code.co_firstlineno]
    if found[1:] and hasattr(code, "co_positions"):
        places = [(p[0], p[2] or 0) for p in code.co_positions() if p[0] and (p[2] or p[3])]
        found = [n for n in found if all(_holds(n.body, place) for place in places)][-1:]
    texts = {ast.unparse(node) for node in found}
    if len(texts) != 1:
        raise Unwritable("the source of a lambda cannot be told from its neighbours'")
    return texts.pop()


def _holds(node: Any, place: tuple[int, int]) -> bool:
    return bool((node.lineno, node.col_offset) <= place <= (node.end_lineno, node.end_col_offset))


def binding(file: str, line: int, name: str) -> ast.stmt | None:
    """The one statement that gives a name its value, as seen from a line."""
    source = module(file)
    scopes: list[ast.FunctionDef | ast.Module]
    scopes = [node for node in source.around(line) if isinstance(node, ast.FunctionDef)]
    for scope in [*scopes, source.tree]:
        found = [s for s in scope.body if _binds(s, name)]
        arguments = ast.walk(scope.args) if isinstance(scope, ast.FunctionDef) else ()
        if any(isinstance(a, ast.arg) and a.arg == name for a in arguments):
            return None
        if found:
            return None if found[1:] else found[0]
    return None


def _binds(statement: ast.stmt, name: str) -> bool:
    if isinstance(statement, Definition):
        return statement.name == name
    targets = statement.targets if isinstance(statement, ast.Assign) else []
    return [ast.unparse(target) for target in targets] == [name]


def free_names(source: str) -> list[str]:
    """The names that a statement takes from outside, in the order of their first use."""
    names = names_read(source)
    return [word for word in dict.fromkeys(re.findall(r"\w+", source)) if word in names]


def is_builtin(name: str) -> bool:
    """Whether Python defines this name without an import."""
    return hasattr(builtins, name)


def renamed(source: str, old: str, new: str) -> str:
    """A definition under another name. A class is renamed also where it mentions itself."""
    lines = source.splitlines(keepends=True)
    tokens = list(tokenize.generate_tokens(io.StringIO(source).readline))
    own = [t for before, t in itertools.pairwise(tokens) if before.string != "."]
    own = [token for token in own if token.string == old and token.type == tokenize.NAME]
    is_class = isinstance(ast.parse(source).body[-1], ast.ClassDef)
    for token in reversed(own if is_class else own[:1]):
        row, column = token.start
        lines[row - 1] = lines[row - 1][:column] + new + lines[row - 1][column + len(old) :]
    return "".join(lines)
