"""How a proof is set up, and how it can end."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from goldtest.numeric import trees
from goldtest.numeric.dtypes import is_float
from goldtest.semantics.affine.sizes import runs_of
from goldtest.semantics.implied_barriers import BarrierHistory
from goldtest.semantics.outcome import CheckKind, Datum, Faulted

DEFAULT_PROOF_BUDGET = 500_000_000

SizeValues: TypeAlias = Mapping[str, int]


@dataclass(frozen=True)
class ProofSettings:
    """`sizes` gives the values to cover of symbolic sizes and integer parameters, by name.

    `budget` counts operations as the interpreter does, over the whole proof. `barriers` is the
    history of the output's barriers. `dropped` has the checks that it need not keep.
    """

    sizes: Mapping[str, Sequence[int]] = field(default_factory=dict)
    budget: int = DEFAULT_PROOF_BUDGET
    barriers: BarrierHistory = field(default_factory=BarrierHistory)
    dropped: frozenset[CheckKind] = frozenset()


@dataclass(frozen=True)
class Proved:
    """Wherever the input is defined at `sizes`, the output is defined and gives the same results.

    `sizes` has the values of some sizes, and `free` the names of those that may have any. With
    `reassociates_floats` it holds as it would for real numbers. With `reassociates_integers` it
    holds if a sum that overflows in its new order wraps around.
    """

    sizes: Mapping[str, Sequence[int]]
    free: tuple[str, ...] = ()
    reassociates_floats: bool = False
    reassociates_integers: bool = False
    notes: tuple[str, ...] = ()

    @property
    def exact(self) -> bool:
        return not self.reassociates_floats and not self.reassociates_integers

    @property
    def message(self) -> str:
        """As in "proved exactly, for all m and n in {1..9, 17}"."""
        limits = []
        if self.reassociates_floats:
            limits.append("of finite floats")
        if self.reassociates_integers:
            limits.append("of integers, whose partial sums may wrap")
        text = f"proved up to reassociation {' and '.join(limits)}" if limits else "proved exactly"
        scopes = [f"all {', '.join(self.free)}"] if self.free else []
        scopes += [f"{name} in {_as_set(values)}" for name, values in self.sizes.items()]
        return f"{text}, for {' and '.join(scopes)}" if scopes else text


@dataclass(frozen=True)
class Refuted:
    """On `arguments`, the output differs from the input or has `fault`.

    It is `of_effects` unless the results of a plain run show that. It `is_spread` if the tensors
    have to have gaps. Large arguments are given by `formulas`, and may be missing themselves.
    """

    arguments: Mapping[str, Datum]
    sizes: SizeValues
    message: str
    fault: Faulted | None = None
    of_effects: bool = False
    is_spread: bool = False
    formulas: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_near_overflow(self) -> bool:
        """Whether an argument has floats whose products do not fit a float32."""
        arrays = trees.arrays(tuple(self.arguments.values())).values()
        sizes = (np.abs(each.astype(np.float64)) for each in arrays if is_float(each.dtype))
        return any(((size > 2.0**64) & np.isfinite(size)).any() for size in sizes)


@dataclass(frozen=True)
class Undecided:
    """`internal` is the traceback of a bug of ours."""

    reason: str
    internal: str = ""


ProofResult: TypeAlias = Proved | Refuted | Undecided


class GiveUp(Exception):
    """Ends a proof as undecided. It never leaves `goldtest.semantics`."""


class OutOfBudget(GiveUp):
    """The proof has used up its operations."""


class Budget:
    """The operations that are left to a proof."""

    def __init__(self, operations: int) -> None:
        self.total = operations
        self.left = operations

    def spend(self, operations: int) -> None:
        self.left -= operations
        if self.left < 0:
            raise self.exhausted()

    def exhausted(self) -> OutOfBudget:
        return OutOfBudget(f"the proof needs more than its budget of {self.total:,} operations")


def describe_sizes(sizes: SizeValues) -> str:
    return ", ".join(f"{name}={value}" for name, value in sizes.items())


def as_options(sizes: Mapping[str, Sequence[int]]) -> str:
    """The options of a PROVE line that name these values."""
    options = []
    for name, values in sizes.items():
        runs = runs_of(values)
        parts = [
            f"*range({a}, {b + 1})" if b > a + 1 else ", ".join(map(str, range(a, b + 1)))
            for a, b in runs
        ]
        is_one_range = len(parts) == 1 and parts[0].startswith("*")
        options.append(f"{name}={parts[0][1:]}" if is_one_range else f"{name}=[{', '.join(parts)}]")
    return ", ".join(options)


def _as_set(values: Sequence[int]) -> str:
    return f"{{{', '.join(f'{a}..{b}' if b > a else str(a) for a, b in runs_of(values))}}}"
