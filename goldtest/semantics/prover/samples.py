"""The input sets that a proof tries at one choice of sizes: those that an execution would."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import ml_dtypes
import numpy as np

from goldtest.failure import Mistake, Span
from goldtest.numeric import probes
from goldtest.numeric.dtypes import Array, DType, is_float
from goldtest.numeric.input_source import InputSource
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.probes import Landmarks
from goldtest.semantics.fitting import Fitter
from goldtest.semantics.outcome import Faulted, Finished
from goldtest.semantics.prover import arguments
from goldtest.semantics.prover.trials import FunctionPair
from goldtest.semantics.prover.verdicts import GiveUp, SizeValues


class Samples:
    def __init__(self, subject: FunctionPair, sizes: SizeValues, landmarks: Landmarks) -> None:
        self._subject = subject
        self._sizes = sizes
        self._landmarks = landmarks
        self._source = InputSource(subject.signature, Span("", 1), seed=0, params=sizes)

    @cached_property
    def drawn(self) -> InputSet:
        """The usual set, on which the input may be undefined. Raises GiveUp."""

        def charge(name: str, shape: tuple[int, ...], dtype: DType) -> Array:
            self._subject.budget.spend(4 * math.prod(shape))
            return np.zeros((), dtype)

        arguments.build(self._subject.signature, self._sizes, charge)
        try:
            return self._source.sets(None, 0, lambda sizes: True)[0]
        except Mistake as refused:
            raise GiveUp(str(refused)) from None

    def fitted(self, fault: Faulted) -> InputSet:
        """Another usual set, given that the input has `fault` on the drawn one."""
        self.drawn = Fitter(self._source, self._run).fitted(self.drawn, fault)
        return self.drawn

    def added(self) -> Iterator[Iterator[InputSet]]:
        """For each aim, the sets to try until the input is defined on one."""
        usual = self.drawn
        for probe in probes.value_probes(self._subject.signature, usual, self._landmarks, seed=0):
            yield self._attempts(usual, probe)

    def near_overflow(self) -> Iterator[InputSet]:
        """Sets whose floats are so large that a sum of two overflows, or a product of two.

        All are equal and positive, so the order of a sum does not decide whether it overflows.
        """
        usual = self.drawn
        tensors = {
            name: value
            for name, value in usual.values.items()
            if isinstance(value, np.ndarray) and is_float(value.dtype)
        }
        if not tensors:
            return
        dtypes = {*self._landmarks.floats, *(tensor.dtype for tensor in tensors.values())}
        limit = min(float(ml_dtypes.finfo(dtype).max) for dtype in dtypes)
        for fill in (0.7 * limit, 1.3 * math.sqrt(limit)):
            filled = {name: np.full_like(tensor, fill) for name, tensor in tensors.items()}
            yield replace(usual, values={**usual.values, **filled})

    def _attempts(self, usual: InputSet, probe: probes.Probe) -> Iterator[InputSet]:
        for choices in probe.all_attempts(usual):
            try:
                yield self._source.vary(usual, choices, probe.aim)
            except Mistake:
                continue

    def _run(self, inputs: InputSet) -> Finished | Faulted:
        return self._subject.run("input", list(inputs.values.values()))
