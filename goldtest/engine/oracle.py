"""Asks goldtest's interpreter what modules compute, and remembers the answers."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field, replace

from goldtest.engine.monitor import PLAIN, Monitor
from goldtest.executors.base import Job
from goldtest.executors.interpreter import interpret_job, outcome_of
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.references import Outcome
from goldtest.semantics import model
from goldtest.semantics.outcome import DEFAULT_BUDGET, Finished, Interpretation, InterpreterSettings
from goldtest.tvmapi.ir.to_model import to_model
from goldtest.tvmapi.passes import tracing
from goldtest.tvmapi.types import Module


@dataclass
class _Known:
    """What has been worked out about one module, which is kept alive."""

    module: Module
    converted: model.Module
    legalized: Module | None = None
    answers: dict[Hashable, Interpretation] = field(default_factory=dict)


class Oracle:
    """Interprets jobs, whatever their targets are, within `budget` operations each."""

    def __init__(
        self, budget: int | None = None, monitor: Monitor = PLAIN, checks_declarations: bool = False
    ) -> None:
        self._checks_declarations = checks_declarations
        self.budget = DEFAULT_BUDGET if budget is None else budget
        self._monitor = monitor
        self._known: list[_Known] = []

    def model_of(self, module: Module) -> model.Module:
        return self._about(module).converted

    def interpret(
        self, job: Job, inputs: InputSet, ignored: Collection[str] = (), budget: int | None = None
    ) -> Interpretation:
        """Runs the job under the sanitizer. Undefined values may remain in `ignored` buffers."""
        positions = [i for i, name in enumerate(job.signature.parameters) if name in ignored]
        allowed = self.budget if budget is None else min(budget, self.budget)
        answers = self._about(job.module).answers
        key = job.func, inputs, *positions
        if key not in answers:
            settings = InterpreterSettings(allowed, ignored=frozenset(positions))
            answers[key] = self._run(job, inputs.values, settings)
        return answers[key]

    def outcome(
        self, job: Job, arguments: Mapping[str, object], wide: bool = False
    ) -> Outcome | None:
        """The job's results, in float64 if `wide`. None if the interpreter has none."""
        ending = self._run(job, arguments, InterpreterSettings(self.budget, races=False, wide=wide))
        return outcome_of(ending, job.signature) if isinstance(ending, Finished) else None

    def legalized(self, job: Job) -> Job:
        """The job with TVM's kernels in place of its operators, so that it rounds as a build."""
        known = self._about(job.module)
        if known.legalized is None:
            known.legalized = tracing.legalized(job.module)
        return replace(job, module=known.legalized)

    def _run(
        self, job: Job, arguments: Mapping[str, object], settings: InterpreterSettings
    ) -> Interpretation:
        self._monitor.doing(f"interpreting {job.subject or 'the output'}", job.span, job.step)
        settings = replace(settings, checks_declarations=self._checks_declarations)
        return interpret_job(self.model_of(job.module), job, arguments, settings)

    def _about(self, module: Module) -> _Known:
        for known in self._known:
            if known.module is module:
                return known
        self._known.append(_Known(module, to_model(module)))
        return self._known[-1]
