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
from goldtest.numeric import trees
from goldtest.numeric.agreement import Computation, Results
from goldtest.numeric.compare import arrays_of
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.probes import Landmarks
from goldtest.numeric.references import Outcome
from goldtest.semantics import model
from goldtest.semantics.affine.sanitizer import Safe, Unchecked, check_safety
from goldtest.semantics.interpreter.tir.facts import facts_of
from goldtest.semantics.landmarks import landmarks_of
from goldtest.semantics.model.tir import PrimFunc
from goldtest.semantics.outcome import (
    DEFAULT_BUDGET,
    Faulted,
    Finished,
    Interpretation,
    InterpreterSettings,
    OverBudget,
)
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.ir.to_model import to_model
from goldtest.tvmapi.passes import tracing
from goldtest.tvmapi.types import Module


@dataclass
class _Known:
    """What has been worked out about one module, which is kept alive."""

    module: Module
    endings: dict[Hashable, Interpretation] = field(default_factory=dict)
    # The calls that are taken to be over the budget, and what the static check says of calls.
    too_long: set[Hashable] = field(default_factory=set)
    checked: dict[Hashable, Safe | Faulted | Unchecked] = field(default_factory=dict)

    @cached_property
    def converted(self) -> model.Module:
        return to_model(self.module)

    @cached_property
    def landmarks(self) -> Landmarks:
        return landmarks_of(self.converted)

    @cached_property
    def has_threads(self) -> bool:
        kernels = [f for f in self.converted.functions.values() if isinstance(f, PrimFunc)]
        return any(facts_of(kernel).kernels for kernel in kernels)

    @cached_property
    def legalized(self) -> Module:
        legalized = tracing.legalized(self.module)
        is_same = modules.fingerprint(legalized) == modules.fingerprint(self.module)
        return self.module if is_same else legalized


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
        """Runs the job under the sanitizer, or checks it statically if that would take too long.

        Undefined values may remain in `ignored` buffers.
        """
        endings = self._about(job.module).endings
        key = job.func, inputs, frozenset(ignored), wraps, job.barriers
        if key not in endings:
            allowed = self.budget if budget is None else min(budget, self.budget)
            settings = replace(self._settings(job, ignored), budget=allowed, wraps=wraps)
            ending = self._interpret(job, inputs.values, settings, may_guess=bool(inputs.probe))
            if isinstance(ending, OverBudget):
                ending = self.check_statically(job, inputs, ignored, allowed)
            endings[key] = ending
        return endings[key]

    def check_statically(
        self, job: Job, inputs: InputSet, ignored: Collection[str], budget: int
    ) -> Faulted | OverBudget:
        """What can be said of a call that is taken to be over a `budget`, without running it."""
        if job.driver is not None:
            return OverBudget(budget)
        known, call = self._about(job.module), _call_of(job, inputs.values)
        if budget == self.budget:
            known.too_long.add((call, False))
        key = call, frozenset(ignored), job.barriers
        if key not in known.checked:
            self.monitor.doing(f"checking {job.subject or 'the output'}", job.span, job.step)
            arguments = job.signature, inputs.sizes, inputs.values, self._settings(job, ignored)
            try:
                known.checked[key] = check_safety(known.converted, job.func, *arguments)
            except Exception as error:  # As in the interpreter, a bug of ours accuses no test.
                known.checked[key] = Unchecked(f"a bug of the static check ({error!r})")
        found = known.checked[key]
        return found if isinstance(found, Faulted) else OverBudget(budget, isinstance(found, Safe))

    def in_bulk(
        self, job: Job, inputs: InputSet, ignored: Collection[str], budget: int
    ) -> Interpretation:
        """Runs the job for its results alone, which reaches far larger sizes."""
        endings = self._about(job.module).endings
        key = job.func, inputs, frozenset(ignored)
        if key not in endings:
            settings = replace(
                self._settings(job, ignored), budget=budget, races=False, in_bulk=True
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
        """The job on any values: interpreted, and else on plain llvm or on its own target.

        A run in bulk does not round as a build does, so it never stands in for one.
        """

        def interpreted(values: Mapping[str, object], wide: bool) -> Interpretation:
            settings = InterpreterSettings(self.budget, races=False, wide=wide, wraps=True)
            ending = self._interpret(job, values, replace(settings, in_bulk=wide))
            if isinstance(ending, OverBudget) and not wide and job.target is None:
                return self._interpret(job, values, replace(settings, in_bulk=True))
            return ending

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

    def like_cuda(
        self, job: Job, values: Mapping[str, object], error_pattern: int, wide: bool
    ) -> Results:
        """What the job's kernels give in CUDA's arithmetic. Empty if they cannot be interpreted."""
        settings = InterpreterSettings(
            self.budget, races=False, wide=wide, wraps=True, in_bulk=wide, like_cuda=error_pattern
        )
        ending = self._interpret(self.legalized(job), values, settings)
        return arrays_of(outcome_of(ending, job.signature)) if isinstance(ending, Finished) else {}

    def results_of_build(self, job: Job, values: Mapping[str, object]) -> Results | None:
        """What a build gives. None if it cannot be made or run."""
        try:
            return arrays_of(self.run(job, values))
        except Verdict:
            return None

    def _interpret(
        self,
        job: Job,
        values: Mapping[str, object],
        settings: InterpreterSettings,
        may_guess: bool = True,
    ) -> Interpretation:
        """If it `may_guess`, a call is taken to be too long once one of its sizes has been."""
        known = self._about(job.module)
        # Threads gain nothing in bulk.
        call = _call_of(job, values), settings.in_bulk and not known.has_threads
        if may_guess and call in known.too_long:
            return OverBudget(settings.budget)
        self.monitor.doing(f"interpreting {job.subject or 'the output'}", job.span, job.step)
        ending = interpret_job(known.converted, job, values, settings)
        if ending == OverBudget(self.budget):
            known.too_long.add(call)
        return ending

    def _settings(self, job: Job, ignored: Collection[str]) -> InterpreterSettings:
        return InterpreterSettings(
            self.budget,
            barriers=job.barriers,
            ignored=frozenset(i for i, n in enumerate(job.signature.parameters) if n in ignored),
            checks_declarations=self._checks_declarations,
        )

    def _about(self, module: Module) -> _Known:
        return self._known.setdefault(id(module), _Known(module))


def _call_of(job: Job, values: Mapping[str, object]) -> Hashable:
    """What is the same in calls that differ in the contents of tensors and in floats alone."""
    leaves = trees.leaves(tuple(values.values())).values()
    sizes = (each if isinstance(each, int) else getattr(each, "shape", None) for each in leaves)
    return job.func, *sizes
