"""Lets an expression read parameters whose names have dots, as a model's weights do.

`fc.weight` reads that parameter, and `layers[0].weight` reads `layers.0.weight`.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass


class ParameterGroup:
    """The parameters whose names start with one prefix."""

    def __init__(self, prefix: str, values: Mapping[str, object]) -> None:
        self._prefix = f"{prefix}."
        self._values = values

    def __getitem__(self, part: object) -> object:
        if str(part) not in dir(self):
            raise LookupError(f"no parameter is named '{self._prefix}{part}'")
        return _look_up(f"{self._prefix}{part}", self._values)

    def __getattr__(self, part: str) -> object:
        if part.startswith("__") or part not in dir(self):
            message = f"no parameter is named '{self._prefix}{part}'"
            raise AttributeError(message, name=part, obj=self)
        return self[part]

    def __dir__(self) -> list[str]:
        own = [name for name in self._values if name.startswith(self._prefix)]
        return list({name.removeprefix(self._prefix).partition(".")[0] for name in own})

    def __iter__(self) -> Iterator[object]:
        """The numbered members, in order."""
        numbers = sorted(int(part) for part in dir(self) if part.isdecimal())
        return (self[number] for number in numbers)


def _look_up(path: str, values: Mapping[str, object]) -> object:
    return values[path] if path in values else ParameterGroup(path, values)


@dataclass(frozen=True)
class DottedReads:
    """An expression with an alias in place of each dotted name. It reads `parameters`."""

    text: str
    aliases: Mapping[str, str]
    parameters: frozenset[str]

    def bound(self, values: Mapping[str, object]) -> dict[str, object]:
        """What the aliases stand for."""
        return {alias: _look_up(path, values) for alias, path in self.aliases.items()}


def find_reads(text: str, parameters: Collection[str], taken: Collection[str]) -> DottedReads:
    """Finds the dotted parameters in an expression.

    A parameter's full name always means the parameter. The start of a name means a
    ParameterGroup, unless its first word is `taken`.
    """
    dotted = [name for name in parameters if "." in name]
    if not dotted:
        return DottedReads(text, {}, frozenset())
    aliases: dict[str, str] = {}
    read: set[str] = set()

    def members(path: str) -> list[str]:
        if path in dotted:
            return [path]
        if path in parameters or path.partition(".")[0] in taken:
            return []
        return [name for name in dotted if name.startswith(f"{path}.")]

    class Aliaser(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            path = _path(node)
            if path is None or not members(path):
                return self.generic_visit(node)
            alias = f"_parameter_{len(aliases)}"
            aliases[alias] = path
            read.update(members(path))
            return ast.Name(alias, ast.Load())

    tree = Aliaser().visit(ast.parse(text, mode="eval"))
    return DottedReads(ast.unparse(tree) if aliases else text, aliases, frozenset(read))


def matching(key: str, names: Iterable[str]) -> list[str]:
    """The names that a key of INPUT stands for. A `*` in it is any text, dots included."""
    pattern = ".*".join(map(re.escape, key.split("*")))
    return [name for name in names if re.fullmatch(pattern, name)]


def first_word(parameter: str) -> str:
    """The Python name with which an expression starts to read a parameter."""
    word = parameter.partition(".")[0]
    return f"_{word}" if word.isdecimal() else word


def _path(node: ast.AST) -> str | None:
    """The dotted name that a chain of attributes and constant subscripts spells."""
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
        return node.id[1:] if node.id[0] == "_" and node.id[1:].isdecimal() else node.id
    if isinstance(node, ast.Attribute):
        part = node.attr
    elif isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
        part = str(node.slice.value)
    else:
        return None
    start = _path(node.value)
    return None if start is None else f"{start}.{part}"
