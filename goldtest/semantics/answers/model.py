"""What an answer of TVM's claims."""

from __future__ import annotations

from dataclasses import dataclass

from goldtest.semantics.model import relax, tir


@dataclass(frozen=True)
class ArithmeticClaim:
    """Wherever all of `given` holds and both sides are defined, `left` equals `right`.

    And `right` divides by zero only where `left` is undefined.
    A counterexample shows the value of `subject`, or else those of both sides.
    """

    given: tuple[tir.Expr, ...]
    left: tir.Expr
    right: tir.Expr
    subject: tir.Expr | None = None


@dataclass(frozen=True)
class TypeClaim:
    """Whatever the `operands` hold, the value of `expression` has the type `inferred`."""

    operands: tuple[relax.RelaxParameter, ...]
    expression: relax.RelaxExpr
    inferred: relax.Annotation
