"""A module, the steps to apply to it and the check that then fails, all as text."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

INPUT_NAMES = ("before", "Before")
_WORD = re.compile(r"[^\W\d]\w*")


@dataclass(frozen=True)
class Reproducer:
    """The parts of a golden file with one test.

    `module` is TVMScript that binds `before` or `Before`; it is empty if `code` makes the input.
    `steps` are as RUN writes them, and `directives` are the other lines, such as `EXEC: llvm`.
    `code` holds top-level Python statements. `files` are the module's stored constants.
    """

    module: str
    steps: tuple[str, ...] = ()
    directives: tuple[str, ...] = ()
    code: tuple[str, ...] = ()
    files: Mapping[str, bytes] = field(default_factory=dict, compare=False, repr=False)

    @property
    def lines_of_ir(self) -> int:
        return sum(1 for line in self.module.splitlines() if line.strip())

    def unneeded_code(self) -> list[int]:
        """The positions in `code` that the steps, the directives and the input do not name.

        Such a statement may still matter through a side effect.
        """
        needed = words([*self.steps, *self.directives, self.module])
        if not self.module:
            needed.update(INPUT_NAMES)
        left = dict(enumerate(self.code))
        while found := [at for at, source in left.items() if names_bound(source) & needed]:
            for position in found:
                needed |= names_read(left.pop(position))
        return list(left)


def schedule_function(name: str, lines: Sequence[str]) -> str:
    """The source of a function of `sch`, for the step `schedule(name)`."""
    body = textwrap.indent("\n".join(lines) or "pass", "    ")
    return f"def {name}(sch):\n{body}\n"


def words(texts: Iterable[str]) -> set[str]:
    """Everything in the texts that could be a name."""
    return {word for text in texts for word in _WORD.findall(text)}


def names_bound(source: str) -> set[str]:
    """The global names that a top-level statement defines."""
    names = set()
    pending: list[ast.AST] = [ast.parse(source)]
    for node in pending:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif not isinstance(node, ast.comprehension | ast.Lambda):
            pending += ast.iter_child_nodes(node)
    return names


def names_read(source: str) -> set[str]:
    """The names in a statement, less the variables of a function that it defines."""
    tree = ast.parse(source)
    read: set[str] = set()
    local: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            (local if isinstance(node.ctx, ast.Store) else read).add(node.id)
        elif isinstance(node, ast.arg):
            local.add(node.arg)
    definition = tree.body[0] if tree.body else None
    if not isinstance(definition, ast.FunctionDef) or "global " in source:
        return read
    outside = [*definition.decorator_list, definition.args]
    in_heading = {n.id for part in outside for n in ast.walk(part) if isinstance(n, ast.Name)}
    return (read - local) | in_heading
