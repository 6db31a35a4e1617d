"""Chooses the added input sets that count: those on which the input and the REF are defined."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from goldtest.checks.exec import reference, sets
from goldtest.checks.exec.context import ExecContext
from goldtest.failure import Mistake, Verdict
from goldtest.numeric import noise, probes, sizes
from goldtest.numeric.dtypes import is_float
from goldtest.numeric.inputs import InputChoice, InputSet, is_huge
from goldtest.numeric.probes import Landmarks, Probe
from goldtest.semantics.outcome import Faulted, FaultKind, Finished, OverBudget
from goldtest.tvmapi.ir import facts

# An added set may take this many times the operations of the usual one, and this many more.
_GROWTH = 8
_ALLOWANCE = 2_000_000
_MAX_SINGLES = 4


def probe_sets(context: ExecContext, usual: Sequence[InputSet]) -> list[InputSet]:
    """The sets to add to the usual ones, made once for all the tests of a unit."""
    if not context.session.unit.suite.probe:
        return []

    def make() -> list[InputSet]:
        last_of_each_line = {inputs.key: inputs for inputs in usual}
        return [made for inputs in last_of_each_line.values() for made in _sets(context, inputs)]

    return context.session.once(("probes", context.callee.names), make)


def landmarks(context: ExecContext) -> Landmarks:
    """The numbers and types that the input and the output mention."""
    session = context.session
    modules = [session.output, session.input] if session.case.steps else [session.input]
    return session.once("landmarks", lambda: facts.landmarks(modules))


def _sets(context: ExecContext, usual: InputSet) -> Iterator[InputSet]:
    """Adds sets to one line's, until they have used up the interpreter's budget."""
    if not usual.left_out and not usual.open_sizes:
        return
    if is_huge(tuple(usual.values.values())):
        return
    known = landmarks(context)
    if reference.is_written(context.session.case, usual):
        numbers = (*reference.written_numbers(context, usual), *known.numbers)
        known = replace(known, numbers=tuple(dict.fromkeys(numbers)))
    seed = context.session.options.seed
    by_value = probes.value_probes(context.callee.signature, usual, known, seed)
    ending = context.interpret(context.defining_job, usual)
    if isinstance(ending, OverBudget):
        yield from _unchecked_set(context, usual, known)
    if not isinstance(ending, Finished):
        return
    budget = _GROWTH * ending.operations + _ALLOWANCE
    left = context.session.oracle.budget // 2
    # The two kinds take turns, so that a large program gets some of each.
    turns = itertools.zip_longest(by_value, probes.size_probes(usual, known))
    for probe in (probe for turn in turns for probe in turn if probe):
        if found := _first_that_counts(context, usual, probe, budget):
            yield found
            counted = (
                ending if found.takes_usual_path else context.interpret(context.defining_job, found)
            )
            left -= counted.operations if isinstance(counted, Finished) else 0
        if left < ending.operations:
            return


def _first_that_counts(
    context: ExecContext, usual: InputSet, probe: Probe, budget: int
) -> InputSet | None:
    """Tries the probe's attempts for all its parameters, and then for fewer of them."""
    attempts = list(probe.attempts)
    for choices in list(attempts[:1]):
        if len(choices) > 1 and not choices.keys() & set(usual.open_sizes):
            names = list(choices)[:_MAX_SINGLES]
            attempts += [{n: c for n, c in choices.items() if n != name} for name in names]
            attempts += [{name: choices[name]} for name in names if len(choices) > 2]
    for choices in attempts:
        inputs = _varied(context, usual, choices, probe.aim)
        if inputs is not None and _takes_same_path(context, usual, choices):
            inputs = replace(inputs, takes_usual_path=True)
        if (
            inputs is not None
            and _is_defined(context, inputs, budget)
            and _has_reference(context, inputs)
        ):
            return inputs
    return None


def _varied(
    context: ExecContext, usual: InputSet, choices: Mapping[str, InputChoice], aim: str
) -> InputSet | None:
    """The usual set with these choices. None if its sizes are invalid."""
    signature = context.callee.signature
    source = sets.input_source(context.session, context.callee)
    repeatable = probes.ordinary_choices(signature, usual, context.session.options.seed)
    try:
        inputs = source.vary(usual, {**repeatable, **choices}, aim)
    except Mistake:
        return None
    if inputs.sizes != usual.sizes:
        fits = sets.shape_test(context.defining_job, least=1)
        if not sizes.within(inputs.sizes, signature.bounds) or not fits(inputs.sizes):
            return None
    return inputs


def _takes_same_path(context: ExecContext, usual: InputSet, varied: Collection[str]) -> bool:
    """Whether only floats are varied, and none of them can reach an index or a branch."""
    values = [usual.values.get(name) for name in varied]
    if not all(isinstance(value, np.ndarray) and is_float(value.dtype) for value in values):
        return False
    if context.job.signature.relax or landmarks(context).has_hazards:
        return False
    endings = [context.interpret(job, usual) for job in (context.defining_job, context.job)]
    return all(
        isinstance(ending, Finished) and not any(branch.reads_input for branch in ending.branches)
        for ending in endings
    )


def _is_defined(context: ExecContext, inputs: InputSet, budget: int) -> bool:
    """Whether the input gives finite results, with no overflow in it or in the output."""
    if inputs.takes_usual_path:
        return True  # If the results turn out to differ, `Rounding` asks whether they are finite.
    ending = context.interpret(context.defining_job, inputs, budget)
    if not isinstance(ending, Finished) or not noise.is_finite((ending.returned, ending.arguments)):
        return False
    # TVM reorders integer arithmetic as if nothing overflowed.
    after = context.interpret(context.job, inputs, _GROWTH * budget)
    return not (isinstance(after, Faulted) and after.kind is FaultKind.OVERFLOW)


def _has_reference(context: ExecContext, inputs: InputSet) -> bool:
    """Whether the set's reference can be made, means what it seems to, and is finite."""
    is_written = reference.is_written(context.session.case, inputs)
    if is_written and reference.has_numpy_quirk(context, inputs):
        return False
    try:
        trial = reference.trial(context, inputs)
    except Verdict:
        return False
    return all(noise.is_finite(want.value) for want in trial.reference.values())


def _unchecked_set(context: ExecContext, usual: InputSet, known: Landmarks) -> Iterator[InputSet]:
    """One set of moderate floats for a program that is too large to interpret, if that is safe."""
    if known.has_hazards:
        return
    choices = probes.moderate_floats(context.callee.signature, usual, context.session.options.seed)
    inputs = _varied(context, usual, choices, "larger values") if choices else None
    if inputs is not None and _has_reference(context, inputs):
        yield inputs
