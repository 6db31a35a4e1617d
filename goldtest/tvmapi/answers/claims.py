"""Says what each kind of answer claims, in terms of the model."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import tvm_ffi

from goldtest.semantics.answers.model import ArithmeticClaim, TypeClaim
from goldtest.semantics.model import tir
from goldtest.semantics.model.types import BOOL, INT64, ValueType, value_type
from goldtest.tvmapi.answers.recorder import (
    TYPE_INFERENCE,
    AnalyzerFact,
    RecordedAnswer,
)
from goldtest.tvmapi.arithmetic import arithmetic
from goldtest.tvmapi.compare.values import plain, same
from goldtest.tvmapi.host import host_nodes
from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.ir.to_model.relax import RelaxConverter
from goldtest.tvmapi.types import Expr, Node

_TRUE = tir.Const(BOOL, 1)
_RELATIONS = {1: "eq", 2: "lt", 3: "le", 4: "gt", 5: "ge", 6: "ne"}
_Claims = Iterator[ArithmeticClaim]


def claims_of(answer: RecordedAnswer) -> list[ArithmeticClaim | TypeClaim]:
    """All that has to hold for an answer to be right. "I cannot tell" claims nothing."""
    if answer.name == TYPE_INFERENCE:
        return [RelaxConverter("the call").type_claim(answer.result)]
    reader = _ClaimReader(answer.facts)
    return [*getattr(reader, answer.name)(answer.result, *answer.arguments)]


class _ClaimReader:
    """Has one method for each question, which takes the answer and then the arguments."""

    def __init__(self, facts: Sequence[AnalyzerFact] | None) -> None:
        self._converter = host_nodes().converter()
        self._given: list[tir.Expr] = []
        if facts is None:
            self._given.append(tir.Unknown(BOOL, "an analyzer whose assumptions are not known"))
        for fact in facts or ():
            if fact.variable is None:
                self._given.append(self._model(fact.value))
            else:
                self._assume({fact.variable: fact.value})

    def simplify(self, answer: Expr, asked: Expr, *_: Any) -> _Claims:
        yield ArithmeticClaim(tuple(self._given), self._model(asked), self._model(answer))

    rewrite_simplify = canonical_simplify = simplify

    def can_prove(self, answer: bool, asked: Expr, *_: Any) -> _Claims:
        if answer:
            yield self._holds(self._model(asked))

    def can_prove_equal(self, answer: bool, a: Expr, b: Expr) -> _Claims:
        if answer:
            # Both sides are the asker's, so both may be taken to be defined.
            self._given.append(_compared("eq", self._model(b), self._model(b)))
            yield from self.simplify(b, a)

    def try_compare(self, answer: int, a: Expr, b: Expr, *_: Any) -> _Claims:
        if answer in _RELATIONS:
            yield self._holds(_compared(_RELATIONS[answer], self._model(a), self._model(b)))

    def const_int_bound(self, answer: Node, asked: Expr) -> _Claims:
        value = self._model(asked)
        yield self._holds(self._within(value, answer), value)

    modular_set = const_int_bound

    def int_set(self, answer: Node, asked: Expr, domains: Mapping[Node, Node] | None) -> _Claims:
        self._assume(domains or {})
        yield from self.const_int_bound(answer, asked)

    def iter_map_simplify(
        self, answer: Sequence[Expr], asked: Sequence[Expr], ranges: Node, predicate: Expr, *_: Any
    ) -> _Claims:
        self._assume(ranges)
        self._given.append(self._model(predicate))
        # No indices at all mean that no map was found.
        for new, old in zip(answer, asked, strict=False):
            yield from self.simplify(new, old)

    def detect_iter_map(self, answer: Node, *arguments: Any) -> _Claims:
        if answer.padding_predicate is not None and not same(answer.padding_predicate, False):
            self._given.append(tir.Unknown(BOOL, "a map of padded iterators"))
        indices = [arithmetic.normalize_iter_map_to_expr(index) for index in answer.indices]
        yield from self.iter_map_simplify(indices, *arguments)

    def normalize_to_iter_sum(self, answer: Node, asked: Expr, ranges: Node, *_: Any) -> _Claims:
        self._assume(ranges)
        yield from self.simplify(arithmetic.normalize_iter_map_to_expr(answer), asked)

    def estimate_region_upper_bound(
        self, answer: Node, region: Sequence[Node], ranges: Node, predicate: Expr, *_: Any
    ) -> _Claims:
        self._assume(ranges)
        self._given.append(self._model(predicate))
        for bound, axis in zip(answer or (), region, strict=False):
            index = tir.Var(self._model(axis.min).type, "the index")
            given = (*self._given, self._within(index, axis))
            yield ArithmeticClaim(given, self._within(index, bound), _TRUE, index)

    estimate_region_strict_bound = estimate_region_upper_bound

    def deduce_bound(
        self, answer: Node, variable: Node, condition: Expr, hints: Node, relaxed: Node
    ) -> _Claims:
        self._assume(hints)
        self._assume(relaxed)
        self._assume({variable: answer})
        yield self._holds(self._model(condition))

    def detect_linear_equation(self, answer: Node, asked: Expr, variables: Node) -> _Claims:
        if len(answer):
            value = self._model(asked)
            *factors, total = (tir.Cast(value.type, self._model(part)) for part in answer)
            terms = zip(factors, map(self._model, variables), strict=True)
            products = [
                _combined("mul", factor, tir.Cast(value.type, var)) for factor, var in terms
            ]
            yield ArithmeticClaim(tuple(self._given), value, _folded("add", [*products, total]))

    def _holds(self, condition: tir.Expr, subject: tir.Expr | None = None) -> ArithmeticClaim:
        return ArithmeticClaim(tuple(self._given), condition, _TRUE, subject or condition)

    def _assume(self, domains: Mapping[Node, Node]) -> None:
        for variable, domain in domains.items():
            self._given.append(self._within(self._model(variable), domain))

    def _within(self, value: tir.Expr, domain: Node) -> tir.Expr:
        """The condition that `value` is in a range or a set, or equals an expression."""
        match nodes.kind(domain):
            case "Range":
                start = self._model(domain.min)
                offset = _combined("sub", value, start)
                limits = [("ge", value, start), ("lt", offset, self._model(domain.extent))]
                return _all([_compared(*limit) for limit in limits])
            case "IntervalSet" if (
                str(domain.min_value) == "pos_inf" or str(domain.max_value) == "neg_inf"
            ):
                return tir.Const(BOOL, 0)
            case "IntervalSet" | "ConstIntBound":
                ends = [("ge", domain.min_value), ("le", domain.max_value)]
                finite = [(op, self._model(end)) for op, end in ends if not is_infinite(end)]
                return _all([_compared(op, value, end) for op, end in finite])
            case "ModularSet" if domain.coeff:
                rest = _combined("floormod", value, self._model(domain.coeff))
                return _compared("eq", rest, self._model(domain.base % domain.coeff))
            case "ModularSet":
                return _compared("eq", value, self._model(domain.base))
        return _compared("eq", value, self._model(domain))

    def _model(self, value: Any) -> tir.Expr:
        if isinstance(value, int):
            return tir.Const(BOOL if isinstance(value, bool) else INT64, int(value))
        if isinstance(value, float):
            return tir.Const(value_type("float32"), value)
        converted: tir.Expr = self._converter.expression(plain(value))
        return converted


def is_infinite(end: int | Expr) -> bool:
    """Whether it is the end of a set or a bound that has none."""
    if isinstance(end, tvm_ffi.Object):
        # TVM has one variable for each, but one that was saved and loaded is a copy.
        return nodes.kind(end) == "Var" and nodes.name(end) in ("pos_inf", "neg_inf")
    return bool(abs(end) >= arithmetic.ConstIntBound.POS_INF)


def _combined(op: str, a: tir.Expr, b: tir.Expr) -> tir.Binary:
    """`a op b`, in int64 if their types differ, unless `b` is a constant that fits that of `a`."""
    if isinstance(b, tir.Const) and a.type.is_integer and a.type.low <= b.value <= a.type.high:
        b = tir.Const(a.type.scalar, b.value)
    if a.type.scalar is not b.type.scalar:
        a, b = (tir.Cast(_like(x, "int64"), x) for x in (a, b))
    if b.type.lanes < a.type.lanes:
        b = tir.Broadcast(a.type, b)
    return tir.Binary(a.type, op, a, b)


def _compared(op: str, a: tir.Expr, b: tir.Expr) -> tir.Expr:
    both = _combined(op, a, b)
    return tir.Binary(_like(both, "bool"), op, both.a, both.b)


def _like(value: tir.Expr, name: str) -> ValueType:
    """The type with the elements `name` and the lanes of `value`."""
    return value_type(name if value.type.lanes == 1 else f"{name}x{value.type.lanes}")


def _all(conditions: Sequence[tir.Expr]) -> tir.Expr:
    return _folded("and", conditions) if conditions else _TRUE


def _folded(op: str, operands: Sequence[tir.Expr]) -> tir.Expr:
    return functools.reduce(lambda a, b: _combined(op, a, b), operands)
