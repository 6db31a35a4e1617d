"""Lists the parts of nodes, and writes expressions as text."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator

from goldtest.semantics.model import relax, tir
from goldtest.semantics.model.gpu import Asynchronous
from goldtest.semantics.model.tiles import TileMap, TileStmt

_SIGNS = {
    **{"add": "+", "sub": "-", "mul": "*", "div": "/", "floordiv": "//", "floormod": "%"},
    **{"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="},
    **{"and": "and", "or": "or", "shift_left": "<<", "shift_right": ">>"},
    **{"bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "^"},
}


def operands(expr: tir.Expr) -> tuple[tir.Expr, ...]:
    """The expressions directly within `expr`. The buffer of a load is not among them."""
    match expr:
        case tir.Binary():
            return expr.a, expr.b
        case tir.Load():
            return expr.indices if expr.predicate is None else (*expr.indices, expr.predicate)
        case tir.Cast() | tir.Broadcast():
            return (expr.value,)
        case tir.Select():
            return expr.condition, expr.then, expr.otherwise
        case tir.Intrinsic() | tir.FunctionCall():
            return expr.args
        case tir.Ramp():
            return expr.base, expr.stride
        case tir.Shuffle():
            return expr.vectors
        case tir.Let():
            return expr.value, expr.body
    return ()


def subexpressions(*roots: tir.Expr) -> Iterator[tir.Expr]:
    """The roots and every expression within them."""
    pending = list(roots)
    while pending:
        expr = pending.pop()
        yield expr
        pending += operands(expr)


def buffer_expressions(buffer: tir.Buffer) -> tuple[tir.Expr, ...]:
    return (*buffer.shape, *buffer.strides, buffer.offset)


def own_expressions(stmt: tir.Stmt) -> tuple[tir.Expr, ...]:
    """The expressions of a statement, without those of the statements within it."""
    found: list[tir.Expr | None] = []
    match stmt:
        case tir.Store():
            found = [stmt.value, *stmt.indices, stmt.predicate]
        case tir.Evaluate() | tir.Bind() | tir.Jump():
            found = [stmt.value]
        case tir.Assert() | tir.IfElse() | tir.While():
            found = [stmt.condition]
        case tir.For():
            found = [stmt.start, stmt.extent, stmt.step]
        case tir.Allocate():
            found = [*buffer_expressions(stmt.buffer)]
        case tir.Declare():
            found = [stmt.data, *buffer_expressions(stmt.buffer)]
        case tir.ReduceScope():
            found = [*stmt.results, *stmt.identities]
        case tir.SBlock():
            found = [stmt.predicate, *(axis.value for axis in stmt.axes)]
            for buffer in stmt.allocations:
                found += buffer_expressions(buffer)
            for match in stmt.matches:
                found += [*match.starts, *match.extents]
        case Asynchronous():
            found = [stmt.barrier]
        case TileStmt():
            found = [stmt.target.buffer, *stmt.target.starts, *stmt.target.extents]
            for source in stmt.sources:
                first = tir.Load(source.buffer.type, source.buffer, source.starts)
                found += [first, *source.extents]
            found.append(stmt.value if isinstance(stmt, TileMap) else None)
    return tuple(expr for expr in found if expr is not None)


def inner_statements(stmt: tir.Stmt) -> tuple[tir.Stmt, ...]:
    """The statements directly within `stmt`."""
    match stmt:
        case tir.Seq():
            return stmt.body
        case tir.For() | tir.While() | tir.ReduceScope() | Asynchronous():
            return (stmt.body,)
        case tir.IfElse():
            return (stmt.then,) if stmt.otherwise is None else (stmt.then, stmt.otherwise)
        case tir.SBlock():
            return (stmt.body,) if stmt.init is None else (stmt.init, stmt.body)
    return ()


def statements(root: tir.Stmt) -> Iterator[tir.Stmt]:
    """`root` and every statement within it, in the order in which they are written."""
    pending = [root]
    while pending:
        stmt = pending.pop()
        yield stmt
        pending += reversed(inner_statements(stmt))


def relax_parts(node: object) -> Iterator[object]:
    """The node and all that is in it, down to the TIR functions and expressions."""
    yield node
    if isinstance(node, tuple):
        for item in node:
            yield from relax_parts(item)
    elif type(node).__module__ == relax.__name__ and dataclasses.is_dataclass(node):
        for field in dataclasses.fields(node):
            yield from relax_parts(getattr(node, field.name))


def show(expr: tir.Expr) -> str:
    """An expression as messages write it."""
    match expr:
        case tir.Var() | tir.Buffer() | tir.Unknown():
            return expr.name
        case tir.Const():
            return str(bool(expr.value) if expr.type.kind == "bool" else expr.value)
        case tir.Text():
            return repr(expr.value)
        case tir.Binary() if expr.op in _SIGNS:
            return f"{_operand(expr.a)} {_SIGNS[expr.op]} {_operand(expr.b)}"
        case tir.Load():
            return f"{expr.buffer.name}[{', '.join(map(show, expr.indices))}]"
        case tir.Binary():
            name = expr.op
        case tir.Intrinsic() | tir.FunctionCall():
            name = expr.name
        case tir.Cast():
            name = str(expr.type)
        case _:
            name = type(expr).__name__
    return f"{name}({', '.join(map(show, operands(expr)))})"


def _operand(expr: tir.Expr) -> str:
    if isinstance(expr, tir.Binary) and expr.op in _SIGNS:
        return f"({show(expr)})"
    return show(expr)
