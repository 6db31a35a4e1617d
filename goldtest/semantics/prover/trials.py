"""Runs both modules on numbers, and tells a real difference from one of rounding."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from goldtest.failure import Span
from goldtest.numeric import trees
from goldtest.numeric.agreement import Allowance, Computation, Disagreement, Evaluation, Results
from goldtest.numeric.compare import Pair
from goldtest.numeric.dtypes import DType, is_float, same_bytes
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.references import Want
from goldtest.numeric.signature import Signature
from goldtest.numeric.tolerance import Tolerance
from goldtest.semantics import faults
from goldtest.semantics.implied_barriers import BarrierHistory
from goldtest.semantics.interpreter.entry import run_to_end
from goldtest.semantics.interpreter.execution import Execution
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.model import Module, PrimFunc
from goldtest.semantics.outcome import (
    CheckKind,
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
_IN_FLOAT64 = "; in float64 the two agree, so the output overflows or cancels in its own floats"
_PRINT = "R.print"


class Unrunnable(GiveUp):
    """The interpreter does not support a construct."""

    def __init__(self, side: str, outcome: NotInterpreted) -> None:
        super().__init__(f"the {side} has what cannot be interpreted: {outcome.construct}")
        self.outcome = outcome


@dataclass
class FunctionPair:
    """The function to compare, in both modules. `floats` are the types in which the input works.

    `barriers` and `dropped` are as in ProofSettings. If it `is_spread`, tensors have gaps.
    """

    before: Module
    after: Module
    function: str
    signature: Signature
    budget: Budget
    barriers: BarrierHistory
    dropped: frozenset[CheckKind]
    floats: Collection[DType]
    tolerance: Tolerance = field(default_factory=Tolerance)
    is_spread: bool = False

    def settings(self, side: str) -> InterpreterSettings:
        barriers = self.barriers if side == "output" else BarrierHistory(self.barriers.functions)
        function = self.before.functions[self.function]
        like = function if self.is_spread and isinstance(function, PrimFunc) else None
        return InterpreterSettings(self.budget.left, barriers=barriers, spread_like=like)

    def must_keep(self, check: CheckKind | None) -> bool:
        """Whether the output has to raise an error where such a check of the input's fails."""
        return check is not None and check not in self.dropped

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
        """What a call returned, left in its tensors and printed, by name."""
        returned = trees.leaves(outcome.returned, "the result")
        found = {name: value for name, value in returned.items() if value is not None}
        for name, argument in zip(self.signature.parameters, outcome.arguments, strict=False):
            found.update(trees.arrays(argument, name))
        for number, (text, *values) in enumerate(outcome.printed, 1):
            found[f"{_PRINT} {number}"] = repr(text)
            found.update(trees.leaves(values, f"{_PRINT} {number}: values"))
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
            found = self.results(outcome).items()
            return {name: np.asarray(value) for name, value in found if not isinstance(value, str)}

        return Computation(partial(results, wide=False), partial(results, wide=True))


def try_numbers(subject: FunctionPair, inputs: InputSet) -> Refuted | Faulted | None:
    """A refutation, or the input's own fault on these arguments, or None if both sides agree."""
    outcome = _compared(subject, inputs)
    if isinstance(outcome, Refuted) and subject.is_spread:
        message = f"where symbolic strides and offsets leave gaps, {outcome.message}"
        return replace(outcome, message=message, of_effects=True, is_spread=True)
    return outcome


def _compared(subject: FunctionPair, inputs: InputSet) -> Refuted | Faulted | None:
    arguments = list(inputs.values.values())
    before = subject.run("input", arguments)
    if isinstance(before, Faulted):
        return _lost_error(subject, inputs, before) or before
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
    if difference is None:
        return None
    prints = bool(before.printed or after.printed)
    return Refuted(inputs.values, inputs.sizes, difference, of_effects=prints)


def _lost_error(subject: FunctionPair, inputs: InputSet, before: Faulted) -> Refuted | None:
    """A refutation if a check of the input's fails, and the output raises no error."""
    if not subject.must_keep(before.check):
        return None
    after = subject.run("output", list(inputs.values.values()), wraps=True)
    if faults.role_of(after) is faults.Role.RAISED:
        return None
    instead = f"has {after.message}" if isinstance(after, Faulted) else "raises none"
    message = f"the input raises an error ({before.message}), but the output {instead}"
    return Refuted(inputs.values, inputs.sizes, message, of_effects=True)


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
        missed = pair.missed(subject.tolerance) & np.isfinite(expected.astype(np.float64))
        if not missed.any():
            continue
        if found := allowance.disagreement(pair, missed, subject.tolerance, output, True):
            position = tuple(int(index) for index in np.argwhere(missed)[0])
            element = f"{name}[{', '.join(map(str, position))}]" if position else name
            got, wanted = actual[position], expected[position]
            why = _IN_FLOAT64 if found is Disagreement.ROUNDING else ""
            return f"{element} is {got} in the output, and {wanted} in the input{why}"
    return None


def _form(value: Value) -> str:
    if value is None or isinstance(value, str):
        return value or "missing"
    array = np.asarray(value)
    if array.ndim == 0:  # A packed function returns every scalar in 64 bits.
        return "a float" if is_float(array.dtype) else "an integer"
    return f"{array.dtype.name} of shape {array.shape}"
