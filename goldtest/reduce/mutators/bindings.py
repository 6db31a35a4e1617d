"""Mutators of Relax graphs."""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Iterator
from functools import partial

from goldtest.reduce import trees
from goldtest.reduce.mutators.base import Edit, Mutator
from goldtest.reduce.parsed import ParsedReproducer

_FEW_BINDINGS = 12
_STORED_SHAPE = re.compile(rb"'shape': (\([\d, ]*\))")


def _bindings(
    work: ParsedReproducer, function: ast.FunctionDef
) -> list[tuple[trees.Body, ast.stmt, str]]:
    """The bindings of a known type that no branch encloses, each with its list and its name."""
    if not trees.is_relax(function):
        return []
    found = []
    for outer in function.body:
        body = outer.body if isinstance(outer, ast.With) else function.body
        for statement in outer.body if isinstance(outer, ast.With) else [outer]:
            names = trees.assigned(statement)
            if len(names) == 1 and work.type_of(function, names[0]):
                found.append((body, statement, names[0]))
    return found


def _add_parameter(function: ast.FunctionDef, name: str, annotation: str) -> None:
    """Adds a tensor. A signature writes symbolic sizes as strings."""
    written = trees.expression(annotation)
    if isinstance(written, ast.Call) and written.args and isinstance(written.args[0], ast.Tuple):
        shape = written.args[0]
        for axis, size in enumerate(shape.elts):
            if not isinstance(size, ast.Constant):
                shape.elts[axis] = ast.Constant(ast.unparse(size))
    function.args.args.append(ast.arg(name, written))


def _return(function: ast.FunctionDef, last: ast.Return, name: str) -> None:
    last.value = ast.Name(name, ast.Load())
    function.returns = None


def _cuts(work: ParsedReproducer, function: ast.FunctionDef) -> Iterator[Edit]:
    """For each binding of a tensor, the edit that makes it a parameter."""

    def cut(body: trees.Body, statement: ast.stmt, name: str, annotation: str) -> None:
        body.remove(statement)
        _add_parameter(function, name, annotation)

    for body, statement, name in _bindings(work, function):
        annotation = work.type_of(function, name) or ""
        if annotation.startswith("R.Tensor(("):
            yield partial(cut, body, statement, name, annotation)


def _make_all(edits: list[Edit]) -> None:
    for edit in edits:
        edit()


class KeepHalf(Mutator):
    """Keeps the first or the second half of a long graph, so that few trials are long."""

    activity = "halving the graph"
    combines = False
    restarts = True
    keeps_defined = True

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        for function in work.entries:
            names = [name for _, _, name in _bindings(work, function)]
            last = function.body[-1]
            if len(names) > _FEW_BINDINGS and isinstance(last, ast.Return):
                yield partial(_return, function, last, names[len(names) // 2])
                cuts = list(_cuts(work, function))
                yield partial(_make_all, cuts[: len(cuts) // 2])


class ReturnEarlier(Mutator):
    """Returns an earlier binding. In a long graph it tries the middle, then the later quarter..."""

    activity = "cutting off the end of the graph"
    combines = False
    restarts = True
    keeps_defined = True

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        for function in work.entries:
            names = [name for _, _, name in _bindings(work, function)]
            last = function.body[-1]
            if not isinstance(last, ast.Return):
                continue
            if len(names) > _FEW_BINDINGS:
                halvings = range(1, len(names).bit_length())
                names = [names[-1 - (len(names) >> halving)] for halving in halvings]
            for name in names:
                yield partial(_return, function, last, name)


class BindingsToParameters(Mutator):
    """Takes a tensor as a parameter instead of computing it."""

    activity = "cutting off the start of the graph"
    keeps_defined = True

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        for function in work.entries:
            yield from _cuts(work, function)


class ConstantsToParameters(Mutator):
    """Takes a constant tensor as a parameter, so that its shape can shrink."""

    activity = "turning constants into parameters"
    keeps_defined = True

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        for function in filter(trees.is_relax, work.entries):
            for _, statement in trees.statements(function):
                if trees.inner_bodies(statement):
                    continue
                for call in ast.walk(statement):
                    if isinstance(call, ast.Call) and trees.callee(call) == "R.const":
                        if annotation := self._type(work, call):
                            yield partial(self._lift, function, statement, call, annotation)

    def _type(self, work: ParsedReproducer, call: ast.Call) -> str | None:
        if len(call.args) != 2:
            return None
        data, dtype = call.args
        shape = None
        if isinstance(data, ast.List):
            shape = str(tuple(literal_shape(data)))
        elif isinstance(data, ast.Call) and trees.callee(data) == "stored":
            header = work.original.files.get(ast.literal_eval(data.args[0]), b"")[:512]
            if found := _STORED_SHAPE.search(header):
                shape = found[1].decode()
        return f"R.Tensor({shape}, {ast.unparse(dtype)})" if shape else None

    def _lift(
        self, function: ast.FunctionDef, statement: ast.stmt, call: ast.Call, annotation: str
    ) -> None:
        taken = trees.names_used([function]) | {each.arg for each in function.args.args}
        name = next(f"w{number}" for number in itertools.count() if f"w{number}" not in taken)
        trees.replace(statement, call, ast.Name(name, ast.Load()))
        _add_parameter(function, name, annotation)


def literal_shape(data: ast.expr) -> list[int]:
    """The shape of nested lists."""
    if not isinstance(data, ast.List):
        return []
    return [len(data.elts), *(literal_shape(data.elts[0]) if data.elts else [])]


class BypassBindings(Mutator):
    """Drops an operation, and uses an operand of the same type in place of its result."""

    activity = "dropping bindings"

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        for function in work.functions:
            for body, statement, _ in _bindings(work, function):
                if self._operand(work, function, statement):
                    yield partial(self._bypass, work, function, body, statement)

    def _operand(
        self, work: ParsedReproducer, function: ast.FunctionDef, statement: ast.stmt
    ) -> ast.Name | None:
        wanted = work.type_of(function, trees.assigned(statement)[0])
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                if work.type_of(function, node.id) == wanted:
                    return node
        return None

    def _bypass(
        self,
        work: ParsedReproducer,
        function: ast.FunctionDef,
        body: trees.Body,
        statement: ast.stmt,
    ) -> None:
        # An earlier edit may have replaced the operand.
        if operand := self._operand(work, function, statement):
            body.remove(statement)
            trees.substitute(function.body, trees.assigned(statement)[0], operand)


class InlineBindings(Mutator):
    """Drops a variable that is another's alias, is a constant, or is only returned."""

    activity = "inlining bindings"
    combines = False
    keeps_defined = True

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        for function in work.functions:
            for body, statement in trees.statements(function):
                names = trees.assigned(statement)
                value = getattr(statement, "value", None)
                if len(names) != 1 or value is None or names == ["cls"]:
                    continue
                is_returned = [ast.unparse(s) for s in trees.following(body, statement)] == [
                    f"return {names[0]}"
                ]
                is_scalar = not trees.is_relax(function) and not isinstance(value, ast.Call)
                is_plain = isinstance(value, ast.Name) or trees.callee(value) == "R.const"
                if is_returned or is_scalar or is_plain:
                    scope = function.body if trees.is_relax(function) else body
                    yield partial(self._inline, scope, body, statement, value)

    def _inline(
        self, scope: trees.Body, body: trees.Body, statement: ast.stmt, value: ast.expr
    ) -> None:
        body.remove(statement)
        trees.substitute(scope, trees.assigned(statement)[0], value)
