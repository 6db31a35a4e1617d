"""Works out the condition under which a term is defined."""

from __future__ import annotations

from typing import Literal, TypeAlias

from goldtest.semantics.interpreter.undefined import CAN_OVERFLOW, SHIFTS
from goldtest.semantics.prover.terms import Term, TermTable, in_order

# The value of an undefined term that stands for a load out of bounds.
STRAY_LOAD = "stray load"

Causes: TypeAlias = Literal["all", "all but overflow", "overflow", "stray loads"]


class Definedness:
    """`causes` says what counts as making a term undefined."""

    def __init__(self, table: TermTable, causes: Causes = "all") -> None:
        self._table = table
        self._causes = causes
        self._overflows = Definedness(table, "overflow") if causes == "all" else None
        self._conditions: dict[Term, Term] = {}
        self._ranges: dict[Term, tuple[int, int]] = {}

    def of(self, root: Term) -> Term:
        for term in in_order([root], self._conditions):
            self._conditions[term] = self._condition(term)
        return self._conditions[root]

    def _condition(self, term: Term) -> Term:
        table = self._table
        if term.op == "undefined":
            is_stray = self._causes == "stray loads" and term.value == STRAY_LOAD
            return table.false if is_stray or self._causes.startswith("all") else table.true
        if term.op == "fits":
            return table.true
        parts = [self._conditions[arg] for arg in term.args]
        if self._may_be_undefined(term):
            parts.append(table.make("fits", table.true.type, (term,)))
        if all(part is table.true for part in parts):
            return table.true
        if term.op == "select":
            chosen = parts[1] if parts[1] is parts[2] else table.select(term.args[0], *parts[1:])
            return table.binary("and", parts[0], chosen)
        if term.op == "lookup":
            index, cells = term.args
            conditions = tuple(self._conditions[cell] for cell in cells.args)
            if parts[1] is not table.true:
                flags = table.make("table", table.true.type, conditions)
                parts[1] = table.make("lookup", table.true.type, (index, flags))
        result = table.all_of(parts)
        if term.op in ("and", "or") and self._causes != "overflow":
            # An operand that is defined and decides the result hides all but an overflow.
            for arg, is_defined in zip(term.args, parts, strict=True):
                decides = arg if term.op == "or" else table.call("not", arg)
                result = table.binary("or", result, table.binary("and", is_defined, decides))
            if self._overflows is not None:
                result = table.binary("and", result, self._overflows.of(term))
        return result

    def _may_be_undefined(self, term: Term) -> bool:
        """Whether its own operator can fail. Divisions are checked where they run."""
        kind = term.type
        if not kind.is_integer or self._causes == "stray loads":
            return False
        if term.op == "clz" or (term.op == "cast" and term.args[0].type.kind == "float"):
            return self._causes != "overflow"
        if term.op in SHIFTS:
            low, high = self._range(term.args[1])
            return self._causes != "overflow" and (low < 0 or high >= kind.bits)
        if term.op == "cast" or term.op in CAN_OVERFLOW:
            low, high = self._exact_range(term)
            if kind.low <= low and high <= kind.high:
                self._ranges[term] = low, high
                return False
            return term.op != "cast" and not kind.wraps and self._causes != "all but overflow"
        return False

    def _exact_range(self, term: Term) -> tuple[int, int]:
        ranges = [self._range(arg) for arg in term.args]
        if term.op == "cast":
            return ranges[0]
        ends = [CAN_OVERFLOW[term.op](a, b) for a in ranges[0] for b in ranges[1]]
        return min(ends), max(ends)

    def _range(self, term: Term) -> tuple[int, int]:
        """Bounds of an integer, where it is defined."""
        if term.op == "const":
            return term.value, term.value
        return self._ranges.get(term, (term.type.low, term.type.high))
