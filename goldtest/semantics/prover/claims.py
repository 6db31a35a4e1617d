"""Runs both modules on terms, and lists what is left to show."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from goldtest.semantics import faults
from goldtest.semantics.interpreter.entry import run_to_end
from goldtest.semantics.interpreter.execution import TermCondition
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.model import tir
from goldtest.semantics.model.types import BOOL, ValueType, value_type
from goldtest.semantics.outcome import CheckKind, Faulted, Finished
from goldtest.semantics.prover import arguments
from goldtest.semantics.prover.definedness import Definedness
from goldtest.semantics.prover.symbolic import Path, SymbolicExecution
from goldtest.semantics.prover.terms import Term, TermTable, conjuncts
from goldtest.semantics.prover.trials import FunctionPair
from goldtest.semantics.prover.verdicts import GiveUp, SizeValues

_MOST_PATHS = 32


@dataclass(frozen=True)
class Equality:
    """An element of the results, as both sides compute it."""

    name: str
    before: Term
    after: Term


@dataclass
class Claims:
    """If `given` holds and `results` are defined, so must `conditions` and `equalities`.

    Those `of_errors` say that where the input raises an error, the output does too.
    """

    table: TermTable
    defined: Definedness
    given: list[Term] = field(default_factory=list)
    results: list[Term] = field(default_factory=list)
    conditions: list[Term] = field(default_factory=list)
    equalities: list[Equality] = field(default_factory=list)
    notes: tuple[str, ...] = ()
    of_errors: bool = False

    def all_given(self) -> list[Term]:
        """All that holds where the input is defined."""
        return conjuncts([*self.given, *map(self.defined.of, self.results)])


def collect(subject: FunctionPair, sizes: SizeValues, table: TermTable) -> list[Claims | Faulted]:
    """For each path, the claims that identical terms do not settle, or the input's own fault."""
    found: list[Claims | Faulted] = []
    pending: list[list[bool]] = [[]]
    for _ in range(_MOST_PATHS):
        path = Path(pending.pop())
        found += _along(subject, sizes, table, path)
        pending += path.others()
        if not pending:
            return found
    raise GiveUp(f"there are more than {_MOST_PATHS} paths through its `if`s")


def _along(
    subject: FunctionPair, sizes: SizeValues, table: TermTable, path: Path
) -> Iterator[Claims | Faulted]:
    claims = Claims(table, Definedness(table))
    values = arguments.build(subject.signature, sizes, arguments.terms(table, subject.budget))
    before, assumed = _run(subject, "input", values, claims, path)
    ends_in_check = isinstance(before, Faulted) and subject.must_keep(before.check)
    input_raises = _raises(table, assumed, subject.must_keep, ends_in_check)
    if isinstance(before, Faulted):
        yield before
        if input_raises is table.false:
            return
    after, needed = _run(subject, "output", values, claims, path)
    ends_in_error = faults.role_of(after) is faults.Role.RAISED
    output_raises = _raises(table, needed, lambda check: check is not None, ends_in_error)
    if input_raises is not table.false and output_raises not in (input_raises, table.true):
        given = [*path.conditions(), input_raises]
        yield Claims(table, claims.defined, given, conditions=[output_raises], of_errors=True)
    if isinstance(before, Faulted):
        return
    if isinstance(after, Faulted):
        raise GiveUp(f"for some inputs, the output may have {after.message}")
    claims.given = conjuncts(condition.holds for condition in assumed) + path.conditions()
    known = set(claims.given)
    claims.conditions = [c for c in conjuncts(c.holds for c in needed) if c not in known]
    claims.notes = (*before.notes, *after.notes)
    results = subject.results(before), subject.results(after)
    if results[0].keys() != results[1].keys():
        raise GiveUp("the two sides return different things")
    for name in results[0]:
        for equality in _elements(subject, table, name, results[0][name], results[1][name]):
            claims.results.append(equality.before)
            if equality.before is not equality.after:
                claims.equalities.append(equality)
    yield claims


def _raises(
    table: TermTable,
    conditions: Sequence[TermCondition],
    counts: Callable[[CheckKind | None], bool],
    at_the_end: bool,
) -> Term:
    """Where a run raises an error: where the first condition to fail is a check that `counts`."""
    raises = table.constant(at_the_end, BOOL)
    for holds, check in reversed(conditions):
        if counts(check):
            raises = table.binary("or", table.call("not", holds), raises)
        else:
            raises = table.binary("and", holds, raises)
    return raises


def _run(
    subject: FunctionPair, side: str, values: Sequence[Value], claims: Claims, path: Path
) -> tuple[Finished | Faulted, list[TermCondition]]:
    """How a side ends on terms, and the conditions on its way there, with one term each."""
    module = subject.before if side == "input" else subject.after

    def start() -> SymbolicExecution:
        return SymbolicExecution(module, subject.settings(side), claims.table, claims.defined, path)

    names = list(subject.signature.parameters)
    outcome, execution = run_to_end(start, subject.function, values, names)
    conditions = [
        TermCondition(claims.table.lift(item, BOOL), check)
        for holds, check in execution.conditions
        for item in np.asarray(holds, object).flat
        if item is not True
    ]
    return subject.account(side, outcome, execution), conditions


def _elements(
    subject: FunctionPair, table: TermTable, name: str, before: Value, after: Value
) -> Iterator[Equality]:
    if isinstance(before, str) or isinstance(after, str):
        if before != after:
            raise GiveUp(f"{name} differs")
        return
    a, b = np.asarray(before), np.asarray(after)
    kinds = [_element_type(array) for array in (a, b)]
    function = subject.after.functions[subject.function]
    # A packed function returns every scalar in 64 bits.
    widens = isinstance(function, tir.PrimFunc) and function.convention == "packed" and not b.ndim
    if a.shape != b.shape or (kinds[0] is not kinds[1] and not widens):
        raise GiveUp(f"the type of {name} has changed")
    for index, (x, y) in enumerate(zip(a.flat, b.flat, strict=True)):
        x, y = table.lift(x, kinds[0]), table.lift(y, kinds[1])
        yield Equality(f"element {index} of {name}", table.cast(x, y.type), y)


def _element_type(array: Value) -> ValueType:
    if array.dtype != object:
        return value_type(array.dtype.name)
    kinds = {item.type for item in array.flat if isinstance(item, Term)}
    if len(kinds) != 1:
        raise GiveUp("a result whose elements have no one type")
    return kinds.pop()
