"""Has the interpreter compute single elements of a large program's results.

Each is computed by just the iterations that it depends on, however large the program is.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from goldtest.executors.base import Job
from goldtest.judge.question import Question
from goldtest.numeric import trees
from goldtest.numeric.compare import Pair
from goldtest.numeric.dtypes import Array
from goldtest.numeric.generators import Stream
from goldtest.numeric.inputs import InputSet, is_huge
from goldtest.numeric.references import RESULT, Outcome
from goldtest.semantics.affine import sets
from goldtest.semantics.affine.given import GivenCall
from goldtest.semantics.affine.graph import GraphTensor
from goldtest.semantics.affine.replay import cut_out, excerpt_for_element
from goldtest.semantics.outcome import Faulted, InterpreterSettings

Element = tuple[int, ...]

_MOST_ELEMENTS = 12


def with_sample(question: Question, inputs: InputSet, built: Outcome) -> tuple[Outcome, int]:
    """The results of the input's build with a sample of elements replaced, and how many."""
    values = {name: trees.mapped(value, _copy) for name, value in built.values.items()}
    arrays = {
        label: array
        for name, value in values.items()
        for label, array in trees.arrays(value, name).items()
        if not is_huge(array)
    }

    def choose(labels: Collection[str]) -> Mapping[str, Iterable[Element]]:
        known = [label for label in labels if label in arrays]
        count = max(_MOST_ELEMENTS // max(len(known), 1), 2)
        return {label: _elements(arrays[label].shape, count) for label in known}

    found = _computed(question, question.defining_job, inputs, choose, wide=False)
    for label, element, value in found:
        arrays[label][element] = value
    return replace(built, values=values), len(found)


def some_of(
    question: Question, job: Job, inputs: InputSet, pair: Pair, among: Array, wide: bool
) -> tuple[Array, Array]:
    """What a job gives for a few of the elements `among` of a result, and which those are."""
    positions = np.argwhere(among)
    spaced = positions[np.linspace(0, len(positions) - 1, _MOST_ELEMENTS // 2).astype(int)]
    elements = dict.fromkeys(map(tuple, spaced.tolist()))
    values, is_known = pair.expected.copy(), np.zeros(among.shape, bool)

    def choose(labels: Collection[str]) -> Mapping[str, Iterable[Element]]:
        return {pair.label: elements} if pair.label in labels else {}

    with np.errstate(all="ignore"):
        for _, element, value in _computed(question, job, inputs, choose, wide):
            values[element], is_known[element] = value, True
    return values, is_known


def _computed(
    question: Question,
    job: Job,
    inputs: InputSet,
    choose: Callable[[Collection[str]], Mapping[str, Iterable[Element]]],
    wide: bool,
) -> list[tuple[str, Element, Array]]:
    """The elements that `choose` picks from the labelled results, if they are within reach."""
    runs = question.runs
    if job.driver is not None:
        return []
    runs.monitor.doing(f"interpreting some results of {job.subject or 'the output'}", job.span)
    barriers = question.barriers_of(job)
    settings = InterpreterSettings(runs.budget, races=False, wide=wide, barriers=barriers)
    found = []
    with suppress(sets.OutOfReach, RecursionError), sets.limited_to(runs.budget):
        module = runs.model_of(job.module)
        call = GivenCall(module, job.func, job.signature, inputs.sizes, inputs.values, settings)
        tensors = _results(call, list(job.signature.parameters), job.signature.relax)
        for label, elements in choose(tensors).items():
            for element in elements:
                excerpt = excerpt_for_element(call.graph, tensors[label], element)
                parts = call.run(excerpt)
                if isinstance(parts, Faulted):
                    continue
                box = tuple(range(index, index + 1) for index in element)
                value = cut_out(parts[tensors[label]], excerpt.boxes[tensors[label]], box)
                found.append((label, element, value.reshape(())))
    return found


def _copy(value: object) -> object:
    return value.copy() if isinstance(value, np.ndarray) and not is_huge(value) else value


def _results(call: GivenCall, parameters: list[str], is_relax: bool) -> dict[str, GraphTensor]:
    """Each tensor that the function computes, by its label."""
    if is_relax:
        tensors = trees.leaves(call.graph.result, RESULT)
    else:
        kernel = call.graph.calls[0].require_kernel()
        stored = [at for at in kernel.written if kernel.program.parameters[at].stores]
        tensors = {parameters[at]: kernel.written[at] for at in stored}
    return {label: t for label, t in tensors.items() if isinstance(t, GraphTensor) and t.call}


def _elements(shape: tuple[int, ...], count: int) -> Iterator[Element]:
    """The last and the first element, one in the tail of each axis, and then any."""
    if 0 in shape:
        return
    stream = Stream(f"sample of {shape}")
    drawn = [(stream.fractions(len(shape)) * shape).astype(int).tolist() for _ in range(count)]
    for axis, element in zip(range(len(shape)), drawn, strict=False):
        element[axis] = shape[axis] - 1
    corners = [[length - 1 for length in shape], [0] * len(shape)]
    yield from dict.fromkeys(map(tuple, [*corners, *drawn][:count]))
