"""Where an input set's reference comes from: `=>`, REF, a snapshot or the input module."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from goldtest.checks.exec.callee import Callee
from goldtest.checks.exec.runs import Run
from goldtest.failure import Failed, Failure, Kind, Unsupported, mistake
from goldtest.numeric import references
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.references import Outcome, Reference, Tree
from goldtest.syntax import nodes
from goldtest.tvmapi.runtime import targets

INPUT_MODULE = "the input module"


@dataclass(frozen=True)
class Trial:
    """An input set with its reference. `source` names that in messages."""

    inputs: InputSet
    reference: Reference
    source: str


def spelling(callee: Callee, inputs: InputSet) -> nodes.Input | nodes.Ref | None:
    """The directive that gives the set's reference, if one does."""
    if inputs.line is not None and inputs.line.results is not None:
        return inputs.line
    return callee.session.case.ref


def is_stored(callee: Callee, inputs: InputSet) -> bool:
    line = spelling(callee, inputs)
    return isinstance(line, nodes.Ref) and line.snapshot


def trial(callee: Callee, inputs: InputSet) -> Trial:
    """For a set that is not stored; made once for all the tests of a unit."""
    return callee.session.once(("trial", id(inputs)), lambda: _trial(callee, inputs))


def _trial(callee: Callee, inputs: InputSet) -> Trial:
    line, session = spelling(callee, inputs), callee.session
    if line is None:
        return computed(callee, inputs, _from_input(callee, inputs), INPUT_MODULE)
    if isinstance(line, nodes.Input):
        arguments, source = line.results or (), "the results after =>"
    else:
        arguments, source = line.arguments, "REF"
    session.doing("computing the reference", line.span)
    wants = references.written(arguments, line.span, callee.signature, inputs, session.evaluate)
    return Trial(inputs, wants, source)


def computed(callee: Callee, inputs: InputSet, results: Mapping[str, Tree], source: str) -> Trial:
    span = (spelling(callee, inputs) or callee).span
    return Trial(inputs, references.computed(results, callee.signature, inputs, span), source)


def require_comparable(callee: Callee) -> None:
    """Raises unless the input has the function, and it takes the same arguments."""
    if callee.changed == "":
        message = f"the input has no function '{callee.names[0]}' to compare with"
        raise mistake(message, callee.span, "add a REF")
    if callee.changed:
        steps = callee.session.case.steps
        message = f"the steps changed what the function takes: {callee.changed}"
        hint = "if that is their purpose, write the results out in a REF"
        step = steps[0].text if len(steps) == 1 else None
        raise Failed(Failure(Kind.NUMBERS, message, callee.span, hint=hint, step=step))


def _from_input(callee: Callee, inputs: InputSet) -> Mapping[str, Tree]:
    require_comparable(callee)
    job = callee.job(callee.session.input, targets.plain_llvm(), callee.span)
    try:
        outcome = Run(callee.session, job, INPUT_MODULE, plain=True).once(inputs)
    except (Failed, Unsupported) as verdict:
        hint = "add a REF, or an INPUT that it accepts"
        raise mistake(f"there is no reference: {verdict}", callee.span, hint) from None
    return sound_results(callee, outcome, inputs, INPUT_MODULE)


def sound_results(
    callee: Callee, outcome: Outcome, inputs: InputSet, subject: str
) -> Mapping[str, Tree]:
    """The results of a run that is to serve as a reference. Raises Failed if it had faults."""
    if outcome.faults:
        failure = Failure(Kind.NUMBERS, "", callee.span)
        raise Failed(
            *(replace(failure, message=f"in {subject}: {f.message}") for f in outcome.faults)
        )
    return references.changed(outcome, inputs)
