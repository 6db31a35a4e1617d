"""Decides a claim about expressions with z3, and replays any counterexample on the interpreter."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from goldtest.semantics.answers.model import ArithmeticClaim
from goldtest.semantics.interpreter.execution import Execution
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.interpreter.tir import evaluate
from goldtest.semantics.model import Module, tir, walk
from goldtest.semantics.model.types import BOOL
from goldtest.semantics.outcome import Faulted, InterpreterSettings, NotInterpreted, Stop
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
    given, equal = _as_terms(claim, inputs, table)
    if equal is table.true:
        return Proved({})
    solver = Solver(Budget(DEFAULT_PROOF_BUDGET), reals=True)
    answer = solver.ask(given, equal)
    if answer.follows:
        return Proved({})

    def candidates() -> Iterator[Mapping[Term, Value] | None]:
        for limit in _SMALL:
            bounds = [_is_small(term, limit) for term in inputs.values() if term.type.is_integer]
            yield solver.ask([*given, *bounds], equal).inputs
        yield answer.inputs

    for found in candidates():
        if found is not None:
            values = {v: table.constant(found.get(t, 0), v.type).value for v, t in inputs.items()}
            if message := _replay(claim, values):
                return Refuted({v.name: value for v, value in values.items()}, {}, message)
    return Undecided("z3 finds neither a proof nor a counterexample")


def _as_terms(
    claim: ArithmeticClaim, inputs: Mapping[tir.Var, Term], table: TermTable
) -> tuple[list[Term], Term]:
    """What may be assumed, and the condition that the two sides are equal."""
    defined = Definedness(table)
    run = SymbolicExecution(Module({}), InterpreterSettings(), table, defined, Path(()))

    def lanes(expr: tir.Expr) -> list[Term]:
        value = np.asarray(evaluate(run, expr, inputs), object)
        return [table.lift(item, expr.type.scalar) for item in value.flat]

    given = [table.cast(term, BOOL) for condition in claim.given for term in lanes(condition)]
    left, right = lanes(claim.left), lanes(claim.right)
    given += [defined.of(term) for term in (*given, *left, *right)]
    for condition in run.conditions:
        given += [table.lift(item, BOOL) for item in np.asarray(condition.holds, object).flat]
    pairs = np.broadcast(np.array(left, object), np.array(right, object))
    return given, table.all_of(_equal(a, b) for a, b in pairs)


def _equal(a: Term, b: Term) -> Term:
    return a.table.true if a is b else a.table.binary("eq", a, a.table.cast(b, a.type))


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
        left, right = (np.asarray(evaluate(run, e, values)) for e in (claim.left, claim.right))
    except Stop:
        return ""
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
    place = ", ".join(f"{variable.name}={value}" for variable, value in values.items())
    return (f"at {place}, " if place else "") + (" and ".join(facts) or "they differ")
