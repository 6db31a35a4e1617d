"""Draws generated inputs again where the input program is undefined on the usual draw."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from goldtest.checks.exec import reference, sets
from goldtest.checks.exec.context import ExecContext
from goldtest.failure import Mistake
from goldtest.numeric import generators, sizes
from goldtest.numeric.inputs import InputChoice, InputSet, size_choice
from goldtest.numeric.probes import index_choice
from goldtest.semantics.outcome import Faulted, FaultKind, Finished
from goldtest.tvmapi.runtime import domains

_MAX_ATTEMPTS = 48
_ABOUT_SIZES = (FaultKind.SHAPE_MISMATCH, FaultKind.BROKEN_ASSUMPTION, FaultKind.FAILED_ASSERTION)
_PLAIN_INDICES = (range(4), range(2), range(1, 3), range(1), range(1, 2))
_PLAIN_FLOATS = ((0, 1), (1, 2), (-1, 0))


def fitted_sets(context: ExecContext) -> list[InputSet]:
    """The function's input sets, made once for all the tests of a unit. Raises Mistake."""
    drawn = sets.drawn_sets(context.session, context.callee, context.defining_job)
    key = ("fitted sets", context.callee.names)
    return context.session.once(key, lambda: [_fitted(context, inputs) for inputs in drawn])


def _fitted(context: ExecContext, inputs: InputSet) -> InputSet:
    """The set itself if the program is defined on it, or if no other draw is found."""
    ending = context.interpret(context.defining_job, inputs)
    if isinstance(ending, Finished):
        return inputs
    if not isinstance(ending, Faulted):
        return _with_static_indices(context, inputs)
    if ending.kind.is_undefined_input and reference.is_stored(context.session.case, inputs):
        return inputs  # Its results may be stored already.

    # Each fault of an attempt suggests further attempts, which are tried first.
    waiting = [(inputs, _redraws(context, inputs, ending))]
    for _ in range(_MAX_ATTEMPTS):
        if not waiting:
            break
        start, redraws = waiting[-1]
        choices = next(redraws, None)
        if choices is None:
            waiting.pop()
            continue
        try:
            attempt = sets.input_source(context.session, context.callee).vary(start, choices)
        except Mistake:
            continue
        ending = context.interpret(context.defining_job, attempt)
        if isinstance(ending, Finished):
            return attempt
        if isinstance(ending, Faulted):
            waiting.append((attempt, _redraws(context, attempt, ending, start)))
    return inputs


def _redraws(
    context: ExecContext, inputs: InputSet, fault: Faulted, earlier: InputSet | None = None
) -> Iterator[Mapping[str, InputChoice]]:
    """Other draws that may avoid the fault, for what has not been drawn again already."""
    seed = sets.input_source(context.session, context.callee).seed * 100 + inputs.second
    dependence = fault.depends_on
    blamed = dependence.parameters if dependence else ()
    names = [n for n in blamed if n in inputs.left_out and n not in inputs.sizes]
    if fault.kind is FaultKind.OUT_OF_BOUNDS and _reference_takes_any_index(context, inputs, names):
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
        fits = sets.shape_test(context.defining_job, least=1)
        for other in sizes.alternatives(drawn, context.callee.signature.bounds):
            if fits({**inputs.sizes, **other}):
                yield {name: size_choice(size) for name, size in other.items()}


def _plain_choices(value: object, seed: int) -> list[InputChoice]:
    if np.asarray(value[0] if isinstance(value, tuple) else value).dtype.kind in "iub":
        return [index_choice(valid, seed) for valid in _PLAIN_INDICES]
    return [
        InputChoice(f"uniform({low}, {high}, seed={seed})", generators.uniform(low, high, seed))
        for low, high in _PLAIN_FLOATS
    ]


def _reference_takes_any_index(context: ExecContext, inputs: InputSet, names: list[str]) -> bool:
    """Whether a written reference clamps or wraps these indices, as the function then must too."""
    if not names or not reference.is_written(context.session.case, inputs):
        return False
    values = dict(inputs.values)
    for name in names:
        if not isinstance(values[name], np.ndarray) or values[name].dtype.kind not in "iu":
            return False
        values[name] = np.full(values[name].shape, 2**40)
    if not reference.reads(context, inputs) & set(names):
        return False
    try:
        reference.written(context, replace(inputs, values=values))
    except Mistake:
        return False
    return True


def _with_static_indices(context: ExecContext, inputs: InputSet) -> InputSet:
    """Draws in range what the IR shows to be indices, for a program that cannot be interpreted."""
    job = context.defining_job
    names = list(job.signature.parameters)
    source = sets.input_source(context.session, context.callee)
    values = {n: v for n, v in inputs.values.items() if n in inputs.left_out}
    integers = {
        n: v for n, v in values.items() if isinstance(v, np.ndarray) and v.dtype.kind in "iu"
    }
    if not integers:
        return inputs
    choices = {}
    for position, length in domains.index_limits(job.module, job.func).items():
        name = names[position] if position < len(names) else ""
        if (
            name in integers
            and length
            and ((integers[name] < 0) | (integers[name] >= length)).any()
        ):
            end = min(length, int(np.iinfo(integers[name].dtype).max) + 1)
            choices[name] = index_choice(range(end), source.seed * 100 + inputs.second)
    if not choices or _reference_takes_any_index(context, inputs, list(choices)):
        return inputs
    return source.vary(inputs, choices)
