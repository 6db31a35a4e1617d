"""Settles claims about terms: by a normal form, and then with z3."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from goldtest.semantics.prover.claims import Claims, Equality
from goldtest.semantics.prover.definedness import Definedness
from goldtest.semantics.prover.normal_form import NormalForms
from goldtest.semantics.prover.terms import Term, conjuncts, in_order
from goldtest.semantics.prover.verdicts import Budget, GiveUp

if TYPE_CHECKING:
    from goldtest.semantics.prover.solver import Solver

# Up to this many elements, z3 looks for an exact proof where there is one up to reassociation.
_FEW = 16

Replay = Callable[[Mapping[Term, int | float]], None]
"""Runs both sides on values that z3 found, and raises if they refute."""


@dataclass
class Caveats:
    reassociates_floats: bool = False
    reassociates_integers: bool = False


class Decider:
    """Shows the claims of one choice of sizes, or gives up."""

    def __init__(self, claims: Claims, budget: Budget, caveats: Caveats, replay: Replay) -> None:
        self._claims = claims
        self._budget = budget
        self._caveats = caveats
        self._replay = replay
        self._solvers: dict[bool, Solver] = {}
        self._wrapping = Definedness(claims.table, "all but overflow")

    def by_normal_form(self) -> None:
        """Removes the equalities that a normal form shows."""
        claims = self._claims
        for reals, expands in ((False, False), (True, False), (False, True), (True, True)):
            left = claims.equalities
            if not left or (not reals and all(self._is_float_arithmetic(e) for e in left)):
                continue
            roots = [term for equality in left for term in (equality.before, equality.after)]
            forms = NormalForms(self._budget, reals, expands).of(roots)
            claims.equalities = []
            for equality, before, after in zip(left, forms[::2], forms[1::2], strict=True):
                if before != after or not self._stays_defined(equality):
                    claims.equalities.append(equality)
                elif reals:
                    self._caveats.reassociates_floats = True

    @staticmethod
    def _is_float_arithmetic(equality: Equality) -> bool:
        """Whether the top of the term makes a form that leaves floats alone unlikely to help."""
        return equality.after.type.kind == "float" and equality.after.op in ("add", "mul", "div")

    def _stays_defined(self, equality: Equality) -> bool:
        """Whether the output's term is defined where the input's is, but for overflow."""
        if _implies(self._claims.defined, equality):
            return True
        if not _implies(self._wrapping, equality):
            return False
        if len(self._claims.results) > _FEW or not self._never_overflows(equality):
            self._caveats.reassociates_integers = True
        return True

    def _never_overflows(self, equality: Equality) -> bool:
        defined = self._claims.defined
        given = [*self._claims.given, defined.of(equality.before)]
        return self._solver(False).ask(given, defined.of(equality.after)).follows

    def with_z3(self) -> None:
        """Shows all that is left."""
        claims, defined = self._claims, self._claims.defined
        what = "that the output's indices, divisors and assertions are valid"
        if claims.of_errors:
            what = "that the output raises an error wherever the input does"
        for condition in claims.conditions:
            self._show(claims.given if claims.of_errors else [], condition, what)
        for equality in claims.equalities:
            given = [defined.of(equality.before)]
            if not _implies(defined, equality):
                self._show(given, defined.of(equality.after), f"that {equality.name} is defined")
            self._show(
                given, (equality.before, equality.after), f"that {equality.name} is the same"
            )

    def find_defined_input(self) -> None:
        """Replays inputs on which the input function seems to be defined."""
        answer = self._solver(True).ask(self._claims.all_given(), self._claims.table.false)
        if answer.inputs is not None:
            self._replay(answer.inputs)

    def _show(self, given: list[Term], claim: Term | tuple[Term, Term], what: str) -> None:
        parts = list(claim) if isinstance(claim, tuple) else [claim]
        terms = in_order(parts)
        has_floats = any(term.type.kind == "float" for term in terms)
        inputs = {term for term in terms if term.op == "input"}
        related = [c for c in self._claims.given if not inputs.isdisjoint(in_order([c]))]
        self._budget.spend(1000 * len(self._claims.given))
        # Most claims need only the conditions on their own inputs, which are far fewer.
        for everything in (False, True):
            conditions = self._claims.all_given() if everything else [*given, *related]
            for reals in (False, True) if has_floats else (False,):
                answer = self._solver(reals).ask(conditions, claim)
                if answer.follows:
                    self._caveats.reassociates_floats |= reals
                    return
                if answer.inputs is not None:
                    self._replay(answer.inputs)
            if answer.inputs is None:
                break
        raise GiveUp(f"found neither a counterexample nor a proof {what}")

    def _solver(self, reals: bool) -> Solver:
        from goldtest.semantics.prover.solver import Solver

        if reals not in self._solvers:
            self._solvers[reals] = Solver(self._budget, reals)
        return self._solvers[reals]


def _implies(defined: Definedness, equality: Equality) -> bool:
    """Whether each condition of the output's term is one of the input's."""
    needed = conjuncts([defined.of(equality.after)])
    return not needed or set(needed) <= set(conjuncts([defined.of(equality.before)]))
