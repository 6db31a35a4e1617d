"""How a run of the interpreter is set up, and how it can end."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from typing import Literal, TypeAlias

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.implied_barriers import BarrierHistory
from goldtest.semantics.model.tir import PrimFunc

# A shape is a tuple of integers as an argument, and an int64 array as a result.
Datum: TypeAlias = "Array | np.generic | bool | int | float | str | tuple[Datum, ...] | None"

#: The ways in which a program tests something and raises an error. `assert` is TIR's.
CheckKind: TypeAlias = Literal["assert", "R.assert_op", "match_cast"]

DEFAULT_BUDGET = 100_000_000
#: A run in bulk may take so many times its budget.
BULK_FACTOR = 10


@dataclass(frozen=True)
class InterpreterSettings:
    """How to interpret.

    An operation is one node of the IR on one element. A node that is evaluated on few elements
    counts as a fixed number of them, so that `budget` bounds the time of scalar code as well.

    `wide` computes and stores all floats as float64. With `wraps`, int32 and int64 wrap around.

    `barriers` helps to decide which barriers are implied.

    `ignored` has the positions of a PrimFunc's buffers that may be left with undefined elements.

    With `spread_like`, tensors are not compact: they have gaps wherever the symbolic strides and
    offsets of that function's parameters allow them.

    A run `in_bulk` is for the results of a large program. It adds large sums of products in any
    order, and gives up as soon as a loop promises to be too long.

    A run `like_cuda` saturates casts to float8. Unless that is 0, it also picks how the approximate
    functions err.

    `observer` is given each Relax binding as it is made: its site, its name and its value. A tensor
    with an undefined element is None, and so is a function or a storage.
    """

    budget: int = DEFAULT_BUDGET
    races: bool = True
    wide: bool = False
    wraps: bool = False
    barriers: BarrierHistory = field(default_factory=BarrierHistory)
    checks_declarations: bool = False
    ignored: frozenset[int] = frozenset()
    observer: Callable[[Site, str, Datum], None] | None = None
    spread_like: PrimFunc | None = None
    in_bulk: bool = False
    like_cuda: int | None = None


class FaultKind(Enum):
    OUT_OF_BOUNDS = "out of bounds"
    UNINITIALISED = "uninitialised"
    RACE = "race"
    DIVERGENT_BARRIER = "divergent barrier"
    DEADLOCK = "deadlock"
    MISALIGNED = "misaligned address"
    DIVISION_BY_ZERO = "division by zero"
    CONSTANT_WRITTEN = "write to a constant"

    BROKEN_ASSUMPTION = "broken assumption"
    FAILED_ASSERTION = "failed assertion"
    SHAPE_MISMATCH = "shape mismatch"
    OVERFLOW = "overflow"
    BAD_SHIFT = "bad shift"
    BAD_CAST = "cast out of range"
    BAD_OPERAND = "operand out of range"


@dataclass(frozen=True)
class Site:
    """A statement or binding, by its function and its number there. None is the whole function."""

    function: str
    statement: int | None = None


@dataclass(frozen=True)
class InputDependence:
    """The parameters whose data reaches the index, divisor or condition that is at fault.

    `valid` holds the values that would do, where an element is used as an index as it is.
    """

    parameters: tuple[str, ...]
    valid: range | None = None


@dataclass(frozen=True)
class Faulted:
    """`message` is complete: it has the words of `kind`, the access and the loop values.

    `check` is set where the program itself tests something. Its error is part of what it means.
    `other` is the second place of a fault that has two.
    """

    kind: FaultKind
    message: str
    site: Site | None = None
    access: str = ""
    loops: tuple[tuple[str, int], ...] = ()
    depends_on: InputDependence | None = None
    check: CheckKind | None = None
    other: Site | None = None


@dataclass(frozen=True)
class BranchCoverage:
    """Which ways a condition went. `site` and `condition` identify it across runs.

    `reads_input` is false if it depends on loop variables and sizes alone.
    """

    site: Site
    condition: str
    was_true: bool
    was_false: bool
    reads_input: bool = True


@dataclass(frozen=True)
class Finished:
    """`arguments` are as the call left them. `branches` has the conditions that were reached.

    `printed` has a tuple of the format and the values for each `R.print` that ran, in order.
    """

    returned: Datum
    arguments: tuple[Datum, ...]
    operations: int
    notes: tuple[str, ...] = ()
    branches: tuple[BranchCoverage, ...] = ()
    printed: tuple[tuple[Datum, ...], ...] = ()
    in_bulk: bool = False


@dataclass(frozen=True)
class NotInterpreted:
    """`construct` names what cannot be run. `internal` is the traceback of a bug of ours."""

    construct: str
    site: Site | None = None
    internal: str = ""


@dataclass(frozen=True)
class OverBudget:
    """It `is_safe` if the static check has ruled out every fault that the sanitizer looks for."""

    budget: int
    is_safe: bool = False


Interpretation: TypeAlias = Finished | Faulted | NotInterpreted | OverBudget


class Stop(Exception):
    """Ends a run early. It never leaves `goldtest.semantics`."""

    def __init__(self, outcome: Faulted | NotInterpreted | OverBudget) -> None:
        super().__init__(outcome)
        self.outcome = outcome


def unsupported(construct: str) -> Stop:
    """The exception to raise for what cannot be run."""
    return Stop(NotInterpreted(construct))
