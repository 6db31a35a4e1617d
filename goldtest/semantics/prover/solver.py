"""Asks z3 whether conditions imply a claim. Importing this file imports z3."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import z3

from goldtest.semantics.prover.encoding import Encoding, Formula
from goldtest.semantics.prover.terms import Term, in_order
from goldtest.semantics.prover.verdicts import Budget

# z3 counts its own steps, so an answer does not depend on the machine or its load.
_MOST_STEPS = 3_000_000
_STEP_COST = 40
# Only for a query that does not count its steps. It is far above what the steps take.
_MOST_MILLISECONDS = 20_000
_QUERY_COST = 200_000


@dataclass(frozen=True)
class Answer:
    """If the claim does not follow, `inputs` may be values for which it seems false."""

    follows: bool
    inputs: dict[Term, int | float] | None = None


class Solver:
    """With `reals`, floats are real numbers. Otherwise an answer holds whatever they are."""

    def __init__(self, budget: Budget, reals: bool) -> None:
        self._budget = budget
        self._encoding = Encoding(budget, reals)
        self._steps = 0

    def ask(self, given: Sequence[Term], claim: Term | tuple[Term, Term]) -> Answer:
        """The claim is a condition, or two terms that are to be equal."""
        encoding = self._encoding
        parts = claim if isinstance(claim, tuple) else (claim,)
        formulas = [encoding.formula(part) for part in parts]
        denial = formulas[0] != formulas[1] if len(parts) == 2 else z3.Not(formulas[0])
        assumed = [encoding.formula(condition) for condition in given]
        terms = in_order([*given, *parts])
        self._budget.spend(_QUERY_COST + 2000 * len(terms))

        solver = z3.SimpleSolver(ctx=encoding.context)
        solver.set("rlimit", max(min(_MOST_STEPS, self._budget.left // _STEP_COST), 1))
        # z3's complete method for products of reals can run for minutes and count no step.
        solver.set("arith.nl.nra", False)
        solver.set("timeout", _MOST_MILLISECONDS)
        solver.add(denial, *assumed, *encoding.facts(terms))
        result = solver.check()
        steps = int(solver.statistics().get_key_value("rlimit count"))
        spent, self._steps = steps - self._steps, steps
        self._budget.spend(_STEP_COST * spent)
        if result != z3.sat:
            return Answer(result == z3.unsat)
        model = solver.model()
        values = {t: _number(model.eval(encoding.inputs[t])) for t in terms if t.op == "input"}
        return Answer(False, {term: value for term, value in values.items() if value is not None})


def _number(value: Formula) -> int | float | None:
    if z3.is_int_value(value):
        return int(value.as_long())
    if z3.is_algebraic_value(value):
        value = value.approx()
    if z3.is_rational_value(value):
        fraction = value.as_fraction()
        return float(fraction) if abs(fraction) < 1e300 else None
    if z3.is_true(value) or z3.is_false(value):
        return bool(z3.is_true(value))
    return None
