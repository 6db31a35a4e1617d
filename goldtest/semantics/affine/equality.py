"""Finds the pairs of points at which two terms are equal.

Each answer errs on one side: a pair that is left out may have equal values all the same.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import islpy as isl

from goldtest.semantics.affine import sets
from goldtest.semantics.affine.folds import OperandSet, in_any_order, in_sequence
from goldtest.semantics.affine.operations import folding_name
from goldtest.semantics.affine.pairings import (
    OperandMatch,
    inversions,
    none_of,
    one_to_one,
    shortened,
    tidy,
    widened,
    without,
)
from goldtest.semantics.affine.terms import (
    Affine,
    FloatConstant,
    Fold,
    Formula,
    InputElement,
    Lookup,
    Membership,
    Operation,
    Piecewise,
    subterms,
)

_COMMUTATIVE = ("add", "mul", "eq", "ne", "and", "or", "bitwise_and", "bitwise_or", "bitwise_xor")
# Comparing the order of operands costs the square of the number of statements that give them.
_MOST_ORDER_CHECKS = 1100


@dataclass(frozen=True)
class Leeway:
    """Whether operands may be put in another order where that changes rounding or overflow.

    With `after_overflow`, any integer will do on the right where that on the left has overflowed.
    """

    floats: bool = False
    integers: bool = False
    after_overflow: bool = False

    def __or__(self, other: Leeway) -> Leeway:
        return Leeway(self.floats or other.floats, self.integers or other.integers)

    def reorders(self, term: Formula) -> bool:
        if (name := folding_name(term)) is None:
            return False
        if term.type.kind == "float":
            return self.floats
        return self.integers or term.type.wraps or name in ("min", "max")


class TermComparison:
    """Compares terms of the input, on the left, with terms of the output.

    While it `searches`, few of the pairs are expected to be equal.
    """

    def __init__(self, leeway: Leeway, searches: bool = False) -> None:
        self._leeway = leeway
        self._searches = searches
        self._order_checks = 0

    def equal(self, a: Formula, b: Formula, pairs: isl.Map) -> isl.Map:
        """Those of `pairs` at which `b` is what `a` is."""
        if a.type is not b.type and not (isinstance(a, Affine) and isinstance(b, Affine)):
            return none_of(pairs)
        if isinstance(a, Piecewise):
            return _joined(pairs, [self._case(t, b, pairs.intersect_domain(s)) for s, t in a.cases])
        if isinstance(b, Piecewise):
            return _joined(pairs, [self._case(a, t, pairs.intersect_range(s)) for s, t in b.cases])
        found = self._in_same_form(a, b, pairs)
        if found is pairs or (self._searches and not found.is_empty()):
            return found
        for term in (a, b):
            if (name := folding_name(term)) and self._leeway.reorders(term):
                if (reordered := self._reordered(name, a, b, pairs)) is not None:
                    return self._settled(pairs, found.union(reordered))
        return found

    def unequal(self, a: Formula, b: Formula, pairs: isl.Map) -> isl.Map:
        """The rest of `pairs`."""
        found = self.equal(a, b, pairs)
        return none_of(pairs) if found is pairs else pairs.subtract(found)

    def _case(self, a: Formula, b: Formula, pairs: isl.Map) -> tuple[isl.Map, isl.Map]:
        return pairs, pairs if pairs.is_empty() else self.equal(a, b, pairs)

    def _settled(self, pairs: isl.Map, found: isl.Map) -> isl.Map:
        """`found`, as the very object `pairs` if it has all of them."""
        return pairs if not self._searches and pairs.is_subset(found) else found

    def _in_same_form(self, a: Formula, b: Formula, pairs: isl.Map) -> isl.Map:
        match a, b:
            case FloatConstant(), FloatConstant():
                return pairs if _is_same_float(a.value, b.value) else none_of(pairs)
            case InputElement(), InputElement() if a.tensor == b.tensor:
                left, right = isl.Map.from_multi_aff(a.indices), isl.Map.from_multi_aff(b.indices)
                return self._settled(pairs, pairs.intersect(left.apply_range(right.reverse())))
            case Affine(), Affine():
                return self._unless_overflowed(a, b, pairs, a.value.eq_map(b.value))
            case Membership(), Membership():
                both = isl.Map.from_domain_and_range(a.points, b.points)
                neither = isl.Map.from_domain_and_range(
                    a.points.complement(), b.points.complement()
                )
                return self._unless_overflowed(a, b, pairs, both.union(neither))
            case Operation(), Operation() if a.name == b.name and len(a.operands) == len(
                b.operands
            ):
                return self._operations(a, b, pairs)
            case Lookup(), Lookup() if len(a.keys) == len(b.keys):
                return self._lookups(a, b, pairs)
            case (Fold() as fold, _) | (_, Fold() as fold) if not self._leeway.reorders(fold):
                return self._in_same_order(fold.name, a, b, pairs)
        return none_of(pairs)

    def _unless_overflowed(
        self, a: Affine | Membership, b: Affine | Membership, pairs: isl.Map, equal: isl.Map
    ) -> isl.Map:
        found = pairs.intersect(equal)
        if b.overflows is not None:
            found = found.subtract_range(b.overflows)
        if a.overflows is not None:
            found = found.subtract_domain(a.overflows)
            poisoned = pairs.intersect_domain(a.overflows)
            if self._leeway.after_overflow:
                found = found.union(poisoned)
            elif b.overflows is not None:
                found = found.union(poisoned.intersect_range(b.overflows))
        return self._settled(pairs, found)

    def all_equal(
        self, left: Sequence[Formula], right: Sequence[Formula], pairs: isl.Map
    ) -> isl.Map:
        """Compares terms place by place, and the simplest first, as those narrow a search most."""
        for a, b in sorted(zip(left, right, strict=True), key=lambda pair: _cost(pair[0])):
            found = self.equal(a, b, pairs)
            if found is not pairs and found.is_empty():
                return found
            pairs = found
        return pairs

    def _operations(self, a: Operation, b: Operation, pairs: isl.Map) -> isl.Map:
        if [t.type for t in a.operands] != [t.type for t in b.operands]:
            return none_of(pairs)
        found = self.all_equal(a.operands, b.operands, pairs)
        commutes = a.name in _COMMUTATIVE or (a.name != "sub" and self._leeway.reorders(a))
        if found is pairs or not commutes or (self._searches and not found.is_empty()):
            return found
        return self._settled(
            pairs, found.union(self.all_equal(a.operands, b.operands[::-1], pairs))
        )

    def _lookups(self, a: Lookup, b: Lookup, pairs: isl.Map) -> isl.Map:
        """Equal keys, and tables that are equal at each value that keys can have."""
        if [key.type for key in a.keys] != [key.type for key in b.keys]:
            return none_of(pairs)
        pairs = self.all_equal(a.keys, b.keys, pairs)
        ranks = pairs.dim(sets.IN), pairs.dim(sets.OUT)
        wider = pairs.add_dims(sets.IN, len(a.keys)).add_dims(sets.OUT, len(a.keys))
        for offset in range(len(a.keys)):
            wider = wider.equate(sets.IN, ranks[0] + offset, sets.OUT, ranks[1] + offset)
        inside = wider.intersect_domain(a.inside)
        # Outside its table the input has a stray load, and then the output has to have one too.
        unequal = inside.subtract(self.equal(a.body, b.body, inside).intersect_range(b.inside))
        unequal = unequal.union(wider.intersect_range(b.inside).subtract_domain(a.inside))
        return without(pairs, [unequal])

    def _in_same_order(self, name: str, a: Formula, b: Formula, pairs: isl.Map) -> isl.Map:
        left = in_sequence(name, a, pairs.dim(sets.IN))
        right = in_sequence(name, b, pairs.dim(sets.OUT))
        if left is None or right is None or self._order_checks > _MOST_ORDER_CHECKS:
            return none_of(pairs)
        pairs = self.equal(left[0], right[0], pairs)
        if pairs.is_empty():
            return pairs
        matches, unmatched = self._matched(left[1], right[1], pairs, may_repeat=False)
        self._order_checks += len(matches) ** 2
        if self._order_checks > _MOST_ORDER_CHECKS:
            return none_of(pairs)
        return without(pairs, [*unmatched, *inversions(matches, pairs)])

    def _reordered(self, name: str, a: Formula, b: Formula, pairs: isl.Map) -> isl.Map | None:
        """Compares two multisets of operands. None if that is no more than was tried."""
        left = in_any_order(name, a, sets.universe(pairs.dim(sets.IN)))
        right = in_any_order(name, b, sets.universe(pairs.dim(sets.OUT)))
        if _are_plain(name, a, left) and _are_plain(name, b, right):
            return None
        _, unmatched = self._matched(left, right, pairs, may_repeat=name in ("min", "max"))
        return without(pairs, unmatched)

    def _matched(
        self, left: list[OperandSet], right: list[OperandSet], pairs: isl.Map, may_repeat: bool
    ) -> tuple[list[OperandMatch], list[isl.Map]]:
        """Pairs off equal operands, and gives the pairs of points that have some left over."""
        ranks = pairs.dim(sets.IN), pairs.dim(sets.OUT)
        wanted = {x: widened(pairs, x.rank, ranks[1]).intersect_domain(x.points) for x in left}
        offered = {y: widened(pairs, ranks[0], y.rank).intersect_range(y.points) for y in right}
        matches = []
        for x, y in itertools.product(left, right):
            if may_repeat:
                candidates = widened(pairs, x.rank, y.rank).intersect_domain(x.points)
                candidates = candidates.intersect_range(y.points)
            elif wanted[x].plain_is_empty() or offered[y].plain_is_empty():
                continue
            else:
                candidates = widened(wanted[x], x.rank, y.rank)
                candidates = candidates.intersect(widened(offered[y], x.rank, y.rank))
            if candidates.is_empty():
                continue
            searches = self._searches or (x.rank, y.rank) != ranks
            found = TermComparison(self._leeway, searches).equal(x.value, y.value, candidates)
            if not may_repeat:
                found = one_to_one(found, ranks)
            if not found.is_empty():
                matches.append(OperandMatch(x, y, found))
                wanted[x] = tidy(wanted[x].subtract(shortened(found, x.rank, ranks[1])))
                offered[y] = tidy(offered[y].subtract(shortened(found, ranks[0], y.rank)))
        return matches, [*wanted.values(), *offered.values()]


def _are_plain(name: str, term: Formula, operands: list[OperandSet]) -> bool:
    """Whether `operands` are just the two that `term` is written with."""
    if not isinstance(term, Operation) or term.name != name:
        return False
    is_whole = all(each.points.plain_is_universe() for each in operands)
    return is_whole and tuple(each.value for each in operands) == term.operands


def _joined(pairs: isl.Map, cases: list[tuple[isl.Map, isl.Map]]) -> isl.Map:
    """The equal pairs of all cases. Each case is its pairs, and those that are equal."""
    if all(asked is found for asked, found in cases):
        return pairs
    whole = none_of(pairs)
    for _, found in cases:
        whole = whole.union(found)
    return whole.coalesce()


def _is_same_float(a: float, b: float) -> bool:
    return (a == b and math.copysign(1, a) == math.copysign(1, b)) or (a != a and b != b)


def _cost(term: Formula) -> int:
    return sum(10 if isinstance(t, Fold | Piecewise) else 1 for t in subterms(term))
