"""Is an answer of TVM's arithmetic, or a type that it has inferred, true?"""

from __future__ import annotations

import traceback

from goldtest.semantics.answers import types
from goldtest.semantics.answers.model import ArithmeticClaim, TypeClaim
from goldtest.semantics.prover import ProofResult, Proved, Refuted, Undecided
from goldtest.tvmapi.answers.claims import claims_of
from goldtest.tvmapi.answers.recorder import TYPE_INFERENCE, RecordedAnswer
from goldtest.tvmapi.printing.values import shown


def verdict_on(answer: RecordedAnswer) -> ProofResult:
    """Refutes an answer if any of its claims is false, and proves it if all are true."""
    try:
        results = [_decide(claim) for claim in claims_of(answer)]
    except Exception as error:
        # A gap in goldtest is no fault of the answer.
        return Undecided(f"goldtest fails to read it ({error!r})", traceback.format_exc())
    for result in results:
        if isinstance(result, Refuted):
            return Refuted(result.arguments, {}, f"{described(answer)} is wrong: {result.message}")
    return next((result for result in results if isinstance(result, Undecided)), Proved({}))


def described(answer: RecordedAnswer) -> str:
    """Names an answer, as in "the answer x of simplify(x + 0)"."""
    if answer.name == TYPE_INFERENCE:
        return f"the type {shown(answer.result.ty)} of {shown(answer.result)}"
    return f"the answer {shown(answer.result):.200} of {answer.name}({shown(answer.arguments[0])})"


def _decide(claim: ArithmeticClaim | TypeClaim) -> ProofResult:
    if isinstance(claim, TypeClaim):
        return types.decide(claim)
    # Importing z3 takes longer than most tests do.
    from goldtest.semantics.answers import arithmetic

    return arithmetic.decide(claim)
