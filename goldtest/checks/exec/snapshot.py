"""`REF: snapshot`: reading the stored results, and working out new ones for an update."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from goldtest.checks.exec import reference
from goldtest.checks.exec.callee import Callee
from goldtest.checks.exec.reference import Trial
from goldtest.checks.exec.runs import Raised, Run
from goldtest.executors.base import Job
from goldtest.failure import Failed, Failure, Kind, Mistake, Unsupported, Verdict, mistake
from goldtest.numeric import snapshots
from goldtest.numeric.names import snapshot_name
from goldtest.numeric.references import Tree
from goldtest.result import NewSnapshots, Proposal
from goldtest.syntax import nodes
from goldtest.tvmapi.runtime import targets

SOURCE = "the snapshot"


class Snapshot:
    """The file of one function in one unit."""

    def __init__(self, callee: Callee, line: nodes.Exec, ref: nodes.Ref) -> None:
        self._callee, self._session, self._span = callee, callee.session, ref.span
        unit = self._session.unit
        func = line.func.text if line.func else None
        self._name = snapshot_name(
            str(unit.source.real), self._session.case.name, unit.tests[0].row, func
        )
        self._path = unit.source.real.with_name(self._name)
        self._sets = [each for each in callee.sets if reference.is_stored(callee, each)]

    def stored(self) -> list[Trial]:
        """Raises a Verdict of the kind `golden` where an update would help."""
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

    def fresh(self, job: Job) -> list[Trial]:
        """What an update would store, for the test to check its own results against."""
        return self._trials(*self._baseline(job))

    def proposal(self, job: Job) -> Proposal:
        return NewSnapshots({self._name: snapshots.encode(self._baseline(job)[0])})

    def _baseline(self, job: Job) -> tuple[list[Mapping[str, Tree]], str]:
        return self._session.once(("snapshot", self._callee.names), lambda: self._compute(job))

    def _compute(self, job: Job) -> tuple[list[Mapping[str, Tree]], str]:
        # The input's results are stored, not the output's, so that no miscompile is blessed.
        callee, session = self._callee, self._session
        if callee.changed == "":
            module, subject = session.output, "the output"
        else:
            reference.require_comparable(callee)
            module, subject = session.input, reference.INPUT_MODULE
        plain = callee.job(module, targets.plain_llvm(), self._span)
        run = Run(session, plain, subject, plain=True)
        try:
            run.build()
        except (Raised, Unsupported):
            # A kernel that is written for a GPU can only run there.
            own = replace(job, module=module, func=plain.func, signature=plain.signature)
            run = Run(session, own, subject, plain=True)
        with run.started() as runner:
            outcomes = [(run.call(runner, each), each) for each in self._sets]
        results = [reference.sound_results(callee, *pair, subject) for pair in outcomes]
        return results, subject if module is session.input else f"{subject} on {run.job.kind}"

    def _trials(self, results: list[Mapping[str, Tree]], source: str) -> list[Trial]:
        pairs = zip(self._sets, results, strict=True)
        return [reference.computed(self._callee, each, values, source) for each, values in pairs]

    def _outdated(self, message: str) -> Failure:
        return Failure(Kind.SNAPSHOT, message, self._span, updatable=True)
