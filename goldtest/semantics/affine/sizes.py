"""Says which sizes a proof is about."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import islpy as isl

from goldtest.semantics.affine import sets
from goldtest.semantics.affine.calls import size_of
from goldtest.semantics.affine.operations import WHOLE, constant_of, integer, most_elements
from goldtest.semantics.affine.sets import OutOfReach
from goldtest.semantics.affine.terms import Affine
from goldtest.semantics.model import tir, walk


@dataclass(frozen=True)
class SizeRequest:
    """`named` has the values that the user asks for, and `bounds` the declared limits."""

    named: Mapping[str, Sequence[int]]
    bounds: Mapping[str, tuple[int, int]]


def all_sizes(
    names: Mapping[tir.Var, str],
    shapes: Sequence[Sequence[tir.Expr]],
    temporaries: Iterable[Sequence[tir.Expr]],
    request: SizeRequest,
) -> tuple[dict[tir.Var, Affine], isl.Set]:
    """The variables as functions of the sizes, and the set of the sizes.

    A variable that is not named in the request has all values of its type. If it is a factor of
    an extent of `shapes`, they are positive. No shape, nor one of `temporaries`, has over
    `most_elements`.
    """
    if len(set(names.values())) < len(names):
        raise OutOfReach("two sizes with one name")
    in_shapes = {expr for shape in shapes for expr in walk.subexpressions(*shape)}
    factors = {factor for shape in shapes for extent in shape for factor in _factors(extent)}
    integers, sizes = {}, sets.universe(0)
    for var, name in names.items():
        if name in request.named:
            runs = runs_of(request.named[name])
        else:
            is_size = var in factors
            low, high = (1, most_elements(var.type)) if is_size else (var.type.low, var.type.high)
            declared = request.bounds.get(name, (low, high))
            runs = [(max(low, declared[0]), min(high, declared[1]))]
        low, high = runs[0][0], runs[-1][1]
        if not var.type.low <= low <= high <= var.type.high:
            raise OutOfReach(f"no value of {name} that fits its type and its bounds")
        if low == high:
            integers[var] = integer(var.type, low, 0)
        else:
            integers[var] = Affine(var.type, sets.size(name), low, high)
            sizes = sizes.intersect(
                sets.union(0, (_between(sets.size(name), *run) for run in runs))
            )
    free = {var for var, name in names.items() if name not in request.named and var in in_shapes}
    for shape in shapes:
        sizes = sizes.intersect(_within_index_type(shape, 0, free, integers, sizes))
    for shape in temporaries:
        # A temporary of negative length is empty, and the function is still defined.
        sizes = sizes.intersect(_within_index_type(shape, WHOLE.low, free, integers, sizes))
    return {var: _tightened(value, sizes) for var, value in integers.items()}, sizes.coalesce()


def _factors(extent: tir.Expr) -> list[tir.Expr]:
    is_product = isinstance(extent, tir.Binary) and extent.op == "mul"
    if is_product or isinstance(extent, tir.Cast):
        return [factor for operand in walk.operands(extent) for factor in _factors(operand)]
    return [extent]


def _within_index_type(
    shape: Sequence[tir.Expr],
    least: int,
    free: set[tir.Var],
    integers: Mapping[tir.Var, Affine],
    sizes: isl.Set,
) -> isl.Set:
    """Sizes among which are all at which the shape is small enough, with no axis below `least`."""
    found = sets.universe(0)
    try:
        extents = [size_of(_widely(expr), integers, sizes) for expr in shape]
    except OutOfReach:
        return found
    known = math.prod(max(constant_of(extent) or 1, 1) for extent in extents)
    for expr, extent in zip(shape, extents, strict=True):
        if free & set(walk.subexpressions(expr)):
            found = found.intersect(
                _between(extent.value, least, most_elements(expr.type) // known)
            )
    return found


def _widely(expr: tir.Expr) -> tir.Expr:
    """An expression of integers, computed in a type that nothing overflows."""
    if isinstance(expr, tir.Binary) and not expr.type.wraps:
        return tir.Binary(WHOLE, expr.op, _widely(expr.a), _widely(expr.b))
    return tir.Cast(WHOLE, expr)


def _tightened(term: Affine, sizes: isl.Set) -> Affine:
    if sizes.is_empty():
        raise OutOfReach("no sizes that fit the index types")
    low, high = sets.least_value(term.value, sizes), -sets.least_value(term.value.neg(), sizes)
    return Affine(term.type, term.value, low, high)


def _between(value: isl.PwAff, low: int, high: int) -> isl.Set:
    return value.ge_set(sets.constant(0, low)).intersect(value.le_set(sets.constant(0, high)))


def runs_of(values: Sequence[int]) -> list[tuple[int, int]]:
    """The first and the last of each stretch of numbers in a row."""
    runs: list[tuple[int, int]] = []
    for value in sorted(set(values)):
        first = runs.pop()[0] if runs and runs[-1][1] == value - 1 else value
        runs.append((first, value))
    return runs
