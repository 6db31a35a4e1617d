"""Mutators that drop statements, or the constructs around them."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import partial

from goldtest.reduce import trees
from goldtest.reduce.directive_line import WrittenArgument
from goldtest.reduce.mutators.base import Edit, Mutator
from goldtest.reduce.parsed import ParsedReproducer, is_description


class AllocationsToParameters(Mutator):
    """Takes a temporary buffer as a parameter, so that its producer or its consumer can go."""

    activity = "turning buffers into parameters"
    keeps_defined = True

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        for function in work.entries:
            roots = [s.body for s in function.body if _is_block(s) and isinstance(s, ast.With)]
            for body in [function.body, *roots]:
                for statement in filter(trees.is_allocation, body):
                    yield partial(self._lift, work, function, body, statement)

    def _lift(
        self,
        work: ParsedReproducer,
        function: ast.FunctionDef,
        body: trees.Body,
        statement: ast.stmt,
    ) -> None:
        call = trees.call_of(statement)
        if call is None or not call.args:
            return
        name = trees.assigned(statement)[0]
        dtypes = [*call.args[1:2], *(k.value for k in call.keywords if k.arg == "dtype")]
        dtype = ast.unparse(dtypes[0]) if dtypes else "'float32'"
        shape = ast.unparse(call.args[0])
        if trees.names_used(call.args[:1]) <= {"T"}:
            body.remove(statement)
            parameter = ast.arg(name, trees.expression(f"T.Buffer({shape}, {dtype})"))
        else:
            matched = trees.expression(f"T.match_buffer({name}_handle, {shape}, {dtype})")
            trees.replace(statement, call, matched)
            parameter = ast.arg(f"{name}_handle", trees.expression("T.handle"))
        function.args.args.append(parameter)
        # A written reference says that the buffers which it leaves out do not change.
        for line in work.lines_named("INPUT", "REF"):
            if line.expected:
                line.expected.append(WrittenArgument(name, "..."))


def _is_block(statement: ast.stmt) -> bool:
    return trees.callee(statement) == "T.sblock"


class DropStatements(Mutator):
    """Drops statements and whole nests, and declarations that nothing uses."""

    activity = "dropping statements"

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        for function in work.functions:
            used = trees.names_used([function]) if trees.is_relax(function) else None
            for body, statement in trees.statements(function):
                if self._can_go(function, body, statement, used):
                    yield partial(trees.discard, body, statement)

    def _can_go(
        self,
        function: ast.FunctionDef,
        body: trees.Body,
        statement: ast.stmt,
        used_in_graph: set[str] | None,
    ) -> bool:
        if used_in_graph is not None and (
            isinstance(statement, ast.Return | ast.With) or is_description(statement)
        ):
            return False
        if trees.callee(statement).startswith("T.axis."):
            return False
        others = [each for each in body if each is not statement]
        if body is not function.body and all(map(is_description, others)):
            # Dropping what encloses it comes to the same, except for one of two branches.
            parents = (s for _, s in trees.statements(function) if isinstance(s, ast.If))
            return any(s.orelse and (body is s.body or body is s.orelse) for s in parents)
        names = trees.assigned(statement)
        if not names:
            return True
        if used_in_graph is not None:
            return used_in_graph.isdisjoint(names)
        return trees.names_used(trees.following(body, statement)).isdisjoint(names)


class UnwrapStatements(Mutator):
    """Replaces a branch, a block, an attribute or a `while` by its content."""

    activity = "unwrapping statements"
    combines = False

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        for function in work.functions:
            for body, statement in trees.statements(function):
                if isinstance(statement, ast.With) and _is_block(statement):
                    yield partial(self._unwrap_block, body, statement)
                elif isinstance(statement, ast.If | ast.While | ast.With):
                    # A reduction whose initial value is stored in every iteration is none.
                    if trees.callee(statement) != "T.init":
                        for content in filter(None, trees.inner_bodies(statement)):
                            yield partial(self._unwrap, body, statement, content)

    def _unwrap(self, body: trees.Body, statement: ast.stmt, content: trees.Body) -> None:
        position = body.index(statement)
        body[position : position + 1] = [each for each in content if not is_description(each)]

    def _unwrap_block(self, body: trees.Body, block: ast.With) -> None:
        content = [s for s in block.body if not is_description(s) and trees.callee(s) != "T.init"]
        for statement in block.body:
            call = trees.call_of(statement)
            if call and trees.callee(call).startswith("T.axis.") and len(call.args) > 1:
                bound = call.args[1]
                values = bound.elts if isinstance(bound, ast.List) else [bound]
                for name, value in zip(trees.assigned(statement), values, strict=False):
                    trees.substitute(content, name, value)
        self._unwrap(body, block, content)
