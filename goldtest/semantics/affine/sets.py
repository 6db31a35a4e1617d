"""Builds isl's sets and functions, and bounds the work that isl may do.

A point is a tuple of integers without names, such as the iteration numbers of some loops. The
symbolic sizes are isl's parameters.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache

import islpy as isl

IN, OUT, SET, PARAM = isl.dim_type.in_, isl.dim_type.out, isl.dim_type.set, isl.dim_type.param
DIV = isl.dim_type.div
_CONTEXT = isl.DEFAULT_CONTEXT
# What one of isl's own operations costs, in those of the interpreter.
_COST_OF_AN_OPERATION = 50


class OutOfReach(Exception):
    """The program has something that this prover does not fully understand."""


@contextmanager
def limited_to(operations: int) -> Iterator[None]:
    """Raises OutOfReach once isl has worked about as long as the interpreter would on so many."""
    _CONTEXT.reset_operations()
    _CONTEXT.set_max_operations(max(operations // _COST_OF_AN_OPERATION, 1))
    try:
        yield
        # This raises if the limit was passed, even where isl has let the error go by.
        isl.Space.set_alloc(_CONTEXT, 0, 0)
    except isl.Error as error:
        if "maximal number of operations" not in str(error):
            raise
        raise OutOfReach("indices that are too intricate for the budget") from None
    finally:
        _CONTEXT.set_max_operations(0)


@cache
def universe(rank: int) -> isl.Set:
    """All points with `rank` coordinates."""
    return isl.Set.universe(isl.Space.set_alloc(_CONTEXT, 0, rank))


def nothing(rank: int) -> isl.Set:
    return isl.Set.empty(universe(rank).get_space())


def rank_of(points: isl.Set) -> int:
    return points.dim(SET)


def number(value: int) -> isl.Val:
    return isl.Val.read_from_str(_CONTEXT, str(value))


def constant(rank: int, value: int) -> isl.PwAff:
    return isl.PwAff.from_aff(isl.Aff.val_on_domain(_local_space(rank), number(value)))


def coordinate(rank: int, position: int) -> isl.PwAff:
    return isl.PwAff.var_on_domain(_local_space(rank), SET, position)


def size(name: str) -> isl.PwAff:
    """The symbolic size `name`, as a function of the point with no coordinates."""
    space = isl.Space.set_alloc(_CONTEXT, 1, 0).set_dim_name(PARAM, 0, name)
    return isl.PwAff.var_on_domain(isl.LocalSpace.from_space(space), PARAM, 0)


def _local_space(rank: int) -> isl.LocalSpace:
    return isl.LocalSpace.from_space(universe(rank).get_space())


def widened(points: isl.Set, rank: int) -> isl.Set:
    """The points with `rank` coordinates whose first ones are in `points`."""
    return points.add_dims(SET, rank - rank_of(points))


def shortened(points: isl.Set, rank: int) -> isl.Set:
    """The first `rank` coordinates of the points."""
    return points.project_out(SET, rank, rank_of(points) - rank)


def sizes_of(points: isl.Set) -> isl.Set:
    """The sizes at which there is a point."""
    return shortened(points, 0)


def union(rank: int, parts: Iterable[isl.Set]) -> isl.Set:
    whole = nothing(rank)
    for part in parts:
        whole = whole.union(part)
    return whole


def function(rank: int, results: Sequence[isl.PwAff]) -> isl.PwMultiAff:
    """The function from points of `rank` coordinates to the tuple of `results`."""
    whole = isl.PwMultiAff.from_domain(universe(rank))
    for result in results:
        whole = whole.flat_range_product(isl.PwMultiAff.from_pw_aff(result))
    return whole


@cache
def picking(rank: int, positions: Sequence[int]) -> isl.MultiAff:
    """The function that keeps the coordinates at `positions`, which is a tuple or a range."""
    whole = isl.MultiAff.zero(isl.Space.alloc(_CONTEXT, 0, rank, 0))
    for position in positions:
        result = isl.Aff.var_on_domain(_local_space(rank), SET, position)
        whole = whole.flat_range_product(isl.MultiAff.from_aff(result))
    return whole


def identity(rank: int) -> isl.MultiAff:
    return picking(rank, range(rank))


def simplified(function: isl.PwMultiAff, points: isl.Set) -> isl.PwMultiAff:
    """A function that is the same on `points`, without the divisions that those decide."""
    return function.gist(points) if function.involves_locals() else function


def pieces(piecewise: isl.PwMultiAff) -> list[tuple[isl.Set, isl.MultiAff]]:
    found: list[tuple[isl.Set, isl.MultiAff]] = []
    piecewise.foreach_piece(lambda where, piece: found.append((where, piece)))
    return found


def least_point(points: isl.Set) -> tuple[dict[str, int], tuple[int, ...]]:
    """The least sizes at which there is a point, and the least point there.

    Sizes are ordered by the sum of their magnitudes. There has to be a point.
    """
    names = [points.get_dim_name(PARAM, index) or "" for index in range(points.dim(PARAM))]
    flat = points.move_dims(SET, 0, PARAM, 0, len(names))
    rank = rank_of(flat)
    total = constant(rank, 0)
    for index in range(len(names)):
        total = total.add(coordinate(rank, index).max(coordinate(rank, index).neg()))
    flat = flat.intersect(total.eq_set(constant(rank, least_value(total, flat))))
    values = []
    for index in range(rank):
        values.append(least_value(coordinate(rank, index), flat))
        flat = flat.fix_val(SET, index, number(values[-1]))
    return dict(zip(names, values, strict=False)), tuple(values[len(names) :])


def at_sizes(points: isl.Set, sizes: Mapping[str, int]) -> isl.Set:
    for name, value in sizes.items():
        points = points.intersect_params(size(name).eq_set(constant(0, value)).params())
    return points


def least_value(value: isl.PwAff, points: isl.Set) -> int:
    """The least that `value` is on the points, at any size."""
    least = value.intersect_domain(points).min_val()
    if not least.is_int():
        raise OutOfReach("an index without a bound")
    return int(least.to_str())


def box(points: isl.Set) -> list[range]:
    """The range of each coordinate. There has to be a point."""
    rank = rank_of(points)
    values = [coordinate(rank, index) for index in range(rank)]
    return [range(least_value(v, points), 1 - least_value(v.neg(), points)) for v in values]


def within(points: isl.Set, position: int, values: range) -> isl.Set:
    """The points whose coordinate at `position` is one of `values`."""
    points = points.lower_bound_val(SET, position, number(values.start))
    return points.upper_bound_val(SET, position, number(values.stop - 1))
