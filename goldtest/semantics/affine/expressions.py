"""Turns TIR's expressions into terms, and notes what their evaluation may run into."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import islpy as isl

from goldtest.semantics.affine import products, sets, views
from goldtest.semantics.affine.operations import (
    WHOLE,
    apply,
    constant_of,
    integer,
    literal,
    most_elements,
    whole,
)
from goldtest.semantics.affine.products import MixedRadix
from goldtest.semantics.affine.program import (
    AffineProgram,
    LoadedValue,
    Place,
    PossibleFault,
    Requirement,
    Touch,
)
from goldtest.semantics.affine.sets import OutOfReach
from goldtest.semantics.affine.terms import (
    Affine,
    Formula,
    Membership,
    Operation,
    Unwritten,
    at_rank,
    deepened,
    subterms,
)
from goldtest.semantics.affine.views import BufferView, FlatBuffer, WholeBuffer
from goldtest.semantics.interpreter.arithmetic import INTEGER_FUNCTIONS
from goldtest.semantics.interpreter.mathematics import FLOAT_FUNCTIONS, FLOAT_TESTS
from goldtest.semantics.interpreter.undefined import DIVISIONS
from goldtest.semantics.model import tir
from goldtest.semantics.model.types import ValueType
from goldtest.semantics.outcome import FaultKind

PURE_INTRINSICS = frozenset({*FLOAT_FUNCTIONS, *FLOAT_TESTS, *INTEGER_FUNCTIONS, "nextafter"})
_AFFINE_IN_BOTH = ("add", "sub", "min", "max")
_AFFINE_IN_FIRST = ("mul", "floordiv", "floormod", "div", "mod")


@dataclass(frozen=True)
class ReadingPoint:
    """An expression is evaluated at the instances of `place`, and its value is kept at `kept`.

    `lane` is the lane of a vector. If `is_stored`, a value that is kept does reach a store.
    """

    place: Place
    kept: isl.Set
    lane: Affine | None = None
    is_stored: bool = False

    @staticmethod
    def at(place: Place) -> ReadingPoint:
        return ReadingPoint(place, place.instances)


class ExpressionReader:
    """`variables` gives a term and the rank of its points, or an expression to read instead."""

    def __init__(self, program: AffineProgram) -> None:
        self.program = program
        self.variables: dict[tir.Var, tuple[Formula, int] | tir.Expr | MixedRadix] = {}
        self.variables.update({var: (value, 0) for var, value in program.integers.items()})
        # The variable of a fused loop, by those of its two parts and the extent of the inner one.
        self.split_loops: dict[tuple[tir.Expr, float, tir.Expr], tir.Var] = {}
        self.views: dict[tir.Buffer, BufferView] = {}

    def read(self, expr: tir.Expr, at: ReadingPoint) -> Formula:
        kind, place = expr.type.scalar, at.place
        if kind.dtype is None and kind is not WHOLE:
            raise OutOfReach(expr.name if isinstance(expr, tir.Unknown) else f"a value of {kind}")
        if number := self._as_mixed_radix(expr, at):
            return number.value(kind, place.instances)
        match expr:
            case tir.Const():
                return literal(kind, expr.value, place.rank)
            case tir.Var() if expr in self.variables:
                bound = self.variables[expr]
                if isinstance(bound, tir.Expr):
                    return self.read(bound, replace(at, is_stored=False))
                assert not isinstance(bound, MixedRadix)
                return deepened(*bound, place.rank)
            case tir.Binary():
                return self._binary(expr, at)
            case tir.Cast():
                return apply("cast", kind, [self.read(expr.value, at)], place.instances)
            case tir.Select():
                return self._select(expr, at)
            case tir.Load(predicate=None):
                touch, keys = self.touch(expr.buffer, expr.indices, at)
                touch.region.loads.append(touch)
                return LoadedValue(kind, touch, keys)
            case tir.Broadcast() if expr.value.type.lanes == 1:
                return self.read(expr.value, at)
            case tir.Ramp() if expr.base.type.lanes == 1 and at.lane is not None:
                lane = apply("cast", kind, [at.lane], place.instances)
                step = apply("mul", kind, [self.read(expr.stride, at), lane], place.instances)
                return apply("add", kind, [self.read(expr.base, at), step], place.instances)
            case tir.Let() if expr.value.type.lanes == 1:
                value = self.read(expr.value, replace(at, kept=place.instances, is_stored=False))
                self.variables[expr.var] = value, place.rank
                return self.read(expr.body, at)
            case tir.Intrinsic(name="undef"):
                return Unwritten(kind)
            case tir.Intrinsic() if expr.name in PURE_INTRINSICS or _keeps_lanes(expr):
                operands = [self.read(arg, at) for arg in expr.args]
                return apply(expr.name, kind, operands, place.instances)
        name = getattr(expr, "name", type(expr).__name__)
        raise OutOfReach(f"the {'variable' if isinstance(expr, tir.Var) else 'expression'} {name}")

    def affine(self, expr: tir.Expr, place: Place, use: str) -> Affine:
        """An integer that has to be defined, such as an extent. `use` names it."""
        term = self.read(expr, ReadingPoint.at(place))
        if not isinstance(term, Affine):
            raise OutOfReach(f"{use} that is not affine")
        self.refuse_overflow(term, place)
        return replace(term, overflows=None)

    def refuse_overflow(self, term: Affine | Membership, place: Place) -> None:
        if term.overflows is not None:
            self.note(FaultKind.OVERFLOW, place, term.overflows, place.is_certain)

    def note(self, kind: FaultKind, place: Place, points: isl.Set, is_certain: bool) -> None:
        """Notes a hazard, if some of `points` are instances of `place`."""
        points = points.intersect(place.instances)
        if not points.is_empty():
            self.program.hazards.append(PossibleFault(kind, (place,), points, is_certain))

    def require_countable(self, root: WholeBuffer, kind: ValueType) -> None:
        """Makes sure that the number of a buffer's elements fits a type."""
        buffer = root.region.buffer
        if kind.name == "int64" or math.prod(extent.high for extent in root.shape) <= most_elements(
            kind
        ):
            return
        if buffer not in self.program.function.params or any(
            e.type is not kind for e in buffer.shape
        ):
            raise OutOfReach(f"a flattened index into {buffer.name} that may overflow")
        self.program.counts_on_index_types = True

    def _unflattened(self, term: Formula, root: WholeBuffer, place: Place) -> list[Affine]:
        """The indices for a flat one. Where they are in bounds, no part of that has overflowed."""
        shape, where = [at_rank(extent, place.rank) for extent in root.shape], place.instances
        if not products.is_polynomial(term):
            raise OutOfReach("a flattened index that is no polynomial")
        parts = products.unbounded_parts(term, where)
        if not all(products.is_within_count(part, shape, where) for part in parts):
            raise OutOfReach("a flattened index that may overflow")
        self.require_countable(root, term.type)
        indices = products.indices_of(term, shape, where)
        if not root.locate(indices, where).outside.is_empty():
            raise OutOfReach("a flattened index that may leave its row")
        return indices

    def unsplit(self, expr: tir.Expr) -> tir.Expr:
        """The variable of the fused loop that `expr` puts together again, or else `expr`."""
        match expr:
            case tir.Binary(op="add", a=tir.Binary(op="mul", a=outer, b=tir.Const(value=tile))):
                return self.split_loops.get((outer, tile, expr.b), expr)
        return expr

    def _as_mixed_radix(self, expr: tir.Expr, at: ReadingPoint) -> MixedRadix | None:
        """The variable of a fused loop, or a part of it that divisions take out."""
        expr = self.unsplit(expr)
        if isinstance(expr, tir.Var) and isinstance(bound := self.variables.get(expr), MixedRadix):
            parts = (
                tuple(at_rank(t, at.place.rank) for t in ts) for ts in (bound.indices, bound.shape)
            )
            return MixedRadix(*parts)
        if isinstance(expr, tir.Binary) and expr.op in ("add", *DIVISIONS):
            if number := self._as_mixed_radix(expr.a, at):
                if expr.op == "add":
                    return number if constant_of(self.read(expr.b, at)) == 0 else None
                both = number.split(self.read(expr.b, at), at.place.instances)
                return both and both[expr.op.endswith("mod")]
        return None

    def _binary(self, expr: tir.Binary, at: ReadingPoint) -> Formula:
        if expr.op in ("and", "or"):
            at = replace(at, is_stored=False)
        if expr.op == "lt" and (number := self._as_mixed_radix(expr.a, at)):
            if products.is_count_of(self.read(expr.b, at), number.shape, at.place.instances):
                return literal(expr.type.scalar, True, at.place.rank)
        a, b = self.read(expr.a, at), self.read(expr.b, at)
        place = at.place
        if expr.op in DIVISIONS and a.type.is_integer and constant_of(b) in (None, 0, -1):
            operands = sets.widened(place.instances, place.rank + 2)
            traps = sets.within(operands, place.rank + 1, range(1))
            if a.type.kind == "int":
                least = sets.within(operands, place.rank, range(a.type.low, a.type.low + 1))
                traps = traps.union(sets.within(least, place.rank + 1, range(-1, 0)))
            self.program.requirements.append(
                Requirement("a division", place, (a, b), traps, place.is_certain)
            )
        return apply(expr.op, expr.type.scalar, (a, b), place.instances)

    def _select(self, expr: tir.Select, at: ReadingPoint) -> Formula:
        condition, place = self.read(expr.condition, at), at.place
        if isinstance(condition, Membership) and condition.overflows is None:
            sides = []
            for chosen in (condition.points, condition.points.complement()):
                runs = place.instances.intersect(chosen) if expr.lazy else place.instances
                inner = replace(place, instances=runs)
                sides.append(replace(at, place=inner, kept=at.kept.intersect(chosen)))
        else:
            inner = replace(place, is_certain=place.is_certain and not expr.lazy)
            sides = [replace(at, place=inner, is_stored=False)] * 2
        operands = condition, self.read(expr.then, sides[0]), self.read(expr.otherwise, sides[1])
        return apply("select", expr.type.scalar, operands, place.instances)

    def touch(
        self, buffer: tir.Buffer, exprs: Sequence[tir.Expr], at: ReadingPoint
    ) -> tuple[Touch, tuple[Formula, ...]]:
        """An access, and the parts of its indices that are not affine."""
        if buffer not in self.views:
            raise OutOfReach(f"the buffer {buffer.name}, which nothing declares")
        view, place = self.views[buffer], at.place
        terms = self._indices(buffer, exprs, at)
        if isinstance(view, FlatBuffer) and len(terms) == 1:
            terms = [*self._unflattened(terms[0], views.root_of(view), place)]
        if len(terms) != len(view.shape):
            raise OutOfReach(f"{len(exprs)} indices into {buffer.name}")
        keys = tuple(key for term in terms for key in _keys(term))
        points = sets.widened(place.instances, place.rank + len(keys))
        for position, key in enumerate(keys, place.rank):
            points = sets.within(points, position, range(key.type.low, key.type.high + 1))
        positions = iter(range(place.rank, place.rank + len(keys)))
        indices = [_with_keys(term, place.rank, positions, points) for term in terms]
        rank = sets.rank_of(points)
        overflows = sets.union(rank, (i.overflows for i in indices if i.overflows is not None))
        located = view.locate([replace(index, overflows=None) for index in indices], points)
        stray = located.outside.intersect(sets.widened(at.kept, rank))
        is_certain = place.is_certain and at.is_stored and located.is_exact
        if keys:
            forbidden = stray.union(overflows.intersect(points))
            self.program.requirements.append(
                Requirement("an index", place, keys, forbidden, is_certain)
            )
        else:
            self.note(FaultKind.OVERFLOW, place, overflows, place.is_certain)
            self.note(FaultKind.OUT_OF_BOUNDS, place, stray, is_certain)
        root = views.root_of(view)
        copy = [sets.coordinate(rank, position) for position in root.region.copy]
        address = sets.function(rank, [*copy, *(index.value for index in located.address)])
        address = sets.simplified(address, points)
        invalid = located.outside.union(overflows.intersect(points))
        if invalid.is_empty():
            return Touch(place, root.region, points, address), keys
        return Touch(place, root.region, points.subtract(invalid), address, False), keys

    def _indices(
        self, buffer: tir.Buffer, exprs: Sequence[tir.Expr], at: ReadingPoint
    ) -> list[Formula]:
        """The indices of the scalar that is accessed. The lanes of an element are a last axis."""
        at = replace(at, kept=at.place.instances, is_stored=False)
        width = buffer.type.lanes
        if width == 1:
            return [self.read(expr, at) for expr in exprs]
        if at.lane is None:
            raise OutOfReach("a vector in a scalar statement")
        count, instances = integer(WHOLE, width, at.place.rank), at.place.instances
        outer = replace(at, lane=whole("floordiv", at.lane, count, instances))
        lane = whole("floormod", at.lane, count, instances)
        return [*(self.read(expr, outer) for expr in exprs), lane]


