"""What a module computes before any step, and whether another module computes the same."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from goldtest.failure import Span, Verdict
from goldtest.fuzz.model import Effect
from goldtest.numeric import dtypes, noise
from goldtest.numeric.input_source import InputSource
from goldtest.numeric.signature import Signature, TensorType
from goldtest.semantics import model
from goldtest.semantics.interpreter import interpret
from goldtest.semantics.outcome import (
    Datum,
    Faulted,
    FaultKind,
    Finished,
    Interpretation,
    InterpreterSettings,
)
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.ir.to_model import to_model
from goldtest.tvmapi.runtime import signatures
from goldtest.tvmapi.types import Module

_INPUT_BUDGET = 400_000
_OUTPUT_BUDGET = 10 * _INPUT_BUDGET
_MOST_ELEMENTS = 1 << 14
# A step may regroup integer arithmetic, so these are no proof of a fault.
_EXCUSED = (FaultKind.OVERFLOW, FaultKind.BAD_CAST, FaultKind.BAD_SHIFT)


@dataclass(frozen=True)
class Deviation:
    """How a module differs from its baseline."""

    effect: Effect
    message: str


class CannotJudge(Exception):
    """The interpreter has no results for a module, or the module is undefined."""


class Baseline:
    """A module's results on the inputs that EXEC draws for it. Raises CannotJudge."""

    def __init__(self, module: Module) -> None:
        entries = signatures.entries(module)
        if len(entries) != 1:
            raise CannotJudge("there is no single function to call")
        self.module = module
        self._entry = entries[0]
        self._model = to_model(module)
        try:
            self._signature = signatures.read(module, self._entry)
            if _is_large(self._signature):
                raise CannotJudge("an argument is too large")
            source = InputSource(self._signature, Span("<fuzz>", 1), seed=0)
            sets = source.sets(None, 0, lambda sizes: True)
        except Verdict as verdict:
            raise CannotJudge(str(verdict)) from None
        # The second set, if there is one, has the negative numbers.
        for inputs in reversed(sets):
            ending = self._run(self._model, inputs.values, InterpreterSettings(_INPUT_BUDGET))
            if isinstance(ending, Finished) and noise.is_finite(self._results(ending)):
                self._arguments = inputs.values
                self._expected = self._results(ending)
                return
        raise CannotJudge("the input has no defined result")

    def deviation(self, module: Module) -> Deviation | None:
        """None if the module computes the same but for rounding. Raises CannotJudge."""
        if not self._takes_the_same(module):
            raise CannotJudge("the function takes other arguments")
        converted = to_model(module)
        ending = self._run(converted, self._arguments, InterpreterSettings(_OUTPUT_BUDGET))
        if isinstance(ending, Faulted) and ending.kind not in _EXCUSED:
            effect = Effect.RACE if ending.kind is FaultKind.RACE else Effect.WRONG
            return Deviation(effect, ending.message)
        if not isinstance(ending, Finished):
            raise CannotJudge("the interpreter has no result")
        difference = _difference(self._expected, self._results(ending))
        if difference is None or self._is_rounding(converted):
            return None
        return Deviation(Effect.WRONG, difference)

    def _takes_the_same(self, module: Module) -> bool:
        if self._entry not in modules.function_names(module):
            return False
        if signatures.is_packed(module, self._entry):
            return True
        try:
            signature = signatures.read(module, self._entry)
        except Verdict:
            return False
        return list(signature.parameters.values()) == list(self._signature.parameters.values())

    def _is_rounding(self, converted: model.Module) -> bool:
        """Whether the two agree in float64, on these arguments or on some right beside them."""
        settings = InterpreterSettings(_OUTPUT_BUDGET, races=False, wide=True)
        for arguments in (self._arguments, noise.nudged(self._arguments, 0)):
            before = self._run(self._model, arguments, settings)
            after = self._run(converted, arguments, settings)
            if isinstance(before, Finished) and isinstance(after, Finished):
                if _difference(self._results(before), self._results(after)) is None:
                    return True
        return False

    def _run(
        self, converted: model.Module, values: Mapping[str, Datum], settings: InterpreterSettings
    ) -> Interpretation:
        names = list(self._signature.parameters)
        return interpret(converted, self._entry, [values[name] for name in names], settings, names)

    def _results(self, finished: Finished) -> list[dtypes.Array]:
        tensors = tuple(item for item in finished.arguments if isinstance(item, np.ndarray))
        returned = finished.returned if self._signature.result is not None else None
        return list(_flattened(returned if self._signature.relax else (tensors, returned)))


def _is_large(signature: Signature) -> bool:
    for kind in signature.parameters.values():
        if isinstance(kind, TensorType) and kind.shape:
            fixed = [extent.at({}) for extent in kind.shape if not extent.names]
            if np.prod(fixed, dtype=float) > _MOST_ELEMENTS:
                return True
    return False


def _flattened(value: Datum) -> Iterator[dtypes.Array]:
    if isinstance(value, tuple):
        for item in value:
            yield from _flattened(item)
    elif value is not None and not isinstance(value, str):
        yield np.asarray(value)


def _difference(expected: list[dtypes.Array], actual: list[dtypes.Array]) -> str | None:
    """Describes the first result that differs by more than a few roundings."""
    if len(expected) != len(actual):
        return f"there are {len(actual)} results, not {len(expected)}"
    for wanted, got in zip(expected, actual, strict=True):
        if (wanted.shape, wanted.dtype) != (got.shape, got.dtype):
            return (
                f"a result is {got.dtype}{list(got.shape)}, not {wanted.dtype}{list(wanted.shape)}"
            )
        is_same = wanted == got
        if dtypes.is_float(wanted.dtype) and not np.all(is_same):
            tolerance = 1e-2 if wanted.dtype.itemsize <= 2 else 1e-4
            wanted, got = wanted.astype(np.float64), got.astype(np.float64)
            is_same = np.isclose(got, wanted, tolerance, tolerance, equal_nan=True)
        if not np.all(is_same):
            return (
                f"{np.size(is_same) - np.count_nonzero(is_same)} of {wanted.size} elements differ"
            )
    return None
