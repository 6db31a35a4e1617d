"""Where an input set's reference comes from: `=>`, REF, a snapshot or the input module."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from goldtest.case.session import Session
from goldtest.checks.exec import jobs, sets
from goldtest.checks.exec.callee import Callee, MadeBySteps, SignatureChanged
from goldtest.checks.exec.jobs import INPUT_MODULE
from goldtest.engine.reference import reference_job
from goldtest.engine.run import run
from goldtest.executors.base import Job
from goldtest.failure import Failed, Failure, Kind, Span, Unsupported, mistake
from goldtest.numeric import references
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.references import Outcome, Reference, Tree
from goldtest.plan.model import Case


@dataclass(frozen=True)
class Trial:
    """An input set with its reference. `source` names that in messages."""

    inputs: InputSet
    reference: Reference
    source: str


def _has_results(inputs: InputSet) -> bool:
    return inputs.line is not None and inputs.line.results is not None


def is_stored(case: Case, inputs: InputSet) -> bool:
    """Whether the set's reference is in a snapshot."""
    return case.has_snapshot and not _has_results(inputs)


def is_written(case: Case, inputs: InputSet) -> bool:
    """Whether the file spells the set's reference out."""
    return _has_results(inputs) or (case.ref is not None and not case.has_snapshot)


def trial(session: Session, callee: Callee, job: Job, inputs: InputSet) -> Trial:
    """The reference of a set that is not stored, made once for all the tests of a unit."""

    def make() -> Trial:
        if is_written(session.case, inputs):
            return _written(session, callee, inputs)
        results = _from_input(session, callee, job, inputs)
        return computed(callee, inputs, results, INPUT_MODULE, callee.span)

    return session.once(("trial", inputs), make)


def _written(session: Session, callee: Callee, inputs: InputSet) -> Trial:
    if inputs.line is not None and inputs.line.results is not None:
        arguments, span, source = inputs.line.results, inputs.line.span, "the results after =>"
    else:
        ref = session.case.ref
        assert ref is not None
        arguments, span, source = sets.assignments(session, ref.arguments, {}), ref.span, "REF"
    session.doing("computing the reference", span)
    return Trial(inputs, references.written(arguments, span, callee.signature, inputs), source)


def computed(
    callee: Callee, inputs: InputSet, results: Mapping[str, Tree], source: str, span: Span
) -> Trial:
    """A set with the results of another run for its reference."""
    return Trial(inputs, references.computed(results, callee.signature, inputs, span), source)


def require_comparable(case: Case, callee: Callee) -> None:
    """Raises a Verdict unless the input has the function, and it takes the same arguments."""
    match callee.lineage:
        case MadeBySteps():
            message = f"the input has no function '{callee.names[0]}' to compare with"
            raise mistake(message, callee.span, "add a REF")
        case SignatureChanged(how):
            message = f"the steps changed what the function takes: {how}"
            hint = "if that is their purpose, write the results out in a REF"
            step = case.steps[0].text if len(case.steps) == 1 else None
            raise Failed(Failure(Kind.NUMBERS, message, callee.span, hint=hint, step=step))


def _from_input(session: Session, callee: Callee, job: Job, inputs: InputSet) -> Mapping[str, Tree]:
    require_comparable(session.case, callee)
    plain = reference_job(jobs.for_module(replace(job, span=callee.span), callee, session.input))
    try:
        outcome = run(plain, inputs.values, session.monitor, session.builds)
    except (Failed, Unsupported) as verdict:
        hint = "add a REF, or an INPUT that it accepts"
        raise mistake(f"there is no reference: {verdict}", callee.span, hint) from None
    return sound_results(outcome, inputs, INPUT_MODULE, callee.span)


def sound_results(
    outcome: Outcome, inputs: InputSet, subject: str, span: Span
) -> Mapping[str, Tree]:
    """The results of a run that is to serve as a reference. Raises Failed if it had faults."""
    failures = [fault.failure(span) for fault in outcome.faults]
    if failures:
        raise Failed(*(replace(f, message=f"in {subject}: {f.message}") for f in failures))
    return references.changed(outcome, inputs)
