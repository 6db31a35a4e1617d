"""Runs both modules on numbers, and tells a real difference from one of rounding."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from goldtest.failure import Span
from goldtest.numeric import trees
from goldtest.numeric.agreement import Allowance, Computation, Evaluation, Results
from goldtest.numeric.compare import Pair
from goldtest.numeric.dtypes import DType, is_float, same_bytes
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.references import Want
from goldtest.numeric.signature import Signature
from goldtest.numeric.tolerance import Tolerance
from goldtest.semantics import faults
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
from goldtest.semantics.prover.verdicts import Budget, GiveUp, Refuted

_NOWHERE = Span("", 1)


class Unrunnable(GiveUp):
    """The interpreter does not support a construct."""

    def __init__(self, side: str, outcome: NotInterpreted) -> None:
        super().__init__(f"the {side} has what cannot be interpreted: {outcome.construct}")
        self.outcome = outcome


@dataclass
class FunctionPair:
    """The function to compare, in both modules. `floats` are the types in which the input works."""

    before: Module
    after: Module
    function: str
    signature: Signature
    budget: Budget
    barriers_placed: bool
    floats: Collection[DType] = ()

    def settings(self, side: str) -> InterpreterSettings:
        placed = self.barriers_placed and side == "output"
        return InterpreterSettings(self.budget.left, barriers_placed=placed)

    def run(
        self, side: str, arguments: Sequence[Value], wide: bool = False, wraps: bool = False
    ) -> Finished | Faulted:
        """Runs the "input" or the "output" on numbers."""
        module = self.before if side == "input" else self.after
        settings = replace(self.settings(side), wide=wide, wraps=wraps)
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
        returned = trees.leaves(outcome.returned, "the result")
        found = {name: value for name, value in returned.items() if value is not None}
        for name, argument in zip(self.signature.parameters, outcome.arguments, strict=False):
            found.update(trees.arrays(argument, name))
        return found

    def computation(self, side: str) -> Computation:
        """One side, for the rule of agreement."""

        def results(values: Mapping[str, Value], wide: bool) -> Results | None:
            try:
                outcome = self.run(side, list(values.values()), wide, wraps=True)
            except Unrunnable:
                return None
            if isinstance(outcome, Faulted):
                return None
            return {name: np.asarray(value) for name, value in self.results(outcome).items()}

        return Computation(partial(results, wide=False), partial(results, wide=True))


def try_numbers(subject: FunctionPair, inputs: InputSet) -> Refuted | Faulted | None:
    """A refutation, or the input's own fault on these arguments, or None if both sides agree."""
    arguments = list(inputs.values.values())
    before = subject.run("input", arguments)
    if isinstance(before, Faulted):
        return before
    after = subject.run("output", arguments)
    if faults.needs_wrapping(after, before):
        wrapped = subject.run("output", arguments, wraps=True)
        if isinstance(wrapped, Finished):
            if not _difference(subject, inputs, subject.results(before), subject.results(wrapped)):
                return None
    if isinstance(after, Faulted):
        if after.kind is FaultKind.SHAPE_MISMATCH and after.site == Site(subject.function):
            raise GiveUp(f"the output does not take the input's arguments: {after.message}")
        message = f"the input is defined, but the output has {after.message}"
        return Refuted(inputs.values, inputs.sizes, message, after)
    difference = _difference(subject, inputs, subject.results(before), subject.results(after))
    return None if difference is None else Refuted(inputs.values, inputs.sizes, difference)


def _difference(
    subject: FunctionPair, inputs: InputSet, before: dict[str, Value], after: dict[str, Value]
) -> str | None:
    """Words for the first finite result that the output has otherwise, and not just by rounding."""
    for name in {**before, **after}:
        forms = [_form(results.get(name)) for results in (before, after)]
        if forms[0] != forms[1]:
            return f"{name} is {forms[1]} in the output, and {forms[0]} in the input"
    reference = Evaluation(subject.computation("input"), inputs.values)
    output = Evaluation(subject.computation("output"), inputs.values)
    allowance = Allowance(inputs, reference, reference, subject.floats)
    baselines = tuple(trees.arrays(tuple(inputs.values.values())).values())
    want = Want(None, "computed", _NOWHERE, baselines=baselines)
    for name in (name for name, value in before.items() if not isinstance(value, str)):
        expected = np.asarray(before[name])
        actual = np.asarray(after[name]).astype(expected.dtype, copy=False)
        if same_bytes(actual, expected):
            continue
        pair = Pair(name, actual, expected, want)
        missed = pair.missed(Tolerance()) & np.isfinite(expected.astype(np.float64))
        if missed.any() and allowance.disagreement(pair, missed, Tolerance(), output, True):
            position = tuple(int(index) for index in np.argwhere(missed)[0])
            element = f"{name}[{', '.join(map(str, position))}]" if position else name
            got, wanted = actual[position], expected[position]
            return f"{element} is {got} in the output, and {wanted} in the input"
    return None


def _form(value: Value) -> str:
    if value is None or isinstance(value, str):
        return value or "missing"
    array = np.asarray(value)
    if array.ndim == 0:  # A packed function returns every scalar in 64 bits.
        return "a float" if is_float(array.dtype) else "an integer"
    return f"{array.dtype.name} of shape {array.shape}"
