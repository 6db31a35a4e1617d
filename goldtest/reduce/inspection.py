"""The reducer's questions that need TVM. Each function is a task for a worker."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from goldtest.case import imports
from goldtest.case.session import Session
from goldtest.checks.exec import fitting
from goldtest.checks.exec.callee import resolve_callee
from goldtest.checks.exec.context import ExecContext
from goldtest.engine.oracle import Oracle
from goldtest.executors.base import Job
from goldtest.failure import Verdict
from goldtest.numeric.tolerance import Tolerance
from goldtest.plan.model import Options, Unit
from goldtest.reduce.answers import InputFacts, ModuleText
from goldtest.reduce.parsed import BindingTypes, binding_types
from goldtest.semantics.outcome import Faulted, Finished, Interpretation
from goldtest.syntax import nodes
from goldtest.tvmapi import shrinking
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.passes import builtin_steps
from goldtest.tvmapi.runtime import signatures
from goldtest.tvmapi.types import Module
from goldtest.workers.inline import NOBODY

_MOST_FUNCTIONS = 64


@contextmanager
def opened(unit: Unit, options: Options) -> Iterator[Session]:
    """A session in which the unit's code can run."""
    assert unit.case is not None
    session = Session(unit, unit.case, options, NOBODY)
    with imports.search_path(unit.source.path, unit.suite.roots), session.cleanup:
        yield session


def input_facts(
    unit: Unit, options: Options, budget: int | None, checks_declarations: bool
) -> InputFacts:
    """Interprets the input's entries on the test's input sets. No step runs."""
    with opened(unit, options) as session:
        session.oracle = Oracle(budget, session.monitor, checks_declarations)
        types = _types(session.input)
        named = [line.func.text for line in session.case.execs if line.func]
        try:
            endings = [
                ending
                for name in named or signatures.entries(session.input)
                for ending in _interpretations(session, name)
            ]
        except Verdict:
            return InputFacts(types=types)
    for ending in endings:
        if isinstance(ending, Faulted):
            return InputFacts(
                False, f"{ending.kind.value} {ending.access.partition('[')[0]}", types
            )
    return InputFacts(all(isinstance(ending, Finished) for ending in endings), "", types)


def _types(module: Module) -> BindingTypes:
    try:
        return binding_types(modules.print_module(module))
    except Exception:  # TVM throws, or prints what is not Python.
        return {}


def input_context(session: Session, name: str) -> ExecContext:
    """What an `EXEC: interp` of one of the input's functions would work with. Raises a Verdict."""
    span = session.case.span
    callee = resolve_callee([session.input], nodes.Word(name, span), {}, span)
    job = Job(session.input, name, callee.signature, None, span)
    return ExecContext(session, nodes.Exec("EXEC", span, ()), callee, job, Tolerance(), None)


def _interpretations(session: Session, name: str) -> list[Interpretation]:
    context = input_context(session, name)
    return [context.interpret(context.job, inputs) for inputs in fitting.fitted_sets(context)]


def module_after(unit: Unit, options: Options, steps: int, stem: str) -> ModuleText | None:
    """The module after the first `steps` steps."""
    with opened(unit, options) as session:
        script = shrinking.script_of(_after(session, steps), stem)
    return ModuleText(*script) if script else None


def _after(session: Session, steps: int) -> Module:
    module = session.disposable_input()
    stages = session.apply(session.case.steps[:steps], module).all_stages()
    return stages[-1].module if stages else module


def suspect_functions(
    unit: Unit, options: Options, steps: int, stem: str, can_run_next: bool
) -> list[ModuleText]:
    """The parts of a large module after the first `steps` steps, each as a module of its own.

    With `can_run_next`, only those that the next step changes.
    """
    with opened(unit, options) as session:
        if not shrinking.is_large(session.input):
            return []
        module = _after(session, steps)
        names = modules.function_names(module)
        if can_run_next:
            later = session.apply(session.case.steps[steps : steps + 1], module.clone())
            names = shrinking.changed_functions(module, later.all_stages()[-1].module)
        found = []
        for name in names[:_MOST_FUNCTIONS]:
            part = builtin_steps.only(module, [name])
            if not shrinking.is_large(part) and (script := shrinking.script_of(part, stem)):
                found.append(ModuleText(*script, name))
    return found


def traces(unit: Unit, options: Options) -> dict[int, list[str]]:
    """The primitives of each schedule step that runs to its end, by the step's position."""
    with opened(unit, options) as session:
        stages = session.applied.stages
        return {at: shrinking.trace_lines(s.schedule) for at, s in enumerate(stages) if s.schedule}
