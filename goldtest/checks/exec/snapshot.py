"""`REF: snapshot`: reading the stored results, and working out new ones for an update."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from goldtest.case.view import CaseView
from goldtest.engine.monitor import CodeRaised
from goldtest.engine.reference import reference_job
from goldtest.executors.base import Job
from goldtest.executors.interpreter import why_not_run
from goldtest.failure import Failed, Failure, Kind, Mistake, Unsupported, Verdict, mistake
from goldtest.judge import references
from goldtest.judge.inputs import InputPlan
from goldtest.judge.references import Trial
from goldtest.judge.subject import MadeBySteps
from goldtest.judge.verdict import Judge
from goldtest.numeric import snapshots
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.names import snapshot_name
from goldtest.numeric.references import Tree
from goldtest.result import NewSnapshots, Proposal
from goldtest.semantics.outcome import Faulted, Finished
from goldtest.syntax import nodes


class Snapshot:
    """The file of one function in one unit."""

    def __init__(self, view: CaseView, line: nodes.Exec, plan: InputPlan, job: Job) -> None:
        assert view.case.ref is not None
        self._view, self._plan, self._job = view, plan, job
        self._question = plan.question
        self._span = view.case.ref.span
        unit, func = view.unit, line.func.text if line.func else None
        self._name = snapshot_name(str(unit.source.real), view.case.name, unit.tests[0].row, func)
        self._path = unit.source.real.with_name(self._name)

    @cached_property
    def _sets(self) -> list[InputSet]:
        return list(filter(self._question.specification.is_stored, self._plan.usual))

    def trials(self) -> Iterator[Trial]:
        """The stored results, or under an update those that would be stored. Raises a Verdict."""
        if not self._sets:
            return
        if not self._view.options.update:
            yield from self._stored()
            return
        # Nothing is stored on the word of a test that cannot run.
        with self._question.runs.started(self._job):
            pass
        yield from self._trials(*self._baseline())

    def proposals(self, judge: Judge) -> list[Proposal]:
        """The file to write once the judge has found the test right, unless the old one will do.

        Raises a Verdict if it would hold what the input does not mean.
        """
        question, outcomes = self._question, judge.checked.stored
        for inputs, outcome in zip(self._sets, outcomes, strict=True):
            # A fault of TVM's build may be on both sides.
            if question.input_job and isinstance(question.definition_on(inputs), Finished):
                judge.compare(self._plan.references.from_input(inputs), outcome)
        old = self._stored_if_usable() if self._sets else []
        if old is not None and all(map(judge.agrees, old, outcomes)):
            return []
        for inputs in self._sets:
            if isinstance(ending := question.definition_on(inputs), Faulted):
                hint = "give an INPUT on which it is defined"
                raise mistake(f"nothing is stored, since {why_not_run(ending)}", self._span, hint)
        return [NewSnapshots({self._name: snapshots.encode(self._baseline()[0])})]

    def _stored(self) -> list[Trial]:
        """Reads the stored results. Raises a Verdict, which is updatable if an update helps."""
        try:
            results = snapshots.decode(self._path.read_bytes())
        except FileNotFoundError:
            raise Mistake(self._outdated(f"there is no snapshot {self._name}")) from None
        except (snapshots.TooNew, OSError) as error:
            raise mistake(f"cannot read {self._name}: {error}", self._span) from None
        except snapshots.Unreadable as error:
            raise Mistake(self._outdated(f"{self._name} is damaged: {error}")) from None
        if len(results) != len(self._sets):
            counts = f"{len(results)} input sets, and the case has {len(self._sets)}"
            raise Failed(self._outdated(f"{self._name} holds the results of {counts}"))
        trials = self._trials(results, "the snapshot")
        return [replace(trial, is_stored=True) for trial in trials]

    def _stored_if_usable(self) -> list[Trial] | None:
        try:
            return self._stored()
        except Verdict as verdict:
            if not verdict.failures[0].updatable:
                raise
            return None

    def _baseline(self) -> tuple[list[Mapping[str, Tree]], str]:
        return self._view.shared.once((Snapshot, self._name), self._compute)

    def _compute(self) -> tuple[list[Mapping[str, Tree]], str]:
        """Runs the input, and not the output, so that no miscompile is stored."""
        subject, runs = self._question.subject, self._question.runs
        if isinstance(subject.lineage, MadeBySteps):
            own = replace(self._job, subject="the output")
        else:
            references.require_comparable(subject)
            own = subject.job_for(self._job, subject.input)
        chosen = reference_job(replace(own, span=self._span))
        try:
            runs.built(chosen)
        except (CodeRaised, Unsupported):
            # A kernel that is written for a GPU can only run there.
            chosen = replace(own, context=None)
        results = []
        with runs.started(chosen) as runner:
            for inputs in self._sets:
                outcome = runner.call(inputs.values)
                results.append(references.sound_results(outcome, inputs, own.subject, subject.span))
        if own.module is subject.input:
            return results, own.subject
        return results, f"{own.subject} on {chosen.kind}"

    def _trials(self, results: list[Mapping[str, Tree]], source: str) -> list[Trial]:
        subject = replace(self._question.subject, span=self._span)
        return [
            references.computed(subject, inputs, values, source)
            for inputs, values in zip(self._sets, results, strict=True)
        ]

    def _outdated(self, message: str) -> Failure:
        return Failure(Kind.SNAPSHOT, message, self._span, updatable=True)
