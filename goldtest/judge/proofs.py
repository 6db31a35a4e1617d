"""Proves that steps keep the meaning of a module's functions, or says which step does not."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from goldtest.engine.pipeline import Stage
from goldtest.executors.base import Job
from goldtest.executors.interpreter import fault_of
from goldtest.failure import Block, Failed, Failure, Kind, Span, Undiagnosed, Unsupported
from goldtest.judge import barriers, effects, guards, intent
from goldtest.judge.blame import CauseSearch
from goldtest.judge.intent import StepStretch
from goldtest.judge.question import Question, Specification
from goldtest.judge.references import References
from goldtest.judge.rounding import TrialComparison
from goldtest.judge.runs import Runs
from goldtest.judge.stages import Blame, first_wrong_stage
from goldtest.judge.subject import Subject
from goldtest.numeric import pasting
from goldtest.numeric.inputs import InputSet
from goldtest.numeric.references import Outcome
from goldtest.numeric.signature import Scalar, Signature
from goldtest.numeric.tolerance import Tolerance
from goldtest.semantics.implied_barriers import BarrierHistory
from goldtest.semantics.prover import (
    DEFAULT_PROOF_BUDGET,
    ProofSettings,
    Proved,
    Refuted,
    Undecided,
    prove,
)
from goldtest.tvmapi.ir import facts, modules
from goldtest.tvmapi.passes.context import Settings
from goldtest.tvmapi.runtime import signatures
from goldtest.tvmapi.types import Module

FEATURE = "prove"
#: The detail of a refutation whose counterexample has huge floats.
NEAR_OVERFLOW = "huge values"
_ON_PURPOSE = "if that is {} purpose, add `# ALLOW: new_meaning`"


class NotProved(Unsupported):
    """There is neither a proof nor a counterexample, for the reason `obstacle`."""

    def __init__(self, obstacle: str) -> None:
        super().__init__(f"not proved: {obstacle}", FEATURE)
        self.obstacle = obstacle


@dataclass(frozen=True)
class Claim:
    """What to prove: the `functions`, or else all entry points, at the `sizes` that are given.

    `context` is the PassContext of the build that would follow.
    """

    span: Span
    functions: Sequence[str] = ()
    sizes: Mapping[str, Sequence[int]] = field(default_factory=dict)
    budget: int = DEFAULT_PROOF_BUDGET
    context: Settings | None = None


def prove_steps(module: Module, stages: Sequence[Stage], claim: Claim, runs: Runs) -> list[str]:
    """Says what was proved.

    Raises Failed for a counterexample, NotProved if the question stays open, and Unsupported if a
    step changes the meaning on purpose.
    """
    stretches, on_purpose = intent.stretches(module, guards.marked(module, stages))
    proved: list[str] = []
    undecided: list[str] = []
    for stretch in stretches:
        names = claim.functions or intent.entry_points(stretch.before)
        for name in (name for name in names if name in modules.function_names(stretch.before)):
            label = f"'{name}': " if len(names) > 1 else ""
            try:
                result = _prove_function(stretch, name, claim, runs)
                proved += [label + result.message, *result.notes]
            except Unsupported as obstacle:
                undecided.append(f"{label}{obstacle}")
    if on_purpose:
        reason = f"not proved: {on_purpose[0]} changes the meaning on purpose"
        if proved and not undecided:
            reason += "; the other steps keep it"
        raise Unsupported(reason)
    if undecided or not proved:
        raise NotProved("; ".join(undecided) or "the input has no function to prove")
    return proved


def size_names(signature: Signature) -> list[str]:
    """The sizes and the integer parameters."""
    scalars = [(n, kind) for n, kind in signature.parameters.items() if isinstance(kind, Scalar)]
    return [*signature.sizes, *(name for name, kind in scalars if kind.dtype.kind in "iu")]


def changed_interface(stretch: StepStretch, name: str, kind: Kind, span: Span) -> Failure:
    """The failure for a public function that its callers can no longer call as they did."""
    for stage in stretch.stages:
        if change := intent.interface_change(stretch.before, stage.module, name):
            break
    message = f"{stage.step} changes how '{name}' is called: {change}"
    hint = _ON_PURPOSE.format("its")
    return Failure(kind, message, span, hint=hint, step=stage.step, detail="interface")


def _prove_function(stretch: StepStretch, name: str, claim: Claim, runs: Runs) -> Proved:
    """Raises Failed if the function's meaning has changed, and Unsupported if that stays open."""
    if change := intent.interface_change(stretch.before, stretch.after, name):
        if name not in facts.public_names(stretch.before):
            raise Unsupported(f"the steps have replaced '{name}': {change}")
        raise Failed(changed_interface(stretch, name, Kind.REFUTED, claim.span))
    runs.monitor.doing(f"proving that '{name}' keeps its meaning", claim.span)
    signature = signatures.read(stretch.before, name)
    new_name = intent.counterpart(stretch.before, stretch.after, name) or name
    after = runs.model_of(stretch.after)
    if new_name != name and name in after.functions:
        raise Unsupported(f"the steps have given the name '{name}' to another function")
    after = after.with_alias(name, new_name)
    subject = Subject(stretch.before, stretch.stages, (new_name, name), signature, claim.span)
    question = Question(subject, Specification(), runs)
    never = barriers.why_none_are_added(claim.context)
    history = replace(question.barriers_of(question.output_job), never=never)
    sizes = {size: values for size, values in claim.sizes.items() if size in size_names(signature)}
    settings = ProofSettings(sizes, claim.budget, history, intent.dropped_checks(stretch.stages))
    before = runs.model_of(stretch.before)
    result = prove(before, after, name, signature, settings)
    if isinstance(result, Proved):
        return result
    if isinstance(result, Undecided):
        raise Unsupported(result.reason)

    def agrees(stage: Stage) -> bool | None:
        counterpart = intent.counterpart(stretch.before, stage.module, name) or name
        module = runs.model_of(stage.module).with_alias(name, counterpart)
        earlier = (
            stretch.stages[: stretch.stages.index(stage) + 1] if stage in stretch.stages else ()
        )
        at_sizes = {size: [value] for size, value in result.sizes.items()}
        own = replace(history, synced=barriers.after(earlier).synced)
        found = prove(
            before, module, name, signature, replace(settings, sizes=at_sizes, barriers=own)
        )
        return None if isinstance(found, Undecided) else isinstance(found, Proved)

    def cause() -> Blame:
        if result.arguments or not result.formulas:
            return _cause(question, result, history)
        # The arguments are too large to run, so each step's output is proved in turn.
        wrong = first_wrong_stage(stretch.stages, agrees)
        return Blame("\n".join(wrong.lines("computes something else")), wrong.stage.step)

    raise Undiagnosed(
        [_refutation(subject, result, Blame(""))], lambda: [_refutation(subject, result, cause())]
    )


