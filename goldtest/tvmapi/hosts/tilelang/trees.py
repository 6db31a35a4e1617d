"""Rebuilds statements of the model."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields, replace
from typing import Any

from goldtest.semantics.model import tir, walk
from goldtest.semantics.model.types import VOID


def with_inner(stmt: tir.Stmt, change: Callable[[tir.Stmt], tir.Stmt]) -> tir.Stmt:
    """The statement with each one directly within it changed."""
    match stmt:
        case tir.Seq():
            return replace(stmt, body=tuple(map(change, stmt.body)))
        case tir.IfElse():
            otherwise = stmt.otherwise and change(stmt.otherwise)
            return replace(stmt, then=change(stmt.then), otherwise=otherwise)
        case tir.SBlock():
            return replace(stmt, init=stmt.init and change(stmt.init), body=change(stmt.body))
        case tir.For() | tir.While() | tir.ReduceScope():
            return replace(stmt, body=change(stmt.body))
    return stmt


def renamed(node: Any, names: Mapping[Any, tir.Expr]) -> Any:
    """A statement, an expression or a tuple of those, with other variables and buffers."""
    if isinstance(node, tir.Var | tir.Buffer):
        return names.get(node, node)
    if isinstance(node, tuple):
        return tuple(renamed(each, names) for each in node)
    if isinstance(node, tir.Stmt | tir.Expr):
        return replace(
            node, **{f.name: renamed(getattr(node, f.name), names) for f in fields(node)}
        )
    return node


def mentioned(root: tir.Stmt) -> Iterator[tir.Expr]:
    """Every expression within a statement, and each buffer that it stores to."""
    for stmt in walk.statements(root):
        yield from walk.subexpressions(*walk.own_expressions(stmt))
        if isinstance(stmt, tir.Store):
            yield stmt.buffer


def is_parallel(stmt: tir.Stmt) -> bool:
    return isinstance(stmt, tir.For) and stmt.kind == "parallel"


def refusal(stmt: tir.Stmt, what: str) -> tir.Stmt:
    """Takes the place of a statement that cannot be interpreted."""
    return tir.Evaluate(stmt.number, tir.Unknown(VOID, what))
