"""Where an input set's reference comes from: `=>`, REF, a snapshot or the input module."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from goldtest.checks.exec import sets
from goldtest.checks.exec.callee import Callee, MadeBySteps, SignatureChanged
from goldtest.checks.exec.context import ExecContext
from goldtest.checks.exec.jobs import INPUT_MODULE
from goldtest.engine.reference import is_reference
from goldtest.executors.interpreter import outcome_of, why_not_run
from goldtest.executors.names import INTERPRETER
from goldtest.failure import Failed, Failure, Kind, Span, Unsupported, mistake
from goldtest.numeric import references
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.references import Outcome, Reference, Tree
from goldtest.numeric.written import Assignment
from goldtest.plan.model import Case
from goldtest.semantics.outcome import Finished


@dataclass(frozen=True)
class Trial:
    """An input set with its reference. `source` names that in messages."""

    inputs: InputSet
    reference: Reference
    source: str
    is_interpreted: bool = False


def _has_results(inputs: InputSet) -> bool:
    return inputs.line is not None and inputs.line.results is not None


def is_stored(case: Case, inputs: InputSet) -> bool:
    """Whether the set's reference is in a snapshot."""
    return case.has_snapshot and not _has_results(inputs)


def is_written(case: Case, inputs: InputSet) -> bool:
    """Whether the file spells the set's reference out."""
    return _has_results(inputs) or (case.ref is not None and not case.has_snapshot)


def trial(context: ExecContext, inputs: InputSet) -> Trial:
    """The reference of a set that is not stored, made once for all the tests of a unit."""
    session = context.session
    if is_written(session.case, inputs):
        return session.once(("written trial", inputs), lambda: written(context, inputs))
    return from_input(context, inputs)


def _spelling(context: ExecContext, inputs: InputSet) -> tuple[Sequence[Assignment], Span, str]:
    """A written reference's values, its place, and its name in messages."""
    if inputs.line is not None and inputs.line.results is not None:
        return inputs.line.results, inputs.line.span, "the results after =>"
    ref = context.session.case.ref
    assert ref is not None
    parameters = context.callee.signature.parameters
    return sets.assignments(context.session, ref.arguments, {}, parameters), ref.span, "REF"


def written(context: ExecContext, inputs: InputSet) -> Trial:
    """Evaluates the set's written reference. Raises Mistake."""
    arguments, span, source = _spelling(context, inputs)
    context.session.doing("computing the reference", span)
    wants = references.written(arguments, span, context.callee.signature, inputs)
    return Trial(inputs, wants, source)


def reads(context: ExecContext, inputs: InputSet) -> set[str]:
    """The names that the set's written reference reads."""
    return {name for each in _spelling(context, inputs)[0] for name in each.value.names}


def written_numbers(context: ExecContext, inputs: InputSet) -> list[float]:
    """The numbers that stand in the set's written reference."""
    texts = [each.value.text for each in _spelling(context, inputs)[0]]
    constants = (node for text in texts for node in ast.walk(ast.parse(text, mode="eval")))
    values = (node.value for node in constants if isinstance(node, ast.Constant))
    return [value for value in values if isinstance(value, int | float) and abs(value) < math.inf]


def has_numpy_quirk(context: ExecContext, inputs: InputSet) -> bool:
    """Whether NumPy gives the set's written reference a meaning that its author did not think of.

    It orders ties at will, and counts a negative bound of a slice from the end.
    """
    for each in _spelling(context, inputs)[0]:
        text = each.value.text
        read = {name: inputs.values[name] for name in each.value.names if name in inputs.left_out}
        if re.search("argsort|argpartition", text) and "stable" not in text:
            if any(map(_has_ties, read.values())):
                return True
        slices = [n for n in ast.walk(ast.parse(text, mode="eval")) if isinstance(n, ast.Slice)]
        bounds = [read.get(n.id) for s in slices for n in ast.walk(s) if isinstance(n, ast.Name)]
        if any(isinstance(bound, int) and bound < 0 for bound in bounds):
            return True
    return False


def _has_ties(value: object) -> bool:
    return isinstance(value, np.ndarray) and np.unique(value).size < value.size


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


def from_input(context: ExecContext, inputs: InputSet) -> Trial:
    """What the input computes: by the interpreter if it can, else by the reference build."""
    session, callee = context.session, context.callee
    require_comparable(session.case, callee)
    ending = context.interpret(context.defining_job, inputs)
    # With no steps, only another executor can tell whether the interpreter is right.
    is_own_judge = context.job.kind == INTERPRETER and not session.case.steps
    if isinstance(ending, Finished) and not is_own_judge:
        session.notes += ending.notes
        results = references.changed(outcome_of(ending, context.defining_job.signature), inputs)
        made = computed(callee, inputs, results, INPUT_MODULE, callee.span)
        return replace(made, is_interpreted=True)

    if not session.case.steps and is_reference(context.job):
        message = "with no RUN and no REF, EXEC on llvm compares the module with itself"
        if not isinstance(ending, Finished):
            message += f": {why_not_run(ending)}"
        raise mistake(message, context.job.span, "add a REF or a RUN, or take llvm off the line")
    if not isinstance(ending, Finished) and context.job.kind != INTERPRETER and not inputs.probe:
        session.notes.append(f"both sides came from TVM, since {why_not_run(ending)}")

    def build_and_run() -> Trial:
        try:
            outcome = context.run_reference_build(inputs)
        except (Failed, Unsupported) as verdict:
            hint = "add a REF, or an INPUT that it accepts"
            raise mistake(f"there is no reference: {verdict}", callee.span, hint) from None
        results = sound_results(outcome, inputs, INPUT_MODULE, callee.span)
        return computed(callee, inputs, results, INPUT_MODULE, callee.span)

    return session.once(("built trial", inputs), build_and_run)


def sound_results(
    outcome: Outcome, inputs: InputSet, subject: str, span: Span
) -> Mapping[str, Tree]:
    """The results of a run that is to serve as a reference. Raises Failed if it had faults."""
    failures = [fault.failure(span) for fault in outcome.faults]
    if failures:
        raise Failed(*(replace(f, message=f"in {subject}: {f.message}") for f in failures))
    return references.changed(outcome, inputs)
