"""The mutator that keeps only the first iteration of a loop."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import partial

from goldtest.reduce import trees
from goldtest.reduce.mutators import schedules
from goldtest.reduce.mutators.base import Edit, Mutator
from goldtest.reduce.parsed import ParsedReproducer


class DropLoops(Mutator):
    """Drops a loop, and the axes of blocks that are bound to its variable alone."""

    activity = "dropping loops"
    combines = False
    lessens_work = True

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        for function in work.functions:
            for body, loop, depth in _loops(function, 0):
                for position, name in enumerate(trees.target_names(loop.target)):
                    yield partial(_drop, body, loop, name)
                    if work.schedules:
                        yield partial(
                            self._drop_everywhere, work, body, loop, name, depth + position
                        )

    def _drop_everywhere(
        self, work: ParsedReproducer, body: trees.Body, loop: ast.For, name: str, depth: int
    ) -> None:
        _drop(body, loop, name)
        schedules.forget_loop(work, depth)


def _loops(root: ast.AST, depth: int) -> Iterator[tuple[trees.Body, ast.For, int]]:
    """Each loop with the list that holds it, and the number of loop variables around it."""
    for body in trees.inner_bodies(root):
        for statement in body:
            inner = depth
            if isinstance(statement, ast.For):
                yield body, statement, depth
                inner += len(trees.target_names(statement.target))
            yield from _loops(statement, inner)


def _drop(body: trees.Body, loop: ast.For, name: str) -> None:
    call = loop.iter
    if not isinstance(call, ast.Call):
        return
    is_grid = trees.callee(call) == "T.grid"
    has_start = not is_grid and len(call.args) > 1 and trees.number(call.args[1]) is not None
    start = call.args[0] if has_start else ast.Constant(0)
    for inner, statement in list(trees.statements(loop)):
        _drop_axis(inner, statement, name, start)
    trees.substitute(loop.body, name, start)

    names = trees.target_names(loop.target)
    if len(names) == 1:
        position = body.index(loop)
        body[position : position + 1] = loop.body
        return
    del call.args[names.index(name) : names.index(name) + 1]
    names.remove(name)
    loop.target = trees.as_target(names)
    if len(names) == 1:
        call.func = ast.Name("range", ast.Load())


def _drop_axis(body: trees.Body, statement: ast.stmt, name: str, start: ast.expr) -> None:
    """If the statement binds a block's axis to the loop variable `name`, makes it a constant."""
    call = trees.call_of(statement)
    if not isinstance(statement, ast.Assign) or call is None or len(call.args) < 2:
        return
    if not trees.callee(call).startswith("T.axis."):
        return
    kinds, bound = call.args[:2]
    values = bound.elts if isinstance(bound, ast.List) else [bound]
    texts = [ast.unparse(value) for value in values]
    if name not in texts:
        return
    position = texts.index(name)
    axes = trees.assigned(statement)
    trees.substitute(trees.following(body, statement), axes.pop(position), start)
    if not axes:
        body.remove(statement)
        return
    letters = ast.literal_eval(kinds)
    call.args[0] = ast.Constant(letters[:position] + letters[position + 1 :])
    del values[position]
    statement.targets = [trees.as_target(axes)]
