"""Mutators of expressions."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import partial

from goldtest.reduce import trees
from goldtest.reduce.mutators.base import Edit, Mutator
from goldtest.reduce.parsed import ParsedReproducer, is_description

_KEPT_KEYWORDS = ("dtype", "out_ty", "ty_args", "s_tir", "thread")
_CONSTANTS = ("R.const", "R.shape", "stored")


def computed_expressions(function: ast.FunctionDef) -> Iterator[tuple[ast.expr, set[str]]]:
    """The expressions that may change, parents first, each with the buffers that must stay in it.

    Passes trust a block's axes to be spatial or reducing as it says, and no run can tell whether
    they are. So inside a block, a store keeps its indices and its own loads of what it stores to.
    """
    blocks = [s for _, s in trees.statements(function) if trees.callee(s) == "T.sblock"]
    in_block = {inner for block in blocks for _, inner in trees.statements(block)}
    for _, statement in trees.statements(function):
        roots: list[ast.expr] = []
        kept: set[str] = set()
        if isinstance(statement, ast.If | ast.While):
            roots = [statement.test]
        elif is_description(statement) or trees.is_allocation(statement):
            continue
        elif isinstance(statement, ast.Assign | ast.AnnAssign | ast.Expr | ast.Return):
            roots = [statement.value] if statement.value else []
        if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Subscript):
            if statement in in_block:
                kept = trees.names_used([statement.targets[0].value])
            else:
                roots += trees.indices(statement.targets[0])
        for node in roots:
            if isinstance(node, ast.Subscript) and kept & trees.names_used([node.value]):
                continue
            yield node, kept
            roots += _parts(node)


def _parts(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.Subscript):
        return trees.indices(node)
    if isinstance(node, ast.Call):
        return list(node.args)
    if isinstance(node, ast.Attribute | ast.Lambda | ast.Dict):
        return []
    return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]


class SimplifyExpressions(Mutator):
    """Replaces an expression by one of its operands or by a number, or shortens a tuple."""

    activity = "simplifying expressions"
    combines = False

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        for function in work.functions:
            is_relax = trees.is_relax(function)
            for node, kept in computed_expressions(function):
                simpler = self._in_graph(node) if is_relax else self._in_kernel(node)
                needed = kept & trees.names_used([node])
                for other in simpler:
                    if needed <= trees.names_used([other]):
                        yield partial(self._replace, function, node, other)

    def _replace(self, function: ast.FunctionDef, old: ast.expr, new: ast.expr) -> None:
        trees.replace(function, old, new)
        if trees.is_relax(function):
            function.returns = None

    def _in_graph(self, node: ast.expr) -> list[ast.expr]:
        if isinstance(node, ast.Call) and trees.callee(node) not in _CONSTANTS:
            return [each for each in node.args if isinstance(each, ast.Name | ast.Call)]
        if not isinstance(node, ast.Tuple):
            return []
        fields = node.elts
        shorter = [fields[:at] + fields[at + 1 :] for at in range(len(fields))]
        return [*fields, *(ast.Tuple(each, ast.Load()) for each in shorter if len(each) > 1)]

    def _in_kernel(self, node: ast.expr) -> list[ast.expr]:
        if isinstance(node, ast.Subscript):
            return [ast.Constant(1)]
        if not isinstance(node, ast.BinOp | ast.BoolOp | ast.UnaryOp | ast.IfExp | ast.Call):
            return []
        if trees.names_used([node]) <= {"T"}:
            return []
        operands = [part for part in _parts(node) if not _is_text(part)]
        if isinstance(node, ast.Call) and len(operands) == 3:
            operands = operands[1:]  # The first is a condition.
        return operands


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


class DropKeywords(Mutator):
    """Drops the attributes of operators, loops and functions, so that they take their defaults."""

    activity = "dropping attributes"

    def edits(self, work: ParsedReproducer) -> Iterator[Edit]:
        for node in ast.walk(work.tree):
            if isinstance(node, ast.Call):
                for keyword in node.keywords:
                    if keyword.arg not in _KEPT_KEYWORDS:
                        yield partial(node.keywords.remove, keyword)
                is_attributes = trees.callee(node).endswith("_attr") and len(node.args) == 1
                table = node.args[0] if is_attributes else None
                if isinstance(table, ast.Dict) and len(table.values) > 1:
                    for value in list(table.values):
                        yield partial(self._drop_entry, table, value)

    def _drop_entry(self, table: ast.Dict, value: ast.expr) -> None:
        position = table.values.index(value)
        del table.keys[position], table.values[position]