def loads_memory(term: Formula) -> bool:
    return any(isinstance(inner, LoadedValue) for inner in subterms(term))


def _keeps_lanes(call: tir.Intrinsic) -> bool:
    """Whether it is a reinterpretation of each lane by itself."""
    return call.name == "reinterpret" and _width(call.args[0].type) == _width(call.type)


def _width(kind: ValueType) -> tuple[int, int]:
    return kind.bits, kind.lanes


def _is_affine_step(term: Formula) -> bool:
    """Whether `term` is an operation that would be affine if its operands were."""
    if not isinstance(term, Operation) or not all(t.type.is_integer for t in term.operands):
        return False
    if term.name in _AFFINE_IN_FIRST:
        return (constant_of(term.operands[1]) or 0) > 0
    return term.name == "cast" or term.name in _AFFINE_IN_BOTH


def _keys(term: Formula) -> list[Formula]:
    """The largest parts of an index in which it is affine, and that are not affine themselves."""
    if not term.type.is_integer:
        raise OutOfReach(f"an index of type {term.type}")
    if isinstance(term, Operation) and _is_affine_step(term):
        return [key for operand in term.operands for key in _keys(operand)]
    return [] if isinstance(term, Affine) else [term]


def _with_keys(term: Formula, rank: int, positions: Iterator[int], points: isl.Set) -> Affine:
    """An index, in which each of its keys is the coordinate at the next of `positions`."""
    if isinstance(term, Affine):
        result = deepened(term, rank, sets.rank_of(points))
    elif isinstance(term, Operation) and _is_affine_step(term):
        operands = [_with_keys(operand, rank, positions, points) for operand in term.operands]
        result = apply(term.name, term.type, operands, points)
    else:
        value = sets.coordinate(sets.rank_of(points), next(positions))
        result = Affine(term.type, value, term.type.low, term.type.high)
    assert isinstance(result, Affine)
    return result
