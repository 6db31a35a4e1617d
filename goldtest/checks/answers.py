"""The part of PROVE that is about EVAL lines: each answer that TVM gave during them is true."""

from __future__ import annotations

from collections.abc import Iterator

from goldtest.case.view import CaseView
from goldtest.checks.evaluations import EvaluatedLine, evaluations
from goldtest.failure import Failed, Failure, Kind, Mistake, Unsupported, mistake
from goldtest.judge.answers import described, verdict_on
from goldtest.judge.proofs import NotProved
from goldtest.semantics.prover import ProofResult, Refuted, Undecided
from goldtest.syntax import nodes
from goldtest.tvmapi.answers.recorder import TYPE_INFERENCE, RecordedAnswer


def proved(view: CaseView, proof: nodes.Prove, is_all: bool) -> list[str]:
    """Says what was checked. It `is_all` that the proof does if there are no steps to prove.

    Raises Failed for a wrong answer, and NotProved for an open one.
    """
    if not view.case.evals:
        return []
    if is_all and (proof.functions or proof.sizes) and view.case.owns(proof.span):
        raise mistake("the options of PROVE are about steps, and there is no RUN", proof.span)
    lines = evaluations(view)
    if slips := [done.slip for done in lines if done.slip]:
        raise Mistake(*slips)
    if failures := [failure for done in lines for failure in refutations(view, done)]:
        raise Failed(*failures)
    undecided = [
        f"{described(answer)} on line {done.line.span.line}: {verdict.reason}"
        for done in lines
        for answer, verdict in _verdicts(view, done)
        if isinstance(verdict, Undecided)
    ]
    if undecided:
        more = f"; and {len(undecided) - 1} more" if undecided[1:] else ""
        raise NotProved(undecided[0] + more)
    names = [answer.name for done in lines for answer in done.answers]
    if not names and is_all:
        reason = "nothing is proved: no EVAL line gets an answer of TVM's arithmetic, or a type"
        if proof.implicit or not view.case.owns(proof.span):
            raise Unsupported(reason)
        raise mistake(reason, proof.span, "put the call in the line, and not in the code above it")
    types = names.count(TYPE_INFERENCE)
    counts = {
        "answers of TVM's arithmetic that are proved": len(names) - types,
        "inferred types that the interpreter's results have": types,
    }
    return [f"{what}: {count}" for what, count in counts.items() if count]


def refutations(view: CaseView, done: EvaluatedLine) -> list[Failure]:
    """A failure for each wrong answer that TVM gave during a line."""
    return [
        Failure(Kind.WRONG_ANSWER, verdict.message, done.line.expression.span, detail=answer.name)
        for answer, verdict in _verdicts(view, done)
        if isinstance(verdict, Refuted)
    ]


def _verdicts(view: CaseView, done: EvaluatedLine) -> Iterator[tuple[RecordedAnswer, ProofResult]]:
    def decide() -> list[ProofResult]:
        view.monitor.doing("checking TVM's answers", done.line.expression.span)
        return [verdict_on(answer) for answer in done.answers]

    return zip(done.answers, view.shared.once(("answers", done.line.span), decide), strict=True)
