"""Reads a PrimFunc into an AffineProgram."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import islpy as isl

from goldtest.semantics.affine import buffers, loops, sets
from goldtest.semantics.affine.expressions import ExpressionReader, ReadingPoint, loads_memory
from goldtest.semantics.affine.fused import unsplit
from goldtest.semantics.affine.operations import WHOLE, integer, neutral
from goldtest.semantics.affine.program import (
    AffineProgram,
    Coordinate,
    Place,
    Region,
    Requirement,
    StoreStatement,
    Touch,
)
from goldtest.semantics.affine.sets import OutOfReach
from goldtest.semantics.affine.terms import Affine, Membership
from goldtest.semantics.affine.views import WholeBuffer, root_of
from goldtest.semantics.implied_barriers import BarrierHistory, implied_scopes
from goldtest.semantics.interpreter.tir.facts import facts_of, is_thread_loop
from goldtest.semantics.model import tir, walk
from goldtest.semantics.model.gpu import CLUSTER_THREADS, Asynchronous
from goldtest.semantics.model.tiles import TileStmt
from goldtest.semantics.model.types import BOOL, INT32
from goldtest.semantics.outcome import FaultKind

_ZERO, _ONE = tir.Const(INT32, 0), tir.Const(INT32, 1)


def read_function(
    function: tir.PrimFunc,
    integers: Mapping[tir.Var, Affine],
    sizes: isl.Set,
    barriers: BarrierHistory,
    privatised: frozenset[tir.Buffer] = frozenset(),
) -> AffineProgram:
    """The program at `sizes`, where its sizes and integer parameters are `integers`.

    `privatised` has the buffers of blocks that each iteration of a parallel loop allocates.
    """
    if function.convention != "plain":
        raise OutOfReach(f"a {function.convention} function")
    program = AffineProgram(function, sizes, integers)
    reader = _StatementReader(program, barriers, privatised)
    top = Place(sizes)
    for position, param in enumerate(function.params):
        if isinstance(param, tir.Buffer):
            if param.strides:
                raise OutOfReach(f"the strides of {param.name}")
            program.parameters[position] = buffers.new_region(reader, Region(param), top)
        elif param not in integers:
            program.parameters[position] = reader.new_scalar(param, top).region
    reader.run(function.body, top)
    for position, param in enumerate(function.params):
        if isinstance(param, tir.Buffer):
            end = reader.later(top)
            for extent in reader.views[param].shape:
                end = loops.with_coordinate(end, extent)
            address = isl.PwMultiAff.from_multi_aff(sets.identity(end.rank))
            region = program.parameters[position]
            program.results[position] = Touch(end, region, end.instances, address)
    return program


class _StatementReader(ExpressionReader):
    def __init__(
        self,
        program: AffineProgram,
        barriers: BarrierHistory,
        privatised: frozenset[tir.Buffer],
    ) -> None:
        super().__init__(program)
        self._facts = facts_of(program.function)
        self._barriers = barriers
        self._privatised = privatised
        self._clock = itertools.count()
        self._reduce_scope: tir.ReduceScope | None = None
        # The conditions on the data under which the statement runs.
        self._guards: tuple[tir.Expr, ...] = ()

    def later(self, place: Place) -> Place:
        return loops.later(place, self._clock)

    def run(self, stmt: tir.Stmt, place: Place) -> None:
        place = replace(place, statement=stmt.number)
        match stmt:
            case tir.Seq():
                for inner in stmt.body:
                    self.run(inner, place)
            case tir.Store():
                self._store(stmt, self.later(place))
            case tir.Bind():
                self._bind(stmt.var, stmt.value, place)
            case tir.Allocate():
                self._allocate(stmt.buffer, place)
            case tir.Declare():
                buffers.declare(self, stmt.buffer, stmt.data, place)
            case tir.IfElse():
                self._branch(stmt, place)
            case tir.For():
                with self._scope():
                    self._loop(stmt, self.later(place))
            case tir.SBlock():
                self._block(stmt, place)
            case tir.ReduceScope():
                outer, self._reduce_scope = self._reduce_scope, stmt
                self.run(stmt.body, place)
                self._reduce_scope = outer
            case tir.Evaluate(value=tir.Const()):
                pass
            case tir.Evaluate(value=tir.Intrinsic(name="tvm_storage_sync") as call):
                self._barrier(call, self.later(place))
            case tir.Evaluate(value=tir.Intrinsic(name="tvm_thread_allreduce") as call):
                self._allreduce(call, place)
            case tir.Evaluate(value=tir.Intrinsic(name="assume", args=(condition,))):
                self._insist(condition, FaultKind.BROKEN_ASSUMPTION, place)
            case tir.Assert():
                self._insist(stmt.condition, FaultKind.FAILED_ASSERTION, place)
            case tir.Evaluate():
                self.read(stmt.value, ReadingPoint.at(self.later(place)))
            case TileStmt() | Asynchronous():
                raise OutOfReach("a tile operation or an asynchronous copy")
            case _:
                raise OutOfReach("a while loop or a jump")

    @contextmanager
    def _scope(self, guard: tir.Expr | None = None) -> Iterator[None]:
        outer = dict(self.variables), dict(self.views), self._guards
        if guard is not None:
            self._guards = (*self._guards, guard)
        yield
        self.variables, self.views, self._guards = outer

    def _allocate(self, buffer: tir.Buffer, place: Place) -> None:
        buffers.allocate(self, buffer, place, self._facts.across_threads.get(buffer, frozenset()))

    def new_scalar(self, var: tir.Var, place: Place) -> WholeBuffer:
        """Makes `var` stand for an element of memory, of which each instance has its own."""
        buffer = tir.Buffer(var.type, var.name, (), (), _ZERO, "local")
        buffers.new_region(self, Region(buffer, tuple(range(place.rank))), place)
        self.variables[var] = tir.Load(var.type, buffer, ())
        return root_of(self.views[buffer])

    def _bind(self, var: tir.Var, value: tir.Expr, place: Place) -> None:
        if var in self.variables:
            raise OutOfReach(f"a second definition of {var.name}")
        if any(isinstance(self._resolved(e), tir.Load) for e in walk.subexpressions(value)):
            buffer = self.new_scalar(var, place).region.buffer
            self._assign(buffer, (), value, self.later(place), is_stored=False)
        elif var.type.lanes > 1:
            raise OutOfReach("a variable that holds a vector of indices")
        else:
            term = self.read(value, ReadingPoint.at(place))
            assert not loads_memory(term)
            self.variables[var] = term, place.rank

    def _resolved(self, expr: tir.Expr) -> object:
        return self.variables.get(expr) if isinstance(expr, tir.Var) else expr

    def _store(self, store: tir.Store, place: Place) -> None:
        if store.predicate is not None:
            raise OutOfReach("a store with a predicate")
        value = store.value
        if self._guards:
            old = tir.Load(value.type, store.buffer, store.indices)
            for guard in reversed(self._guards):
                value = tir.Select(value.type, guard, value, old, lazy=True)
        self._assign(store.buffer, store.indices, value, place, is_stored=True)

    def _assign(
        self,
        buffer: tir.Buffer,
        indices: tuple[tir.Expr, ...],
        value: tir.Expr,
        place: Place,
        is_stored: bool,
    ) -> StoreStatement:
        lane = None
        count = buffer.type.lanes * (indices[-1].type.lanes if indices else 1)
        if value.type.lanes != count or value.type.scalar is not buffer.type.scalar:
            raise OutOfReach(f"a store of {value.type} to {buffer.name}")
        if count > 1:
            position = place.rank
            place = loops.with_coordinate(place, integer(WHOLE, count, position))
            lane = Affine(WHOLE, sets.coordinate(place.rank, position), 0, count - 1)
            lanes = tir.For(
                0, tir.Var(INT32, ""), _ZERO, _ONE, None, "vectorized", "", tir.Seq(0, ())
            )
            time = (*place.time, Coordinate(position))
            place = replace(place, time=time, loops=(*place.loops, (lanes, position)))
        at = ReadingPoint(place, place.instances, lane, is_stored)
        term = self.read(value, at)
        touch, keys = self.touch(buffer, indices, at)
        if keys:
            raise OutOfReach(f"a store to {buffer.name} whose index is not affine")
        touch.region.stores.append(StoreStatement(touch, term))
        return touch.region.stores[-1]

    def _sides(self, condition: tir.Expr, place: Place) -> list[tuple[Place, tir.Expr | None]]:
        """The place where a condition holds and where it fails, with the guard if data decides."""
        flag = tir.Var(BOOL, "a condition")
        self._bind(flag, condition, place)
        at = self.later(place)
        term = self.read(flag, ReadingPoint.at(at))
        if isinstance(term, Membership):
            self.refuse_overflow(term, place)
            sides = place.instances.intersect(term.points), place.instances.subtract(term.points)
            return [(replace(place, instances=side.coalesce()), None) for side in sides]
        anything = sets.nothing(at.rank + 1)
        self.program.requirements.append(
            Requirement("a branch", at, (term,), anything, place.is_certain)
        )
        uncertain = replace(place, is_certain=False)
        return [(uncertain, flag), (uncertain, tir.Intrinsic(BOOL, "not", (flag,)))]

    def _branch(self, branch: tir.IfElse, place: Place) -> None:
        sides = self._sides(branch.condition, place)
        for body, (inner, guard) in zip((branch.then, branch.otherwise), sides, strict=True):
            if body is not None and not inner.instances.is_empty():
                with self._scope(guard):
                    self.run(body, inner)

    def _insist(self, condition: tir.Expr, kind: FaultKind, place: Place) -> None:
        _, (fails, guard) = self._sides(condition, place)
        if guard is not None:
            raise OutOfReach("an assertion or an assumption about the data")
        self.note(kind, place, fails.instances, place.is_certain)

    def _loop(self, loop: tir.For, place: Place) -> None:
        if loop.var in self.variables and not loop.thread:
            raise OutOfReach(f"a second definition of {loop.var.name}")
        if loop.thread in CLUSTER_THREADS:
            raise OutOfReach("a cluster")
        if place.launch is None:
            loop = unsplit(self, loop, place) or loop
        if is_thread_loop(loop) and place.launch is None:
            kernel = self._facts.kernels[loop]
            implied = implied_scopes(self.program.function, loop, self._barriers)
            place = loops.launch(self, kernel, implied, place)
            for buffer in kernel.own:
                self._allocate(buffer, place)
            for view in kernel.views:
                self.run(view, place)
        inner = loops.enter_loop(self, loop, place)
        for buffer in self._privatised:
            if self._facts.movable.get(buffer) is loop:
                self._allocate(buffer, inner)
        self.run(loop.body, inner)

    def _block(self, block: tir.SBlock, place: Place) -> None:
        if (threads := self._facts.across_threads.get(block)) and place.launch is not None:
            place = loops.in_turn(self.later(place), block, threads)
        elif place.launch is not None and place.in_turn is None:
            place = loops.in_first_thread(place, self._facts.first_thread_only.get(block, ()))
        guard = None
        if block.predicate is not None:
            place, guard = self._sides(block.predicate, place)[0]
        with self._scope(guard):
            is_first: tir.Expr = tir.Const(BOOL, 1)
            for axis in block.axes:
                self._bind(axis.var, axis.value, place)
                if axis.reduces:
                    is_first = tir.Binary(
                        BOOL, "and", is_first, tir.Binary(BOOL, "eq", axis.var, axis.start)
                    )
            for buffer in block.allocations:
                self._allocate(buffer, place)
            for region in block.matches:
                buffers.match(self, region, place)
            if block.init is not None:
                self.run(tir.IfElse(block.number, is_first, block.init, None), place)
            self.run(block.body, place)

    def _barrier(self, call: tir.Intrinsic, place: Place) -> None:
        scope = call.args[0]
        if not isinstance(scope, tir.Text) or not scope.value.startswith("shared"):
            raise OutOfReach("a barrier that is not for a block")
        if place.launch is not None:
            self._all_take_part(place, place.launch.positions("threadIdx"))
            place.launch.barriers.append(place)

    def _all_take_part(self, place: Place, threads: list[int]) -> None:
        """Notes where some threads reach `place`, but others along `threads` do not."""
        assert place.launch is not None
        in_lanes = any(loop.kind in ("parallel", "vectorized") for loop, _ in place.loops)
        if not place.is_certain or place.in_turn is not None or in_lanes:
            raise OutOfReach("a barrier or an allreduce in this place")
        virtual = [at for at in place.in_step if at >= sets.rank_of(place.launch.threads)]
        everyone = place.instances
        for position in (*threads, *virtual):
            everyone = everyone.eliminate(sets.SET, position, 1)
        everyone = everyone.intersect(sets.widened(place.launch.threads, place.rank))
        for loop, at in place.loops:
            if at is not None and at in virtual:
                if not isinstance(loop.extent, tir.Const):
                    raise OutOfReach("a barrier in virtual threads of unknown number")
                everyone = sets.within(everyone, at, range(int(loop.extent.value)))
        absent = everyone.subtract(place.instances)
        self.note(FaultKind.DIVERGENT_BARRIER, replace(place, instances=everyone), absent, False)

    def _allreduce(self, call: tir.Intrinsic, place: Place) -> None:
        """Threads accumulate into a scalar that they share, and each then stores that."""
        scope = self._reduce_scope
        if scope is None or place.launch is None:
            raise OutOfReach("an allreduce in this place")
        count = len(scope.results)
        wanted, outputs = call.args[count + 1], call.args[count + 2 : 2 * count + 2]
        threads = frozenset(self._thread_of(axis, place) for axis in call.args[2 * count + 2 :])
        positions = [at for name, at in place.launch.axes.items() if name in threads]
        self._all_take_part(place, positions)
        totals = []
        for index, result in enumerate(scope.results):
            combined = {scope.left[index], scope.right[index]}
            if not isinstance(result, tir.Binary) or {result.a, result.b} != combined:
                raise OutOfReach("the combiner of an allreduce")
            kind = result.type
            buffer = tir.Buffer(kind, "an allreduce", (), (), _ZERO, "local")
            buffers.allocate(self, buffer, place, threads)
            start = tir.Const(kind, neutral(result.op, kind))
            self._assign(
                buffer, (), start, self.later(loops.in_first_thread(place, threads)), False
            )
            totals.append(tir.Load(kind, buffer, ()))
            operand = tir.Select(kind, wanted, call.args[1 + index], scope.identities[index], False)
            update = tir.Binary(kind, result.op, totals[-1], operand)
            turns = loops.in_turn(self.later(place), call, threads)
            self._assign(buffer, (), update, self.later(turns), True).is_ordered = False
        for output, total in zip(outputs, totals, strict=True):
            if not isinstance(output, tir.Load) or output.buffer.scope != "local":
                raise OutOfReach("an allreduce into anything but local memory")
            self._assign(output.buffer, output.indices, total, self.later(place), True)

    def _thread_of(self, axis: tir.Expr, place: Place) -> str:
        """The thread that an axis of an allreduce names. Empty for a constant."""
        while isinstance(axis, tir.Var) and axis in self._facts.definitions:
            axis = self._facts.definitions[axis]
        while isinstance(axis, tir.Cast):
            axis = axis.value
        if isinstance(axis, tir.Const):
            return ""
        for loop, _ in place.loops:
            if loop.var is axis and loop.thread.startswith("threadIdx."):
                return loop.thread
        raise OutOfReach("an allreduce over anything but a threadIdx")
