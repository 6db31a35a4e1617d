"""Gives the place within a loop: its instances, their times, and the value of its variable."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace

from goldtest.semantics.affine import sets
from goldtest.semantics.affine.expressions import ExpressionReader
from goldtest.semantics.affine.fused import fused_axes
from goldtest.semantics.affine.operations import WHOLE, apply, constant_of, integer, whole
from goldtest.semantics.affine.products import MixedRadix
from goldtest.semantics.affine.program import Coordinate, KernelGrid, Place
from goldtest.semantics.affine.sets import OutOfReach
from goldtest.semantics.affine.terms import Affine, at_rank
from goldtest.semantics.interpreter.tir.facts import KernelFacts, is_thread_loop
from goldtest.semantics.model import tir

_AXES = [f"{family}.{axis}" for family in ("blockIdx", "threadIdx") for axis in "zyx"]


def later(place: Place, clock: Iterator[int]) -> Place:
    """The place of the next statement in the text."""
    return replace(place, time=(*place.time, next(clock)))


def with_coordinate(place: Place, count: Affine) -> Place:
    """`place`, with one more coordinate that counts up to `count`. Its time stays."""
    rank = place.rank
    number = sets.coordinate(rank + 1, rank)
    inside = number.nonneg_set().intersect(number.lt_set(at_rank(count, rank + 1).value))
    return replace(place, instances=sets.widened(place.instances, rank + 1).intersect(inside))


def enter_loop(reader: ExpressionReader, loop: tir.For, place: Place) -> Place:
    """The place of the body, in which the loop's variable is bound."""
    if place.launch is not None and loop in place.launch.fused:
        reader.variables[loop.var] = place.launch.fused[loop]
        return replace(place, loops=(*place.loops, (loop, None)))
    if not loop.thread and (shape := fused_axes(reader, loop, place)):
        inner, reader.variables[loop.var] = _over_axes(place, shape)
        own = ((loop, position) for position in range(place.rank, inner.rank))
        return replace(inner, loops=(*place.loops, *own))
    start = reader.affine(loop.start, place, "the start of a loop")
    count = reader.affine(loop.extent, place, "the extent of a loop")
    step = 1 if loop.step is None else constant_of(reader.affine(loop.step, place, "a step"))
    if step is None or step < 1 or (loop.thread and step > 1):
        raise OutOfReach("the step of a loop")
    count = whole("add", count, integer(WHOLE, step - 1, place.rank), place.instances)
    count = whole("floordiv", count, integer(WHOLE, step, place.rank), place.instances)
    inner, position = _iterations(loop, place, count)
    rank, points = inner.rank, inner.instances
    number = integer(WHOLE, 0, rank)
    if position is not None:
        number = Affine(WHOLE, sets.coordinate(rank, position), 0, max(count.high - 1, 0))
    if loop.thread:
        points = points.intersect(number.value.lt_set(at_rank(count, rank).value))
    distance = whole("mul", number, integer(WHOLE, step, rank), points)
    value = apply("add", WHOLE, (at_rank(start, rank), distance), points)
    assert isinstance(value, Affine)
    typed = apply("cast", loop.var.type, [value], points)
    assert isinstance(typed, Affine)
    if typed.value is not value.value:
        raise OutOfReach(f"a loop that leaves the range of its variable {loop.var.name}")
    reader.variables[loop.var] = typed, rank
    return replace(inner, instances=points, loops=(*place.loops, (loop, position)))


def _over_axes(place: Place, shape: list[Affine]) -> tuple[Place, MixedRadix]:
    """`place` with a coordinate for each axis, in the order of time, and their flat position."""
    indices = []
    for extent in shape:
        position = place.rank
        place = replace(with_coordinate(place, extent), time=(*place.time, Coordinate(position)))
        indices.append(Affine(WHOLE, sets.coordinate(place.rank, position), 0, extent.high - 1))
    return place, MixedRadix(tuple(indices), tuple(shape))


def _iterations(loop: tir.For, place: Place, count: Affine) -> tuple[Place, int | None]:
    """The place of the body, and the coordinate that numbers the iterations if there is one."""
    if is_thread_loop(loop):
        if place.launch is None or place.in_turn is not None:
            raise OutOfReach(f"a loop over {loop.thread} in this place")
        return place, place.launch.axes.get(loop.thread)
    for outer, position in place.loops:
        # Nested loops over one virtual thread are the same thread.
        if outer.thread == loop.thread and loop.thread.startswith("vthread."):
            return place, position
    if constant_of(count) == 1:
        return place, None
    inner = with_coordinate(place, count)
    if loop.thread and place.launch is not None:
        return replace(inner, in_step=(*place.in_step, place.rank)), place.rank
    return replace(inner, time=(*place.time, Coordinate(place.rank))), place.rank


def launch(
    reader: ExpressionReader, facts: KernelFacts, implied: frozenset[str], place: Place
) -> Place:
    """The place of a kernel, with one instance for each thread of each block."""
    if not place.is_certain or any(loop.kind != "serial" for loop, _ in place.loops):
        raise OutOfReach("a kernel in a parallel loop, or under a condition on the data")
    extents: dict[str, Affine] = {}
    shapes: dict[tir.For, list[Affine]] = {}
    names = [loop.thread for loop in facts.loops]
    for loop in facts.loops:
        if loop.thread not in _AXES:
            raise OutOfReach(f"the thread {loop.thread}")
        if loop.thread.startswith("blockIdx") and names.count(loop.thread) == 1:
            if shape := fused_axes(reader, loop, place):
                shapes[loop] = shape
                continue
        extent = reader.affine(loop.extent, place, "the extent of a loop")
        other = extents.get(loop.thread, extent)
        if other is not extent:
            extent = whole("max", extent, other, place.instances)
        extents[loop.thread] = extent
    outer, fused = place.rank, {}
    axes: dict[str, int] = {}
    for loop, shape in shapes.items():
        axes |= {f"{loop.thread}[{at}]": place.rank + at for at in range(len(shape))}
        place, fused[loop] = _over_axes(place, shape)
    for name in _AXES:
        if name in extents and constant_of(extents[name]) != 1:
            position = axes[name] = place.rank
            place = with_coordinate(place, extents[name])
            if name.startswith("blockIdx"):
                place = replace(place, time=(*place.time, Coordinate(position)))
            else:
                place = replace(place, in_step=(*place.in_step, position))
    return replace(place, launch=KernelGrid(outer, axes, place.instances, fused, implied))


def in_turn(place: Place, block: object, threads: frozenset[str]) -> Place:
    """The place of a block that runs for one of `threads` after another."""
    assert place.launch is not None
    positions = tuple(at for name, at in place.launch.axes.items() if name in threads)
    time = (*place.time, *map(Coordinate, positions))
    in_step = tuple(at for at in place.in_step if at not in positions)
    return replace(place, time=time, in_step=in_step, in_turn=(block, positions))


def in_first_thread(place: Place, threads: Collection[str]) -> Place:
    """The instances of `place` whose index along each of `threads` is 0."""
    assert place.launch is not None
    for name, position in place.launch.axes.items():
        if name in threads:
            place = replace(place, instances=sets.within(place.instances, position, range(1)))
    return place
