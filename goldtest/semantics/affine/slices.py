"""Cuts a kernel down to the iterations that some elements or some instances depend on.

The interpreter can run a slice where the whole would be too much. A slice is closed: each of its
loads gets the value that it gets in the whole kernel.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import islpy as isl

from goldtest.semantics.affine import sets
from goldtest.semantics.affine.formulas import building
from goldtest.semantics.affine.program import AffineProgram, Place, Region
from goldtest.semantics.affine.sets import OutOfReach
from goldtest.semantics.interpreter.tir.facts import facts_of
from goldtest.semantics.model import tir, walk
from goldtest.semantics.model.types import BOOL, VOID

Box: TypeAlias = tuple[range, ...]
# A slice that still grows after so many rounds follows a recurrence.
_MOST_ROUNDS = 40


@dataclass(frozen=True)
class KernelSlice:
    """`function` takes the kernel's scalars, then each of `windows`, then a place for each result.

    A window is the part of a parameter that is read, by the position of that.
    """

    function: tir.PrimFunc
    windows: Mapping[int, Box]
    results: Mapping[int, Box]


def shape_of(box: Box) -> tuple[int, ...]:
    """The shape in which a slice takes a part. One element has none, so messages can name it."""
    shape = tuple(map(len, box))
    return () if set(shape) == {1} else shape


def hull(a: Box | None, b: Sequence[range]) -> Box:
    if a is None:
        return tuple(b)
    return tuple(
        range(min(x.start, y.start), max(x.stop, y.stop)) for x, y in zip(a, b, strict=True)
    )


def slice_of(
    program: AffineProgram,
    filled: Collection[int],
    results: Mapping[int, Box],
    instances: Sequence[tuple[Place, tuple[int, ...]]] = (),
    follows_loads: bool = True,
) -> KernelSlice:
    """The slice that computes parts of parameters and runs `instances`, at known sizes.

    `filled` has the positions of the tensors that hold something at first. Unless it
    `follows_loads`, it is not closed, and what it loads may be uninitialised.
    """
    cut = _Cut(program)
    cut.boxes = {program.parameters[position]: box for position, box in results.items()}
    for place, instance in instances:
        cut.add(place, [range(number, number + 1) for number in instance])
    for _ in range(_MOST_ROUNDS):
        if not follows_loads or not cut.grow():
            break
    else:
        raise OutOfReach("a recurrence")
    windows = {
        at: cut.boxes[region]
        for at, region in program.parameters.items()
        if region in cut.boxes and at in filled
    }
    return KernelSlice(
        _wrapped(program, cut.narrowed(program.function.body), windows, results), windows, results
    )


class _Cut:
    """The statements that run, the iterations of each loop, and the addresses that matter."""

    def __init__(self, program: AffineProgram) -> None:
        self.boxes: dict[Region, Box] = {}
        self._program = program
        self._statements: set[int | None] = set()
        self._iterations: dict[tir.For, range] = {}
        statements = list(walk.statements(program.function.body))
        self._stores = {stmt.number for stmt in statements if isinstance(stmt, tir.Store)}
        loops = [stmt for stmt in statements if isinstance(stmt, tir.For)]
        kernels = facts_of(program.function).kernels.values()
        tags = [(loop, [other.thread for other in k.loops]) for k in kernels for loop in k.loops]
        alone = {
            loop for loop, all in tags if all.count(loop.thread) == 1 and "block" in loop.thread
        }
        self._narrowable = {loop for loop in loops if not loop.thread and loop.step is None} | alone

    def add(self, place: Place, box: Sequence[range]) -> None:
        self._statements.add(place.statement)
        for loop, position in place.loops:
            own = range(1) if position is None else box[position]
            known = self._iterations.get(loop)
            self._iterations[loop] = hull(None if known is None else (known,), [own])[0]

    def grow(self) -> bool:
        """Adds the stores to what is loaded, and what those load. False if there was nothing."""
        before = dict(self.boxes), dict(self._iterations), len(self._statements)
        for region in reversed(self._program.regions):
            if region not in self.boxes:
                continue
            for store in region.stores:
                addresses = sets.universe(len(self.boxes[region]))
                for position, values in enumerate(self.boxes[region]):
                    addresses = sets.within(addresses, position, values)
                writers = store.touch.relation.intersect_range(addresses).domain()
                if not writers.is_empty():
                    self.add(store.touch.place, sets.box(writers))
        for region in self._program.regions:
            for load in region.loads:
                addresses = self._running(load.place, load.points).apply(load.relation)
                if not addresses.is_empty():
                    self.boxes[region] = hull(self.boxes.get(region), sets.box(addresses))
        return before != (self.boxes, self._iterations, len(self._statements))

    def _running(self, place: Place, points: isl.Set) -> isl.Set:
        if place.statement in self._stores and place.statement not in self._statements:
            return sets.nothing(sets.rank_of(points))
        for loop, position in place.loops:
            if (iterations := self._kept(loop)) is not None:
                if not iterations:
                    return sets.nothing(sets.rank_of(points))
                if position is not None:
                    points = sets.within(points, position, iterations)
        return points

    def _kept(self, loop: tir.For) -> range | None:
        """The iterations that the slice has. None for all."""
        if loop not in self._narrowable:
            return None
        return self._iterations.get(
            loop, None if _has_barrier(loop) and not loop.thread else range(0)
        )

    def narrowed(self, stmt: tir.Stmt) -> tir.Stmt:
        """The statement with all its buffers and loops, of which only the slice runs."""
        match stmt:
            case tir.Store() if stmt.number not in self._statements:
                return tir.IfElse(stmt.number, tir.Const(BOOL, 0), stmt, None)
            case tir.Seq():
                return replace(stmt, body=tuple(map(self.narrowed, stmt.body)))
            case tir.IfElse():
                otherwise = stmt.otherwise and self.narrowed(stmt.otherwise)
                return replace(stmt, then=self.narrowed(stmt.then), otherwise=otherwise)
            case tir.SBlock():
                init = stmt.init and self.narrowed(stmt.init)
                return replace(stmt, init=init, body=self.narrowed(stmt.body))
            case tir.For() if (kept := self._kept(stmt)) is not None:
                rest = building.binary("sub", stmt.extent, kept.start)
                start, extent = (
                    building.binary("add", stmt.start, kept.start),
                    building.binary("min", rest, len(kept)),
                )
                return replace(stmt, start=start, extent=extent, body=self.narrowed(stmt.body))
            case tir.For() | tir.ReduceScope():
                return replace(stmt, body=self.narrowed(stmt.body))
        return stmt


def _has_barrier(loop: tir.For) -> bool:
    calls = [stmt.value for stmt in walk.statements(loop) if isinstance(stmt, tir.Evaluate)]
    return any(isinstance(c, tir.Intrinsic) and c.name == "tvm_storage_sync" for c in calls)


def _wrapped(
    program: AffineProgram, body: tir.Stmt, windows: Mapping[int, Box], results: Mapping[int, Box]
) -> tir.PrimFunc:
    """The kernel's buffers become allocations, which take memory only where they are touched."""
    function = program.function
    params: list[tir.Var | tir.Buffer] = [
        p for p in function.params if isinstance(p, tir.Var) and p not in program.integers
    ]
    start: list[tir.Stmt] = [
        tir.Bind(0, var, tir.Const(var.type, value.low)) for var, value in program.integers.items()
    ]
    buffers = {at: p for at, p in enumerate(function.params) if isinstance(p, tir.Buffer)}
    if any(b.type.lanes > 1 or b.scope != "global" for b in buffers.values()):
        raise OutOfReach("a parameter of vectors, or in another scope")
    start += [tir.Allocate(0, buffer) for buffer in buffers.values()]
    end: list[tir.Stmt] = []
    for boxes, statements in ((windows, start), (results, end)):
        for position, box in boxes.items():
            name = buffers[position].name
            if box and not shape_of(box):
                name += f"[{', '.join(str(span.start) for span in box)}]"
            part = building.new_buffer(name, buffers[position].type, shape_of(box))
            params.append(part)
            statements.append(_copy(buffers[position], box, part, into_part=statements is end))
    return replace(
        function, params=tuple(params), result=VOID, body=tir.Seq(0, (*start, body, *end))
    )


def _copy(buffer: tir.Buffer, box: Box, part: tir.Buffer, into_part: bool) -> tir.Stmt:
    def copy(indices: building.Exprs) -> tir.Stmt:
        pairs = zip(indices or [building.ZERO] * len(box), box, strict=True)
        moved = tuple(building.binary("add", index, span.start) for index, span in pairs)
        if into_part:
            return tir.Store(0, part, tuple(indices), building.load(buffer, moved))
        return tir.Store(0, buffer, moved, building.load(part, indices))

    return building.for_each(part.shape, copy)
