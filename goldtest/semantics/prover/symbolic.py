"""Lets the interpreter run on terms."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from goldtest.numeric.dtypes import Array, DType
from goldtest.semantics.interpreter.arithmetic import COMPARISONS, Arithmetic
from goldtest.semantics.interpreter.execution import Execution, TermCondition
from goldtest.semantics.interpreter.mathematics import FLOAT_TESTS
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.model import Module
from goldtest.semantics.model.types import BOOL, INT64, UINT8, ValueType
from goldtest.semantics.outcome import CheckKind, FaultKind, InterpreterSettings, unsupported
from goldtest.semantics.prover.definedness import STRAY_LOAD, Definedness
from goldtest.semantics.prover.terms import Term, TermTable

# Making a term takes about as long as this many operations on numbers.
TERM_COST = 500
_OBJECT = np.dtype(object)


class Path:
    """Which way each branch on a term goes. Past the given `choices`, each condition holds."""

    def __init__(self, choices: Sequence[bool]) -> None:
        self._choices = choices
        self.taken: dict[Term, bool] = {}

    def decide(self, condition: Term) -> bool:
        position = len(self.taken)
        choice = self._choices[position] if position < len(self._choices) else True
        return self.taken.setdefault(condition, choice)

    def conditions(self) -> list[Term]:
        return [
            term if holds else term.table.call("not", term) for term, holds in self.taken.items()
        ]

    def others(self) -> list[list[bool]]:
        """The choices of the paths that branch off this one after its given choices."""
        taken = list(self.taken.values())
        return [[*taken[:position], False] for position in range(len(self._choices), len(taken))]


class SymbolicExecution(Execution):
    """A run on terms, along one path."""

    symbolic = True

    def __init__(
        self,
        module: Module,
        settings: InterpreterSettings,
        table: TermTable,
        defined: Definedness,
        path: Path,
    ) -> None:
        super().__init__(module, settings)
        self.arithmetic = TermArithmetic(table, defined, self.spend)
        self._table = table
        self._path = path

    def decide(self, condition: Value) -> bool:
        condition = np.asarray(condition).item()
        if type(condition) is not Term:
            return bool(condition)
        self.conditions.append(TermCondition(self.arithmetic.is_defined(condition)))
        condition = self._table.cast(condition, BOOL)
        return bool(condition.value) if condition.op == "const" else self._path.decide(condition)

    def require(
        self, condition: Value, kind: FaultKind, message: str, check: CheckKind | None = None
    ) -> None:
        if self.arithmetic.is_symbolic(condition):
            self.conditions.append(TermCondition(self.arithmetic.is_defined(condition)))
            self.conditions.append(TermCondition(condition, check))
        else:
            super().require(condition, kind, message, check)


class TermArithmetic(Arithmetic):
    """An object array may hold both terms and numbers. A result without terms is plain numbers."""

    def __init__(self, table: TermTable, defined: Definedness, spend: Callable[[int], None]):
        super().__init__()
        self._table = table
        self._defined = defined
        self._strays: Definedness | None = None
        self._spend = spend

    def is_symbolic(self, value: Value) -> bool:
        return type(value) is Term or (isinstance(value, np.ndarray) and value.dtype == _OBJECT)

    def dtype_of(self, argument: Array) -> DType:
        if argument.dtype != _OBJECT:
            return argument.dtype
        return self.dtype(next(item.type for item in argument.flat if type(item) is Term))

    def type_of(self, value: Value) -> ValueType | None:
        return value.type if type(value) is Term else None

    def to_parts(self, value: Value, kind: ValueType, part: ValueType) -> Array:
        if part.bits < 8:
            raise unsupported("values that are packed into halves of bytes")
        return self.to_bytes(value, kind)

    def cell_dtype(self, kind: ValueType) -> DType:
        if kind.bits < 8:
            raise unsupported(f"values of type {kind.name} in memory")
        return _OBJECT

    def loaded(self, cells: Value, kind: ValueType) -> Value:
        if not isinstance(cells, np.ndarray):
            if type(cells) is not Term:
                return self.constant(cells, kind)
            return cells.value if cells.op == "const" else cells
        if cells.dtype == _OBJECT:
            numbers = []
            for item in cells.flat:
                if type(item) is Term:
                    if item.op != "const":
                        return cells
                    item = item.value
                numbers.append(item)
            if kind.kind == "float":
                return np.array(numbers, np.float64).astype(self.dtype(kind)).reshape(cells.shape)
            whole = np.uint64 if kind.name == "uint64" else np.int64
            return np.array(numbers, bool if kind is BOOL else whole).reshape(cells.shape)
        return super().loaded(cells, kind)

    def stored(self, value: Value, kind: ValueType) -> Value:
        return value.astype(object) if isinstance(value, np.ndarray) else value

    def constant(self, value: Value, kind: ValueType) -> Value:
        return value if type(value) is Term else super().constant(value, kind)

    def _map(
        self, make: Callable[..., Term], result: ValueType, *operands: tuple[Value, ValueType]
    ) -> Value:
        """Applies `make` to the elements of the operands, as terms of their types."""
        if result.kind == "float" and result.bits < 8:
            raise unsupported(f"values of type {result.name}")
        terms = [self._terms(value, kind) for value, kind in operands]
        if not any(isinstance(item, np.ndarray) for item in terms):
            return self.loaded(make(*terms), result)
        self._spend(TERM_COST * np.broadcast(*terms).size)
        return self.loaded(np.frompyfunc(make, len(terms), 1)(*terms), result)

    def _terms(self, value: Value, kind: ValueType) -> Value:
        lift = self._table.lift
        if not isinstance(value, np.ndarray):
            return lift(value, kind)
        return np.frompyfunc(lambda item: lift(item, kind), 1, 1)(value.astype(object, copy=False))

    def binary(self, op: str, kind: ValueType, a: Value, b: Value) -> Value:
        if not self.is_symbolic(a) and not self.is_symbolic(b):
            return super().binary(op, kind, a, b)
        binary, result = self._table.binary, BOOL if op in COMPARISONS else kind
        return self._map(lambda x, y: binary(op, x, y), result, (a, kind), (b, kind))

    def call(self, name: str, kind: ValueType, args: Sequence[Value]) -> Value:
        if not any(map(self.is_symbolic, args)):
            return super().call(name, kind, args)
        # This refuses what has no meaning on numbers either.
        super().call(name, kind, [self.constant(1, kind)] * len(args))
        call, result = self._table.call, BOOL if name in FLOAT_TESTS else kind
        return self._map(lambda *terms: call(name, *terms), result, *((a, kind) for a in args))

    def cast(self, value: Value, source: ValueType, target: ValueType) -> Value:
        if not self.is_symbolic(value) or source is target:
            return super().cast(value, source, target)
        if target.kind in ("handle", "other"):
            raise unsupported(f"a cast from {source.name} to {target.name}")
        return self._map(lambda term: self._table.cast(term, target), target, (value, source))

    def select(self, condition: Value, a: Value, b: Value, kind: ValueType) -> Value:
        if self.is_symbolic(condition):
            return self._map(self._table.select, kind, (condition, BOOL), (a, kind), (b, kind))
        if isinstance(condition, np.ndarray) and (self.is_symbolic(a) or self.is_symbolic(b)):
            chosen = np.where(condition, np.asarray(a, object), np.asarray(b, object))
            return self.loaded(chosen, kind)
        return super().select(condition, a, b, kind)

    def array(self, value: Value, kind: ValueType) -> Array:
        return np.asarray(value, object) if self.is_symbolic(value) else super().array(value, kind)

    def reinterpret(self, value: Value, source: ValueType, target: ValueType) -> Value:
        if not self.is_symbolic(value):
            return super().reinterpret(value, source, target)
        return self._map(
            lambda term: self._table.reinterpret(term, target), target, (value, source)
        )

    def to_bytes(self, value: Value, kind: ValueType) -> Array:
        if not self.is_symbolic(value):
            return super().to_bytes(value, kind)
        terms = np.asarray(self._terms(value, kind), object)[..., None]
        self._spend(TERM_COST * terms.size * kind.bits // 8)
        parts: Array = np.frompyfunc(self._table.byte, 2, 1)(terms, np.arange(kind.bits // 8))
        return parts

    def from_bytes(self, parts: Array, kind: ValueType) -> Value:
        if not self.is_symbolic(parts):
            return super().from_bytes(parts, kind)
        columns = [(parts[..., index][()], UINT8) for index in range(parts.shape[-1])]
        return self._map(lambda *terms: self._table.join_bytes(terms, kind), kind, *columns)

    def identity(self, value: Value, kind: ValueType) -> Array:
        terms = np.asarray(self._terms(value, kind), object)
        return np.array([term.serial for term in terms.flat], np.int64).reshape(terms.shape)

    def undefined(self, kind: ValueType, is_stray_load: bool = False) -> Value:
        if not is_stray_load:
            return self._table.make("undefined", kind)
        if self._strays is None:
            self._strays = Definedness(self._table, "stray loads")
        return self._table.make("undefined", kind, (), STRAY_LOAD)

    def has_no_stray_load(self, value: Value) -> Value:
        return True if self._strays is None else self._condition(self._strays, value)

    def is_defined(self, value: Value) -> Value:
        return self._condition(self._defined, value)

    def _condition(self, defined: Definedness, value: Value) -> Value:
        def condition(item: Value) -> Term:
            return defined.of(item) if type(item) is Term else self._table.true

        return self.loaded(np.frompyfunc(condition, 1, 1)(value), BOOL)

    def lookup(self, cells: Array, index: Value, kind: ValueType) -> Value:
        table = self._table
        self._spend(TERM_COST * cells.size)
        choices = table.make("table", kind, tuple(self._terms(cells, kind).flat))

        def look_up(position: Term) -> Term:
            if position.op != "const":
                return table.make("lookup", kind, (table.cast(position, INT64), choices))
            in_range = 0 <= position.value < len(choices.args)
            return choices.args[position.value] if in_range else table.make("undefined", kind)

        return self._map(look_up, kind, (index, INT64))
