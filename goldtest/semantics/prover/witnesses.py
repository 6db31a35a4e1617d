"""Looks for a counterexample among large tensors, at the cost of what it touches.

The tensors hold patterns, which an INPUT line gives as formulas. The interpreter runs only the
iterations that lead to the element or the fault that the affine prover has its doubts about.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.numeric.inputs import InputSet
from goldtest.semantics.affine import sets
from goldtest.semantics.affine.entries import EntryCall
from goldtest.semantics.affine.equivalence import AffineQuestion
from goldtest.semantics.affine.graph import Graph, GraphTensor, GraphValue, tensors_in
from goldtest.semantics.affine.kernels import Doubt
from goldtest.semantics.affine.replay import (
    Excerpt,
    cut_out,
    excerpt_for_element,
    excerpt_for_hazard,
)
from goldtest.semantics.affine.sanitizer import suspicions
from goldtest.semantics.affine.sets import OutOfReach
from goldtest.semantics.affine.slices import Box, hull
from goldtest.semantics.affine.terms import Affine
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.model.types import ValueType
from goldtest.semantics.outcome import Faulted, FaultKind, Finished
from goldtest.semantics.prover.trials import FunctionPair, try_numbers
from goldtest.semantics.prover.verdicts import Refuted

_PERIOD = 251


class NoExcerpt(Exception):
    """The input is not known to be safe as a whole, or the doubt is not about a kernel."""


@dataclass(frozen=True)
class _Ramp:
    """The element at position `i` in memory is `(i * step % period + least) / scale`."""

    step: int = 0
    period: int = 1
    least: int = 1
    scale: int = 1

    def text(self, shape: tuple[int, ...]) -> str:
        if self.period == 1 or not shape:
            return str(self.least if self.scale == 1 else self.least / self.scale)
        text = f"np.arange({math.prod(shape)}).reshape({shape}) * {self.step} % {self.period}"
        text += f" {'-' if self.least < 0 else '+'} {abs(self.least)}" if self.least else ""
        return text if self.scale == 1 else f"({text}) / {self.scale}"

    def part(self, shape: tuple[int, ...], box: Box, kind: ValueType) -> Array:
        position = np.zeros((), np.int64)
        for extent, span in zip(shape, box, strict=True):
            position = position[..., None] * extent + np.arange(span.start, span.stop)
        values = position * self.step % self.period + self.least
        return np.asarray(values if self.scale == 1 else values / self.scale).astype(kind.dtype)


def _ramps(kind: ValueType, number: int) -> list[_Ramp]:
    """What to try in the parameter with this number: ones, values of both signs, positive ones."""
    step = 37 + 26 * number % 200
    if kind.kind == "float":
        return [_Ramp(), _Ramp(step, _PERIOD, -125, 128), _Ramp(step, _PERIOD, 1, 128)]
    if kind.kind == "uint" and kind.bits < 64:
        return [_Ramp(), *(_Ramp(each, kind.high + 1, 0) for each in (2654435761, 2246822519))]
    if kind.kind == "bool":
        return [_Ramp(), _Ramp(1, 2, 0), _Ramp(least=0)]
    return [_Ramp(), _Ramp(step, 61, max(kind.low, -30)), _Ramp(step, 7, 1)]


@dataclass
class _ExcerptPair(FunctionPair):
    """Runs excerpts in place of the functions. Its arguments are scalars, and then `windows`.

    An excerpt gives the element of its `tensor`, which messages call `label`.
    """

    excerpts: Sequence[tuple[Excerpt, GraphTensor | None]] = ()
    windows: Sequence[tuple[GraphTensor, Box]] = ()
    label: str = ""

    def run(
        self, side: str, arguments: Sequence[Value], wide: bool = False, wraps: bool = False
    ) -> Finished | Faulted:
        excerpt, tensor = self.excerpts[side == "output"]
        scalars = arguments[: len(arguments) - len(self.windows)]
        held = zip(self.windows, arguments[len(scalars) :], strict=True)
        parts = {parameter: (array, box) for (parameter, box), array in held}
        settings = replace(self.settings(side), wide=wide, wraps=wraps)
        found = excerpt.run(lambda t, box: cut_out(*parts[t], box), scalars, settings)
        if isinstance(found, Faulted):
            return found
        return Finished(None if tensor is None else found[tensor].reshape(()), (), 0)

    def results(self, outcome: Finished) -> dict[str, Value]:
        return {} if outcome.returned is None else {self.label: outcome.returned}


def entry_at(question: AffineQuestion, sizes: Mapping[str, int]) -> EntryCall:
    return question.entry({name: [value] for name, value in sizes.items()})


def shape_of(tensor: GraphTensor) -> tuple[int, ...]:
    return tuple(extent.low for extent in tensor.form.shape)


def refute_by_excerpts(
    subject: FunctionPair, question: AffineQuestion, doubt: Doubt
) -> Refuted | None:
    """A counterexample for a doubt. Raises NoExcerpt, or OutOfReach if a run cannot be made."""
    try:
        with sets.limited_to(subject.budget.left):
            entry = entry_at(question, doubt.sizes)
            before, after = question.graphs(entry)
            pair = None if any(suspicions(before)) else _pair_for(subject, before, after, doubt)
    except OutOfReach:
        pair = None
    if pair is None:
        raise NoExcerpt
    parameters = subject.signature.parameters
    scalars = {
        name: 1.5
        for name, a in zip(parameters, entry.arguments, strict=True)
        if isinstance(a, ValueType)
    }
    pair.budget.spend(4 * sum(math.prod(map(len, box)) for _, box in pair.windows))
    for ramps in _attempts(entry):
        parts = {
            t.parameter or "": ramps[t].part(shape_of(t), box, t.form.type)
            for t, box in pair.windows
        }
        found = try_numbers(
            pair, InputSet(None, doubt.sizes, {**scalars, **parts}, frozenset(), frozenset())
        )
        if isinstance(found, Refuted):
            # The excerpt for a fault in an index does not compute what it loads.
            if doubt.fault and found.fault and found.fault.kind is FaultKind.UNINITIALISED:
                return None
            return replace(found, arguments={}, formulas=_formulas(subject, entry, ramps))
    return None


def refute_as_a_whole(
    subject: FunctionPair, entry: EntryCall, sizes: Mapping[str, int]
) -> Refuted | None:
    """A counterexample at some sizes, from runs of both functions."""
    subject.budget.spend(12 * sum(math.prod(shape_of(t)) for t in tensors_in(entry.arguments)))

    def value(argument: GraphValue) -> Value:
        if isinstance(argument, GraphTensor):
            shape = shape_of(argument)
            return ramps[argument].part(shape, tuple(map(range, shape)), argument.form.type)
        if isinstance(argument, tuple):
            return tuple(map(value, argument))
        return argument.low if isinstance(argument, Affine) else 1.5

    for ramps in _attempts(entry):
        values = dict(zip(subject.signature.parameters, map(value, entry.arguments), strict=True))
        found = try_numbers(subject, InputSet(None, sizes, values, frozenset(), frozenset()))
        if isinstance(found, Refuted):
            return replace(found, formulas=_formulas(subject, entry, ramps))
    return None


def _pair_for(
    subject: FunctionPair, before: Graph, after: Graph, doubt: Doubt
) -> _ExcerptPair | None:
    excerpts: list[tuple[Excerpt, GraphTensor | None]] = []
    label = ""
    if doubt.element is not None:
        for graph in (before, after):
            tensor = tensors_in(graph.result)[doubt.position]
            if tensor.call is None:
                return None
            excerpts.append((excerpt_for_element(graph, tensor, doubt.element), tensor))
        several = (
            f"the result[{doubt.position}]" if isinstance(before.result, tuple) else "the result"
        )
        name = several if subject.signature.relax else subject.signature.buffers[doubt.position]
        label = f"{name}[{', '.join(map(str, doubt.element))}]" if doubt.element else name
    elif doubt.call is not None:
        call = after.calls[doubt.call]
        hazards = [h for h in call.require_kernel().program.hazards if h.kind is doubt.fault]
        if not hazards:
            return None
        excerpts = [(Excerpt(), None), (excerpt_for_hazard(after, call, hazards[0]), None)]
    else:
        return None
    windows: dict[GraphTensor, Box] = {}
    for excerpt, _ in excerpts:
        for tensor, box in excerpt.windows.items():
            windows[tensor] = hull(windows.get(tensor), box)
    return _ExcerptPair(**vars(subject), excerpts=excerpts, windows=[*windows.items()], label=label)


def _attempts(entry: EntryCall) -> Iterator[dict[GraphTensor, _Ramp]]:
    tensors = tensors_in(entry.arguments)
    choices = [_ramps(tensor.form.type, number) for number, tensor in enumerate(tensors)]
    return (dict(zip(tensors, ramps, strict=True)) for ramps in zip(*choices, strict=True))


def _formulas(
    subject: FunctionPair, entry: EntryCall, ramps: Mapping[GraphTensor, _Ramp]
) -> dict[str, str]:
    def text(argument: GraphValue) -> str:
        if isinstance(argument, GraphTensor):
            return ramps[argument].text(shape_of(argument))
        if isinstance(argument, tuple):
            return f"({''.join(f'{text(item)}, ' for item in argument)})"
        return str(argument.low if isinstance(argument, Affine) else 1.5)

    return dict(zip(subject.signature.parameters, map(text, entry.arguments), strict=True))
