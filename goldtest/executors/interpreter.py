"""goldtest's own interpreter as an executor. It needs no build of TVM's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np

from goldtest.executors.base import Job, Runner
from goldtest.executors.driven import interpret_driven
from goldtest.executors.names import INTERPRETER
from goldtest.failure import Block, Hazard, MemoryFault, Unsupported
from goldtest.numeric.references import RESULT, Outcome, Tree
from goldtest.numeric.signature import Scalar, Shape, Signature, Tuple, Type
from goldtest.semantics import faults, model
from goldtest.semantics.interpreter import interpret
from goldtest.semantics.outcome import (
    DEFAULT_BUDGET,
    Datum,
    Faulted,
    Finished,
    Interpretation,
    InterpreterSettings,
    NotInterpreted,
    OverBudget,
)
from goldtest.tvmapi.ir.to_model import to_model, underlined
from goldtest.tvmapi.types import Module


def unavailable(kind: str) -> str | None:
    return None


def describe(kind: str) -> str:
    return "goldtest's interpreter"


def build(job: Job) -> model.Module:
    return to_model(job.module)


@contextmanager
def start(job: Job, built: model.Module) -> Iterator[Runner]:
    settings = InterpreterSettings(DEFAULT_BUDGET if job.budget is None else job.budget)

    def call(arguments: Mapping[str, object]) -> Outcome:
        return outcome_or_raise(interpret_job(built, job, arguments, settings), job)

    yield Runner(describe(job.kind), call)


def interpret_job(
    built: model.Module, job: Job, arguments: Mapping[str, Any], settings: InterpreterSettings
) -> Interpretation:
    """Interprets the job's function, with arguments by name."""
    if job.driver is not None:
        return interpret_driven(built, job.module, job.driver, settings)
    names = list(job.signature.parameters)
    return interpret(built, job.func, [arguments[name] for name in names], settings, names)


def outcome_or_raise(ending: Interpretation, job: Job) -> Outcome:
    """What a run gave. Raises Unsupported if that is unknown, and what a build would raise."""
    if isinstance(ending, Finished):
        return outcome_of(ending, job.signature)
    if isinstance(ending, Faulted):
        if faults.role_of(ending) is faults.Role.RAISED:
            raise RuntimeError(ending.message)
        if faults.is_defect(ending) and (fault := fault_of(ending, job.module)):
            return Outcome({}, (fault,))
    raise Unsupported(why_not_run(ending), INTERPRETER)


def why_not_run(ending: Faulted | NotInterpreted | OverBudget) -> str:
    """Says why the interpreter has no results."""
    if isinstance(ending, Faulted):
        return f"the program is undefined on these inputs: {ending.message}"
    if isinstance(ending, OverBudget):
        setting = "interpreter_budget in goldtest.toml"
        return f"interpreting takes more than {ending.budget:,} operations ({setting})"
    return f"the interpreter cannot run {ending.construct}"


def fault_of(fault: Faulted, module: Module) -> MemoryFault | None:
    """A fault with its statement underlined. None for a kind that no sanitizer reports."""
    hazard = next((each for each in Hazard if each.value == fault.kind.value), None)
    if hazard is None:
        return None
    sites = {"where": fault.site, "the other place": fault.other}
    texts = {title: underlined(module, site) for title, site in sites.items() if site}
    blocks = tuple(Block(title, text, "marked") for title, text in texts.items() if text)
    return MemoryFault(hazard, fault.message, blocks)


def outcome_of(finished: Finished, signature: Signature) -> Outcome:
    """The results of an interpretation, in the form that a compiled run gives them."""
    after = zip(signature.parameters.items(), finished.arguments, strict=True)
    values: dict[str, Tree] = {}
    for (name, kind), value in after:
        # The interpreter gives a shape back as an array.
        if isinstance(value, np.ndarray) and not isinstance(kind, Shape):
            values[name] = value
    if signature.result is not None:
        values[RESULT] = _tree(finished.returned, signature.result)
    return Outcome(values)


def _tree(value: Datum, kind: Type | None) -> Tree:
    if isinstance(value, tuple):
        fields = kind.fields if isinstance(kind, Tuple) and len(kind.fields) == len(value) else None
        return tuple(_tree(item, fields[i] if fields else None) for i, item in enumerate(value))
    if value is None or isinstance(value, str):
        return value
    array = np.asarray(value)
    return array.astype(kind.dtype) if isinstance(kind, Scalar) else array
