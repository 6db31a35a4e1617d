"""Decides a claim about expressions with z3, and replays any counterexample on the interpreter."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from goldtest.semantics.answers.model import ArithmeticClaim
from goldtest.semantics.interpreter.execution import Execution
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.interpreter.tir import evaluate
from goldtest.semantics.model import Module, tir, walk
from goldtest.semantics.model.types import BOOL
from goldtest.semantics.outcome import Faulted, FaultKind, InterpreterSettings, NotInterpreted, Stop
from goldtest.semantics.prover.definedness import Definedness
from goldtest.semantics.prover.solver import Solver
from goldtest.semantics.prover.symbolic import Path, SymbolicExecution
from goldtest.semantics.prover.terms import Term, TermTable
from goldtest.semantics.prover.verdicts import (
    DEFAULT_PROOF_BUDGET,
    Budget,
    GiveUp,
    ProofResult,
    Proved,
    Refuted,
    Undecided,
)

# A counterexample is looked for within each of these sizes in turn, since a small one is clearer.
_SMALL = (2, 32)
# Floats that are closer than this, as a share of their size, may differ by rounding alone.
_ROUNDING = 1e-2
_Inputs = Mapping[Term, Value]


@dataclass(frozen=True)
class _ClaimTerms:
    """`given` includes that the left side is defined. The right one `runs` if no division traps."""

    given: list[Term]
    right_runs: Term
    right_is_defined: Term
    equal: Term


def decide(claim: ArithmeticClaim) -> ProofResult:
    """Proves a claim for all values of its variables, or refutes it. Floats are real numbers."""
    parts = list(walk.subexpressions(*claim.given, claim.left, claim.right))
    for part in parts:
        if isinstance(part, tir.Unknown | tir.Load):
            return Undecided(f"the prover has no meaning for {walk.show(part)}")
    local = {part.var for part in parts if isinstance(part, tir.Let)}
    variables = [p for p in dict.fromkeys(parts) if isinstance(p, tir.Var) and p not in local]
    try:
        with np.errstate(all="ignore"):
            return _decide(claim, sorted(variables, key=lambda variable: variable.name))
    except GiveUp as error:
        return Undecided(str(error))
    except Stop as stop:
        match stop.outcome:
            case NotInterpreted(construct):
                return Undecided(f"the prover has no meaning for {construct}")
            case Faulted(message=message):
                return Undecided(f"the expression is never defined: {message}")
        return Undecided("the expression is too large")


def _decide(claim: ArithmeticClaim, variables: list[tir.Var]) -> ProofResult:
    if any(v.type.lanes > 1 or v.type.kind == "handle" for v in variables):
        return Undecided("a variable is a vector or a pointer")
    table = TermTable()
    inputs = {v: table.make("input", v.type, (), index) for index, v in enumerate(variables)}
    terms = _as_terms(claim, inputs, table)
    solver = Solver(Budget(DEFAULT_PROOF_BUDGET), reals=True)

    def refutation(given: list[Term], goal: Term, any_size: _Inputs | None) -> Refuted | None:
        for found in itertools.chain(_small_inputs(solver, given, goal, inputs), [any_size]):
            if found is None:
                continue
            values = {v: table.constant(found.get(t, 0), v.type).value for v, t in inputs.items()}
            if message := _replay(claim, values):
                return Refuted({v.name: value for v, value in values.items()}, {}, message)
        return None

    # The right side may overflow where the left does not, but it may not divide by zero there.
    if terms.right_runs is not table.true:
        if refuted := refutation(terms.given, terms.right_runs, None):
            return refuted
    if terms.equal is table.true:
        return Proved({})
    given = [*terms.given, terms.right_runs, terms.right_is_defined]
    answer = solver.ask(given, terms.equal)
    if answer.follows:
        return Proved({})
    undecided = Undecided("z3 finds neither a proof nor a counterexample")
    return refutation(given, terms.equal, answer.inputs) or undecided


def _small_inputs(
    solver: Solver, given: list[Term], goal: Term, inputs: Mapping[tir.Var, Term]
) -> Iterator[_Inputs | None]:
    """Values at which the goal is false, within each of the small sizes."""
    for limit in _SMALL:
        bounds = [_is_small(term, limit) for term in inputs.values() if term.type.is_integer]
        yield solver.ask([*given, *bounds], goal).inputs


def _as_terms(
    claim: ArithmeticClaim, inputs: Mapping[tir.Var, Term], table: TermTable
) -> _ClaimTerms:
    defined = Definedness(table)
    run = SymbolicExecution(Module({}), InterpreterSettings(), table, defined, Path(()))

    def lanes(expr: tir.Expr) -> list[Term]:
        value = np.asarray(evaluate(run, expr, inputs), object)
        return [table.lift(item, expr.type.scalar) for item in value.flat]

    def checks(start: int) -> list[Term]:
        arrays = (np.asarray(condition.holds, object) for condition in run.conditions[start:])
        return [table.lift(item, BOOL) for array in arrays for item in array.flat]

    given = [table.cast(term, BOOL) for condition in claim.given for term in lanes(condition)]
    left = lanes(claim.left)
    given += [*map(defined.of, (*given, *left)), *checks(0)]
    checks_so_far = len(run.conditions)
    right = lanes(claim.right)
    pairs = np.broadcast(np.array(left, object), np.array(right, object))
    return _ClaimTerms(
        given,
        table.all_of(checks(checks_so_far)),
        table.all_of(map(defined.of, right)),
        table.all_of(_equal(a, b) for a, b in pairs),
    )


def _equal(a: Term, b: Term) -> Term:
    """Compares in the type that holds more, since a cast to the other would hide a difference."""
    table = a.table
    kind = max(a.type, b.type, key=lambda each: (each.kind == "float", each.bits))
    return table.true if a is b else table.binary("eq", table.cast(a, kind), table.cast(b, kind))


def _is_small(term: Term, limit: int) -> Term:
    table, kind = term.table, term.type
    low, high = (table.constant(n, kind) for n in (max(-limit, kind.low), min(limit, kind.high)))
    return table.all_of([table.binary("le", low, term), table.binary("le", term, high)])


def _replay(claim: ArithmeticClaim, values: Mapping[tir.Var, Value]) -> str:
    """Says how the claim is false at these values. Empty if it is not."""
    run = Execution(Module({}), InterpreterSettings())
    try:
        if not all(np.all(evaluate(run, condition, values)) for condition in claim.given):
            return ""
        left = np.asarray(evaluate(run, claim.left, values))
    except Stop:
        return ""
    place = ", ".join(f"{variable.name}={value}" for variable, value in values.items())
    lead = f"at {place}, " if place else ""
    try:
        right = np.asarray(evaluate(run, claim.right, values))
    except Stop as stop:
        fault = stop.outcome
        divides = isinstance(fault, Faulted) and fault.kind is FaultKind.DIVISION_BY_ZERO
        return f"{lead}{walk.show(claim.right)} divides by zero" if divides else ""
    if claim.left.type.kind == "float":
        a, b = left.astype(np.float64), right.astype(np.float64)
        if not np.isfinite(a).all() or np.allclose(a, b, _ROUNDING, _ROUNDING):
            return ""
    elif np.all(left == right):
        return ""
    shown = [claim.subject] if claim.subject else [claim.left, claim.right]
    facts = [
        f"{walk.show(expr)} is {np.asarray(evaluate(run, expr, values)).tolist()}"
        for expr in shown
        if not isinstance(expr, tir.Const)
    ]
    return lead + (" and ".join(facts) or "they differ")
