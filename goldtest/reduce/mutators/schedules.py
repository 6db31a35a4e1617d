"""Mutators of the functions that `schedule(...)` steps call.

The last statement of the blamed schedule is the guilty primitive, and stays.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import partial

from goldtest.reduce import trees
from goldtest.reduce.mutators.base import Edit, Mutator
from goldtest.reduce.parsed import ParsedReproducer, schedule_name
from goldtest.reduce.reproducer import Reproducer

_LOOK_UPS = ("get_", "sample_")


def is_primitive(statement: ast.stmt) -> bool:
    """Whether a statement of a schedule may change the module, unlike a look-up."""
    methods = [trees.callee(node) for node in ast.walk(statement) if isinstance(node, ast.Call)]
    return any(not method.rpartition(".")[2].startswith(_LOOK_UPS) for method in methods)


def shorter_schedules(reproducer: Reproducer, guilty: str | None) -> list[Reproducer]:
    """The reproducer with the blamed schedule cut off after each earlier primitive, in order."""
    whole = _guilty_function(ParsedReproducer(reproducer, guilty, {}))
    if whole is None:
        return []
    ends = [at + 1 for at, statement in enumerate(whole.body) if is_primitive(statement)]
    found = []
    for end in ends[:-1]:
        work = ParsedReproducer(reproducer, guilty, {})
        function = _guilty_function(work)
        assert function is not None
        del function.body[end:]
        found.append(work.finish())
    return found


def _guilty_function(work: ParsedReproducer) -> ast.FunctionDef | None:
    return next((f for f in work.schedules if f.name == schedule_name(work.guilty)), None)


def _guilty_primitive(work: ParsedReproducer) -> ast.stmt | None:
    function = _guilty_function(work)
    primitives = list(filter(is_primitive, function.body)) if function else []
    return primitives[-1] if primitives else None


def _with_dependents(body: trees.Body, statement: ast.stmt) -> list[ast.stmt]:
    """The statement, and the later ones that cannot do without the names that it defines."""
    found = [statement]
    earlier = {name for each in body[: body.index(statement)] for name in trees.assigned(each)}
    lost = set(trees.assigned(statement)) - earlier
    for later in trees.following(body, statement):
        if lost & trees.names_used([later]):
            found.append(later)
            lost.update(trees.assigned(later))
        else:
            lost.difference_update(trees.assigned(later))
    return found


class DropPrimitives(Mutator):
    activity = "dropping schedule primitives"
    keeps_defined = True

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        guilty = _guilty_primitive(work)
        for function in work.schedules:
            for statement in function.body:
                dropped = _with_dependents(function.body, statement)
                if guilty not in dropped:
                    yield partial(self._drop, function.body, dropped)

    def _drop(self, body: trees.Body, dropped: list[ast.stmt]) -> None:
        for statement in dropped:
            trees.discard(body, statement)


class BypassPrimitives(Mutator):
    """Drops a primitive such as `split`, and uses its argument in place of its results."""

    activity = "bypassing schedule primitives"
    combines = False
    keeps_defined = True

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        guilty = _guilty_primitive(work)
        for function in work.schedules:
            for statement in function.body:
                call = trees.call_of(statement)
                names = trees.assigned(statement)
                if not call or not names or not is_primitive(statement) or statement is guilty:
                    continue
                if trees.names_used(trees.following(function.body, statement)).isdisjoint(names):
                    yield partial(trees.replace, function, statement, ast.Expr(call))
                    continue
                for argument in [*call.args, *(keyword.value for keyword in call.keywords)]:
                    if isinstance(argument, ast.Name | ast.Subscript):
                        yield partial(self._bypass, function.body, statement, argument)

    def _bypass(self, body: trees.Body, statement: ast.stmt, argument: ast.expr) -> None:
        for name in trees.assigned(statement):
            trees.substitute(trees.following(body, statement), name, argument)
        body.remove(statement)


def forget_loop(work: ParsedReproducer, depth: int) -> None:
    """Adjusts what the schedules take from `get_loops`, for a nest that has lost this loop."""
    for function in work.schedules:
        used = trees.names_used(function.body)
        for node in ast.walk(function):
            if not isinstance(node, ast.Assign | ast.Subscript):
                continue
            if not trees.callee(node.value).endswith(".get_loops"):
                continue
            if isinstance(node, ast.Subscript):
                index = trees.number(node.slice)
                if index is not None and index > depth:
                    node.slice = ast.Constant(index - 1)
            elif isinstance(target := node.targets[0], ast.Tuple) and depth < len(target.elts) > 1:
                if used.isdisjoint(trees.target_names(target.elts[depth])):
                    del target.elts[depth]
