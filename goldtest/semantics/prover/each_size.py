"""Proves on terms for each element, for one choice of sizes after another."""

from __future__ import annotations

import gc
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np

from goldtest.numeric.inputs import InputSet
from goldtest.numeric.probes import Landmarks
from goldtest.numeric.signature import Signature
from goldtest.semantics.affine.equality import Leeway
from goldtest.semantics.interpreter.spreading import can_be_spread
from goldtest.semantics.outcome import Faulted, FaultKind
from goldtest.semantics.prover import arguments, claims
from goldtest.semantics.prover.at_once import prove_at_once
from goldtest.semantics.prover.deciding import Caveats, Decider
from goldtest.semantics.prover.samples import Samples
from goldtest.semantics.prover.terms import Term, TermTable
from goldtest.semantics.prover.trials import FunctionPair, try_numbers
from goldtest.semantics.prover.verdicts import (
    Budget,
    GiveUp,
    OutOfBudget,
    ProofSettings,
    Proved,
    Refuted,
    SizeValues,
    describe_sizes,
)

# The default sizes are not worth a verdict unless the budget covers this many of them.
_FEWEST_SIZES = 3
# Sizes that are too large to prove are tried on numbers, with this part of the budget.
_LARGE_SIZES_SHARE = 50
_ADDED_SETS_SHARE = 2
_SHARE_OF_A_SIZE = 4
_COST_OF_AN_AFFINE_PROOF = 500_000


def in_each_layout(
    subject: FunctionPair, settings: ProofSettings, landmarks: Landmarks, names: Sequence[str]
) -> Proved:
    """Proves for compact tensors, and also for ones with gaps if the function takes those."""
    proved = SizeBySize(subject, settings, landmarks).run(names)
    if not can_be_spread(subject.before.functions[subject.function]):
        return proved
    spread = replace(subject, is_spread=True, budget=Budget(settings.budget))
    try:
        also = SizeBySize(spread, settings, landmarks).run(names)
    except _NeverDefined:
        return replace(
            proved, notes=(*proved.notes, "The input is undefined on tensors with gaps.")
        )
    shared = {name: [n for n in ns if n in also.sizes[name]] for name, ns in proved.sizes.items()}
    return replace(
        proved,
        sizes=shared,
        reassociates_floats=proved.reassociates_floats or also.reassociates_floats,
        reassociates_integers=proved.reassociates_integers or also.reassociates_integers,
        notes=(*proved.notes, "Symbolic strides and offsets were compact, and then left gaps."),
    )


class _NeverDefined(GiveUp):
    """The input function had a fault on every input that was tried."""


class Counterexample(Exception):
    def __init__(self, refuted: Refuted) -> None:
        super().__init__(refuted.message)
        self.refuted = refuted


