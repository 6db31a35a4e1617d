"""PROVE: wherever the input is defined, the output is defined and gives the same results."""

from __future__ import annotations

import itertools
import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from goldtest.case.session import Session
from goldtest.diagnose.blame import Blame, first_wrong_stage
from goldtest.diagnose.localise import with_place
from goldtest.engine import proving
from goldtest.engine.pipeline import Stage
from goldtest.engine.proving import StepStretch
from goldtest.executors.base import Job
from goldtest.executors.interpreter import fault_of, is_finding, outcome_of
from goldtest.failure import (
    Block,
    Failed,
    Failure,
    Kind,
    Span,
    Undiagnosed,
    Unsupported,
    Verdict,
    mistake,
    suggest,
)
from goldtest.numeric import pasting, references
from goldtest.numeric.compare import compare
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.signature import Scalar, Signature
from goldtest.numeric.tolerance import Tolerance
from goldtest.result import Meaning, MeaningCheck
from goldtest.semantics.outcome import Faulted, Finished
from goldtest.semantics.prover import (
    DEFAULT_PROOF_BUDGET,
    ProofSettings,
    Proved,
    Refuted,
    Undecided,
    prove,
)
from goldtest.syntax import nodes
from goldtest.tvmapi.ir import facts, modules
from goldtest.tvmapi.runtime import signatures

FEATURE = "prove"
# A failure that nobody asked to have proved gets this part of the budget, so as to come quickly.
_QUICK_SHARE = 10
_MAX_SIZES = 10_000
_ON_PURPOSE = "if that is its purpose, add `# ALLOW: new_meaning`"


def check(session: Session, line: nodes.Prove) -> None:
    """Returns if the meaning is proved, and raises a Verdict otherwise."""
    session.notes += _proved(session, line, _budget(session))


def meaning_of_output(session: Session) -> MeaningCheck:
    """What the case's proofs, or else a proof with no options, say of its steps."""
    written = [line for line in session.case.directives if isinstance(line, nodes.Prove)]
    lines = written or [nodes.Prove("PROVE", session.case.span, implicit=True)]
    budget = _budget(session)
    if not (written or session.unit.suite.prove or session.options.update):
        budget //= _QUICK_SHARE
    found = []
    for line in lines:
        try:
            found.append(MeaningCheck(Meaning.PROVED, "; ".join(_proved(session, line, budget))))
        except Failed as refuted:
            return MeaningCheck(Meaning.REFUTED, str(refuted))
        except Verdict as undecided:
            found.insert(0, MeaningCheck(Meaning.UNDECIDED, str(undecided)))
    return found[0]


def _proved(session: Session, line: nodes.Prove, budget: int) -> list[str]:
    """Says what was proved, and works it out once for the unit. Raises a Verdict otherwise."""
    key = ("proof", line.functions, line.sizes, budget)
    return session.once(key, lambda: _prove_all(session, line, budget))


def _budget(session: Session) -> int:
    budget = session.unit.suite.proof_budget
    return DEFAULT_PROOF_BUDGET if budget is None else budget


def _prove_all(session: Session, line: nodes.Prove, budget: int) -> list[str]:
    stages = session.stages
    sizes = _given_sizes(session, line, _names(session, line))
    if "new_meaning" in session.case.allow:
        raise Unsupported("not proved: ALLOW says that the steps change the meaning")
    settings = ProofSettings(budget=budget)
    stretches, on_purpose = proving.stretches(session.input, stages)
    proved: list[str] = []
    undecided: list[str] = []
    for stretch in stretches:
        names = [w.text for w in line.functions] or proving.subjects(stretch.before)
        for name in (name for name in names if name in modules.function_names(stretch.before)):
            label = f"'{name}': " if len(names) > 1 else ""
            try:
                own = replace(settings, sizes=_sizes_of(stretch, name, sizes))
                result = _prove_one(session, line.span, stretch, name, own)
                proved += [label + result.message, *result.notes]
            except Unsupported as obstacle:
                undecided.append(f"{label}{obstacle}")
    if on_purpose:
        reason = f"not proved: {on_purpose[0].partition('(')[0]} changes the meaning on purpose"
        if proved and not undecided:
            reason += "; the other steps keep it"
        raise Unsupported(reason)
    if undecided or not proved:
        reason = "; ".join(undecided) or "the input has no function to prove"
        raise Unsupported(f"not proved: {reason}", FEATURE)
    return proved


def _prove_one(
    session: Session, span: Span, stretch: StepStretch, name: str, settings: ProofSettings
) -> Proved:
    """Raises Failed if the function's meaning has changed, and Unsupported if that stays open."""
    if change := proving.signature_change(stretch.before, stretch.after, name):
        _refuse_new_signature(span, stretch, name, change)
    session.doing(f"proving that '{name}' keeps its meaning", span)
    signature = signatures.read(stretch.before, name)
    before, after = session.oracle.model_of(stretch.before), session.oracle.model_of(stretch.after)
    result = prove(before, after, name, signature, settings)
    if isinstance(result, Proved):
        return result
    if isinstance(result, Undecided):
        raise Unsupported(result.reason)
    failure = _refutation(span, stretch, name, result)

    def diagnose() -> list[Failure]:
        blame = _blame(session, Job(stretch.before, name, signature, None, span), stretch, result)
        blocks = (*failure.blocks[:-1], *blame.as_blocks(), failure.blocks[-1])
        return [replace(failure, blocks=blocks, step=blame.step)]

    raise Undiagnosed([failure], diagnose)


