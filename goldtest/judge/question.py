"""What the judge is asked: a function, and what is said of its inputs and results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from goldtest.engine.pipeline import Stage
from goldtest.executors.base import Job
from goldtest.judge.conversion import ModelReference
from goldtest.judge.runs import Runs
from goldtest.judge.subject import SameAsInput, Subject
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.written import InputLine, WrittenReference
from goldtest.semantics import faults
from goldtest.semantics.implied_barriers import BarrierHistory, functions_with_own_barriers
from goldtest.semantics.interpreter.tir.facts import facts_of
from goldtest.semantics.model import tir
from goldtest.semantics.outcome import Faulted, Finished, Interpretation, OverBudget
from goldtest.suite import Suite


@dataclass(frozen=True)
class Specification:
    """What a test says of a function's inputs and results. By default it says nothing.

    `ref` holds for the `lines` that have no results of their own, unless those are `stored`.
    `params` give their values to the sizes and scalars of their names. With `adds_sets`, each line
    gets further input sets.
    """

    lines: Sequence[InputLine] = ()
    ref: WrittenReference | None = None
    stored: bool = False
    seed: int = 0
    params: Mapping[str, object] = field(default_factory=dict)
    max_elements: int = Suite.max_elements
    adds_sets: bool = True

    def written_for(self, inputs: InputSet) -> WrittenReference | None:
        """The reference that is spelt out for a set, if there is one."""
        line = inputs.line
        if line is not None and line.results is not None:
            return WrittenReference(line.results, line.span, "the results after =>")
        return self.ref

    def is_stored(self, inputs: InputSet) -> bool:
        """Whether the set's reference is in a snapshot."""
        return self.stored and self.written_for(inputs) is None


@dataclass(frozen=True)
class Question:
    """Its jobs are for the interpreter, so the tests of all targets can share it."""

    subject: Subject
    specification: Specification
    runs: Runs

    def after(self, stages: Sequence[Stage]) -> Question:
        """The same question about other steps, which keep the function's signature."""
        return replace(self, subject=replace(self.subject, stages=stages))

    @cached_property
    def output_job(self) -> Job:
        return self.subject.output_job()

    @cached_property
    def input_job(self) -> Job | None:
        """The job for the input, if the function is there and takes the same arguments."""
        if not isinstance(self.subject.lineage, SameAsInput):
            return None
        return self.subject.job_for(self.output_job, self.subject.input)

    @property
    def defining_job(self) -> Job:
        """The job whose function says which inputs are valid: the input's, if there is one."""
        return self.input_job or self.output_job

    @cached_property
    def model_reference(self) -> ModelReference | None:
        """What runs the model, if the input is one."""
        model = self.subject.model
        return None if model is None else ModelReference(model, self.defining_job, self.runs)

    @cached_property
    def input_is_tirx_kernel(self) -> bool:
        """Whether the input places its own barriers in a kernel, which no build for a CPU runs."""
        functions = self.runs.model_of(self.defining_job.module).functions.values()
        by_hand = [f for f in functions if isinstance(f, tir.PrimFunc) and f.hand_threaded]
        return any(facts_of(function).kernels for function in by_hand)

    def definition_on(self, inputs: InputSet, budget: int | None = None) -> Interpretation:
        """How the input ends on a set. A model has its say unless the reference is written."""
        ending = self._ending_of_definition(inputs, budget)
        if self.model_reference is None or self.specification.written_for(inputs):
            return ending
        self.runs.monitor.doing("running the model", self.subject.span)
        return self.model_reference.definition(inputs, ending)

    def _ending_of_definition(self, inputs: InputSet, budget: int | None) -> Interpretation:
        """How the defining job ends on a set: under the sanitizer if it can, and else in bulk."""
        job, ignored = self._with_barriers(self.defining_job), self._ignored(inputs)
        ending = self.runs.interpret(job, inputs, ignored, budget)
        if not isinstance(ending, OverBudget):
            return ending
        in_bulk = self.runs.in_bulk(job, inputs, ignored, ending.budget)
        return in_bulk if isinstance(in_bulk, Finished | Faulted) else ending

    def interpret(self, job: Job, inputs: InputSet, for_results: bool = False) -> Interpretation:
        """How a job for the output of any step ends on a set.

        Where the input is over the budget, the static check may do, unless it is `for_results`.
        """
        job, ignored = self._with_barriers(job), self._ignored(inputs)
        if not for_results:
            before = self.runs.interpret(self._with_barriers(self.defining_job), inputs, ignored)
            if isinstance(before, OverBudget):
                checked = self.runs.check_statically(job, inputs, ignored, before.budget)
                if isinstance(checked, Faulted) or checked.is_safe:
                    return checked
        ending = self.runs.interpret(job, inputs, ignored)
        if faults.role_of(ending) is faults.Role.WRAPS:
            if faults.needs_wrapping(ending, self.definition_on(inputs)):
                return self.runs.interpret(job, inputs, ignored, wraps=True)
        return ending

    def barriers_of(self, job: Job) -> BarrierHistory:
        """The job's history of barriers, with what the input says of them."""
        own = self._with_own_barriers
        if own:
            names = set(self.runs.model_of(job.module).functions)
            # One that is gone may have become any of the new ones.
            if not own <= names:
                own |= names - set(self.runs.model_of(self.subject.input).functions)
        return replace(job.barriers, functions=own)

    @cached_property
    def _with_own_barriers(self) -> frozenset[str]:
        """The input's functions that place their own barriers."""
        return functions_with_own_barriers(self.runs.model_of(self.subject.input))

    def _with_barriers(self, job: Job) -> Job:
        return replace(job, barriers=self.barriers_of(job))

    def _ignored(self, inputs: InputSet) -> list[str]:
        """The buffers for which the set's reference says `...`."""
        written = self.specification.written_for(inputs)
        values = written.values if written else ()
        return [each.name for each in values if each.name and each.value.text == "..."]
