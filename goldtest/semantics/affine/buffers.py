"""Binds buffers to regions: parameters, allocations, declarations and matched regions."""

from __future__ import annotations

from collections.abc import Sequence

from goldtest.semantics.affine import products, views
from goldtest.semantics.affine.expressions import ExpressionReader, ReadingPoint
from goldtest.semantics.affine.operations import WHOLE, integer, whole
from goldtest.semantics.affine.program import Place, Region
from goldtest.semantics.affine.sets import OutOfReach
from goldtest.semantics.affine.terms import Affine, at_rank
from goldtest.semantics.affine.views import FlatBuffer, StridedBuffer, SubBuffer, WholeBuffer
from goldtest.semantics.model import tir


def new_region(reader: ExpressionReader, region: Region, place: Place) -> Region:
    """Makes the region's buffer name all of it."""
    buffer = region.buffer
    if not _is_zero(buffer.offset):
        raise OutOfReach(f"the offset of {buffer.name}")
    shape = _shape(reader, buffer, buffer.shape, place)
    reader.program.regions.append(region)
    if not buffer.strides:
        reader.views[buffer] = WholeBuffer(region, shape)
        return region
    strides = _strides(reader, buffer, shape, place)
    length = integer(WHOLE, 1, place.rank)
    for extent, stride in zip(shape, strides, strict=True):
        last = whole("sub", extent, integer(WHOLE, 1, place.rank), place.instances)
        last = whole("mul", last, integer(WHOLE, stride, place.rank), place.instances)
        length = whole("add", length, last, place.instances)
    memory, start = WholeBuffer(region, (length,)), integer(WHOLE, 0, 0)
    reader.views[buffer] = StridedBuffer(memory, shape, strides, start, checks_axes=True)
    return region


def allocate(
    reader: ExpressionReader, buffer: tir.Buffer, place: Place, reduced_over: frozenset[str]
) -> None:
    """Each instance gets a copy, except that threads share one as the buffer's scope says.

    `reduced_over` has the threads of a reduction that stores to it. They all get its result.
    """
    if buffer.scope.startswith(("warp", "wmma.", "metal.")):
        raise OutOfReach(f"memory of the scope {buffer.scope}")
    sharing: list[int] = []
    is_exchanged = False
    if place.launch is not None and place.in_turn is None:
        in_thread_loop = any(loop.thread.startswith("threadIdx") for loop, _ in place.loops)
        is_global = buffer.scope.startswith("global")
        if buffer.scope.startswith("shared") or (is_global and not in_thread_loop):
            sharing = place.launch.positions("threadIdx")
        else:
            sharing = [at for name, at in place.launch.axes.items() if name in reduced_over]
            is_exchanged = bool(sharing)
    copy = tuple(position for position in range(place.rank) if position not in sharing)
    reused = _serial_positions(place) if buffer.scope.startswith("shared") else ()
    new_region(reader, Region(buffer, copy, is_exchanged, reused), place)


def _serial_positions(place: Place) -> tuple[int, ...]:
    """The coordinates that each thread of a kernel goes through in turn."""
    if place.launch is None:
        return ()
    side_by_side = {at for loop, at in place.loops if loop.kind != "serial"}
    side_by_side.update(place.launch.axes.values())
    return tuple(at for at in range(place.launch.outer, place.rank) if at not in side_by_side)


def declare(reader: ExpressionReader, buffer: tir.Buffer, data: tir.Expr, place: Place) -> None:
    if not isinstance(data, tir.Buffer) or data not in reader.views:
        raise OutOfReach(f"the buffer {buffer.name}, whose data is no known memory")
    root = views.root_of(reader.views[data])
    if buffer.type.scalar is not root.region.buffer.type.scalar:
        raise OutOfReach(f"a view of {data.type} as {buffer.type}")
    is_flat = len(buffer.shape) == buffer.type.lanes == 1 and not (buffer.strides or buffer.layout)
    if is_flat and _is_zero(buffer.offset) and views.has_symbolic_strides(root.shape):
        count = reader.read(buffer.shape[0], ReadingPoint.at(place))
        whole_shape = [at_rank(extent, place.rank) for extent in root.shape]
        if not products.is_count_of(count, whole_shape, place.instances):
            raise OutOfReach(f"the shape of {buffer.name}")
        reader.require_countable(root, count.type)
        reader.views[buffer] = FlatBuffer(
            root, root.shape, (integer(WHOLE, 0, 0),) * len(root.shape)
        )
        return
    shape = _shape(reader, buffer, buffer.shape, place)
    if not buffer.strides and _is_zero(buffer.offset) and _are_equal(shape, root.shape, place):
        reader.views[buffer] = SubBuffer(root, shape, (integer(WHOLE, 0, 0),) * len(shape))
        return
    offset = reader.affine(buffer.offset, place, "an offset")
    width = integer(WHOLE, buffer.type.lanes, place.rank)
    start = whole("mul", offset, width, place.instances)
    strides = _strides(reader, buffer, shape, place)
    reader.views[buffer] = StridedBuffer(root, shape, strides, start, checks_axes=False)


def match(reader: ExpressionReader, region: tir.MatchBuffer, place: Place) -> None:
    buffer, source = region.buffer, region.source
    if isinstance(reader.views.get(source), FlatBuffer):
        raise OutOfReach(f"the match_buffer {buffer.name}")
    if buffer.type is not source.type or buffer.type.lanes > 1 or source not in reader.views:
        raise OutOfReach(f"the match_buffer {buffer.name}")
    starts = tuple(reader.affine(start, place, "the start of a region") for start in region.starts)
    shape = _shape(reader, buffer, region.extents[len(starts) - len(buffer.shape) :], place)
    for declared, extent in zip(buffer.shape, shape, strict=True):
        if isinstance(declared, tir.Var):
            reader.variables[declared] = extent, place.rank
    for declared in (buffer.offset, *buffer.strides):
        if isinstance(declared, tir.Var):
            reader.variables.pop(declared, None)
    reader.views[buffer] = SubBuffer(reader.views[source], shape, starts)


def _shape(
    reader: ExpressionReader, buffer: tir.Buffer, extents: Sequence[tir.Expr], place: Place
) -> tuple[Affine, ...]:
    if buffer.layout is not None:
        raise OutOfReach(f"the layout of {buffer.name}")
    shape = tuple(reader.affine(extent, place, "a shape") for extent in extents)
    lanes = buffer.type.lanes
    return shape if lanes == 1 else (*shape, integer(WHOLE, lanes, place.rank))


def _strides(
    reader: ExpressionReader, buffer: tir.Buffer, shape: Sequence[Affine], place: Place
) -> tuple[int, ...]:
    """The strides in scalars."""
    if not buffer.strides:
        return views.compact_strides(shape)
    given = views.constant_extents([reader.affine(s, place, "a stride") for s in buffer.strides])
    lanes = buffer.type.lanes
    return tuple(given) if lanes == 1 else (*(stride * lanes for stride in given), 1)


def _is_zero(expr: tir.Expr) -> bool:
    return isinstance(expr, tir.Const) and expr.value == 0


def _are_equal(first: Sequence[Affine], second: Sequence[Affine], place: Place) -> bool:
    pairs = zip(first, second, strict=False)
    equal = (a.value.eq_set(at_rank(b, place.rank).value) for a, b in pairs)
    return len(first) == len(second) and all(map(place.instances.is_subset, equal))
