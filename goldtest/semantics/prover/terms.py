"""Terms: values that are written as functions of the inputs. Equal terms are one object.

Every rule here keeps both the value, NaNs and signed zeros too, and where the term is defined.
"""

from __future__ import annotations

import math
from collections.abc import Container, Hashable, Iterable, Sequence

import numpy as np

from goldtest.semantics.interpreter import undefined
from goldtest.semantics.interpreter.arithmetic import COMPARISONS, Arithmetic
from goldtest.semantics.interpreter.directed_rounding import on_reals
from goldtest.semantics.interpreter.mathematics import FLOAT_TESTS
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.model.types import BOOL, UINT8, ValueType

_SYMMETRIC = ("add", "mul", "eq", "ne", "and", "or", "bitwise_and", "bitwise_or", "bitwise_xor")
_MIRRORED = {"gt": "lt", "ge": "le"}
_ON_BOOLS = {"bitwise_and": "and", "mul": "and", "min": "and", "bitwise_or": "or", "max": "or"}
_ON_BOOLS |= {"bitwise_xor": "ne", "add": "ne", "sub": "ne"}
_KEEP_INFINITY = ("select", "table", "lookup", "cast", "fabs", "add", "sub", "mul", "div", "fma")


class Term:
    """`op` is an operator or function of TIR, or one of the following.

    input, const: a leaf, with its place or its number as `value`.
    undefined: a leaf that is never defined.
    cast, reinterpret, select: as in TIR.
    lookup(index, table), table(cells...): the cell at an index.
    byte(term), bytes(parts...): byte number `value` of a term, and the inverse.
    fits(term): whether the term's own operator is defined on its operands.

    `serial` is greater than that of each argument.
    """

    __slots__ = ("args", "op", "serial", "table", "type", "value")

    def __init__(
        self,
        table: TermTable,
        op: str,
        kind: ValueType,
        args: tuple[Term, ...],
        value: Value,
        serial: int,
    ) -> None:
        self.table = table
        self.op = op
        self.type = kind
        self.args = args
        self.value = value
        self.serial = serial

    def __repr__(self) -> str:
        return f"<{self.op} {self.type} #{self.serial}>"

    def __bool__(self) -> bool:
        raise TypeError("a term has no truth value")

    def _apply(self, op: str, a: Value, b: Value) -> Value:
        if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
            return NotImplemented
        lift = self.table.lift
        return self.table.binary(op, lift(a, self.type), lift(b, self.type))

    def __add__(self, other: Value) -> Value:
        return self._apply("add", self, other)

    def __radd__(self, other: Value) -> Value:
        return self._apply("add", other, self)

    def __sub__(self, other: Value) -> Value:
        return self._apply("sub", self, other)

    def __rsub__(self, other: Value) -> Value:
        return self._apply("sub", other, self)

    def __mul__(self, other: Value) -> Value:
        return self._apply("mul", self, other)

    def __rmul__(self, other: Value) -> Value:
        return self._apply("mul", other, self)

    def __truediv__(self, other: Value) -> Value:
        return self._apply("div", self, other)

    def __rtruediv__(self, other: Value) -> Value:
        return self._apply("div", other, self)

    def __neg__(self) -> Value:
        return self._apply("mul", self, -1)