def _refutation(subject: Subject, refuted: Refuted, cause: Blame) -> Failure:
    name = subject.names[-1]
    message = f"the steps change the meaning of '{name}': {refuted.message}"
    detail = NEAR_OVERFLOW if refuted.is_near_overflow else "values"
    failure = Failure(Kind.REFUTED, message, subject.span, detail=detail)
    if refuted.fault is not None:
        memory = fault_of(refuted.fault, subject.output)
        blocks = memory.blocks if memory else ()
        failure = replace(failure, blocks=blocks, memory=memory, detail=refuted.fault.kind.value)
    failure = cause.added_to(failure)
    if refuted.formulas:
        line = pasting.line_of_texts(
            {**{n: str(v) for n, v in refuted.sizes.items()}, **refuted.formulas}
        )
    else:
        line = pasting.line_of_values({**refuted.sizes, **refuted.arguments})
    shown = Block("counterexample, replayed on the interpreter", pasting.wrapped(line))
    return replace(
        failure,
        blocks=(*failure.blocks, shown),
        hint=_ON_PURPOSE.format("their"),
        function=name,
        input_line=line,
    )


def _cause(question: Question, refuted: Refuted, history: BarrierHistory) -> Blame:
    """Replays the counterexample on each step's output."""
    inputs = InputSet(None, refuted.sizes, refuted.arguments, frozenset(), frozenset())
    if refuted.of_effects:
        return effects.blame(question, inputs, refuted.is_spread, Tolerance())
    references = References(question)
    trial = references.trial(inputs)
    comparison = TrialComparison(question, references, trial, Tolerance(), is_lenient=True)

    def agrees(job: Job, outcome: Outcome) -> bool:
        return comparison.ruling(job, outcome).is_right

    job = replace(question.output_job, barriers=history)
    return CauseSearch(question, job, trial, agrees).blame()
