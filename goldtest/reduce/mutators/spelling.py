"""Mutators that turn what TVM prints into what a person writes."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import partial

from goldtest.reduce import trees
from goldtest.reduce.mutators.base import Edit, Mutator
from goldtest.reduce.parsed import ParsedReproducer
from goldtest.reduce.reproducer import words

_GENERATED_NAME = re.compile(r".*\d.*|[lg]v|[vT]_.*|.{13,}")
_LOOP_NAMES = ("i", "j", "k", "m", "p", "q", "r", "s")
_AXIS_NAMES = tuple(f"v{name}" for name in _LOOP_NAMES)


class DropInferred(Mutator):
    """Drops what the parser works out: Relax's types, and the regions that a block touches."""

    activity = "dropping annotations"
    keeps_defined = True

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        called = {name for function in work.functions for name in work.called_by(function)}
        for function in work.functions:
            is_relax = trees.is_relax(function)
            if is_relax and function.returns and function.name not in called:
                yield partial(setattr, function, "returns", None)
            for body, statement in trees.statements(function):
                if is_relax and isinstance(statement, ast.AnnAssign) and statement.value:
                    plain = ast.Assign([statement.target], statement.value)
                    yield partial(self._replace, work, body, statement, plain)
                elif trees.callee(statement) in ("T.reads", "T.writes"):
                    yield partial(body.remove, statement)

    def _replace(
        self, work: ParsedReproducer, body: trees.Body, old: ast.stmt, new: ast.stmt
    ) -> None:
        body[body.index(old)] = new
        work.keep_binding(new)


class PlainIntegers(Mutator):
    """Writes `4` for `T.int64(4)`, in all of a function."""

    activity = "narrowing integers"

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        for function in work.functions:
            yield partial(_Narrowing().visit, function)


class _Narrowing(ast.NodeTransformer):
    def visit_Call(self, node: ast.Call) -> ast.AST:
        value = trees.number(node)
        if value is not None and value < 2**31:
            return ast.Constant(value)
        return self.generic_visit(node)


class PositionalTypes(Mutator):
    """Writes `R.Tensor(shape, "int8")` for `R.Tensor(shape, dtype="int8")`."""

    activity = "tidying"
    keeps_defined = True

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        for node in ast.walk(work.tree):
            if isinstance(node, ast.Call) and trees.callee(node) == "R.Tensor":
                if len(node.args) == 1 and node.keywords and node.keywords[0].arg == "dtype":
                    yield partial(self._move, node)

    def _move(self, call: ast.Call) -> None:
        call.args.append(call.keywords.pop(0).value)


class ShortNames(Mutator):
    """Gives single letters to the variables whose names a program made up."""

    activity = "renaming"
    keeps_defined = True

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        for function in work.functions:
            for name, choices in self._variables(function).items():
                if _GENERATED_NAME.fullmatch(name):
                    yield partial(self._rename, work, function, name, choices)

    def _variables(self, function: ast.FunctionDef) -> dict[str, tuple[str, ...]]:
        """The function's variables, each with the names that would suit it."""
        is_relax = trees.is_relax(function)
        parameter_names = tuple("xyzwuv" if is_relax else "ABCDEFGH")
        found = {parameter.arg: parameter_names for parameter in function.args.args}
        for _, statement in trees.statements(function):
            names = trees.assigned(statement)
            if isinstance(statement, ast.For):
                found.update(dict.fromkeys(trees.target_names(statement.target), _LOOP_NAMES))
            elif trees.callee(statement).startswith("T.axis."):
                found.update(dict.fromkeys(names, _AXIS_NAMES))
            elif "buffer" in trees.callee(statement):
                found.update(dict.fromkeys(names, parameter_names))
            elif is_relax and not trees.callee(statement).startswith("T."):
                found.update(dict.fromkeys(names, tuple("abcdefgh")))
        return found

    def _rename(
        self, work: ParsedReproducer, function: ast.FunctionDef, old: str, choices: tuple[str, ...]
    ) -> None:
        taken = words([ast.unparse(function)])
        new = next((choice for choice in choices if choice not in taken), None)
        if new is None:
            return
        for node in ast.walk(function):
            if isinstance(node, ast.Name) and node.id == old:
                node.id = new
            elif isinstance(node, ast.arg) and node.arg == old:
                node.arg = new
        if function not in work.entries:
            return
        for line in work.lines_named("INPUT"):
            line.arguments = [
                each._replace(key=new) if each.key == old else each for each in line.arguments
            ]
