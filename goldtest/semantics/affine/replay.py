"""Runs slices on the interpreter, so that a witness costs what it touches."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.affine import sets
from goldtest.semantics.affine.graph import Graph, GraphCall, GraphTensor, KernelCall
from goldtest.semantics.affine.program import Place, PossibleFault
from goldtest.semantics.affine.sets import OutOfReach
from goldtest.semantics.affine.slices import Box, KernelSlice, hull, shape_of, slice_of
from goldtest.semantics.interpreter import interpret
from goldtest.semantics.model import Module
from goldtest.semantics.outcome import Datum, Faulted, FaultKind, Finished, InterpreterSettings


@dataclass
class Excerpt:
    """The slices of the calls that a witness depends on, in order, in a graph of known sizes.

    `boxes` has the part of each tensor that is needed.
    """

    steps: list[tuple[KernelCall, KernelSlice]] = field(default_factory=list)
    boxes: dict[GraphTensor, Box] = field(default_factory=dict)

    @property
    def windows(self) -> dict[GraphTensor, Box]:
        """The parts of the parameters that are read."""
        return {t: box for t, box in self.boxes.items() if t.parameter is not None}

    def add(self, kernel: KernelCall, cut: KernelSlice) -> None:
        """Puts a slice before the others. What it reads is then needed."""
        self.steps.insert(0, (kernel, cut))
        for position, box in cut.windows.items():
            tensor = kernel.arguments[position]
            assert isinstance(tensor, GraphTensor)
            self.boxes[tensor] = hull(self.boxes.get(tensor), box)

    def add_producers(self, calls: Sequence[GraphCall]) -> Excerpt:
        for call in reversed(calls):
            if any(tensor in self.boxes for tensor in call.results.values()):
                kernel = call.require_kernel()
                wanted = {at: self.boxes[t] for at, t in kernel.written.items() if t in self.boxes}
                self.add(kernel, _slice(kernel, wanted))
        return self

    def run(
        self,
        read: Callable[[GraphTensor, Box], Array],
        scalars: Sequence[Datum],
        settings: InterpreterSettings,
    ) -> dict[GraphTensor, Array] | Faulted:
        """The needed part of each tensor that a call writes. `read` gives parts of parameters."""
        known: dict[GraphTensor, Array] = {}

        def part(tensor: GraphTensor, box: Box) -> Array:
            if tensor.constant is not None:
                return cut_out(tensor.constant, None, box)
            return (
                cut_out(known[tensor], self.boxes[tensor], box)
                if tensor.call
                else read(tensor, box)
            )

        for kernel, cut in self.steps:
            if sum(math.prod(map(len, box)) for box in cut.windows.values()) > settings.budget // 8:
                raise OutOfReach("a witness that touches too much for the budget")
            tensors = {at: t for at, t in enumerate(kernel.arguments) if isinstance(t, GraphTensor)}
            windows = [
                part(tensors[at], box).reshape(shape_of(box)) for at, box in cut.windows.items()
            ]
            places = [
                np.zeros(shape_of(box), tensors[at].form.type.dtype)
                for at, box in cut.results.items()
            ]
            name = cut.function.name
            outcome = interpret(
                Module({name: cut.function}), name, [*scalars, *windows, *places], settings
            )
            # An earlier call's part may have elements that are not needed, and not defined.
            if isinstance(outcome, Faulted) and cut is self.steps[-1][1]:
                is_stale = any(tensor.is_stale for tensor in tensors.values())
                if outcome.kind is not FaultKind.UNINITIALISED or not is_stale:
                    return outcome
            if not isinstance(outcome, Finished):
                raise OutOfReach("a witness that the interpreter cannot follow")
            settings = replace(settings, budget=settings.budget - outcome.operations)
            results = outcome.arguments[len(scalars) + len(windows) :]
            known |= {
                kernel.written[at]: np.asarray(r).reshape([*map(len, cut.results[at])])
                for at, r in zip(cut.results, results, strict=True)
            }
        return known


def excerpt_for_element(graph: Graph, tensor: GraphTensor, element: Sequence[int]) -> Excerpt:
    return Excerpt([], {tensor: tuple(range(i, i + 1) for i in element)}).add_producers(graph.calls)


def excerpt_for_hazard(graph: Graph, call: GraphCall, hazard: PossibleFault) -> Excerpt:
    """The first instances that may have the fault. Of an index, no loaded value is needed."""
    kernel, point = call.require_kernel(), sets.least_point(hazard.points)[1]
    instances = []
    for place in hazard.places:
        instances.append((place, point[: place.rank]))
        point = point[place.rank :]
    follows_loads = hazard.kind is FaultKind.RACE or bool(kernel.program.requirements)
    excerpt = Excerpt()
    excerpt.add(kernel, _slice(kernel, {}, instances, follows_loads))
    return excerpt.add_producers(graph.calls[: graph.calls.index(call)])


def _slice(
    kernel: KernelCall,
    results: Mapping[int, Box],
    instances: Sequence[tuple[Place, tuple[int, ...]]] = (),
    follows_loads: bool = True,
) -> KernelSlice:
    arguments = enumerate(kernel.arguments)
    filled = [at for at, a in arguments if isinstance(a, GraphTensor) and not a.is_unwritten]
    return slice_of(kernel.program, filled, results, instances, follows_loads)


def cut_out(array: Array, whole: Box | None, box: Box) -> Array:
    """The part `box` of a tensor, of which `array` is the part `whole`, or else all."""
    starts = [0] * len(box) if whole is None else [span.start for span in whole]
    spans = (
        slice(span.start - start, span.stop - start)
        for span, start in zip(box, starts, strict=True)
    )
    return np.asarray(array[tuple(spans)])
