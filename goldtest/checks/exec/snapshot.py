"""`REF: snapshot`: reading the stored results, and working out new ones for an update."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from goldtest.checks.exec import jobs, reference
from goldtest.checks.exec.callee import MadeBySteps
from goldtest.checks.exec.context import ExecContext
from goldtest.checks.exec.reference import Trial
from goldtest.engine.monitor import CodeRaised
from goldtest.engine.reference import reference_job
from goldtest.engine.run import loaded
from goldtest.executors.interpreter import why_not_run
from goldtest.failure import Failed, Failure, Kind, Mistake, Unsupported, Verdict, mistake
from goldtest.numeric import snapshots
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.names import snapshot_name
from goldtest.numeric.references import Tree
from goldtest.result import NewSnapshots, Proposal
from goldtest.semantics.outcome import Faulted

SOURCE = "the snapshot"


class Snapshot:
    """The file of one function in one unit."""

    def __init__(self, context: ExecContext, sets: Sequence[InputSet]) -> None:
        session, line = context.session, context.line
        assert session.case.ref is not None
        self._context, self._sets = context, sets
        self._session, self._callee = session, context.callee
        self._span = session.case.ref.span
        unit = self._session.unit
        func = line.func.text if line.func else None
        self._name = snapshot_name(
            str(unit.source.real), self._session.case.name, unit.tests[0].row, func
        )
        self._path = unit.source.real.with_name(self._name)

    def stored(self) -> list[Trial]:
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
        return self._trials(results, SOURCE)

    def stored_if_usable(self) -> list[Trial] | None:
        try:
            return self.stored()
        except Verdict as verdict:
            if not verdict.failures[0].updatable:
                raise
            return None

    def fresh(self) -> list[Trial]:
        """What an update would store, for the test to check its own results against."""
        return self._trials(*self._baseline())

    def proposal(self) -> Proposal:
        """The file to write. Raises Mistake if it would hold results that are undefined."""
        for inputs in self._sets:
            ending = self._context.interpret(self._context.defining_job, inputs)
            if isinstance(ending, Faulted):
                hint = "give an INPUT on which it is defined"
                raise mistake(f"nothing is stored, since {why_not_run(ending)}", self._span, hint)
        return NewSnapshots({self._name: snapshots.encode(self._baseline()[0])})

    def _baseline(self) -> tuple[list[Mapping[str, Tree]], str]:
        return self._session.once(("snapshot", self._callee.names), self._compute)

    def _compute(self) -> tuple[list[Mapping[str, Tree]], str]:
        """Runs the input, and not the output, so that no miscompile is stored."""
        callee, session, job = self._callee, self._session, self._context.job
        if isinstance(callee.lineage, MadeBySteps):
            own = replace(job, subject="the output")
        else:
            reference.require_comparable(session.case, callee)
            own = jobs.for_module(job, callee, session.input)
        chosen = reference_job(replace(own, span=self._span))
        try:
            built = session.builds.of(chosen, session.monitor)
        except (CodeRaised, Unsupported):
            # A kernel that is written for a GPU can only run there.
            chosen = replace(own, context=None)
            built = session.builds.of(chosen, session.monitor)
        results = []
        with loaded(chosen, built, session.monitor) as runner:
            for inputs in self._sets:
                outcome = runner.call(inputs.values)
                results.append(reference.sound_results(outcome, inputs, own.subject, callee.span))
        if own.module is session.input:
            return results, own.subject
        return results, f"{own.subject} on {chosen.kind}"

    def _trials(self, results: list[Mapping[str, Tree]], source: str) -> list[Trial]:
        return [
            reference.computed(self._callee, inputs, values, source, self._span)
            for inputs, values in zip(self._sets, results, strict=True)
        ]

    def _outdated(self, message: str) -> Failure:
        return Failure(Kind.SNAPSHOT, message, self._span, updatable=True)
