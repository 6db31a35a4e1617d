"""Puts some of the interpreter's own elements into a reference that comes from TVM's build.

Each is computed by just the iterations that it depends on, however large the program is.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from goldtest.judge.question import Question
from goldtest.numeric import trees
from goldtest.numeric.dtypes import Array
from goldtest.numeric.generators import Stream
from goldtest.numeric.inputs import InputSet, is_huge
from goldtest.numeric.references import RESULT, Outcome
from goldtest.semantics.affine import sets
from goldtest.semantics.affine.given import GivenCall
from goldtest.semantics.affine.graph import GraphTensor
from goldtest.semantics.affine.replay import cut_out, excerpt_for_element
from goldtest.semantics.outcome import Faulted, InterpreterSettings

_MOST_ELEMENTS = 12


def with_sample(question: Question, inputs: InputSet, built: Outcome) -> tuple[Outcome, int]:
    """The results of the input's build with a sample of elements replaced, and how many."""
    job, runs = question.defining_job, question.runs
    if job.driver is not None:
        return built, 0
    runs.monitor.doing("interpreting a sample of the input's results", job.span)
    settings = InterpreterSettings(runs.budget, races=False, barriers=question.barriers_of(job))
    values = {name: trees.mapped(value, _copy) for name, value in built.values.items()}
    count = 0
    with suppress(sets.OutOfReach, RecursionError), sets.limited_to(runs.budget):
        module = runs.model_of(job.module)
        call = GivenCall(module, job.func, job.signature, inputs.sizes, inputs.values, settings)
        results = _results(call, list(job.signature.parameters), values, job.signature.relax)
        for tensor, array in results:
            for element in _elements(array.shape, max(_MOST_ELEMENTS // len(results), 2)):
                excerpt = excerpt_for_element(call.graph, tensor, element)
                parts = call.run(excerpt)
                if isinstance(parts, Faulted):
                    continue
                box = tuple(range(index, index + 1) for index in element)
                array[element] = cut_out(parts[tensor], excerpt.boxes[tensor], box).reshape(())
                count += 1
    return replace(built, values=values), count


def _copy(value: object) -> object:
    return value.copy() if isinstance(value, np.ndarray) and not is_huge(value) else value


def _results(
    call: GivenCall, parameters: list[str], values: Mapping[str, object], is_relax: bool
) -> list[tuple[GraphTensor, Array]]:
    """Each tensor that the function computes, with what its build gave."""
    if is_relax:
        tensors = trees.leaves(call.graph.result, RESULT)
    else:
        kernel = call.graph.calls[0].require_kernel()
        stored = [at for at in kernel.written if kernel.program.parameters[at].stores]
        tensors = {parameters[at]: kernel.written[at] for at in stored}
    arrays = {
        at: a for name, value in values.items() for at, a in trees.arrays(value, name).items()
    }
    computed = [at for at, t in tensors.items() if isinstance(t, GraphTensor) and t.call]
    return [
        (tensors[at], arrays[at]) for at in computed if at in arrays and not is_huge(arrays[at])
    ]


def _elements(shape: tuple[int, ...], count: int) -> Iterator[tuple[int, ...]]:
    """The last and the first element, one in the tail of each axis, and then any."""
    if 0 in shape:
        return
    stream = Stream(f"sample of {shape}")
    drawn = [(stream.fractions(len(shape)) * shape).astype(int).tolist() for _ in range(count)]
    for axis, element in zip(range(len(shape)), drawn, strict=False):
        element[axis] = shape[axis] - 1
    corners = [[length - 1 for length in shape], [0] * len(shape)]
    yield from dict.fromkeys(map(tuple, [*corners, *drawn][:count]))
