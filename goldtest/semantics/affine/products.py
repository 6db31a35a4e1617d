"""Takes apart integers that are not affine just because a symbolic size is a factor in them.

A flattened index such as `i * n + j` is divided by the extents of its buffer, which gives back
affine indices.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import islpy as isl

from goldtest.semantics.affine import sets
from goldtest.semantics.affine.operations import WHOLE, apply, constant_of, integer, whole
from goldtest.semantics.affine.sets import OutOfReach
from goldtest.semantics.affine.terms import Affine, Formula, Operation, subterms
from goldtest.semantics.model.types import ValueType


@dataclass(frozen=True)
class Product:
    """A number times factors, none of which is a constant."""

    number: int
    factors: tuple[Affine, ...] = ()


def is_polynomial(term: Formula) -> bool:
    """Whether `term` only adds and multiplies affine integers, in a type that does not wrap."""
    return all(
        (isinstance(t, Affine) and t.overflows is None)
        or (isinstance(t, Operation) and t.name in ("add", "mul") and not t.type.wraps)
        for t in subterms(term)
    )


def products_of(term: Formula) -> list[Product]:
    """A polynomial as a sum of products."""
    if isinstance(term, Affine):
        number = constant_of(term)
        return [Product(1, (term,)) if number is None else Product(number)]
    assert isinstance(term, Operation)
    left, right = map(products_of, term.operands)
    if term.name == "add":
        return left + right
    return [Product(a.number * b.number, a.factors + b.factors) for a in left for b in right]


def affine_sum(products: Sequence[Product], where: isl.Set) -> Affine:
    total = integer(WHOLE, 0, sets.rank_of(where))
    for product in products:
        value = integer(WHOLE, product.number, sets.rank_of(where))
        for factor in product.factors:
            value = whole("mul", value, factor, where)
        total = whole("add", total, value, where)
    return total


def divided(
    products: Sequence[Product], divisor: Affine, where: isl.Set
) -> tuple[list[Product], Affine]:
    """A quotient and a remainder. That by a symbolic divisor may be negative, or too large."""
    quotient, rest = [], []
    for product in products:
        part = _exact_quotient(product, divisor, where)
        if part is None:
            rest.append(product)
        else:
            quotient.append(part)
    remainder = affine_sum(rest, where)
    if constant_of(divisor) is None:
        return quotient, remainder
    quotient += products_of(whole("floordiv", remainder, divisor, where))
    return quotient, whole("floormod", remainder, divisor, where)


def _exact_quotient(product: Product, divisor: Affine, where: isl.Set) -> Product | None:
    number = constant_of(divisor)
    if number is not None and number > 0 and product.number % number == 0:
        return Product(product.number // number, product.factors)
    for position, factor in enumerate(product.factors):
        others = product.factors[:position] + product.factors[position + 1 :]
        if number is None:
            times = factor.high // max(divisor.high, 1)
            if where.is_subset(factor.value.eq_set(divisor.value.scale_val(sets.number(times)))):
                return Product(product.number * times, others)
        elif number > 0 and others:
            by = integer(WHOLE, number // math.gcd(number, product.number), sets.rank_of(where))
            if where.is_subset(whole("floormod", factor, by, where).value.zero_set()):
                smaller = whole("floordiv", factor, by, where)
                return Product(product.number * by.low // number, (*others, smaller))
    return None


def indices_of(term: Formula, shape: Sequence[Affine], where: isl.Set) -> list[Affine]:
    """Indices into `shape` whose flat position is the polynomial. They may be out of bounds."""
    products, indices = products_of(term), []
    for extent in reversed(shape[1:]):
        products, index = divided(products, extent, where)
        indices.append(index)
    return [affine_sum(products, where), *reversed(indices)]


def _per_element(term: Formula, shape: Sequence[Affine], where: isl.Set) -> Fraction | None:
    """A polynomial divided by the number of elements of a shape, if that is a plain number."""
    product, *others = products_of(term)
    for extent in shape:
        quotient = product if constant_of(extent) else _exact_quotient(product, extent, where)
        if quotient is None or extent.low < 1:
            return None
        product = quotient
    count = math.prod(constant_of(extent) or 1 for extent in shape)
    return None if others or product.factors else Fraction(product.number, count)


def is_count_of(term: Formula, shape: Sequence[Affine], where: isl.Set) -> bool:
    """Whether a polynomial is the number of elements of a shape."""
    return is_polynomial(term) and _per_element(term, shape, where) == 1


def is_within_count(term: Formula, shape: Sequence[Affine], where: isl.Set) -> bool:
    """Whether a polynomial is at most the number of elements of a shape, by its last axes."""
    known = [extent for extent in shape if constant_of(extent)]
    symbolic = [extent for extent in shape if not constant_of(extent)]
    shares = (_per_element(term, [*known, *symbolic[n:]], where) for n in range(len(symbolic)))
    return any(share is not None and 0 <= share <= 1 for share in shares)


@dataclass(frozen=True)
class MixedRadix:
    """The variable of a fused loop, as the indices into `shape` of which it is the position."""

    indices: tuple[Affine, ...]
    shape: tuple[Affine, ...]

    def split(self, divisor: Formula, where: isl.Set) -> tuple[MixedRadix, MixedRadix] | None:
        """The quotient and the remainder, if `divisor` counts the elements of the last axes."""
        for axis in range(1, len(self.shape)):
            if is_count_of(divisor, self.shape[axis:], where):
                first = MixedRadix(self.indices[:axis], self.shape[:axis])
                return first, MixedRadix(self.indices[axis:], self.shape[axis:])
        return None

    def value(self, kind: ValueType, where: isl.Set) -> Formula:
        total = apply("cast", kind, self.indices[:1], where)
        for index, extent in zip(self.indices[1:], self.shape[1:], strict=True):
            digit, radix = (apply("cast", kind, [each], where) for each in (index, extent))
            total = apply("add", kind, [apply("mul", kind, [total, radix], where), digit], where)
        return total


def unbounded_parts(term: Formula, where: isl.Set) -> list[Formula]:
    """The parts of a polynomial that may be greater than it, as their cofactor may be 0."""
    if isinstance(term, Affine):
        if term.low < 0 and not where.is_subset(term.value.nonneg_set()):
            raise OutOfReach("a flattened index with a part that may be negative")
        return []
    assert isinstance(term, Operation)
    found = [part for operand in term.operands for part in unbounded_parts(operand, where)]
    for operand, other in (term.operands, term.operands[::-1]):
        is_positive = all(t.low > 0 for t in subterms(other) if isinstance(t, Affine))
        if term.name == "mul" and isinstance(operand, Operation) and not is_positive:
            found.append(operand)
    return found
