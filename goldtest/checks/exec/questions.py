"""Turns a case's INPUT and REF lines into a question for the judge."""

from __future__ import annotations

import functools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from goldtest.case.view import CaseView
from goldtest.checks.shared_runs import runs_of
from goldtest.failure import Span, mistake, suggest
from goldtest.judge.conversion import with_model
from goldtest.judge.inputs import InputPlan
from goldtest.judge.question import Question, Specification
from goldtest.judge.subject import Subject, follow
from goldtest.numeric import dotted, generators, snapshots
from goldtest.numeric.inputs import copied
from goldtest.numeric.written import Assignment, InputLine, WrittenReference, WrittenValue
from goldtest.syntax import nodes
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.runtime import signatures


def plan_of(view: CaseView, line: nodes.Exec) -> InputPlan:
    """The plan for the line's function, which the unit's tests share. Raises a Verdict."""
    name = function_name(view, line)
    stages, bound = view.steps.stages, _specialized(view)
    first = view.steps.first_module
    subject = follow(first, stages, name, line.span, bound, is_default=not line.func)
    if view.code.model:
        may_bind_sizes = "shape_dict" in stages[0].step or "new_meaning" in view.case.allow
        subject = with_model(subject, view.code.model, may_bind_sizes)

    def make() -> InputPlan:
        return InputPlan(Question(subject, specification_of(view, subject), runs_of(view)))

    return view.shared.once((InputPlan, subject.names, line.span), make)


def function_name(view: CaseView, line: nodes.Exec) -> str:
    """The output's function that the line names, or else its default one. Raises Mistake."""
    if line.func is not None:
        present = modules.function_names(view.steps.output)
        if line.func.text not in present:
            message = f"the output has no function '{line.func.text}'"
            raise mistake(message, line.func.span, suggest(line.func.text, present))
        return line.func.text
    candidates = signatures.entries(view.steps.output)
    if len(candidates) != 1:
        hint = f"add func= with one of: {', '.join(candidates)}" if candidates else ""
        raise mistake("it is not clear which function to execute", line.span, hint)
    return candidates[0]


def _specialized(view: CaseView) -> dict[str, object]:
    """The values that the case's `specialize` steps bind."""
    if "specialize" in view.code.namespace:
        return {}
    steps = [step for step in view.case.steps if step.name.text == "specialize"]
    arguments = [argument for step in steps for argument in step.arguments or ()]
    return {a.key.text: view.code.evaluate(a.value) for a in arguments if a.key}


def bare_specification(view: CaseView) -> Specification:
    """What holds for a function for which the case has no INPUT and no REF."""
    suite = view.unit.suite
    return Specification(
        seed=view.options.seed,
        params=view.unit.params,
        max_elements=suite.max_elements,
        adds_sets=suite.probe,
    )


def specification_of(view: CaseView, subject: Subject) -> Specification:
    """What the case says of a function's inputs and results."""
    case, parameters = view.case, subject.signature.parameters
    lines = [_input_line(view, line, parameters) for line in case.inputs]
    specification = replace(bare_specification(view), lines=lines)
    if case.ref and case.has_snapshot and view.code.model:
        message = "a model is its own reference, and a snapshot would hold what TVM makes of it"
        raise mistake(message, case.ref.span, "take the REF out")
    if case.has_snapshot:
        return replace(specification, stored=True, seed=snapshots.SEED)
    if case.ref is None:
        return specification
    return replace(specification, ref=written(view, case.ref.arguments, case.ref.span, parameters))


def written(
    view: CaseView, arguments: Sequence[nodes.Argument], span: Span, parameters: Collection[str]
) -> WrittenReference:
    """The values of a REF or after a `=>`. One that reads no input is evaluated once."""

    def with_memory(value: WrittenValue) -> WrittenValue:
        constant = functools.cache(lambda: copied(value.evaluate({})))
        return replace(value, evaluate=lambda names: value.evaluate(names) if names else constant())

    assignments = _assignments(view, arguments, {}, parameters)
    return WrittenReference(
        tuple(replace(a, value=with_memory(a.value)) for a in assignments), span
    )


def _input_line(view: CaseView, line: nodes.Input, parameters: Collection[str]) -> InputLine:
    offered = {n: made for n, made in generators.BY_NAME.items() if n not in view.code.namespace}
    results = (
        None if line.results is None else written(view, line.results, line.span, parameters).values
    )
    return InputLine(line.span, _assignments(view, line.arguments, offered, parameters), results)


def _assignments(
    view: CaseView,
    arguments: Sequence[nodes.Argument],
    offered: Mapping[str, object],
    parameters: Collection[str],
) -> tuple[Assignment, ...]:
    """A directive's arguments, ready to evaluate with the case's names and those `offered`."""

    def assignment(argument: nodes.Argument) -> Assignment:
        given = argument.value
        reads = dotted.find_reads(given.text, parameters, view.code.namespace)

        def evaluate(names: Mapping[str, Any]) -> Any:
            known = {**offered, **names, **reads.bound(names)}
            return view.code.evaluate(replace(given, text=reads.text), known)

        value = WrittenValue(given.text, given.span, given.names | reads.parameters, evaluate)
        if argument.key is None:
            return Assignment(None, value.span, value)
        return Assignment(argument.key.text, argument.key.span, value)

    return tuple(map(assignment, arguments))
