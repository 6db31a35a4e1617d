"""Finds EXEC tests that check nothing, which are mistakes, or less than they seem to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from goldtest.failure import Failure, mistake, warning
from goldtest.judge.inputs import InputPlan
from goldtest.judge.question import Question
from goldtest.judge.verdict import Checked, Rules
from goldtest.numeric.compare import Pair
from goldtest.numeric.dtypes import is_float
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.tolerance import Tolerance
from goldtest.semantics.outcome import Finished, Site
from goldtest.syntax import nodes


def refuse_empty(question: Question, checked: Checked, rules: Rules) -> None:
    """Raises Mistake if the comparisons of the usual sets could not have failed."""
    pairs, span = checked.usual, question.subject.span
    outputs = [pair for pair in pairs if pair.want.origin != "unchanged"]
    is_written = any(map(question.specification.written_for, checked.sets))
    if not outputs and pairs and not is_written:
        hint = "give an INPUT with which it does, or state in a REF that nothing changes"
        if any(pair.actual.size == 0 for pair in pairs):
            hint = "add an INPUT in which no tensor is empty"
        raise mistake("the function writes nothing, so this checks nothing", span, hint)
    if not outputs and pairs and not rules.sanitize:
        hint = "give a buffer's value; B=B states that B does not change"
        raise mistake("the reference ignores every output, so it checks nothing", span, hint)
    has_elements = any(pair.actual.size for pair in outputs or pairs)
    has_shape = question.subject.signature.relax and _has_written_shape(outputs)
    if not has_elements and not has_shape and not (outputs and question.subject.model):
        hint = "add an INPUT whose results are not empty" if outputs else ""
        raise mistake("not one element was compared, so this checks nothing", span, hint)
    for label, sets in _by_label(outputs).items():
        if all(map(_is_generated_nan, sets)):
            message = f"the reference for '{label}' is all NaN, so this checks nothing"
            hint = "give inputs in the function's domain, as in INPUT: A=uniform(0, 1)"
            raise mistake(message, sets[0].want.span, hint)


def _has_written_shape(pairs: Sequence[Pair]) -> bool:
    """Whether a written reference has given the shape of a result, which the function chose."""
    return any(pair.want.origin == "written" and np.ndim(pair.want.uncast) > 0 for pair in pairs)


def _is_generated_nan(pair: Pair) -> bool:
    floats = pair.want.generated and is_float(pair.expected.dtype)
    return floats and bool(np.isnan(pair.expected).all())


def _by_label(pairs: Sequence[Pair]) -> dict[str, list[Pair]]:
    """The pairs that are not empty, for each output."""
    groups: dict[str, list[Pair]] = {}
    for pair in pairs:
        if pair.actual.size:
            groups.setdefault(pair.label, []).append(pair)
    return groups


def gaps(
    plan: InputPlan, checked: Checked, tolerance: Tolerance, line: nodes.Exec
) -> Iterator[Failure]:
    """Warns of what a test that has passed could not have noticed."""
    outputs = _by_label([pair for pair in checked.usual if pair.want.origin != "unchanged"])
    more = _by_label(checked.added)
    if checked.with_itself:
        message = "with no RUN and no REF, the interpreter only looks for faults in this kernel"
        yield warning(message, line.span, "add a REF or a RUN")
    for label, pairs in outputs.items():
        if (written := line.atol or line.rtol) and _would_zeros_pass(pairs, tolerance):
            message = f"under this tolerance, zeros would pass for '{label}'"
            hint = "tighten it, or leave it out: the default follows the data"
            yield warning(message, written.span, hint)
        # A function that has nothing to read but its outputs gives a constant on purpose.
        if plan.question.subject.signature.parameters.keys() - {label}:
            yield from _constant_reference(label, [*pairs, *more.get(label, ())])
    yield from _untaken_branches(plan, checked.sets)


def _would_zeros_pass(pairs: Sequence[Pair], tolerance: Tolerance) -> bool:
    if not any(pair.expected.any() for pair in pairs):
        return False
    zeroed = (replace(pair, actual=np.zeros_like(pair.expected)) for pair in pairs)
    return not any(pair.missed(tolerance).any() for pair in zeroed)


def _constant_reference(label: str, pairs: Sequence[Pair]) -> Iterator[Failure]:
    """A reference that reads no generated value is constant on purpose."""
    if not all(pair.want.generated for pair in pairs):
        return
    first = pairs[0].expected.flat[0]
    is_constant = all((pair.expected == first).all() for pair in pairs)
    if is_constant and sum(pair.expected.size for pair in pairs) > 1:
        message = f"the reference for '{label}' is {first} everywhere, on every input set"
        hint = "give an INPUT on which it varies, or write the constant as the REF"
        yield warning(message, pairs[0].want.span, hint)


def _untaken_branches(plan: InputPlan, sets: Sequence[InputSet]) -> Iterator[Failure]:
    question, job = plan.question, plan.question.output_job
    taken: dict[tuple[Site, str], set[bool]] = {}
    for inputs in sets:
        if plan.takes_usual_path(job.module, job.func, inputs):
            continue
        ending = question.interpret(job, inputs)
        if not isinstance(ending, Finished):
            return
        for branch in (branch for branch in ending.branches if branch.reads_input):
            ways = taken.setdefault((branch.site, branch.condition), set())
            if branch.was_true:
                ways.add(True)
            if branch.was_false:
                ways.add(False)
    for (site, condition), ways in taken.items():
        if len(ways) == 1:
            never = "false" if True in ways else "true"
            message = f"no input set made `{condition}` {never} in '{site.function}'"
            yield warning(message, question.subject.span, "add an INPUT that takes this branch")
