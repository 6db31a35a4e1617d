"""Finds the numbers that a Relax function spells out."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping

from goldtest.semantics.model import relax, tir, walk

# A larger constant holds weights, and no threshold or factor.
_MOST_ELEMENTS = 16


def numbers_in(node: object) -> Iterator[int | float]:
    """The scalars, attributes and small constants within `node`. Types are not entered."""
    match node:
        case bool():
            return
        case int() | float():
            yield node
        case tir.Expr():
            yield from (e.value for e in walk.subexpressions(node) if isinstance(e, tir.Const))
        case relax.TensorLiteral(values) if values.size <= _MOST_ELEMENTS:
            yield from numbers_in(tuple(values.ravel().tolist()))
        case relax.RelaxBinding(value=value):
            yield from numbers_in(value)
        case Mapping():
            yield from numbers_in(tuple(node.values()))
        case tuple():
            for item in node:
                yield from numbers_in(item)
        case relax.RelaxExpr() | relax.RelaxFunction():
            yield from numbers_in(tuple(getattr(node, f.name) for f in dataclasses.fields(node)))
