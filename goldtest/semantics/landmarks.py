"""Reads from a module the numbers and types that tell which inputs are worth trying."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping

from goldtest.numeric import dtypes
from goldtest.numeric.probes import Landmarks
from goldtest.semantics.model import Module, relax, tir, walk
from goldtest.semantics.model.gpu import SUMS
from goldtest.semantics.model.tiles import TileMatmul, TileReduce

# A larger constant holds weights, and no threshold or factor.
_SMALL_TENSOR = 4
_ORDERINGS = ("lt", "le", "gt", "ge")
_COMPARISONS = (*_ORDERINGS, "eq", "ne", "min", "max")
_HAZARDS = ("assume", "assert_op", "reinterpret")
_TESTS_OF_SPECIALS = ("isnan", "isinf", "isfinite", "nan_to_num")


def landmarks_of(module: Module) -> Landmarks:
    """What the module mentions. The numbers that are compared with something come first."""
    reader = _LandmarkReader()
    reader.read(tuple(module.functions.values()))
    numbers = dict.fromkeys([*reader.compared, *reader.others])
    floats = (dtypes.named(name) for name in reader.dtypes)
    return Landmarks(
        tuple(number for number in numbers if math.isfinite(number)),
        tuple(sorted(factor for factor in reader.factors if factor > 1)),
        tuple(reader.tensors),
        frozenset(dtype for dtype in floats if dtype is not None and dtypes.is_float(dtype)),
        reader.has_hazards,
        reader.orders_values,
        reader.tests_specials,
        reader.accumulates,
        reader.has_exponentials,
    )


class _LandmarkReader:
    def __init__(self) -> None:
        self.compared: list[float] = []
        self.others: list[float] = []
        self.factors: set[int] = set()
        self.tensors: list[dtypes.Array] = []
        self.dtypes: set[str] = set()
        self.has_hazards = False
        self.orders_values = False
        self.tests_specials = False
        self.accumulates = False
        self.has_exponentials = False

    def read(self, node: object) -> None:
        """Goes through any part of a module."""
        for part in walk.relax_parts(node):
            self._read_part(part)

    def _read_part(self, node: object) -> None:
        match node:
            case tir.PrimFunc():
                self._read_primfunc(node)
            case tir.Expr():
                self._read_expressions([node])
            case relax.TensorLiteral(values):
                self._read_tensor(values)
            case relax.TensorAnnotation(dtype=str(dtype)) | relax.ScalarAnnotation(dtype):
                self.dtypes.add(dtype)
            case relax.ShapeLiteral(sizes):
                self._add_factors(_literals(sizes))
            case relax.ScalarExpr(value):
                self._add_numbers(self.others, _literals([value]))
            case relax.OperatorCall():
                self._read_operator(node)

    def _read_tensor(self, values: dtypes.Array) -> None:
        self.dtypes.add(values.dtype.name)
        if values.size <= _SMALL_TENSOR:
            self.others += map(float, values.flat)
        else:
            self.tensors.append(values)

    def _read_operator(self, call: relax.OperatorCall) -> None:
        self._read_name(call.name)
        if call.name == "astype" and "int" in str(call.attributes.get("dtype")):
            self.has_hazards = True
        for value in _flattened(call.attributes):
            if isinstance(value, float):
                self.others.append(value)
            elif type(value) is int:
                self.factors.add(value)

    def _read_name(self, name: str) -> None:
        """Notes what an operator or an intrinsic of this name does."""
        self.has_hazards |= name in _HAZARDS
        self.accumulates |= name in SUMS
        self.orders_values |= "max" in name or "min" in name
        self.has_exponentials |= name in ("exp", "exp2")
        self.tests_specials |= name in _TESTS_OF_SPECIALS

    def _read_primfunc(self, function: tir.PrimFunc) -> None:
        self.dtypes.update(param.type.name for param in function.params)
        for stmt in walk.statements(function.body):
            is_check = isinstance(stmt, tir.Assert)
            self.has_hazards |= is_check
            if function.convention == "packed" and (is_check or isinstance(stmt, tir.Bind)):
                continue  # They unpack the arguments.
            self._read_expressions(walk.own_expressions(stmt))
            match stmt:
                case tir.For():
                    self._add_factors(_literals([stmt.extent]))
                case tir.Allocate():
                    self._add_factors(_literals(stmt.buffer.shape))
                case tir.SBlock():
                    for buffer in stmt.allocations:
                        self._add_factors(_literals(buffer.shape))
                case tir.Store():
                    self.accumulates |= _reads_own_buffer(stmt)
                case tir.ReduceScope() | TileReduce() | TileMatmul():
                    self.accumulates = True

    def _read_expressions(self, roots: Iterable[tir.Expr]) -> None:
        for expr in walk.subexpressions(*roots):
            self.dtypes.add(expr.type.name)
            match expr:
                case tir.Binary():
                    self._read_binary(expr)
                case tir.Intrinsic():
                    self._read_name(expr.name)
                    self.others += _literals(expr.args)
                case tir.Cast():
                    self.has_hazards |= expr.value.type.kind == "float" and expr.type.is_integer
                case tir.Ramp():
                    self.factors.add(expr.type.lanes)

    def _read_binary(self, expr: tir.Binary) -> None:
        numbers = _literals([expr.a, expr.b])
        self._add_numbers(self.compared if expr.op in _COMPARISONS else self.others, numbers)
        if expr.op.startswith("shift"):
            amounts = _literals([expr.b])
            self.factors.update(1 << int(amount) for amount in amounts if 0 <= amount < 31)
        self.orders_values |= expr.op in ("min", "max") or (expr.op in _ORDERINGS and not numbers)
        if expr.op in _COMPARISONS and expr.a.type.kind == "float":
            is_with_itself = not numbers and walk.show(expr.a) == walk.show(expr.b)
            is_with_infinity = expr.op in ("eq", "ne") and not all(map(math.isfinite, numbers))
            self.tests_specials |= is_with_itself or is_with_infinity

    def _add_numbers(self, pool: list[float], numbers: list[float]) -> None:
        pool += numbers
        self._add_factors(numbers)

    def _add_factors(self, numbers: list[float]) -> None:
        self.factors.update(number for number in numbers if type(number) is int)


def _literals(expressions: Iterable[tir.Expr]) -> list[float]:
    """The values of those expressions that are constants."""
    found = []
    for expr in expressions:
        if isinstance(expr, tir.Broadcast | tir.Cast):
            expr = expr.value
        if isinstance(expr, tir.Const):
            found.append(expr.value)
    return found


def _reads_own_buffer(store: tir.Store) -> bool:
    """Whether a store of floats may be one step of a long sum."""
    loads = (each for each in walk.subexpressions(store.value) if isinstance(each, tir.Load))
    return store.value.type.kind == "float" and any(load.buffer is store.buffer for load in loads)


def _flattened(attributes: Mapping[str, object]) -> list[object]:
    """The values of an operator's attributes, with the items of a tuple in its place."""
    values: list[object] = []
    for value in attributes.values():
        values += value if isinstance(value, tuple) else [value]
    return values
