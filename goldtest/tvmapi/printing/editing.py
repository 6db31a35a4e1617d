"""Changes pieces of Python source, and leaves the rest as it was printed."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator


class Editor:
    """Source, its syntax tree, and changes that do not overlap."""

    def __init__(self, source: str) -> None:
        self.tree = ast.parse(source)
        self._bytes = source.encode()
        lengths = (len(line) + 1 for line in self._bytes.split(b"\n"))
        self._starts = [0, 0, *itertools.accumulate(lengths)]
        self._changes: list[tuple[int, int, str]] = []

    def start(self, node: ast.expr | ast.stmt | ast.arg) -> int:
        """The offset in bytes at which a node starts."""
        return self._starts[node.lineno] + node.col_offset

    def end(self, node: ast.expr | ast.stmt | ast.arg) -> int:
        """The offset in bytes just after a node."""
        return self._starts[node.end_lineno or 0] + (node.end_col_offset or 0)

    def text(self, node: ast.expr | ast.stmt) -> str:
        """A node's source, before any change."""
        return self._bytes[self.start(node) : self.end(node)].decode()

    def calls(self, *functions: str) -> Iterator[ast.Call]:
        """The calls of the functions with these dotted names."""
        for node in ast.walk(self.tree):
            if isinstance(node, ast.Call) and called(node) in functions:
                yield node

    def splice(self, start: int, end: int, text: str) -> None:
        """Replaces the bytes between two offsets."""
        self._changes.append((start, end, text))

    def replace(self, node: ast.expr | ast.stmt | ast.arg, *lines: str) -> None:
        """Replaces a node by these lines, indented as it is."""
        self.splice(self.start(node), self.end(node), ("\n" + " " * node.col_offset).join(lines))

    def insert_before(self, statement: ast.stmt, lines: list[str]) -> None:
        """Adds lines above a statement and its decorators."""
        decorators = getattr(statement, "decorator_list", [])
        start = self._starts[(decorators[0] if decorators else statement).lineno]
        self.splice(start, start, "".join(f"{' ' * statement.col_offset}{x}\n" for x in lines))

    def remove(self, statement: ast.stmt) -> None:
        """Deletes a statement's lines."""
        last = statement.end_lineno or statement.lineno
        self.splice(self._starts[statement.lineno], self._starts[last + 1], "")

    def result(self) -> str:
        """The source with all changes made."""
        pieces, position = [], 0
        for start, end, text in sorted(self._changes, key=lambda change: change[:2]):
            pieces += [self._bytes[position:start].decode(), text]
            position = end
        return "".join(pieces) + self._bytes[position:].decode()


def called(node: ast.AST | None) -> str:
    """The dotted name of what a call calls; empty for anything else."""
    parts = []
    node = node.func if isinstance(node, ast.Call) else None
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else ""


def assigned(statement: ast.stmt) -> str:
    """The one name that a statement assigns to; else empty."""
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return ""
