"""Writes terms as formulas of z3. Importing this file imports z3.

Integers are mathematical ones, since bit-vectors make division too hard. Floats are either values
of which nothing is known but that equal operands give equal results, or real numbers.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any, TypeAlias

import z3

from goldtest.semantics.interpreter.arithmetic import COMPARISONS
from goldtest.semantics.interpreter.undefined import CAN_OVERFLOW, DIVISIONS, SHIFTS
from goldtest.semantics.model.types import BOOL, ValueType
from goldtest.semantics.prover.terms import Term, in_order, may_be_infinite
from goldtest.semantics.prover.verdicts import Budget

Formula: TypeAlias = Any
"""An expression of z3."""

_TERM_COST = 10_000
_BITWISE = {
    "bitwise_and": lambda a, b: a & b,
    "bitwise_or": lambda a, b: a | b,
    "bitwise_xor": lambda a, b: a ^ b,
}


class Encoding:
    """`facts` are what is true of the unknowns in the formulas, such as their ranges."""

    def __init__(self, budget: Budget, reals: bool) -> None:
        self.context = z3.Context()
        self.inputs: dict[Term, Formula] = {}
        self._budget = budget
        self._reals = reals
        self._formulas: dict[Term, Formula] = {}
        self._facts: dict[Term, list[Formula]] = {}
        self._infinite: set[Term] = set()
        self._float = z3.RealSort(self.context) if reals else z3.DeclareSort("F", self.context)

    def formula(self, root: Term) -> Formula:
        terms = in_order([root], self._formulas)
        self._budget.spend(_TERM_COST * len(terms))
        for term in terms:
            if may_be_infinite(term, self._infinite):
                self._infinite.add(term)
            self._formulas[term] = self._encode(term, [self._formulas[arg] for arg in term.args])
        return self._formulas[root]

    def facts(self, terms: list[Term]) -> list[Formula]:
        """What is known of these encoded terms."""
        return [fact for term in terms for fact in self._facts.get(term, ())]

    def _sort(self, kind: ValueType) -> Formula:
        if kind.kind == "float":
            return self._float
        return z3.BoolSort(self.context) if kind is BOOL else z3.IntSort(self.context)

    def _unknown(self, term: Term, args: list[Formula]) -> Formula:
        """A function of `args` of which only the range is known."""
        if args:
            types = "_".join(str(arg.type) for arg in term.args)
            name = f"{term.op}_{term.value}_{types}_{term.type}"
            sorts = [arg.sort() for arg in args]
            formula = z3.Function(name, *sorts, self._sort(term.type))(*args)
        else:
            formula = z3.Const(f"t{term.serial}", self._sort(term.type))
        if term.type.is_integer:
            self._facts[term] = [term.type.low <= formula, formula <= term.type.high]
        return formula

    def _encode(self, term: Term, args: list[Formula]) -> Formula:
        match term.op:
            case "input":
                self.inputs[term] = self._unknown(term, [])
                return self.inputs[term]
            case "const":
                return self._constant(term)
            case "select":
                return z3.If(*args)
            case "table":
                return args
            case "lookup":
                return self._lookup(term, *args)
            case "fits":
                return self._fits(term.args[0])
        operand = term.args[0].type if term.args else term.type
        if not args:
            found = None
        elif operand is BOOL:
            found = self._of_bools(term, args)
        elif operand.is_integer:
            found = self._of_integers(term, args)
        else:
            found = self._of_reals(term, args) if self._reals else None
        return self._unknown(term, args) if found is None else found

    def _constant(self, term: Term) -> Formula:
        if term.type is BOOL:
            return z3.BoolVal(term.value, self.context)
        if term.type.is_integer:
            return z3.IntVal(term.value, self.context)
        if self._reals and math.isfinite(term.value):
            return z3.RealVal(str(Fraction(float(term.value))), self.context)
        return self._unknown(term, [])

    def _lookup(self, term: Term, index: Formula, cells: list[Formula]) -> Formula:
        self._budget.spend(_TERM_COST * len(cells))
        result = self._unknown(term, [])
        for position, cell in enumerate(cells):
            result = z3.If(index == position, cell, result)
        return result

    def _fits(self, term: Term) -> Formula:
        args = [self._formulas[arg] for arg in term.args]
        if term.op in SHIFTS:
            return z3.And(args[1] >= 0, args[1] < term.type.bits)
        if term.op == "clz":
            return args[0] != 0
        if term.op in CAN_OVERFLOW:
            value = self._formulas[term]
            return z3.And(term.type.low <= value, value <= term.type.high)
        name = f"fits_{term.args[0].type}_{term.type}"
        return z3.Function(name, self._float, self._sort(BOOL))(*args)

    def _of_bools(self, term: Term, args: list[Formula]) -> Formula | None:
        if term.op in ("and", "or", "not"):
            return {"and": z3.And, "or": z3.Or, "not": z3.Not}[term.op](*args)
        numbers = [z3.If(arg, z3.IntVal(1, self.context), 0) for arg in args]
        if term.op in COMPARISONS:
            return COMPARISONS[term.op](*numbers)
        if term.op == "cast" and term.type.is_integer:
            return _wrap(numbers[0], term.type) if term.type.high < 1 else numbers[0]
        if term.op == "cast":
            one, zero = (term.table.constant(number, term.type) for number in (1, 0))
            return z3.If(args[0], self._constant(one), self._constant(zero))
        return None

    def _of_integers(self, term: Term, args: list[Formula]) -> Formula | None:
        op, kind, a, b = term.op, term.type, args[0], args[-1]
        if op in COMPARISONS:
            return COMPARISONS[op](a, b)
        if op in CAN_OVERFLOW:
            exact = CAN_OVERFLOW[op](a, b)
            return _wrap(exact, kind) if kind.wraps else exact
        if op in ("min", "max"):
            return z3.If(a < b if op == "min" else a > b, a, b)
        if op in DIVISIONS:
            return _divide(op, a, b)
        if op == "cast" and kind.is_integer:
            source = term.args[0].type
            return a if kind.low <= source.low and source.high <= kind.high else _wrap(a, kind)
        if op == "bitwise_not":
            return kind.low + kind.high - a
        if op == "byte":
            return a / (1 << 8 * term.value) % 256
        if op == "bytes" and kind.is_integer:
            return _wrap(z3.Sum([arg * (1 << 8 * index) for index, arg in enumerate(args)]), kind)
        if op in SHIFTS:
            return _shift(op, kind, a, b, term.args[1])
        if op in _BITWISE:
            return _bitwise(term, a, b)
        return None

    def _of_reals(self, term: Term, args: list[Formula]) -> Formula | None:
        op, a, b = term.op, args[0], args[-1]
        if not self._infinite.isdisjoint(term.args):
            return None
        if op in COMPARISONS:
            return COMPARISONS[op](a, b)
        if op in CAN_OVERFLOW:
            return CAN_OVERFLOW[op](a, b)
        if op == "div" and term.args[1].op == "const" and term.args[1].value:
            return a / b
        if op in ("min", "max"):
            return z3.If(a < b if op == "min" else a > b, a, b)
        if op == "fabs":
            return z3.If(a < 0, -a, a)
        return None


def _wrap(value: Formula, kind: ValueType) -> Formula:
    return (value - kind.low) % (1 << kind.bits) + kind.low


def _divide(op: str, a: Formula, b: Formula) -> Formula:
    """z3 divides so that the remainder is never negative."""
    if op.startswith("floor"):
        quotient = z3.If(b > 0, a / b, (-a) / (-b))
    else:
        quotient = z3.If(a >= 0, a / b, -((-a) / b))
    return quotient if op.endswith("div") else a - quotient * b


def _shift(op: str, kind: ValueType, a: Formula, b: Formula, amount: Term) -> Formula:
    def by(bits: int) -> Formula:
        return _wrap(a * (1 << bits), kind) if op == "shift_left" else a / (1 << bits)

    if amount.op == "const":
        return by(amount.value % kind.bits)
    result = a
    for bits in range(1, kind.bits):
        result = z3.If(b == bits, by(bits), result)
    return result


def _bitwise(term: Term, a: Formula, b: Formula) -> Formula:
    kind = term.type
    for mask, other in ((term.args[0], b), (term.args[1], a)):
        is_low_bits = mask.op == "const" and mask.value >= 0 and not mask.value & (mask.value + 1)
        if term.op == "bitwise_and" and is_low_bits:
            return other % (mask.value + 1)
    bits = _BITWISE[term.op](z3.Int2BV(a, kind.bits), z3.Int2BV(b, kind.bits))
    return z3.BV2Int(bits, kind.kind == "int")