class TermTable:
    """Makes terms, and computes those whose arguments are all constants."""

    def __init__(self) -> None:
        self._terms: dict[Hashable, Term] = {}
        self._numbers = Arithmetic()
        self.true = self.constant(True, BOOL)
        self.false = self.constant(False, BOOL)

    def clear(self) -> None:
        """Frees the terms at once. They point back here, and so would wait for the collector."""
        self._terms.clear()

    def make(
        self, op: str, kind: ValueType, args: tuple[Term, ...] = (), value: Value = None
    ) -> Term:
        key = (op, kind, args, value)
        term = self._terms.get(key)
        if term is None:
            term = self._terms[key] = Term(self, op, kind, args, value, len(self._terms))
        return term

    def constant(self, number: Value, kind: ValueType) -> Term:
        number = self._numbers.constant(number, kind)
        key = (kind, number.tobytes() if kind.kind == "float" else number)
        term = self._terms.get(key)
        if term is None:
            term = self._terms[key] = Term(self, "const", kind, (), number, len(self._terms))
        return term

    def lift(self, value: Value, kind: ValueType) -> Term:
        return value if type(value) is Term else self.constant(value, kind)

    def binary(self, op: str, a: Term, b: Term) -> Term:
        kind = a.type
        if a.op == "const" or b.op == "const":
            simpler = self._with_constant(op, a, b)
            if simpler is not None:
                return simpler
        if kind is BOOL and op in _ON_BOOLS:
            return self.binary(_ON_BOOLS[op], a, b)
        if op in _MIRRORED:
            op, a, b = _MIRRORED[op], b, a
        elif a.serial > b.serial and (
            op in _SYMMETRIC or (kind.is_integer and op in ("min", "max"))
        ):
            a, b = b, a
        if a is b and op in ("and", "or", "min", "max"):
            return a
        return self.make(op, BOOL if op in COMPARISONS else kind, (a, b))

    def _with_constant(self, op: str, a: Term, b: Term) -> Term | None:
        if a.op == b.op:
            return self._fold(op, a, b)
        constant, other = (a, b) if a.op == "const" else (b, a)
        if op in ("and", "or"):
            return other if constant.value == (op == "and") else constant
        if op == "mul" and constant.value == 1:
            return other
        if op == "add" and a.type.is_integer and constant.value == 0:
            return other
        return None

    def _fold(self, op: str, a: Term, b: Term) -> Term:
        kind = a.type
        result = self._numbers.binary(op, kind, a.value, b.value)
        if op in COMPARISONS:
            return self.constant(result, BOOL)
        if kind.is_integer:
            overflows = not kind.low <= result <= kind.high
            if overflows or (op in undefined.SHIFTS and undefined.is_bad_shift(kind, b.value)):
                return self.make("undefined", kind)
        return self.constant(result, kind)

    def call(self, name: str, *args: Term) -> Term:
        first = args[0]
        kind = BOOL if name in FLOAT_TESTS else first.type
        if all(arg.op == "const" for arg in args):
            if name == "clz" and first.value == 0:
                return self.make("undefined", kind)
            values = [arg.value for arg in args]
            return self.constant(self._numbers.call(name, first.type, values), kind)
        if name == "bitwise_not" and kind is BOOL:
            name = "not"
        if name == "not" and first.op == "not":
            return first.args[0]
        return self.make("round" if name in ("nearbyint", "rint") else name, kind, args)

    def cast(self, term: Term, target: ValueType) -> Term:
        source = term.type
        if source is target:
            return term
        if target is BOOL and source.kind == "float":
            return self.call("not", self.binary("eq", term, self.constant(0, source)))
        if target is BOOL:
            return self.binary("ne", term, self.constant(0, source))
        if term.op == "const":
            if source.kind == "float" and target.is_integer:
                if undefined.is_bad_cast(term.value, target):
                    return self.make("undefined", target)
            return self.constant(self._numbers.cast(term.value, source, target), target)
        if term.op == "cast" and _holds_all(source, term.args[0].type):
            if (source.kind == "float") == (target.kind == "float") or source.kind != "float":
                return self.cast(term.args[0], target)
        return self.make("cast", target, (term,))

    def select(self, condition: Term, a: Term, b: Term) -> Term:
        if condition.op == "const":
            return a if condition.value else b
        if condition.op == "not":
            condition, a, b = condition.args[0], b, a
        if a.op == "select" and a.args[0] is condition:
            a = a.args[1]
        if b.op == "select" and b.args[0] is condition:
            b = b.args[2]
        return self.make("select", a.type, (condition, a, b))

    def reinterpret(self, term: Term, target: ValueType) -> Term:
        if term.op == "reinterpret" and term.type is not BOOL:
            term = term.args[0]
        if term.type is target:
            return term
        if term.op == "const":
            return self.constant(self._numbers.reinterpret(term.value, term.type, target), target)
        if "float" not in (term.type.kind, target.kind):
            return self.cast(term, target)
        return self.make("reinterpret", target, (term,))

    def byte(self, term: Term, position: int) -> Term:
        if term.op == "const":
            return self.constant(self._numbers.to_bytes(term.value, term.type)[position], UINT8)
        if term.type.bits == 8:
            return self.reinterpret(term, UINT8)
        if term.op == "bytes":
            return term.args[position]
        if term.op == "reinterpret":
            return self.byte(term.args[0], position)
        return self.make("byte", UINT8, (term,), position)

    def join_bytes(self, parts: Sequence[Term], kind: ValueType) -> Term:
        if len(parts) == 1:
            return self.reinterpret(parts[0], kind)
        if all(part.op == "const" for part in parts):
            numbers = np.array([part.value for part in parts], np.uint8)
            return self.constant(self._numbers.from_bytes(numbers, kind), kind)
        whole = parts[0].args[0] if parts[0].op == "byte" else None
        if whole is not None and whole.type.bits == kind.bits:
            if all(part is self.byte(whole, index) for index, part in enumerate(parts)):
                return self.reinterpret(whole, kind)
        return self.make("bytes", kind, tuple(parts))

    def all_of(self, conditions: Iterable[Term]) -> Term:
        result = self.true
        for condition in conditions:
            result = self.binary("and", result, condition)
        return result


def _holds_all(wide: ValueType, narrow: ValueType) -> bool:
    """Whether a cast from `narrow` to `wide` changes no value."""
    if "float" in (wide.kind, narrow.kind):
        return wide.kind == narrow.kind and wide.bits > narrow.bits and wide.bits >= 32
    return wide.low <= narrow.low and narrow.high <= wide.high


def in_order(roots: Iterable[Term], known: Container[Term] = ()) -> list[Term]:
    """The terms within `roots`, arguments first. Those that are `known` are not entered."""
    seen = {root for root in roots if root not in known}
    pending = list(seen)
    while pending:
        for arg in pending.pop().args:
            if arg not in seen and arg not in known:
                seen.add(arg)
                pending.append(arg)
    return sorted(seen, key=lambda term: term.serial)


def may_be_infinite(term: Term, infinite: Container[Term]) -> bool:
    """Whether an infinity or a NaN that the IR spells out, as for a mask, may reach `term`.

    Such a term is no real number even on finite inputs. `infinite` has its arguments that are so.
    """
    if term.type.kind != "float":
        return False
    if term.op == "const":
        return not math.isfinite(term.value)
    if term.op in ("min", "max"):
        loser = math.inf if term.op == "min" else -math.inf
        others = (arg for arg in term.args if arg.op != "const" or arg.value != loser)
        return any(arg in infinite for arg in others)
    return on_reals(term.op) in _KEEP_INFINITY and any(arg in infinite for arg in term.args)


def conjuncts(conditions: Iterable[Term]) -> list[Term]:
    """The conditions with each `and` taken apart, and without those that are plainly true."""
    found: dict[Term, None] = {}
    pending = list(conditions)
    while pending:
        term = pending.pop()
        if term not in found:
            found[term] = None
            if term.op == "and":
                pending += term.args
    return [term for term in found if term.op != "and" and term is not term.table.true]
