"""Mutators of shapes, extents and other numbers."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from functools import partial

from goldtest.reduce import trees
from goldtest.reduce.mutators.base import Edit, Mutator
from goldtest.reduce.mutators.bindings import literal_shape
from goldtest.reduce.mutators.expressions import computed_expressions
from goldtest.reduce.parsed import ParsedReproducer

_CAPS = (2, 4, 8, 16, 64)
# The position of the shape among the arguments.
_SHAPED = {
    "T.Buffer": 0,
    "T.alloc_buffer": 0,
    "T.sblock_alloc_buffer": 0,
    "T.decl_buffer": 0,
    "T.match_buffer": 1,
    "R.Tensor": 0,
    "R.Shape": 0,
    "R.shape": 0,
}


def _shape_of(node: ast.AST | None) -> list[ast.expr] | None:
    """The sizes that a type or a declaration lists."""
    position = _SHAPED.get(trees.callee(node))
    if position is None or not isinstance(node, ast.Call) or position >= len(node.args):
        return None
    shape = node.args[position]
    return shape.elts if isinstance(shape, ast.Tuple | ast.List) else None


def _literals(nodes: list[ast.expr]) -> list[ast.Constant]:
    return [literal for node in nodes if (literal := trees.integer(node))]


def _in_shapes(root: ast.AST) -> list[ast.Constant]:
    return _literals([size for node in ast.walk(root) for size in _shape_of(node) or ()])


def _in_loops(root: ast.AST) -> list[ast.Constant]:
    """Where loops end."""
    ends: list[ast.expr] = []
    for node in ast.walk(root):
        if isinstance(node, ast.For) and isinstance(call := node.iter, ast.Call):
            ends += call.args if trees.callee(call) == "T.grid" else _literals(call.args[:2])[-1:]
        elif isinstance(node, ast.Call) and trees.callee(node) == "T.launch_thread":
            ends += node.args[1:2]
    return _literals(ends)


def _in_axes(root: ast.AST) -> list[ast.Constant]:
    calls = (node for node in ast.walk(root) if isinstance(node, ast.Call))
    return _literals([c.args[0] for c in calls if trees.callee(c).startswith("T.axis.") and c.args])


def _sizes(root: ast.AST) -> list[ast.Constant]:
    return [*_in_shapes(root), *_in_loops(root), *_in_axes(root)]


def _constants(root: ast.AST) -> list[ast.expr]:
    """The data of each Relax constant."""
    calls = (node for node in ast.walk(root) if isinstance(node, ast.Call))
    return [call.args[0] for call in calls if trees.callee(call) == "R.const" and call.args]


def _value(literal: ast.Constant) -> int:
    return trees.number(literal) or 0


def _smaller(value: int) -> list[int]:
    return [each for each in dict.fromkeys([1, 2, 4, value // 2, value - 1]) if 0 < each < value]


def _resize(
    work: ParsedReproducer, literals: list[ast.Constant], new: Callable[[int], int]
) -> None:
    """Changes the literals, and cuts the tensors that constants and INPUT spell out to match."""
    for literal in literals:
        literal.value = new(_value(literal))
    for data in _constants(work.tree):
        _cut(data, new)
    for line in work.lines_named("INPUT"):
        for key, value in line.arguments[:]:
            if key and value.startswith("["):
                data = trees.expression(value)
                _cut(data, new)
                line.put(key, trees.source_of(data).strip())


def _cut(data: ast.expr, new: Callable[[int], int]) -> None:
    if isinstance(data, ast.List):
        del data.elts[new(len(data.elts)) :]
        for row in data.elts:
            _cut(row, new)


class CapSizes(Mutator):
    """Limits every size and extent at once."""

    activity = "shrinking all sizes"
    combines = False
    lessens_work = True

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        literals = _sizes(work.tree)
        for cap in _CAPS:
            yield partial(_resize, work, literals, partial(min, cap))


class CapLoops(Mutator):
    """Limits every loop at once, and leaves the buffers as they are."""

    activity = "shortening all loops"
    combines = False
    lessens_work = True

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        for cap in _CAPS:
            yield partial(self._cap, _in_loops(work.tree), cap)

    def _cap(self, literals: list[ast.Constant], cap: int) -> None:
        for literal in literals:
            literal.value = min(_value(literal), cap)


class Resize(Mutator):
    """Shrinks all the sizes of one value together, and then wherever that number stands."""

    activity = "shrinking shapes"
    combines = False
    lessens_work = True

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        sizes = _sizes(work.tree)
        values = set(map(_value, sizes))
        for data in _constants(work.tree):
            values.update(literal_shape(data))
        roots: list[ast.AST] = [work.tree, *work.schedules]
        everywhere = [n for root in roots for n in ast.walk(root) if isinstance(n, ast.Constant)]
        for old in sorted(values, reverse=True):
            for literals in (sizes, everywhere):
                equal = [literal for literal in literals if trees.number(literal) == old]
                for new in _smaller(old):
                    yield partial(_resize, work, equal, partial(self._swap, old, new))

    def _swap(self, old: int, new: int, size: int) -> int:
        return new if size == old else size


class ShrinkNumbers(Mutator):
    """Shrinks one size, one number in an expression, or one factor of a schedule."""

    activity = "shrinking numbers"
    combines = False
    lessens_work = True

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        literals = [*_in_shapes(work.tree), *_in_loops(work.tree)]
        for function in work.functions:
            literals += _literals([node for node, _ in computed_expressions(function)])
        for schedule in work.schedules:
            lists = (node for node in ast.walk(schedule) if isinstance(node, ast.List))
            literals += _literals([factor for each in lists for factor in each.elts])
        for literal in dict.fromkeys(literals):
            for new in _smaller(_value(literal)):
                yield partial(setattr, literal, "value", new)


class DropAxes(Mutator):
    """Drops an axis of a buffer that is always indexed by 0, or of all of a graph's parameters."""

    activity = "dropping axes"
    combines = False

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        for function in work.entries:
            shapes = self._declared(function)
            if trees.is_relax(function):
                for axis in range(-max(map(len, shapes.values()), default=0), 0):
                    yield partial(self._drop_in_graph, list(shapes.values()), axis)
                continue
            subscripts = [node for node in ast.walk(function) if isinstance(node, ast.Subscript)]
            for name, shape in shapes.items():
                accesses = [each for each in subscripts if ast.unparse(each.value) == name]
                rows = [trees.indices(access) for access in accesses]
                if len(shape) < 2 or any(len(row) != len(shape) for row in rows):
                    continue
                for axis in range(len(shape)):
                    if all(trees.number(row[axis]) == 0 for row in rows):
                        yield partial(self._drop_in_kernel, shape, accesses, axis)

    def _declared(self, function: ast.FunctionDef) -> dict[str, list[ast.expr]]:
        written: dict[str, ast.expr | None] = {p.arg: p.annotation for p in function.args.args}
        for _, statement in trees.statements(function):
            written.update(dict.fromkeys(trees.assigned(statement), trees.call_of(statement)))
        return {name: shape for name, node in written.items() if (shape := _shape_of(node))}

    def _drop_in_graph(self, shapes: list[list[ast.expr]], axis: int) -> None:
        for shape in shapes:
            if len(shape) > 1 and len(shape) >= -axis:
                del shape[axis]

    def _drop_in_kernel(
        self, shape: list[ast.expr], accesses: list[ast.Subscript], axis: int
    ) -> None:
        del shape[axis]
        for access in accesses:
            left = trees.indices(access)
            del left[axis]
            access.slice = left[0] if len(left) == 1 else ast.Tuple(left, ast.Load())
