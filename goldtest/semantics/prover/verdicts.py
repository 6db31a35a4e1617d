"""How a proof is set up, and how it can end."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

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

    With `reassociates_floats` that holds as it would for real numbers. With `reassociates_integers`
    it holds if a sum that overflows in its new order wraps around. `too_large` has the default
    sizes that were tried on numbers at most, as the budget ran out.
    """

    sizes: tuple[SizeValues, ...]
    reassociates_floats: bool = False
    reassociates_integers: bool = False
    too_large: tuple[SizeValues, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def exact(self) -> bool:
        return not self.reassociates_floats and not self.reassociates_integers

    @property
    def message(self) -> str:
        """As in "proved exactly, for n in 1..9, 17"."""
        limits = []
        if self.reassociates_floats:
            limits.append("of finite floats")
        if self.reassociates_integers:
            limits.append("of integers, whose partial sums may wrap")
        text = f"proved up to reassociation {' and '.join(limits)}" if limits else "proved exactly"
        if any(self.sizes):
            text += f", for {describe_sizes(self.sizes)}"
        if self.too_large:
            text += f"; the budget did not reach {describe_sizes(self.too_large)}"
        return text


@dataclass(frozen=True)
class Refuted:
    """On `arguments`, the output differs from the input or has `fault`.

    It is `of_effects` unless the results of a plain run show that. It `is_spread` if the tensors
    have to have gaps.
    """

    arguments: Mapping[str, Datum]
    sizes: SizeValues
    message: str
    fault: Faulted | None = None
    of_effects: bool = False
    is_spread: bool = False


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


def describe_sizes(choices: Sequence[SizeValues]) -> str:
    """The values that each size takes, and their number if not all combinations are there."""
    values = {name: sorted({choice[name] for choice in choices}) for name in choices[0]}
    text = " and ".join(f"{name} in {_runs(numbers)}" for name, numbers in values.items())
    combinations = 1
    for numbers in values.values():
        combinations *= len(numbers)
    return text if combinations == len(choices) else f"{len(choices)} combinations of {text}"


def _runs(numbers: list[int]) -> str:
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    texts = [f"{run[0]}..{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return f"{{{', '.join(texts)}}}"
