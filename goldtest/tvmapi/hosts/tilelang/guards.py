"""The guards that TileLang's compiler puts around accesses to global memory.

Outside a buffer, a load gives zero and a store is dropped. A constant index gets no guard.
"""

from __future__ import annotations

import functools

from goldtest.semantics.model import tir
from goldtest.semantics.model.types import BOOL, INT64


def guarded_load(load: tir.Load) -> tir.Expr:
    condition = _is_inside(load.buffer, load.indices)
    if condition is None:
        return load
    zero: tir.Expr = tir.Const(load.type.scalar, 0)
    if load.type.lanes > 1:
        zero = tir.Broadcast(load.type, zero)
    return tir.Select(load.type, condition, load, zero, lazy=True)


def guarded_store(store: tir.Store) -> tir.Stmt:
    condition = _is_inside(store.buffer, store.indices)
    return store if condition is None else tir.IfElse(store.number, condition, store, None)


def _is_inside(buffer: tir.Buffer, indices: tuple[tir.Expr, ...]) -> tir.Expr | None:
    """The condition under which an access takes place. None if it always does."""
    if buffer.scope != "global" or len(indices) != len(buffer.shape):
        return None
    conditions: list[tir.Expr] = []
    for index, extent in zip(indices, buffer.shape, strict=True):
        if not isinstance(index, tir.Const):
            for lane in _outermost_lanes(index):
                conditions.append(tir.Binary(BOOL, "ge", lane, tir.Const(lane.type, 0)))
                conditions.append(_is_less(lane, extent))
    if not conditions:
        return None
    return functools.reduce(lambda a, b: tir.Binary(BOOL, "and", a, b), conditions)


def _outermost_lanes(index: tir.Expr) -> list[tir.Expr]:
    """A vector is accessed whole or not at all."""
    if index.type.lanes == 1:
        return [index]
    lanes = range(index.type.lanes)
    ends = (lanes[0], lanes[-1]) if isinstance(index, tir.Ramp) else lanes
    return [tir.Shuffle(index.type.scalar, (index,), (lane,)) for lane in ends]


def _is_less(a: tir.Expr, b: tir.Expr) -> tir.Expr:
    if a.type is not b.type:
        a, b = tir.Cast(INT64, a), tir.Cast(INT64, b)
    return tir.Binary(BOOL, "lt", a, b)
