"""Draws generated inputs again where the input program is undefined on the usual draw."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from goldtest.failure import Mistake
from goldtest.numeric import generators, sizes
from goldtest.numeric.input_source import InputSource
from goldtest.numeric.inputs import InputChoice, InputSet, size_choice
from goldtest.numeric.probes import index_choice
from goldtest.semantics.outcome import Faulted, FaultKind, Finished, Interpretation

_MAX_ATTEMPTS = 48
_ABOUT_SIZES = (FaultKind.SHAPE_MISMATCH, FaultKind.BROKEN_ASSUMPTION, FaultKind.FAILED_ASSERTION)
_PLAIN_INDICES = (range(4), range(2), range(1, 3), range(1), range(1, 2))
_PLAIN_FLOATS = ((0, 1), (1, 2), (-1, 0))


@dataclass(frozen=True)
class Fitter:
    """Looks for a draw on which a program is defined. Stored snapshots depend on its order.

    `run` interprets the program. `has_shapes_at` says whether it can have the given sizes.
    `takes_any_index` says whether its reference accepts all values of these tensors of indices, as
    the program then must too.
    """

    source: InputSource
    run: Callable[[InputSet], Interpretation]
    has_shapes_at: Callable[[Mapping[str, int]], bool] = lambda sizes: True
    takes_any_index: Callable[[InputSet, Sequence[str]], bool] = lambda inputs, names: False

    def fitted(self, inputs: InputSet, fault: Faulted) -> InputSet:
        """Another draw than `inputs`, which have `fault`. They stay if none is found."""
        # Each fault of an attempt suggests further attempts, which are tried first.
        waiting = [(inputs, self._redraws(inputs, fault))]
        racing = [inputs] if fault.kind is FaultKind.RACE else []
        for _ in range(_MAX_ATTEMPTS):
            if not waiting:
                break
            start, redraws = waiting[-1]
            choices = next(redraws, None)
            if choices is None:
                waiting.pop()
                continue
            try:
                attempt = self.source.vary(start, choices)
            except Mistake:
                continue
            ending = self.run(attempt)
            if isinstance(ending, Finished):
                return attempt
            if isinstance(ending, Faulted):
                waiting.append((attempt, self._redraws(attempt, ending, start)))
                if ending.kind is FaultKind.RACE:
                    racing.append(attempt)
        return next(self._with_distinct_indices(racing[0]), inputs) if racing else inputs

    def _redraws(
        self, inputs: InputSet, fault: Faulted, earlier: InputSet | None = None
    ) -> Iterator[Mapping[str, InputChoice]]:
        """Other draws that may avoid the fault, for what has not been drawn again already."""
        seed = self.source.seed * 100 + inputs.second
        dependence = fault.depends_on
        blamed = dependence.parameters if dependence else ()
        names = [n for n in blamed if n in inputs.left_out and n not in inputs.sizes]
        if fault.kind is FaultKind.OUT_OF_BOUNDS and self.takes_any_index(inputs, names):
            return
        if dependence and dependence.valid and len(names) == 1:
            choice = index_choice(dependence.valid, seed)
            if names[0] not in inputs.choices or inputs.choices[names[0]].text != choice.text:
                yield {names[0]: choice}
        fresh = [name for name in names if name not in inputs.choices]
        for group in dict.fromkeys([*((name,) for name in fresh), tuple(fresh)]):
            plain = [_plain_choices(inputs.values[name], seed) for name in group]
            for choices in zip(*plain, strict=False):
                yield dict(zip(group, choices, strict=True))
        # An access out of bounds at some sizes is a bug to report, and no reason for other sizes.
        if fault.kind in _ABOUT_SIZES and (earlier is None or earlier.sizes == inputs.sizes):
            drawn = {name: inputs.sizes[name] for name in inputs.open_sizes}
            for other in sizes.alternatives(drawn, self.source.signature.bounds):
                if self.has_shapes_at({**inputs.sizes, **other}):
                    yield {name: size_choice(size) for name, size in other.items()}

    def _with_distinct_indices(self, inputs: InputSet) -> Iterator[InputSet]:
        """The draws without a race, in which one tensor of integers has no index twice."""
        for name, value in inputs.values.items():
            is_integers = isinstance(value, np.ndarray) and value.dtype.kind in "iu"
            if name not in inputs.left_out or not is_integers or value.size < 2:
                continue
            for count in dict.fromkeys([value.size, value.shape[-1]]):
                seed = self.source.seed
                choice = InputChoice(
                    f"distinct({count}, seed={seed})", generators.distinct(count, seed)
                )
                try:
                    attempt = self.source.vary(inputs, {name: choice})
                except Mistake:
                    continue
                if isinstance(self.run(attempt), Finished):
                    yield attempt


def _plain_choices(value: object, seed: int) -> list[InputChoice]:
    if np.asarray(value[0] if isinstance(value, tuple) else value).dtype.kind in "iub":
        return [index_choice(valid, seed) for valid in _PLAIN_INDICES]
    return [
        InputChoice(f"uniform({low}, {high}, seed={seed})", generators.uniform(low, high, seed))
        for low, high in _PLAIN_FLOATS
    ]
