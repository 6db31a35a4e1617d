"""Proves that a module computes what another does, or finds inputs on which it does not."""

from goldtest.semantics.prover.proof import prove
from goldtest.semantics.prover.verdicts import (
    DEFAULT_PROOF_BUDGET,
    ProofResult,
    ProofSettings,
    Proved,
    Refuted,
    Undecided,
)

__all__ = [
    "DEFAULT_PROOF_BUDGET",
    "ProofResult",
    "ProofSettings",
    "Proved",
    "Refuted",
    "Undecided",
    "prove",
]
