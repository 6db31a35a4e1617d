"""Runs both modules on numbers, and tells a real difference from one of rounding."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import ml_dtypes
import numpy as np

from goldtest.numeric.dtypes import Array, is_float
from goldtest.numeric.signature import Signature
from goldtest.semantics.interpreter.entry import run_to_end
from goldtest.semantics.interpreter.execution import Execution
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.model import Module
from goldtest.semantics.outcome import (
    Faulted,
    FaultKind,
    Finished,
    InterpreterSettings,
    NotInterpreted,
    OverBudget,
    Site,
)
from goldtest.semantics.prover.verdicts import Budget, GiveUp, Refuted, SizeValues


class Unrunnable(GiveUp):
    """The interpreter does not support a construct."""

    def __init__(self, side: str, outcome: NotInterpreted) -> None:
        super().__init__(f"the {side} has what cannot be interpreted: {outcome.construct}")
        self.outcome = outcome


@dataclass
class FunctionPair:
    """The function to compare, in both modules."""

    before: Module
    after: Module
    function: str
    signature: Signature
    budget: Budget
    barriers_placed: bool

    def settings(self, side: str) -> InterpreterSettings:
        placed = self.barriers_placed and side == "output"
        return InterpreterSettings(self.budget.left, barriers_placed=placed)

    def run(self, side: str, arguments: Sequence[Value], wide: bool = False) -> Finished | Faulted:
        """Runs the "input" or the "output" on numbers."""
        module = self.before if side == "input" else self.after
        settings = replace(self.settings(side), wide=wide)
        names = list(self.signature.parameters)
        ended = run_to_end(lambda: Execution(module, settings), self.function, arguments, names)
        return self.account(side, *ended)

    def account(
        self, side: str, outcome: Finished | Faulted | NotInterpreted | OverBudget, run: Execution
    ) -> Finished | Faulted:
        """Charges a run to the budget, and gives up unless it came to an end."""
        self.budget.spend(run.operations)
        if isinstance(outcome, OverBudget):
            raise self.budget.exhausted()
        if isinstance(outcome, NotInterpreted):
            raise Unrunnable(side, outcome)
        return outcome

    def results(self, outcome: Finished) -> dict[str, Value]:
        """What a call returned and what it left in its tensors, by name."""
        found = dict(_leaves("the result", outcome.returned))
        for name, argument in zip(self.signature.parameters, outcome.arguments, strict=False):
            leaves = _leaves(name, argument)
            found.update(item for item in leaves if isinstance(item[1], np.ndarray))
        return found


def _leaves(name: str, value: Value) -> Iterator[tuple[str, Value]]:
    if isinstance(value, tuple):
        yield f"the length of {name}", str(len(value))
        for index, item in enumerate(value):
            yield from _leaves(f"{name}[{index}]", item)
    elif value is not None:
        yield name, value


def try_numbers(
    subject: FunctionPair, sizes: SizeValues, arguments: Sequence[Value]
) -> Refuted | Faulted | None:
    """A refutation, or the input's own fault on these arguments, or None if both sides agree."""
    before = subject.run("input", arguments)
    if isinstance(before, Faulted):
        return before
    after = subject.run("output", arguments)
    named = dict(zip(subject.signature.parameters, arguments, strict=True))
    if isinstance(after, Faulted):
        if after.kind is FaultKind.SHAPE_MISMATCH and after.site == Site(subject.function):
            raise GiveUp(f"the output does not take the input's arguments: {after.message}")
        return Refuted(
            named, sizes, f"the input is defined, but the output has {after.message}", after
        )
    difference = _difference(subject, arguments, subject.results(before), subject.results(after))
    return None if difference is None else Refuted(named, sizes, difference)


def _difference(
    subject: FunctionPair,
    arguments: Sequence[Value],
    before: dict[str, Value],
    after: dict[str, Value],
) -> str | None:
    for name in {**before, **after}:
        forms = [_form(results.get(name)) for results in (before, after)]
        if forms[0] != forms[1]:
            return f"{name} is {forms[1]} in the output, and {forms[0]} in the input"
    names = [name for name, value in before.items() if not isinstance(value, str)]
    suspects = {name: _differs(before[name], after[name]) for name in names}
    if not any(mask.any() for mask in suspects.values()):
        return None
    wide = _in_float64(subject, arguments)
    for name, mask in suspects.items():
        a, b = np.asarray(before[name]), np.asarray(after[name])
        if wide is not None:
            mask = mask & _differs(wide[0][name], wide[1][name], a, b)
        if mask.any():
            position = tuple(int(index) for index in np.argwhere(mask)[0])
            element = f"{name}[{', '.join(map(str, position))}]" if position else name
            return f"{element} is {b[position]} in the output, and {a[position]} in the input"
    return None


def _form(value: Value) -> str:
    if value is None or isinstance(value, str):
        return value or "missing"
    array = np.asarray(value)
    kind = "floats" if is_float(array.dtype) else "integers"
    return f"{kind} of shape {array.shape}"


def _in_float64(subject: FunctionPair, arguments: Sequence[Value]) -> list[dict[str, Value]] | None:
    """The results of both sides with hardly any rounding. None if there are none."""
    found = []
    for side in ("input", "output"):
        try:
            outcome = subject.run(side, arguments, wide=True)
        except Unrunnable:
            return None
        if isinstance(outcome, Faulted):
            return None
        found.append(subject.results(outcome))
    return found


def _differs(before: Value, after: Value, *narrow: Array) -> Array:
    """Where the results are further apart than the rounding of constants would put them.

    `narrow` are the results with their real rounding, if these are the ones without.
    """
    a, b = np.asarray(before), np.asarray(after)
    if not is_float(a.dtype):
        return np.asarray(a != b)
    coarsest = max(float(ml_dtypes.finfo(item.dtype).eps) for item in narrow or (a, b))
    tolerance = min(max(8 * coarsest, 1e-5), 0.3)
    a, b = a.astype(np.float64), b.astype(np.float64)
    finite = np.isfinite(a)
    # Zeros, as from a relu or from padding, say nothing of the scale of the other results.
    magnitudes = np.abs(a[finite & (a != 0)])
    typical = np.median(magnitudes) if magnitudes.size else 0
    allowed = tolerance * (np.abs(a) + typical) + 1e-12
    if narrow:
        rounding = np.abs(narrow[0].astype(np.float64) - a)
        allowed = allowed + 4 * np.where(np.isfinite(rounding), rounding, np.inf)
    return np.asarray(finite & ~(np.abs(a - b) <= allowed))
