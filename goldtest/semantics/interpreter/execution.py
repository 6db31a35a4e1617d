"""What one run of the interpreter shares among all the functions that it calls."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from goldtest.semantics.interpreter.arithmetic import Arithmetic
from goldtest.semantics.interpreter.cuda_arithmetic import CudaArithmetic
from goldtest.semantics.interpreter.poison import Origins, Value
from goldtest.semantics.model import Module, tir
from goldtest.semantics.outcome import (
    BULK_FACTOR,
    BranchCoverage,
    CheckKind,
    Datum,
    Faulted,
    FaultKind,
    InterpreterSettings,
    OverBudget,
    Site,
    Stop,
    unsupported,
)


class TermCondition(NamedTuple):
    """What must hold of terms. If not, a `check` raises an error, and all else is undefined."""

    holds: Value
    check: CheckKind | None = None


class Execution:
    """A run on numbers. The prover's subclass is a run on terms.

    `conditions` collects what must hold of terms for the run to go on, in order. `privatised` has
    the buffers of blocks that each iteration of a parallel loop allocates for itself.
    """

    symbolic = False

    def __init__(self, module: Module, settings: InterpreterSettings) -> None:
        self.module = module
        self.settings = settings
        self.arithmetic = Arithmetic(settings.wide, settings.wraps)
        if settings.like_cuda is not None:
            self.arithmetic = CudaArithmetic(settings.wide, settings.wraps, settings.like_cuda)
        self.origins = Origins()
        self.operations = 0
        self._budget = settings.budget * (BULK_FACTOR if settings.in_bulk else 1)
        self.notes: list[str] = []
        self.branches: dict[tuple[Site, str], BranchCoverage] = {}
        self.conditions: list[TermCondition] = []
        self.printed: list[tuple[Datum, ...]] = []
        self.uses_order_of_atomics = False
        #: For a kernel and a memory, the kind of atomic operation that each element has had.
        self.atomic_kinds: dict[object, dict[int, str]] = {}
        self.reverses_atomics = False
        self.privatised: frozenset[tir.Buffer] = frozenset()

    def spend(self, operations: int) -> None:
        """Counts operations, and ends the run when they exceed the budget."""
        self.operations += operations
        if self.operations > self._budget:
            raise Stop(OverBudget(self.settings.budget))

    def foresee(self, since: int, times: int) -> None:
        """Ends a run in bulk that cannot repeat so many `times` what it spent `since` a count."""
        expected = self.operations + (self.operations - since) * times
        if self.settings.in_bulk and expected > self._budget:
            raise Stop(OverBudget(self.settings.budget))

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def branch(
        self, site: Site, condition: str, was_true: bool, was_false: bool, reads_input: bool = True
    ) -> None:
        """Records which ways a condition went."""
        if earlier := self.branches.get((site, condition)):
            was_true |= earlier.was_true
            was_false |= earlier.was_false
            reads_input |= earlier.reads_input
        self.branches[site, condition] = BranchCoverage(
            site, condition, was_true, was_false, reads_input
        )

    def decide(self, condition: Value) -> bool:
        """Which way a branch goes. On a term, the prover runs again for the other way."""
        if self.arithmetic.is_symbolic(condition):
            raise unsupported("a Relax `if` whose condition depends on the data")
        return bool(condition)

    def require(
        self, condition: Value, kind: FaultKind, message: str, check: CheckKind | None = None
    ) -> None:
        """Ends the run unless all of `condition` holds."""
        if not np.all(condition):
            raise Stop(Faulted(kind, message, check=check))
