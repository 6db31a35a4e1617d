"""Says in plain TVM what a test's directives do. It runs in a worker."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Iterator

import numpy as np

from goldtest.case.view import CaseView, opened
from goldtest.checks.exec import questions
from goldtest.executors.interpreter import outcome_of
from goldtest.failure import Failure, Kind
from goldtest.numeric import pasting
from goldtest.numeric.dtypes import is_float
from goldtest.numeric.references import RESULT
from goldtest.plan.model import Options, PlannedExecution, Unit
from goldtest.reduce.inspection import input_plan
from goldtest.semantics.outcome import Finished
from goldtest.syntax import nodes
from goldtest.tvmapi import plain_python as plain
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.passes import catalog

_MOST_ELEMENTS = 4096
_FOUND_BY_RUNNING = (Kind.NUMBERS, Kind.MEMORY, Kind.REFUTED, Kind.EXECUTION)


class NoPlainForm(Exception):
    """Only goldtest can do what the test does."""


def actions(unit: Unit, options: Options, failure: Failure) -> str:
    """Python that takes the input through the steps and the check that has failed."""
    with opened(unit, options) as view:
        steps = "".join(f"{line}\n" for line in _steps(view))
        lines = [f"mod = {_input(view)}"]
        subject = unit.tests[0].subject
        if failure.kind is Kind.MUTATION:
            lines += [*plain.REMEMBER_INPUT, steps, plain.ASSERT_INPUT_UNCHANGED]
        elif failure.kind is Kind.VERIFY:
            lines += _verification(view, steps)
        else:
            lines += [steps + "mod.show()\n"] if steps else []
        if failure.kind is Kind.ILL_FORMED:
            lines += plain.check_well_formed()
        elif isinstance(subject, PlannedExecution):
            lines += _execution(view, subject, failure)
        elif isinstance(subject, nodes.Emit):
            lines.append(plain.build(plain.target(view.targets.resolve(subject.target)), None))
    return "\n".join(lines).rstrip("\n") + "\n"


def _input(view: CaseView) -> str:
    if view.code.model:
        raise NoPlainForm("a model")
    name = view.case.input_name
    made = f"{name}()" if inspect.isfunction(view.code.namespace[name]) else name
    if modules.is_module(view.code.written_input):
        return made
    return plain.module_of(made, modules.global_symbol(view.code.input["main"]))


def _steps(view: CaseView) -> list[str]:
    lines = [line for step in view.case.steps for line in _step(view, step)]
    scopes = []
    if view.case.target:
        scopes.append(plain.target(view.targets.resolve(view.case.target)))
    if view.case.config:
        written = {a.key.text: a.value.text for a in view.case.config if a.key}
        scopes.append(plain.pass_context(view.steps.settings, written))
    if not scopes or not lines:
        return lines
    return [f"with {', '.join(scopes)}:", *(textwrap.indent(line, "    ") for line in lines)]


def _step(view: CaseView, step: nodes.Step) -> list[str]:
    name = step.name.text
    arguments = [
        f"{a.key.text}={a.value.text}" if a.key else a.value.text for a in step.arguments or ()
    ]
    (action,) = view.steps.actions([step])
    if action.schedules:
        return plain.schedule(arguments[0], arguments[1:])
    if name not in view.code.namespace:
        if name == "pipeline":
            return [f"mod = {plain.pipeline(arguments)}(mod)"]
        if own := catalog.matching(name):
            return [f"mod = {plain.factory(own[0])}({', '.join(arguments)})(mod)"]
        if name.partition(".")[0] not in view.code.namespace:
            raise NoPlainForm(name)
    found = view.code.evaluate(nodes.Value(name, step.span))
    is_ready = action.run is found or catalog.is_pass(catalog.as_pass(found))
    text = name if is_ready else f"{name}({', '.join(arguments)})"
    made = view.code.evaluate(nodes.Value(text, step.span))
    if catalog.as_pass(made) is not made:
        text = plain.rule_as_pass(text)
    return [f"mod = {text}(mod)"]


def _verification(view: CaseView, steps: str) -> list[str]:
    word = view.case.verify[0].text
    if word == "idempotent":
        return [steps, "once = mod", steps, plain.assert_equal("mod", "once")]
    if word == "roundtrip":
        return [steps, plain.assert_equal(plain.PARSED_BACK, "mod")]
    if word == "well_formed":
        return [steps, *plain.check_well_formed()]
    raise NoPlainForm(word)


def _execution(view: CaseView, execution: PlannedExecution, failure: Failure) -> Iterator[str]:
    """Builds the output, and asserts what the interpreter says that the input computes."""
    is_interpreted = view.targets.is_interpreter(execution.target)
    kind = "llvm" if is_interpreted else view.targets.kind_of(execution.target)
    target = '"llvm"' if is_interpreted else plain.target(view.targets.resolve(execution.target))
    build = plain.build(target, execution.vm)
    if view.case.config:
        written = {a.key.text: a.value.text for a in view.case.config if a.key}
        build = f"with {plain.pass_context(view.steps.settings, written)}:\n    {build}"
    yield build
    if failure.kind not in _FOUND_BY_RUNNING and failure.activity != "running":
        return
    question = questions.plan_of(view, execution.directive).question
    name = question.subject.names[-1]
    plan = input_plan(view, name, question.runs)
    signature = plan.question.subject.signature
    yield from plain.load(kind, signature.relax)
    for inputs in plan.usual:
        yield "\narguments = ["
        for parameter, value in inputs.values.items():
            yield f"    {_argument(value)},  # {parameter}"
        yield "]"
        yield f'{"result = " if signature.result else ""}functions["{name}"](*arguments)'
        ending = plan.question.definition_on(inputs)
        if not isinstance(ending, Finished):
            continue
        places = {each: f"arguments[{at}]" for at, each in enumerate(signature.parameters)}
        for label, expected in outcome_of(ending, signature).values.items():
            if label == RESULT or not signature.relax:
                yield from _assertions(places.get(label, "result"), expected)


def _argument(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_argument, value))}]"
    return plain.tensor(_array(value)) if isinstance(value, np.ndarray) else pasting.literal(value)


def _array(value: np.ndarray) -> str:
    if value.size > _MOST_ELEMENTS:
        raise NoPlainForm("a large tensor")
    return f'np.array({pasting.literal(value)}, "{value.dtype.name}")'


def _assertions(actual: str, expected: object) -> Iterator[str]:
    if isinstance(expected, tuple):
        for position, field in enumerate(expected):
            yield from _assertions(f"{actual}[{position}]", field)
    elif isinstance(expected, np.ndarray):
        yield f"expected = {_array(expected)}"
        got = f"{actual}.numpy()"
        if not is_float(expected.dtype):
            yield f"np.testing.assert_array_equal({got}, expected)"
            return
        limit = "1e-5" if expected.dtype.itemsize >= 4 else "1e-2"
        if expected.dtype.kind != "f":
            got = f'{got}.astype("float32")'
            yield 'expected = expected.astype("float32")'
        yield f"np.testing.assert_allclose({got}, expected, rtol={limit}, atol={limit})"
