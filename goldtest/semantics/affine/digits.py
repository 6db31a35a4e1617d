"""Splits flat addresses into digits, for which isl finds far simpler answers.

Any split tells the same addresses apart, so a poor one costs only time.
"""

from __future__ import annotations

from collections.abc import Sequence

import islpy as isl

from goldtest.semantics.affine import sets
from goldtest.semantics.affine.program import Touch


def digits_of(stores: Sequence[Touch], rank: int) -> isl.PwMultiAff:
    """From an address of `rank` coordinates to digits that need no new division in `stores`."""
    digits = []
    for axis in range(rank):
        indices = [(touch.address.get_pw_aff(axis), touch.points) for touch in stores]
        rest, weight = sets.coordinate(rank, axis), 0
        for stride in sorted({s for index, _ in indices for s in _strides(index)}, reverse=True):
            if stride > 1 and weight % stride == 0:
                if all(_divides_plainly(index, stride, points) for index, points in indices):
                    digits.append(_quotient(rest, stride))
                    rest, weight = sets.coordinate(rank, axis).mod_val(sets.number(stride)), stride
        digits.append(rest)
    return sets.function(rank, digits)


def _strides(index: isl.PwAff) -> set[int]:
    found = set()
    for _, piece in index.get_pieces():
        for kind in (sets.IN, sets.DIV):
            values = (piece.get_coefficient_val(kind, at).abs() for at in range(piece.dim(kind)))
            found |= {int(value.to_str()) for value in values if value.is_int()}
    return found


def _divides_plainly(index: isl.PwAff, stride: int, points: isl.Set) -> bool:
    return _divisions(_quotient(index, stride).gist(points)) <= _divisions(index)


def _quotient(value: isl.PwAff, divisor: int) -> isl.PwAff:
    return value.scale_down_val(sets.number(divisor)).floor()


def _divisions(value: isl.PwAff) -> int:
    return sum(piece.dim(sets.DIV) for _, piece in value.get_pieces())