def _refuse_new_signature(span: Span, stretch: StepStretch, name: str, change: str) -> None:
    """Raises Failed for a public function. One that is private, or renamed, is Unsupported."""
    before, after = (set(modules.function_names(each)) for each in (stretch.before, stretch.after))
    is_renamed = name not in after and bool(after - before)
    if name not in facts.public_names(stretch.before) or is_renamed:
        raise Unsupported(f"the steps have replaced '{name}': {change}")
    changed = (
        s for s in stretch.stages if proving.signature_change(stretch.before, s.module, name)
    )
    step = next(changed).step
    message = f"{step} changes how '{name}' is called: {change}"
    raise Failed(Failure(Kind.REFUTED, message, span, hint=_ON_PURPOSE, step=step))


def _refutation(span: Span, stretch: StepStretch, name: str, refuted: Refuted) -> Failure:
    message = f"the steps change the meaning of '{name}': {refuted.message}"
    failure = Failure(Kind.REFUTED, message, span, hint=_ON_PURPOSE.replace("its", "their"))
    if refuted.fault is not None and is_finding(refuted.fault):
        fault = fault_of(refuted.fault, stretch.after)
        failure = replace(failure, blocks=fault.blocks, memory=fault)
    line = pasting.line_of_values({**refuted.sizes, **refuted.arguments})
    title = "counterexample, replayed on the interpreter"
    return replace(failure, blocks=(*failure.blocks, Block(title, pasting.wrapped(line))))


def _blame(session: Session, job: Job, stretch: StepStretch, refuted: Refuted) -> Blame:
    """Replays the counterexample on each step's output."""
    inputs = InputSet(None, refuted.sizes, refuted.arguments, frozenset(), frozenset())
    before = session.oracle.interpret(job, inputs)

    def agrees(stage: Stage) -> bool | None:
        later = replace(job, module=stage.module, subject=f"the output of {stage.step}")
        after = session.oracle.interpret(later, inputs)
        if not isinstance(before, Finished) or not isinstance(after, Finished):
            return False if isinstance(after, Faulted) else None
        results = outcome_of(before, job.signature).values
        wanted = references.computed(results, job.signature, inputs, job.span)
        return not compare(outcome_of(after, job.signature), wanted, Tolerance(), "").failures

    wrong = first_wrong_stage(stretch.stages, agrees)
    text = "\n".join(wrong.lines("computes something else"))
    if wrong.unknown:
        text += "\nthe module before it could not be run, so the fault may be older"
    before_it, stage = wrong.across(stretch.before)
    jobs = replace(job, module=before_it), replace(job, module=stage.module, step=stage.step)
    return with_place(Blame(text, wrong.stage.step), *jobs, inputs.values, session.monitor)


def _names(session: Session, line: nodes.Prove) -> list[str]:
    """The input's functions that the line is about. Raises Mistake for an unknown one."""
    present = modules.function_names(session.input)
    for word in line.functions:
        if word.text not in present:
            message = f"the input has no function '{word.text}'"
            raise mistake(message, word.span, suggest(word.text, present))
    return [word.text for word in line.functions] or proving.subjects(session.input)


def _given_sizes(session: Session, line: nodes.Prove, names: Sequence[str]) -> dict[str, list[int]]:
    """The values that the line gives to sizes. Raises Mistake."""
    if not line.sizes:
        return {}
    known = {size for name in names for size in _size_names(signatures.read(session.input, name))}
    sizes = {}
    for argument in line.sizes:
        assert argument.key is not None
        key, value = argument.key, session.evaluate(argument.value)
        if key.text not in known:
            message = f"no size or integer parameter is named '{key.text}'"
            raise mistake(message, key.span, suggest(key.text, [*known, "func"]))
        values = (
            list(itertools.islice(value, _MAX_SIZES + 1))
            if isinstance(value, Iterable)
            else [value]
        )
        are_whole = all(isinstance(v, numbers.Integral) and not isinstance(v, bool) for v in values)
        if not are_whole or not 0 < len(values) <= _MAX_SIZES:
            message = (
                f"'{key.text}' takes from 1 to {_MAX_SIZES:,} whole numbers, not {value!r:.60}"
            )
            raise mistake(message, argument.value.span, f"write it as in {key.text}=range(1, 40)")
        sizes[key.text] = [int(v) for v in values]
    return sizes


def _sizes_of(
    stretch: StepStretch, name: str, sizes: Mapping[str, list[int]]
) -> dict[str, list[int]]:
    """Those of the given sizes that one function has."""
    own = _size_names(signatures.read(stretch.before, name)) if sizes else []
    return {size: values for size, values in sizes.items() if size in own}


def _size_names(signature: Signature) -> list[str]:
    scalars = [(n, kind) for n, kind in signature.parameters.items() if isinstance(kind, Scalar)]
    return [*signature.sizes, *(name for name, kind in scalars if kind.dtype.kind in "iu")]
