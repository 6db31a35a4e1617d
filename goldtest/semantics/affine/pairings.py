"""Relations between the points of two terms, and between the operands of two folds there."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import islpy as isl

from goldtest.semantics.affine import sets
from goldtest.semantics.affine.folds import OperandSet


@dataclass(frozen=True)
class OperandMatch:
    """`pairs` pairs operands of `left` one to one with equal operands of `right`."""

    left: OperandSet
    right: OperandSet
    pairs: isl.Map


def one_to_one(found: isl.Map, ranks: tuple[int, int]) -> isl.Map:
    """`found`, or a part of it, in which no operand has two partners at one pair of points."""
    if found.is_empty() or _is_one_to_one(found, ranks):
        return found
    # Operands that repeat are paired by their own coordinates, from the last on.
    last = found.dim(sets.IN) - 1, found.dim(sets.OUT) - 1
    for back in range(min(last[0] - ranks[0], last[1] - ranks[1]) + 1):
        narrower = found.equate(sets.IN, last[0] - back, sets.OUT, last[1] - back)
        if narrower.domain().is_equal(found.domain()):
            found = narrower
            if _is_one_to_one(found, ranks):
                return found
    return none_of(found)


def _is_one_to_one(found: isl.Map, ranks: tuple[int, int]) -> bool:
    """Asks for two partners side by side, since isl is slow to project coordinates out."""
    for relation, shared in ((found, ranks[1]), (found.reverse(), ranks[0])):
        own = relation.dim(sets.OUT) - shared
        twice = relation.add_dims(sets.OUT, own).intersect(
            relation.insert_dims(sets.OUT, shared, own)
        )
        for position in range(shared, shared + own):
            if not twice.order_lt(sets.OUT, position, sets.OUT, position + own).is_empty():
                return False
            twice = twice.equate(sets.OUT, position, sets.OUT, position + own)
    return True


def inversions(matches: list[OperandMatch], pairs: isl.Map) -> Iterator[isl.Map]:
    """The pairs of points at which two operands are in another order on the right."""
    ranks = pairs.dim(sets.IN), pairs.dim(sets.OUT)
    lengths = [
        max(getattr(m, side).time.dim(sets.OUT) for m in matches)
        for side in ("left", "right")
        if matches
    ]
    for first, second in itertools.product(matches, repeat=2):
        # A point is a pair of points, and then the further coordinates of all four operands.
        rank = sum(ranks)
        positions = []
        for each, side in ((first.left, 0), (first.right, 1), (second.left, 0), (second.right, 1)):
            own = range(ranks[0]) if side == 0 else range(ranks[0], sum(ranks))
            positions.append((*own, *range(rank, rank + each.rank - ranks[side])))
            rank += each.rank - ranks[side]
        points = sets.universe(rank)
        for match, both in (
            (first, positions[0] + positions[1]),
            (second, positions[2] + positions[3]),
        ):
            points = points.intersect(
                match.pairs.wrap().flatten().preimage_multi_aff(sets.picking(rank, both))
            )
        times = [
            _padded(each.time, lengths[number % 2]).pullback_multi_aff(
                sets.picking(rank, positions[number])
            )
            for number, each in enumerate((first.left, first.right, second.left, second.right))
        ]
        points = points.intersect(_precedes(times[0], times[2]))
        points = points.intersect(_precedes(times[3], times[1]))
        if not points.is_empty():
            flat = isl.Map.from_range(sets.shortened(points, sum(ranks)))
            yield flat.move_dims(sets.IN, 0, sets.OUT, 0, ranks[0])


def _precedes(first: isl.MultiAff, second: isl.MultiAff) -> isl.Set:
    first = first.align_params(second.get_space())
    return first.lex_lt_set(second.align_params(first.get_space()))


def _padded(time: isl.MultiAff, length: int) -> isl.MultiAff:
    rank = time.dim(sets.IN)
    zeros = sets.function(rank, [sets.constant(rank, 0)] * (length - time.dim(sets.OUT)))
    return time.flat_range_product(zeros.as_multi_aff())


def widened(pairs: isl.Map, left: int, right: int) -> isl.Map:
    wider = pairs.add_dims(sets.IN, left - pairs.dim(sets.IN))
    return wider.add_dims(sets.OUT, right - pairs.dim(sets.OUT))


def shortened(pairs: isl.Map, left: int, right: int) -> isl.Map:
    shorter = pairs.project_out(sets.IN, left, pairs.dim(sets.IN) - left)
    return shorter.project_out(sets.OUT, right, pairs.dim(sets.OUT) - right)


def tidy(pairs: isl.Map) -> isl.Map:
    return none_of(pairs) if pairs.is_empty() else pairs.coalesce()


def none_of(pairs: isl.Map) -> isl.Map:
    return isl.Map.empty(pairs.get_space())


def without(pairs: isl.Map, failures: list[isl.Map]) -> isl.Map:
    """The pairs that are not the first coordinates of any of `failures`."""
    for failure in failures:
        if not failure.is_empty():
            pairs = pairs.subtract(shortened(failure, pairs.dim(sets.IN), pairs.dim(sets.OUT)))
    return pairs
