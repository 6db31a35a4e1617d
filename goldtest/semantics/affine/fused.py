"""Recognises loops that run over several axes of a buffer at once, of which one is symbolic.

Dividing the variable of such a loop by a size is not affine, so each axis becomes a coordinate.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace

from goldtest.semantics.affine import products, views
from goldtest.semantics.affine.expressions import ExpressionReader, ReadingPoint
from goldtest.semantics.affine.operations import WHOLE, integer, whole
from goldtest.semantics.affine.program import Place
from goldtest.semantics.affine.terms import Affine, Formula, at_rank
from goldtest.semantics.interpreter.tir.facts import facts_of
from goldtest.semantics.interpreter.undefined import DIVISIONS
from goldtest.semantics.model import tir, walk

_LARGEST_TILE = 1 << 20
_MOST_ORDERS = 24


def fused_axes(reader: ExpressionReader, loop: tir.For, place: Place) -> list[Affine] | None:
    """The extents of the axes that `loop` runs over, unless one coordinate will do."""
    if isinstance(loop.extent, tir.Const) or not _counts_from_zero(loop):
        return None
    count = reader.read(loop.extent, ReadingPoint.at(place))
    if isinstance(count, Affine) and not _symbolic_divisors(loop):
        return None
    divisors = [
        reader.read(divisor, ReadingPoint.at(place))
        for divisor in _symbolic_divisors(loop)
        if all(_is_known(reader, expr) for expr in walk.subexpressions(divisor))
    ]
    statements = list(walk.statements(loop.body))
    nodes = (*statements, *_expressions(loop))
    for buffer in (node.buffer for node in nodes if isinstance(node, tir.Store | tir.Load)):
        if buffer not in reader.views:
            continue
        root = views.root_of(reader.views[buffer])
        shape = [at_rank(extent, place.rank) for extent in root.shape]
        if any(extent.low < 1 for extent in shape):
            continue
        for length in range(2, len(shape) + 1):
            for axes in itertools.combinations(shape, length):
                if products.is_count_of(count, axes, place.instances):
                    if order := _order_of(axes, divisors, place):
                        reader.require_countable(root, count.type)
                        return order
    return _rows_of_tiles(count, divisors, place) if isinstance(count, Affine) else None


def _order_of(axes: Sequence[Affine], divisors: list[Formula], place: Place) -> list[Affine] | None:
    """The axes in an order in which each divisor counts the elements of the last ones."""
    for order in itertools.islice(itertools.permutations(axes), _MOST_ORDERS):
        ends = [order[first:] for first in range(1, len(order))]
        if views.has_symbolic_strides(order) and all(
            any(products.is_count_of(each, end, place.instances) for end in ends)
            for each in divisors
        ):
            return list(order)
    return None


def _rows_of_tiles(count: Affine, divisors: list[Formula], place: Place) -> list[Affine] | None:
    """Two axes of no buffer: a known number of rows, and the divisor that gives their length."""
    for length in divisors:
        if isinstance(length, Affine) and length.overflows is None and 0 < length.low < length.high:
            axes = [integer(WHOLE, count.high // length.high, place.rank), length]
            if products.is_count_of(count, axes, place.instances):
                return axes
    return None


def unsplit(reader: ExpressionReader, outer: tir.For, place: Place) -> tir.For | None:
    """The fused loop that was split into `outer` and the loop within it, if there is one.

    Its variable stands for `outer * tile + inner`, and the two themselves stay unbound.
    """
    inner = outer.body
    if not isinstance(inner, tir.For) or not isinstance(inner.extent, tir.Const):
        return None
    tile, kind = int(inner.extent.value), outer.var.type
    if not (_counts_from_zero(outer) and _counts_from_zero(inner) and 1 < tile <= _LARGEST_TILE):
        return None
    if (
        not _symbolic_divisors(outer)
        or inner.var.type is not kind
        or not _is_plain(reader, outer, inner)
    ):
        return None
    var = tir.Var(kind, outer.var.name)
    reader.split_loops[outer.var, tile, inner.var] = var
    count: tir.Expr = tir.Binary(kind, "mul", outer.extent, inner.extent)
    guard = inner.body.predicate if isinstance(inner.body, tir.SBlock) else None
    if isinstance(inner.body, tir.IfElse) and inner.body.otherwise is None:
        guard = inner.body.condition
    if isinstance(guard, tir.Binary) and guard.op == "lt" and reader.unsplit(guard.a) is var:
        count = guard.b
    is_serial = outer.kind == inner.kind == "serial"
    loop = replace(
        outer,
        var=var,
        extent=count,
        kind="serial" if is_serial else "parallel",
        thread="",
        body=inner.body,
    )
    axes = fused_axes(reader, loop, place)
    if axes is not None and _covers(reader, outer.extent, tile, count, axes, place):
        return loop
    del reader.split_loops[outer.var, tile, inner.var]
    return None


def _covers(
    reader: ExpressionReader,
    tiles: tir.Expr,
    tile: int,
    count: tir.Expr,
    axes: list[Affine],
    place: Place,
) -> bool:
    """Whether `tiles` is the least number of tiles that hold `count`, which counts `axes`."""
    at, where = ReadingPoint.at(place), place.instances
    match tiles:
        case tir.Binary(
            op="floordiv",
            a=tir.Binary(op="add", a=total, b=tir.Const(value=more)),
            b=tir.Const(value=size),
        ):
            if size == tile == more + 1 and products.is_count_of(
                reader.read(total, at), axes, where
            ):
                return True
    have, total_count = reader.read(tiles, at), reader.read(count, at)
    if not isinstance(have, Affine) or not isinstance(total_count, Affine):
        return False
    rounded = whole("add", total_count, integer(WHOLE, tile - 1, place.rank), where)
    need = whole("floordiv", rounded, integer(WHOLE, tile, place.rank), where)
    return have.overflows is None and where.is_subset(have.value.eq_set(need.value))


def _is_plain(reader: ExpressionReader, outer: tir.For, inner: tir.For) -> bool:
    """Whether the iterations share nothing but global memory, if they are blocks and threads."""
    if not outer.thread and not inner.thread:
        return True
    kernel = facts_of(reader.program.function).kernels.get(outer)
    if (
        kernel is None
        or kernel.own
        or kernel.loops != [outer, inner]
        or outer.thread == inner.thread
    ):
        return False
    return all(
        isinstance(stmt, tir.Store | tir.Seq | tir.Bind | tir.IfElse)
        or (isinstance(stmt, tir.SBlock) and not stmt.allocations and stmt.init is None)
        for stmt in walk.statements(inner.body)
    )


def _is_known(reader: ExpressionReader, expr: tir.Expr) -> bool:
    """Whether a part of an expression can be read before the loop, and does nothing but count."""
    if isinstance(expr, tir.Binary):
        return expr.op not in DIVISIONS or (isinstance(expr.b, tir.Const) and expr.b.value > 0)
    return isinstance(expr, tir.Const | tir.Cast) or expr in reader.program.integers


def _counts_from_zero(loop: tir.For) -> bool:
    starts_at_zero = isinstance(loop.start, tir.Const) and loop.start.value == 0
    return starts_at_zero and loop.step is None and loop.var.type is loop.extent.type


def _symbolic_divisors(loop: tir.For) -> list[tir.Expr]:
    """What the loop's variable may be divided by, other than constants."""
    return [
        each.b
        for each in _expressions(loop)
        if isinstance(each, tir.Binary)
        and each.op in DIVISIONS
        and each.type.is_integer
        and not isinstance(each.b, tir.Const)
        if any(
            isinstance(e, tir.Var) and e.name == loop.var.name for e in walk.subexpressions(each.a)
        )
    ]


def _expressions(loop: tir.For) -> list[tir.Expr]:
    own = (expr for stmt in walk.statements(loop.body) for expr in walk.own_expressions(stmt))
    return list(walk.subexpressions(*own))
