"""Turns a case's INPUT lines into sets of arguments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from goldtest.case.session import Session
from goldtest.checks.exec.callee import Callee
from goldtest.numeric import generators, snapshots
from goldtest.numeric.inputs import InputSet, InputSource
from goldtest.numeric.written import Assignment, InputLine, WrittenValue
from goldtest.syntax import nodes


def input_sets(session: Session, callee: Callee) -> list[InputSet]:
    """The function's input sets, drawn once for all the tests of a unit. Raises Mistake."""
    return session.once(("input sets", callee.names), lambda: _draw(session, callee))


def _draw(session: Session, callee: Callee) -> list[InputSet]:
    session.doing("making the inputs", callee.span)
    seed = snapshots.SEED if session.case.has_snapshot else session.options.seed
    source = InputSource(callee.signature, callee.span, seed, callee.fixed, session.unit.params)
    lines: list[InputLine | None] = [_line(session, line) for line in session.case.inputs]
    sets = []
    for number, line in enumerate(lines or [None]):
        sets += source.sets(line, number)
    return sets


def _line(session: Session, line: nodes.Input) -> InputLine:
    offered = {n: made for n, made in generators.BY_NAME.items() if n not in session.namespace}
    results = None if line.results is None else assignments(session, line.results, {})
    return InputLine(line.span, assignments(session, line.arguments, offered), results)


def assignments(
    session: Session, arguments: Sequence[nodes.Argument], offered: Mapping[str, object]
) -> tuple[Assignment, ...]:
    """A directive's arguments, ready to evaluate with the case's names and those `offered`."""

    def assignment(argument: nodes.Argument) -> Assignment:
        def evaluate(names: Mapping[str, Any]) -> Any:
            return session.evaluate(argument.value, {**offered, **names})

        value = WrittenValue(argument.value.span, argument.value.names, evaluate)
        if argument.key is None:
            return Assignment(None, value.span, value)
        return Assignment(argument.key.text, argument.key.span, value)

    return tuple(map(assignment, arguments))
