"""Cuts the statements that work on a Schedule out of a test's function."""

from __future__ import annotations

import ast
import copy
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from goldtest.importer import assertions, excerpts

_LOOKS = re.compile(r"(^|\.)(print|show|assert_structural_equal\w*|verify_trace_roundtrip)$")
_EXPECTS_ERROR = re.compile(r"\b(raises|assertRaises\w*)\(")
_BLOCKS = ("body", "orelse", "finalbody")


@dataclass(frozen=True)
class Passage:
    """The lines of a function from `start`, which makes a Schedule, to `end`.

    The `acting` lines call primitives, and the `compared` ones have cases of their own.
    If it `raises`, the last line's error is expected.
    """

    file: str
    start: int
    end: int
    acting: frozenset[int]
    compared: frozenset[int]
    raises: bool


def bodies(passage: Passage) -> Iterator[tuple[str, str]]:
    """The Schedule's name, and statements that may repeat it: with the assertions, then without."""
    source = excerpts.module(passage.file)
    around = [node for node in source.around(passage.start) if isinstance(node, ast.stmt)]
    name = _assigned(around[0]) if around else None
    if name is None:
        return
    following = _following([*around, source.tree])
    asserting = _pruned(following, passage, with_assertions=True)
    blocks = [asserting, _pruned(following, passage, with_assertions=False)]
    if later := _later_assertions(following, passage, name):
        blocks.insert(0, [*asserting, *later])
    for block in blocks:
        kept = _needed(block, passage, name)
        texts = [source.text(s) if s in source.nodes else ast.unparse(s) + "\n" for s in kept]
        if texts:
            yield name, "".join(texts)


def _later_assertions(block: Sequence[ast.stmt], passage: Passage, schedule: str) -> list[ast.stmt]:
    """The assertions about the schedule that follow the end, with only other checks between."""
    found: list[ast.stmt] = []
    for statement in block:
        if statement.lineno <= passage.end:
            continue
        if passage.raises or not isinstance(statement, ast.Assert | ast.Expr):
            break
        if not _is_left(statement, passage, with_assertions=False):
            break
        is_own = isinstance(statement, ast.Assert) and not _holds(statement, passage.compared)
        if is_own and schedule in excerpts.free_names(ast.unparse(statement)):
            found.append(statement)
    return found


def _assigned(statement: ast.stmt) -> str | None:
    target = None
    if isinstance(statement, ast.Assign):
        target = statement.targets[0]
    elif isinstance(statement, ast.AnnAssign):
        target = statement.target
    return target.id if isinstance(target, ast.Name) else None


def _following(around: Sequence[Any]) -> list[ast.stmt]:
    """What runs after the first of these nested statements, within one turn of a loop."""
    found: list[ast.stmt] = []
    for inner, outer in itertools.pairwise(around):
        for field in _BLOCKS:
            block = getattr(outer, field, [])
            if inner in block:
                found += block[block.index(inner) + 1 :]
        if not isinstance(outer, ast.If | ast.With):
            break
    return found


def _holds(statement: ast.stmt, lines: frozenset[int]) -> bool:
    return any(statement.lineno <= line <= (statement.end_lineno or 0) for line in lines)


def _pruned(block: Sequence[ast.stmt], passage: Passage, with_assertions: bool) -> list[ast.stmt]:
    """The statements up to the end, less the checks. One that loses a part is a copy."""
    kept: list[ast.stmt] = []
    for statement in block:
        if statement.lineno > passage.end:
            break
        if isinstance(statement, ast.With) and _EXPECTS_ERROR.search(
            ast.unparse(statement.items[0])
        ):
            if passage.raises and _holds(statement, frozenset([passage.end])):
                kept += _pruned(statement.body, passage, with_assertions)
        elif isinstance(statement, ast.If | ast.For | ast.While | ast.With):
            kept += _pruned_compound(statement, passage, with_assertions)
        elif _holds(statement, passage.acting) or not _is_left(statement, passage, with_assertions):
            kept.append(statement)
    return kept


def _pruned_compound(statement: Any, passage: Passage, with_assertions: bool) -> list[ast.stmt]:
    body = _pruned(statement.body, passage, with_assertions)
    whole_else = getattr(statement, "orelse", [])
    orelse = _pruned(whole_else, passage, with_assertions)
    if (body, orelse) == (statement.body, whole_else):
        return [statement]
    if not body and not orelse:
        return []
    shorter = copy.copy(statement)
    shorter.body, shorter.orelse = body or [ast.Pass()], orelse
    return [shorter]


def _is_left(statement: ast.stmt, passage: Passage, with_assertions: bool) -> bool:
    """Whether a statement that calls no primitive only looks at the result."""
    if isinstance(statement, excerpts.Definition):
        return False
    if isinstance(statement, ast.Return) or _holds(statement, passage.compared):
        return True
    if isinstance(statement, ast.Assert):
        return not with_assertions
    call = statement.value if isinstance(statement, ast.Expr) else None
    if not isinstance(call, ast.Call):
        return call is not None
    if _LOOKS.search(ast.unparse(call.func)):
        return True
    return assertions.is_check(call) and not with_assertions


def _needed(block: Sequence[ast.stmt], passage: Passage, schedule: str) -> list[ast.stmt]:
    """The statements, less definitions and assignments that nothing later reads."""
    wanted = {schedule}
    kept: list[ast.stmt] = []
    for statement in reversed(block):
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        bound = {node.id for node in names if isinstance(node.ctx, ast.Store)}
        if isinstance(statement, excerpts.Definition):
            is_needed = statement.name in wanted
        elif isinstance(statement, ast.Assign | ast.AnnAssign) and bound:
            is_needed = bool(bound & wanted) or _holds(statement, passage.acting)
        else:
            is_needed = True
        if is_needed:
            kept.insert(0, statement)
            wanted.update(node.id for node in names if isinstance(node.ctx, ast.Load))
    return kept