class SizeBySize:
    def __init__(
        self, subject: FunctionPair, settings: ProofSettings, landmarks: Landmarks
    ) -> None:
        self._subject = subject
        self._settings = settings
        self._landmarks = landmarks
        self._caveats = Caveats()
        self._notes: dict[str, None] = {}
        self._samples: dict[tuple[tuple[str, int], ...], Samples] = {}
        self._fully_tried: list[SizeValues] = []
        # The sizes at which the input was seen to be defined, and a fault that it had elsewhere.
        self._witnessed: list[SizeValues] = []
        self._fault: Faulted | None = None
        self._affine_failures = 0

    def run(self, names: Sequence[str]) -> Proved:
        """The proof for the sizes that are given, and for some values of the rest of `names`."""
        subject, given = self._subject, self._settings.sizes
        choices = arguments.size_choices(names, subject.signature, given, self._landmarks.factors)
        choices = [sizes for sizes in choices if _are_valid(subject.signature, sizes)]
        # Where sizes are known, more is affine than where they are symbolic.
        covered = [sizes for sizes in choices if sizes and self._prove_as_affine(sizes)]
        choices = [sizes for sizes in choices if sizes not in covered]
        undefined: list[SizeValues] = []
        self._try_numbers_first(choices)
        for sizes in choices:
            try:
                with _new_table() as table:
                    (covered if self._prove_at(sizes, table) else undefined).append(sizes)
            except GiveUp as error:
                if isinstance(error, OutOfBudget):
                    with self._extra_budget(_ADDED_SETS_SHARE):
                        self._try_added(sizes)
                if (
                    not isinstance(error, OutOfBudget)
                    or len(given) == len(names)
                    or len(covered) < _FEWEST_SIZES
                ):
                    if sizes:
                        error.args = (f"{error}, at {describe_sizes(sizes)}",)
                    raise
                break
        if not any(sizes in self._witnessed for sizes in covered):
            reason = "no input was found on which the input function is defined"
            raise _NeverDefined(
                reason if self._fault is None else f"{reason}: {self._fault.message}"
            )
        self._try_large_sizes(covered[0], [name for name in names if name not in given])
        floats, integers = self._caveats.reassociates_floats, self._caveats.reassociates_integers
        if floats:
            # What holds for real numbers may still turn a finite result into an infinite one.
            self.refute_at(covered[-1])
        decided = [*covered, *undefined]
        sampled = arguments.largest_product(decided, given)
        if sampled is None:
            raise subject.budget.exhausted()
        return Proved({**given, **sampled}, (), floats, integers, tuple(self._notes))

    def refute_at(self, sizes: SizeValues) -> None:
        """Tries the usual and the added sets, with a budget of their own. Raises Counterexample."""
        with self._extra_budget(_ADDED_SETS_SHARE):
            self._try_usual(sizes)
            self._try_added(sizes)

    def _prove_as_affine(self, sizes: SizeValues) -> bool:
        if self._subject.is_spread or self._affine_failures >= _FEWEST_SIZES:
            return False
        self._subject.budget.spend(_COST_OF_AN_AFFINE_PROOF)
        subject = replace(
            self._subject, budget=Budget(self._subject.budget.total // _SHARE_OF_A_SIZE)
        )
        found = prove_at_once(subject, {name: [n] for name, n in sizes.items()}, self.refute_at)
        if isinstance(found, Refuted):
            raise Counterexample(found)
        if not isinstance(found, Leeway):
            self._affine_failures += 1
            return False
        self._witnessed.append(sizes)
        self._caveats.reassociates_floats |= found.floats
        self._caveats.reassociates_integers |= found.integers
        return True

    def _try_numbers_first(self, choices: Sequence[SizeValues]) -> None:
        """Runs all sizes on numbers, as far as half of the budget goes."""
        whole = self._subject.budget
        half = self._subject.budget = Budget(whole.left // 2)
        try:
            for sizes in choices:
                self._try_usual(sizes)
        except OutOfBudget:
            pass
        finally:
            self._subject.budget = whole
            whole.left -= half.total - max(half.left, 0)

    def _try_large_sizes(self, smallest: SizeValues, names: Sequence[str]) -> None:
        """Looks for a counterexample past the large constants. The proof claims nothing there."""
        signature = self._subject.signature
        choices = arguments.large_size_choices(smallest, names, signature, self._landmarks.factors)
        with self._extra_budget(_LARGE_SIZES_SHARE):
            for sizes in choices:
                if _are_valid(signature, sizes):
                    self._try_usual(sizes)

    @contextmanager
    def _extra_budget(self, share: int) -> Iterator[None]:
        """Lets a search for a counterexample use a further part in `share` of the budget."""
        whole = self._subject.budget
        self._subject.budget = Budget(whole.total // share)
        with suppress(GiveUp):
            yield
        self._subject.budget = whole

    def _samples_at(self, sizes: SizeValues) -> Samples:
        fresh = Samples(self._subject, sizes, self._landmarks)
        return self._samples.setdefault(tuple(sorted(sizes.items())), fresh)

    def _try_usual(self, sizes: SizeValues) -> None:
        samples = self._samples_at(sizes)
        if fault := self._try(sizes, samples.drawn):
            self._try(sizes, samples.fitted(fault))

    def _try_added(self, sizes: SizeValues) -> None:
        if sizes in self._fully_tried:
            return
        for attempts in self._samples_at(sizes).added():
            for inputs in attempts:
                if self._try(sizes, inputs) is None:
                    break
        for inputs in self._samples_at(sizes).near_overflow():
            self._try(sizes, inputs)
        self._fully_tried.append(sizes)

    def _try(self, sizes: SizeValues, inputs: InputSet) -> Faulted | None:
        """Gives the input's own fault on a set, if it has one. Raises Counterexample."""
        outcome = try_numbers(self._subject, inputs)
        if isinstance(outcome, Refuted):
            raise Counterexample(replace(outcome, sizes=sizes))
        if outcome is None:
            self._witnessed.append(sizes)
        self._fault = self._fault or outcome
        return outcome

    def _prove_at(self, sizes: SizeValues, table: TermTable) -> bool:
        """False if the input is defined nowhere at these sizes. Raises unless it is proved."""

        def replay(values: Mapping[Term, int | float]) -> None:
            self._try(sizes, arguments.with_values(self._samples_at(sizes).drawn, values))

        try:
            found = claims.collect(self._subject, sizes, table)
        except OutOfBudget:
            raise
        except GiveUp:
            self._try_added(sizes)
            raise
        faults = [path for path in found if isinstance(path, Faulted)]
        is_never_defined = all(isinstance(path, Faulted) or path.of_errors for path in found)
        for fault in faults:
            # On terms, accesses under a condition all seem to happen, and so may seem to race.
            if fault.kind is FaultKind.RACE or (is_never_defined and sizes in self._witnessed):
                self._try_added(sizes)
                raise GiveUp(f"for some or all inputs, the input has {fault.message}")
            self._fault = self._fault or fault
        for path in found:
            if isinstance(path, claims.Claims):
                self._decide(
                    sizes, path, Decider(path, self._subject.budget, self._caveats, replay)
                )
        return not is_never_defined

    def _decide(self, sizes: SizeValues, path: claims.Claims, decider: Decider) -> None:
        self._notes.update(dict.fromkeys(path.notes))
        decider.by_normal_form()
        if path.conditions or path.equalities or not self._witnessed:
            self._try_added(sizes)
        decider.with_z3()
        if not self._witnessed:
            decider.find_defined_input()


@contextmanager
def _new_table() -> Iterator[TermTable]:
    """Pauses the garbage collector meanwhile: walking the terms would take half of the time."""
    table, was_enabled = TermTable(), gc.isenabled()
    gc.disable()
    try:
        yield table
    finally:
        table.clear()
        if was_enabled:
            gc.enable()


def _are_valid(signature: Signature, sizes: SizeValues) -> bool:
    try:
        arguments.build(signature, sizes, lambda name, shape, dtype: np.zeros((), dtype))
    except arguments.NegativeExtent:
        return False
    return True
