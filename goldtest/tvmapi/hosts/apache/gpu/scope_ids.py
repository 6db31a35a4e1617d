"""Converts the ids by which a TIRx kernel names its threads, into the loops of a launch."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence

from goldtest.semantics.model import tir
from goldtest.semantics.model.gpu import WARP, WARPGROUP, GpuOp
from goldtest.semantics.model.types import INT32
from goldtest.tvmapi.hosts.apache.gpu.emitter import binary, constant, text

# The numbers of TVM's ScopeBinding: a scope, and the one within which it is counted.
_CLUSTER, _BLOCK, _BLOCK_IN_CLUSTER, _GROUP, _WARP, _WARP_IN_GROUP = range(6)
_LANE, _THREAD, _THREAD_IN_GROUP, _BLOCK_IN_PAIR = range(6, 10)
# An id of these is a thread's rank, divided by the first number and modulo the second.
_FROM_RANK = {
    _GROUP: (WARPGROUP, 0),
    _WARP: (WARP, 0),
    _WARP_IN_GROUP: (WARP, WARPGROUP // WARP),
    _LANE: (1, WARP),
    _THREAD_IN_GROUP: (1, WARPGROUP),
}
_FAMILIES = {_BLOCK_IN_CLUSTER: "clusterCtaIdx", _BLOCK: "blockIdx", _THREAD: "threadIdx"}
# The extents that multiply to that of a family, where the kernel does not give it.
_FACTORS: dict[int, list[tuple[int, ...]]] = {
    _BLOCK: [(_CLUSTER, _BLOCK_IN_CLUSTER)],
    _THREAD: [(_WARP, _LANE), (_GROUP, _THREAD_IN_GROUP), (_GROUP, _WARP_IN_GROUP, _LANE)],
}
#: The scope and the axis of the id that each special register of PTX holds.
REGISTERS = {"laneid": (_LANE, "x")} | {
    f"{name}.{axis}": (scope, axis)
    for name, scope in (("clusterid", _CLUSTER), ("cluster_ctaid", _BLOCK_IN_CLUSTER))
    for axis in "xyz"
}


class ScopeIds:
    """The ids of one kernel. Its extents are known once all of them have been defined."""

    def __init__(self) -> None:
        self._extents: dict[int, tuple[tir.Expr, ...]] = {}
        self._loop_vars: dict[int, Sequence[tir.Var]] = {}

    def define(
        self, number: int, scope: int, ids: Sequence[tir.Var], extents: tuple[tir.Expr, ...]
    ) -> tir.Stmt:
        """What binds some ids. `extents` is empty if they are left to follow from the others."""
        if len(ids) != len(self._extents.get(scope, ids)) or (ids[1:] and scope in _FROM_RANK):
            raise NotImplementedError(f"an id with {len(ids)} axes in this scope")
        if extents and scope not in self._extents:
            self._extents[scope] = extents
            if scope in _FAMILIES:
                self._loop_vars[scope] = ids
                return tir.Seq(number, ())
        axes = zip(ids, "xyz", strict=False)
        binds = [
            tir.Bind(number, var, tir.cast(index_in(scope, axis), var.type)) for var, axis in axes
        ]
        return binds[0] if len(binds) == 1 else tir.Seq(number, tuple(binds))

    def launch(self, number: int, body: tir.Stmt) -> tir.Stmt:
        """`body` within the thread loops. Raises NotImplementedError."""
        for scope, family in reversed(_FAMILIES.items()):
            extents = self._extents.get(scope) or self._product(scope)
            names = self._loop_vars.get(scope) or [tir.Var(INT32, family) for _ in extents]
            for var, extent, axis in zip(names, extents, "xyz", strict=False):
                thread = f"{family}.{axis}"
                body = tir.For(number, var, constant(0), extent, None, "launch", thread, body)
        return body

    def _product(self, scope: int) -> tuple[tir.Expr, ...]:
        for factors in _FACTORS.get(scope, ()):
            if all(factor in self._extents for factor in factors):
                extents = [self._extents[factor] for factor in factors]
                axes = itertools.zip_longest(*extents, fillvalue=constant(1))
                return tuple(functools.reduce(_times, axis) for axis in axes)
        if scope == _THREAD and not self._extents.keys().isdisjoint(_FROM_RANK):
            raise NotImplementedError("a kernel whose ids do not tell how many threads it has")
        return ()


def index_in(scope: int, axis: str) -> tir.Expr:
    """The running thread's id in a scope."""
    if scope in _FAMILIES:
        return GpuOp.THREAD_INDEX(text(f"{_FAMILIES[scope]}.{axis}"), result=INT32)
    if scope == _BLOCK_IN_PAIR:
        rank = constant(0)
        for each in "zyx":
            rank = binary("add", _times(rank, _side(each)), index_in(_BLOCK_IN_CLUSTER, each))
        return binary("floormod", rank, constant(2))
    if scope == _CLUSTER:
        return binary("floordiv", index_in(_BLOCK, axis), _side(axis))
    unit, count = _FROM_RANK[scope]
    value = binary("floordiv", GpuOp.THREAD_RANK(result=INT32), constant(unit))
    return binary("floormod", value, constant(count)) if count else value


def _side(axis: str) -> tir.Expr:
    """How many blocks a cluster has along an axis."""
    return GpuOp.THREAD_COUNT(text(f"{_FAMILIES[_BLOCK_IN_CLUSTER]}.{axis}"), result=INT32)


def _times(a: tir.Expr, b: tir.Expr) -> tir.Expr:
    return binary("mul", a, tir.cast(b, a.type))
