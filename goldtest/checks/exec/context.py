"""What the parts of one EXEC test have in common."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from goldtest.case.session import Session
from goldtest.checks.exec import jobs
from goldtest.checks.exec.callee import Callee, SameAsInput
from goldtest.engine.reference import reference_job
from goldtest.engine.run import run
from goldtest.executors.base import Job
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.references import Outcome
from goldtest.numeric.tolerance import Tolerance
from goldtest.semantics.outcome import Interpretation
from goldtest.syntax import nodes


@dataclass(frozen=True)
class ExecContext:
    """`job` runs the output as the test says. `sanitize` is None unless the line gives it."""

    session: Session
    line: nodes.Exec
    callee: Callee
    job: Job
    tolerance: Tolerance
    sanitize: bool | None

    @cached_property
    def input_job(self) -> Job | None:
        """The same job for the input, if the function is there and takes the same arguments."""
        if not isinstance(self.callee.lineage, SameAsInput):
            return None
        job = replace(self.job, span=self.callee.span)
        return jobs.for_module(job, self.callee, self.session.input)

    @property
    def defining_job(self) -> Job:
        """The job whose function says which inputs are valid: the input's, if there is one."""
        return self.input_job or self.job

    def interpret(self, job: Job, inputs: InputSet, budget: int | None = None) -> Interpretation:
        """Interprets a job, once for all the tests of the unit."""
        return self.session.oracle.interpret(job, inputs, self._ignored(inputs), budget)

    def run(self, job: Job, inputs: InputSet) -> Outcome:
        """Builds a job once for all the tests of the unit, and runs it. Raises a Verdict."""
        return run(job, inputs.values, self.session.monitor, self.session.builds)

    def run_reference_build(self, inputs: InputSet) -> Outcome:
        """Runs the input as the reference build. Raises a Verdict."""
        return self.run(reference_job(self.defining_job), inputs)

    def _ignored(self, inputs: InputSet) -> list[str]:
        """The buffers for which the set's reference says `...`."""
        if inputs.line is not None and inputs.line.results is not None:
            return [r.name for r in inputs.line.results if r.name and r.value.text == "..."]
        ref = self.session.case.ref
        arguments = ref.arguments if ref else ()
        return [each.key.text for each in arguments if each.key and each.value.text == "..."]
