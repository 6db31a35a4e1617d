"""A normal form of terms, as polynomials over the parts that are not arithmetic.

Two terms have the same form only if they are equal when integers wrap and floats are real numbers.
A cast is never looked through, so a change of precision changes the form.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from typing import TypeAlias

import ml_dtypes

from goldtest.semantics.interpreter.directed_rounding import on_reals
from goldtest.semantics.model.types import ValueType
from goldtest.semantics.prover.terms import Term, in_order, may_be_infinite
from goldtest.semantics.prover.verdicts import Budget

# An atom is a number that stands for a part. A monomial is a sorted tuple of atoms.
Monomial: TypeAlias = tuple[int, ...]
Polynomial: TypeAlias = dict[Monomial, int | float]

_TERM_COST = 800
_MONOMIAL_COST = 100
_LARGEST_PRODUCT = 4096
_SYMMETRIC = ("eq", "ne", "bitwise_and", "bitwise_or", "bitwise_xor")
_FLATTENED = ("min", "max", "and", "or")
_NEGATED = {"lt": "le", "le": "lt"}


class NormalForms:
    """`expands` multiplies out products of sums. Without `reals`, floats are left as they are."""

    def __init__(self, budget: Budget, reals: bool, expands: bool) -> None:
        self._budget = budget
        self._reals = reals
        self._expands = expands
        self._atoms: dict[Hashable, int] = {}
        self._operands: dict[tuple[str, int], frozenset[int]] = {}
        self._polynomials: dict[Term, Polynomial] = {}
        self._numbers: dict[Term, int] = {}
        self._uses: Counter[Term] = Counter()
        self._infinite: set[Term] = set()
        self._limits: set[tuple[str, int]] = set()

    def of(self, roots: Sequence[Term]) -> list[int]:
        """A number for each root. Those of roots with the same form are equal."""
        terms = in_order(roots)
        self._budget.spend(_TERM_COST * len(terms))
        self._uses.update(roots)
        self._uses.update(arg for term in terms for arg in term.args)
        for term in terms:
            if (self._infinite or not term.args) and may_be_infinite(term, self._infinite):
                self._infinite.add(term)
            self._polynomials[term] = self._polynomial(term)
        return [self._number(root) for root in roots]

    def _atom(self, key: Hashable) -> int:
        return self._atoms.setdefault(key, len(self._atoms))

    def _opaque(self, *key: Hashable) -> Polynomial:
        return {(self._atom(key),): 1}

    def _number(self, term: Term) -> int:
        if term not in self._numbers:
            self._numbers[term] = self._as_atom(self._polynomials[term], term.type)
        return self._numbers[term]

    def _as_atom(self, polynomial: Polynomial, kind: ValueType) -> int:
        self._budget.spend(_MONOMIAL_COST * len(polynomial))
        items = [(monomial, _reduced(factor, kind)) for monomial, factor in polynomial.items()]
        items = [item for item in items if item[1]]
        if len(items) == 1 and items[0][1] == 1 and len(items[0][0]) == 1:
            return items[0][0][0]
        return self._atom((kind, frozenset(items)))

    def _polynomial(self, term: Term) -> Polynomial:
        kind, op = term.type, term.op
        if not term.args:
            if op == "const" and self._is_ring(kind) and math.isfinite(term.value):
                return {(): int(term.value) if kind.is_integer else float(term.value)}
            return self._opaque(term)
        if self._is_ring(kind) and self._infinite.isdisjoint(term.args):
            found = self._arithmetic(term)
            if found is not None:
                return found
        if op in _FLATTENED and (kind.kind != "float" or self._reals):
            return self._flattened(term)
        if op == "not" and term.args[0].op in _NEGATED:
            a, b = term.args[0].args
            if self._is_ring(a.type):
                negated = _NEGATED[term.args[0].op]
                return self._opaque(negated, kind, None, self._number(b), self._number(a))
        numbers = [self._number(arg) for arg in term.args]
        if op in _SYMMETRIC or op in ("add", "mul"):
            numbers.sort()
        return self._opaque(op, kind, term.value, *numbers)

    def _is_ring(self, kind: ValueType) -> bool:
        return kind.is_integer or (self._reals and kind.kind == "float")

    def _arithmetic(self, term: Term) -> Polynomial | None:
        kind, args = term.type, term.args
        first = self._polynomials[args[0]]
        last = self._polynomials[args[-1]]
        op = on_reals(term.op)
        match op:
            case "add" if len(last) > len(first):
                return self._add(self._take(args[1]), first, 1)
            case "add" | "sub":
                return self._add(self._take(args[0]), last, 1 if op == "add" else -1)
            case "mul":
                return self._multiply(first, last, kind)
        if kind.kind != "float":
            return None
        match op:
            case "div":
                return self._multiply(first, self._inverse(last, kind), kind)
            case "fma":
                return self._add(self._multiply(first, self._polynomials[args[1]], kind), last, 1)
            case "rsqrt":
                return self._inverse(self._opaque("sqrt", kind, None, self._number(args[0])), kind)
            case "sigmoid":
                negated = self._as_atom(self._add({}, first, -1), kind)
                return self._inverse({(): 1, **self._opaque("exp", kind, None, negated)}, kind)
            case "pow" if args[1].op == "const" and args[1].value in (1, 2, 3, 4):
                power: Polynomial = {(): 1}
                for _ in range(int(args[1].value)):
                    power = self._multiply(power, first, kind)
                return power
        return None

    def _take(self, term: Term) -> Polynomial:
        """The polynomial of `term` to change in place, so that a long sum takes linear time."""
        if self._uses[term] == 1:
            return self._polynomials[term]
        self._budget.spend(len(self._polynomials[term]) * _MONOMIAL_COST // 10)
        return dict(self._polynomials[term])

    def _add(self, total: Polynomial, other: Polynomial, sign: int) -> Polynomial:
        self._budget.spend(_MONOMIAL_COST * len(other))
        for monomial, factor in other.items():
            total[monomial] = total.get(monomial, 0) + sign * factor
            if not total[monomial]:
                del total[monomial]
        return total

    def _multiply(self, a: Polynomial, b: Polynomial, kind: ValueType) -> Polynomial:
        scales = a.keys() <= {()} or b.keys() <= {()}
        if not scales and not (self._expands and len(a) * len(b) <= _LARGEST_PRODUCT):
            a, b = self._as_monomial(a, kind), self._as_monomial(b, kind)
        self._budget.spend(2 * _MONOMIAL_COST * len(a) * len(b))
        product: Polynomial = {}
        for left, x in a.items():
            for right, y in b.items():
                monomial = tuple(sorted(left + right))
                factor = product.get(monomial, 0) + x * y
                product[monomial] = _reduced(factor, kind) if kind.is_integer else factor
        self._budget.spend(_MONOMIAL_COST * max(map(len, product), default=0))
        return product

    def _as_monomial(self, polynomial: Polynomial, kind: ValueType) -> Polynomial:
        return polynomial if len(polynomial) == 1 else {(self._as_atom(polynomial, kind),): 1}

    def _inverse(self, polynomial: Polynomial, kind: ValueType) -> Polynomial:
        """An inverse is an atom that cancels nothing: x / x is not 1 where x is 0."""
        if len(polynomial) == 1 and all(polynomial.values()):
            [(monomial, factor)] = polynomial.items()
            return {tuple(sorted(self._atom(("inverse", atom)) for atom in monomial)): 1 / factor}
        return self._opaque("inverse", self._as_atom(polynomial, kind))

    def _flattened(self, term: Term) -> Polynomial:
        kept = [arg for arg in term.args if not _is_identity(term.op, arg)] or [term.args[0]]
        if len(kept) == 1:
            return dict(self._polynomials[kept[0]])
        operands: frozenset[int] = frozenset()
        for number in map(self._number, kept):
            operands |= self._operands.get((term.op, number), {number})
        if len(operands) == 1:
            return dict(self._polynomials[kept[0]])
        limits = [arg for arg in kept if _is_finite_limit(term.op, arg)]
        self._limits.update((term.op, self._number(arg)) for arg in limits)
        others = frozenset(n for n in operands if (term.op, n) not in self._limits)
        inputs = [arg for arg in kept if arg.op == "input"]
        # The largest finite float starts a reduction. Applied last, it is a clamp.
        if len(others) > 1 and not limits and self._infinite.isdisjoint(kept):
            operands = others
        elif limits and inputs:
            return dict(self._polynomials[inputs[0]])
        self._budget.spend(len(operands) * _MONOMIAL_COST // 10)
        atom = self._atom((term.op, operands))
        self._operands[term.op, atom] = operands
        return {(atom,): 1}


def _reduced(factor: int | float, kind: ValueType) -> int | float:
    """A coefficient as its type holds it: constants that a pass has folded are rounded."""
    if kind.is_integer:
        return int(factor) % (1 << kind.bits)
    if kind.kind != "float" or factor == 1:
        return factor
    assert kind.dtype is not None
    rounded = float(kind.dtype.type(factor))
    return rounded if math.isfinite(rounded) and abs(rounded - factor) < abs(factor) / 8 else factor


def _is_finite_limit(op: str, term: Term) -> bool:
    """Whether `term` is the float that no other finite one loses to, in a `min` or a `max`."""
    if term.op != "const" or term.type.kind != "float":
        return False
    limits = ml_dtypes.finfo(term.type.dtype)
    return bool(term.value == (limits.min if op == "max" else limits.max))


def _is_identity(op: str, term: Term) -> bool:
    """Whether `term` is a constant that no value loses to, in a `min` or a `max`."""
    if term.op != "const" or op not in ("min", "max"):
        return False
    if term.type.is_integer:
        return bool(term.value == (term.type.low if op == "max" else term.type.high))
    return float(term.value) == (-math.inf if op == "max" else math.inf)
