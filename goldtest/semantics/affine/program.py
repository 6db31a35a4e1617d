"""A PrimFunc as statements, each with the set of its instances and what those access."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import islpy as isl

from goldtest.semantics.affine import sets
from goldtest.semantics.affine.products import MixedRadix
from goldtest.semantics.affine.terms import Affine, Formula
from goldtest.semantics.model import tir
from goldtest.semantics.outcome import FaultKind


@dataclass(frozen=True)
class Coordinate:
    """A part of a time that is the instance's coordinate at `position`."""

    position: int


# Times are ordered as tuples are. A number is a place in the text.
Time: TypeAlias = tuple[int | Coordinate, ...]


@dataclass(eq=False)
class Region:
    """Memory of one name. An address is an instance's coordinates at `copy`, and then indices.

    If it `is_exchanged`, it stands for values that threads hand to each other without a barrier.
    Copies that differ only in the coordinates `reused` lie in the same memory, one after another.
    """

    buffer: tir.Buffer
    copy: tuple[int, ...] = ()
    is_exchanged: bool = False
    reused: tuple[int, ...] = ()
    loads: list[Touch] = field(default_factory=list)
    stores: list[StoreStatement] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class KernelGrid:
    """A kernel. Its `threads` have `outer` coordinates, then those of the block and the thread.

    `fused` has the variable of each loop over blocks that takes several coordinates.
    `implied` has the scopes of memory around whose stores there are barriers that are not written.
    """

    outer: int
    axes: dict[str, int]
    threads: isl.Set
    fused: dict[tir.For, MixedRadix]
    implied: frozenset[str]
    barriers: list[Place] = field(default_factory=list)

    def positions(self, prefix: str) -> list[int]:
        return [position for name, position in self.axes.items() if name.startswith(prefix)]


@dataclass(frozen=True, eq=False)
class Place:
    """Where and when something runs. An instance is the iteration numbers of the loops around it.

    `loops` has those loops, with their coordinates. Threads run in step, so the coordinates in
    `in_step` come last in time. `in_turn` has a block that runs for one thread after another,
    and the coordinates of those threads. Unless it `is_certain`, data decides whether it runs.
    """

    instances: isl.Set
    time: Time = ()
    loops: tuple[tuple[tir.For, int | None], ...] = ()
    in_step: tuple[int, ...] = ()
    launch: KernelGrid | None = None
    in_turn: tuple[object, tuple[int, ...]] | None = None
    is_certain: bool = True
    statement: int | None = None

    @property
    def rank(self) -> int:
        return sets.rank_of(self.instances)

    @property
    def full_time(self) -> Time:
        return (*self.time, *map(Coordinate, self.in_step))


@dataclass(eq=False)
class Touch:
    """A load or a store. `points` has the instances at which it is in bounds.

    An index that is not affine is a further coordinate of `points`, which may have any value.
    """

    place: Place
    region: Region
    points: isl.Set
    address: isl.PwMultiAff
    is_in_bounds: bool = True

    @cached_property
    def relation(self) -> isl.Map:
        """From each point to its address."""
        return isl.Map.from_pw_multi_aff(self.address).intersect_domain(self.points)


@dataclass(frozen=True, eq=False)
class LoadedValue(Formula):
    """What a load gives, where the further coordinates of its points have the values `keys`."""

    touch: Touch
    keys: tuple[Formula, ...] = ()


@dataclass(eq=False)
class StoreStatement:
    """A store. Unless `is_ordered`, its instances accumulate in an order that is not their own."""

    touch: Touch
    value: Formula
    is_ordered: bool = True


@dataclass(frozen=True, eq=False)
class PossibleFault:
    """A fault that may happen at `points`, and does if it `is_certain`.

    A point is one instance of each of `places`, one after another.
    """

    kind: FaultKind
    places: tuple[Place, ...]
    points: isl.Set
    is_certain: bool = False


@dataclass(frozen=True, eq=False)
class Requirement:
    """Values that depend on data, and that have to be defined at each instance of `place`.

    A point of `forbidden` is an instance and then values that they must not have there. `use`
    says what they are, as in "an index".
    """

    use: str
    place: Place
    values: tuple[Formula, ...]
    forbidden: isl.Set
    is_certain: bool


@dataclass(eq=False)
class AffineProgram:
    """`parameters` has the region of each parameter that is not an integer, by its position.

    `results` loads each element of such a parameter after the last statement. If it
    `counts_on_index_types`, it is right only if each parameter's elements can be counted in the
    type of its extents.
    """

    function: tir.PrimFunc
    sizes: isl.Set
    integers: Mapping[tir.Var, Affine]
    parameters: dict[int, Region] = field(default_factory=dict)
    results: dict[int, Touch] = field(default_factory=dict)
    regions: list[Region] = field(default_factory=list)
    hazards: list[PossibleFault] = field(default_factory=list)
    requirements: list[Requirement] = field(default_factory=list)
    counts_on_index_types: bool = False


def earlier(first: Time, first_rank: int, second: Time, second_rank: int) -> isl.Map:
    """From each point to the points that come after it, given the times of both."""
    tied = isl.Map.from_domain_and_range(sets.universe(first_rank), sets.universe(second_rank))
    found = isl.Map.empty(tied.get_space())
    for a, b in zip(first, second, strict=False):
        if isinstance(a, Coordinate) and isinstance(b, Coordinate):
            found = found.union(tied.order_lt(sets.IN, a.position, sets.OUT, b.position))
            tied = tied.equate(sets.IN, a.position, sets.OUT, b.position)
        elif a != b:
            assert isinstance(a, int) and isinstance(b, int)
            return found.union(tied) if a < b else found
    return found


def time_function(time: Time, rank: int, length: int) -> isl.MultiAff:
    """From a point to its time, with zeros up to `length` coordinates."""
    parts = [
        sets.coordinate(rank, part.position)
        if isinstance(part, Coordinate)
        else sets.constant(rank, part)
        for part in (*time, *[0] * (length - len(time)))
    ]
    return sets.function(rank, parts).as_multi_aff()
