"""Interprets, builds and runs jobs, and remembers what came of that."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property

from goldtest.engine.monitor import PLAIN, Monitor
from goldtest.engine.reference import reference_job
from goldtest.engine.run import Builds, loaded, run
from goldtest.executors.base import Job, Runner
from goldtest.executors.interpreter import interpret_job, outcome_of
from goldtest.failure import Verdict
from goldtest.numeric.agreement import Computation, Results
from goldtest.numeric.compare import arrays_of
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.probes import Landmarks
from goldtest.numeric.references import Outcome
from goldtest.semantics import model
from goldtest.semantics.landmarks import landmarks_of
from goldtest.semantics.outcome import (
    DEFAULT_BUDGET,
    Faulted,
    Finished,
    Interpretation,
    InterpreterSettings,
)
from goldtest.tvmapi.ir.to_model import to_model
from goldtest.tvmapi.passes import tracing
from goldtest.tvmapi.types import Module


@dataclass
class _Known:
    """What has been worked out about one module, which is kept alive."""

    module: Module
    endings: dict[Hashable, Interpretation] = field(default_factory=dict)

    @cached_property
    def converted(self) -> model.Module:
        return to_model(self.module)

    @cached_property
    def landmarks(self) -> Landmarks:
        return landmarks_of(self.converted)

    @cached_property
    def legalized(self) -> Module:
        return tracing.legalized(self.module)


class Runs:
    """An interpretation may take `budget` operations, whatever the job's target is."""

    def __init__(
        self, budget: int | None = None, monitor: Monitor = PLAIN, checks_declarations: bool = False
    ) -> None:
        self._checks_declarations = checks_declarations
        self.budget = DEFAULT_BUDGET if budget is None else budget
        self.monitor = monitor
        self._builds = Builds()
        self._known: dict[int, _Known] = {}

    def model_of(self, module: Module) -> model.Module:
        return self._about(module).converted

    def landmarks_of(self, module: Module) -> Landmarks:
        return self._about(module).landmarks

    def legalized(self, job: Job) -> Job:
        """The job with TVM's kernels in place of its operators, so that it rounds as a build."""
        return replace(job, module=self._about(job.module).legalized)

    def interpret(
        self,
        job: Job,
        inputs: InputSet,
        ignored: Collection[str] = (),
        budget: int | None = None,
        wraps: bool = False,
    ) -> Interpretation:
        """Runs the job under the sanitizer. Undefined values may remain in `ignored` buffers."""
        positions = frozenset(i for i, n in enumerate(job.signature.parameters) if n in ignored)
        endings = self._about(job.module).endings
        key = job.func, inputs, positions, wraps, job.barriers
        if key not in endings:
            allowed = self.budget if budget is None else min(budget, self.budget)
            settings = InterpreterSettings(
                allowed,
                wraps=wraps,
                barriers=job.barriers,
                ignored=positions,
                checks_declarations=self._checks_declarations,
            )
            endings[key] = self._interpret(job, inputs.values, settings)
        return endings[key]

    def built(self, job: Job) -> object:
        """Builds a job, unless that has been done. Raises a Verdict."""
        return self._builds.of(job, self.monitor)

    def started(self, job: Job) -> AbstractContextManager[Runner]:
        """Builds and loads a job. Raises a Verdict."""
        return loaded(job, self.built(job), self.monitor)

    def run(self, job: Job, values: Mapping[str, object]) -> Outcome:
        """Builds a job and calls it. Raises a Verdict."""
        return run(job, values, self.monitor, self._builds)

    def computation(self, job: Job) -> Computation:
        """The job on any values: interpreted, and else on plain llvm or on its own target."""

        def interpreted(values: Mapping[str, object], wide: bool) -> Interpretation:
            settings = InterpreterSettings(self.budget, races=False, wide=wide, wraps=True)
            return self._interpret(job, values, settings)

        def results(ending: Interpretation) -> Results | None:
            if not isinstance(ending, Finished):
                return None
            return arrays_of(outcome_of(ending, job.signature))

        def rounded(values: Mapping[str, object]) -> Results | None:
            ending = interpreted(values, wide=False)
            if isinstance(ending, Finished | Faulted):
                return results(ending)
            return self.results_of_build(reference_job(job), values) or (
                self.results_of_build(job, values) if job.target is not None else None
            )

        return Computation(rounded, lambda values: results(interpreted(values, wide=True)))

    def results_of_build(self, job: Job, values: Mapping[str, object]) -> Results | None:
        """What a build gives. None if it cannot be made or run."""
        try:
            return arrays_of(self.run(job, values))
        except Verdict:
            return None

    def _interpret(
        self, job: Job, values: Mapping[str, object], settings: InterpreterSettings
    ) -> Interpretation:
        self.monitor.doing(f"interpreting {job.subject or 'the output'}", job.span, job.step)
        return interpret_job(self.model_of(job.module), job, values, settings)

    def _about(self, module: Module) -> _Known:
        return self._known.setdefault(id(module), _Known(module))
