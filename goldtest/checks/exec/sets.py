"""Turns a case's INPUT lines into sets of arguments."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from goldtest.case.session import Session
from goldtest.checks.exec.callee import Callee
from goldtest.executors.base import Job
from goldtest.numeric import dotted, generators, snapshots
from goldtest.numeric.input_source import InputSource
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.written import Assignment, InputLine, WrittenValue
from goldtest.syntax import nodes
from goldtest.tvmapi.runtime import signatures


def input_source(session: Session, callee: Callee) -> InputSource:
    seed = snapshots.SEED if session.case.has_snapshot else session.options.seed
    params, limit = session.unit.params, session.unit.suite.max_elements
    return InputSource(callee.signature, callee.span, seed, callee.fixed, params, limit)


def drawn_sets(session: Session, callee: Callee, job: Job) -> list[InputSet]:
    """Each line's sets, with sizes at which no tensor of `job` has a negative length.

    They are drawn once for all the tests of a unit. Raises Mistake.
    """

    def draw() -> list[InputSet]:
        session.doing("making the inputs", callee.span)
        source = input_source(session, callee)
        fits = shape_test(job, least=0)
        lines: list[InputLine | None] = [
            _line(session, line, callee) for line in session.case.inputs
        ]
        sets = []
        for number, line in enumerate(lines or [None]):
            sets += source.sets(line, number, fits)
        return sets

    return session.once(("input sets", callee.names), draw)


def shape_test(job: Job, least: int) -> Callable[[Mapping[str, int]], bool]:
    """Makes a test of whether, at given sizes, each symbolic axis has at least this length."""
    extents = signatures.inner_extents(job.module, job.func) if job.signature.sizes else []

    def fits(sizes: Mapping[str, int]) -> bool:
        known = [extent for extent in extents if sizes.keys() >= set(extent.names)]
        try:
            return all(extent.at(sizes) >= least for extent in known)
        except ZeroDivisionError:
            return False

    return fits


def _line(session: Session, line: nodes.Input, callee: Callee) -> InputLine:
    offered = {n: made for n, made in generators.BY_NAME.items() if n not in session.namespace}
    parameters = callee.signature.parameters
    results = None if line.results is None else assignments(session, line.results, {}, parameters)
    return InputLine(line.span, assignments(session, line.arguments, offered, parameters), results)


def assignments(
    session: Session,
    arguments: Sequence[nodes.Argument],
    offered: Mapping[str, object],
    parameters: Collection[str],
) -> tuple[Assignment, ...]:
    """A directive's arguments, ready to evaluate with the case's names and those `offered`."""

    def assignment(argument: nodes.Argument) -> Assignment:
        written = argument.value
        reads = dotted.find_reads(written.text, parameters, session.namespace)

        def evaluate(names: Mapping[str, Any]) -> Any:
            known = {**offered, **names, **reads.bound(names)}
            return session.evaluate(replace(written, text=reads.text), known)

        value = WrittenValue(written.text, written.span, written.names | reads.parameters, evaluate)
        if argument.key is None:
            return Assignment(None, value.span, value)
        return Assignment(argument.key.text, argument.key.span, value)

    return tuple(map(assignment, arguments))
