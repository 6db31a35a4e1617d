"""Notices code that changes a value too late, in a way that planning cannot see."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from goldtest.failure import Mistake, mistake
from goldtest.plan.model import Case
from goldtest.plan.overrides import uses
from goldtest.plan.overrides.shared_objects import shared_object
from goldtest.syntax.nodes import Statement

# Gives equal results for one value unless that has been changed in place.
StateOf = Callable[[object], object]

_UNDEFINED = object()


class ChangeGuard:
    """Refuses changes to the PARAMs, and to the values that the header's code has read.

    Call `before` and `after` around each statement of the case's code, in order.
    """

    def __init__(
        self, case: Case, namespace: dict[str, object], params: Iterable[str], state_of: StateOf
    ) -> None:
        self._case = case
        self._namespace = namespace
        self._params = {name: namespace[name] for name in params}
        self._header_reads: _HeaderReads | None = None
        if _may_affect_header(case):
            self._header_reads = _HeaderReads(case, namespace, state_of)

    def before(self, statement: Statement) -> None:
        """Records the values that the statement must not change."""
        if self._header_reads:
            self._header_reads.before(statement)

    def after(self, statement: Statement) -> None:
        """Raises Mistake if the statement that just ran has changed one of them."""
        for name, value in self._params.items():
            if self._namespace.get(name, _UNDEFINED) is not value:
                message = f"this replaces the PARAM '{name}', so every row would be the same"
                raise mistake(message, statement.span)
        if self._header_reads:
            try:
                self._header_reads.after(statement)
            except Mistake as found:
                shared = shared_object(self._case)
                raise (Mistake(shared) if shared else found) from None


def _may_affect_header(case: Case) -> bool:
    """Whether the case's own code could define or change a value that the header reads."""
    own = [statement for statement in case.code if case.owns(statement.span)]
    header = [statement for statement in case.code if not case.owns(statement.span)]
    if case.is_part or not own or not header:
        return False
    if uses.any_may_read(header, uses.bound_names(own)):
        return True
    # These two define names that a statement's `binds` does not list.
    if any("*" in statement.binds or ":=" in statement.source for statement in case.code):
        return True
    reached = uses.UseGraph(case.code).sources(own)
    return not all(statement.inert for statement in (*own, *reached))


@dataclass(frozen=True)
class _GivenValue:
    """A value of the case's, with its state when the header first read it, on `line`."""

    value: object
    state: object
    line: int


class _HeaderReads:
    """Tracks what the header's statements have read."""

    def __init__(self, case: Case, namespace: dict[str, object], state_of: StateOf) -> None:
        self._case = case
        self._namespace = namespace
        self._state_of = state_of
        self._graph = uses.UseGraph(case.code)
        self._declared_globals: dict[str, object] = {
            name: None for statement in case.code for name in uses.declared_global(statement)
        }
        self._defined_by_case: set[str] = set()
        self._given: dict[str, _GivenValue] = {}
        self._being_read: set[str] = set()
        self._first_read_on_line: dict[str, int] = {}
        self._read_values: dict[str, object] = {}

    def before(self, statement: Statement) -> None:
        if self._case.owns(statement.span):
            # The header may rebind what it has read, so the values are taken only now.
            self._read_values = {n: self._namespace.get(n) for n in self._first_read_on_line}
            return
        self._being_read = self._graph.reads(statement).difference(statement.binds)
        for name in sorted(self._being_read & self._defined_by_case):
            if name in self._namespace and name not in self._given:
                value = self._namespace[name]
                self._given[name] = _GivenValue(value, self._state_of(value), statement.span.line)

    def after(self, statement: Statement) -> None:
        counters = self._changed_globals()
        self._refuse_change_in_place(statement)
        if self._case.owns(statement.span):
            self._defined_by_case.update(statement.binds)
            self._refuse_rebinding(statement)
            return
        for name in sorted(self._being_read - counters):
            if name in self._namespace:
                self._first_read_on_line.setdefault(name, statement.span.line)

    def _changed_globals(self) -> set[str]:
        """The `global` names that the last statement assigned, such as a helper's counter."""
        old = self._declared_globals
        self._declared_globals = {name: self._namespace.get(name) for name in old}
        return {name for name, value in self._declared_globals.items() if value is not old[name]}

    def _refuse_rebinding(self, statement: Statement) -> None:
        for name, value in self._read_values.items():
            if self._namespace.get(name, value) is not value:
                line = self._first_read_on_line[name]
                message = f"this changes '{name}' after the header's line {line} has read it"
                hint = f"assign '{name}' once, at the top of the case, or use another name"
                raise mistake(message, statement.span, hint)

    def _refuse_change_in_place(self, statement: Statement) -> None:
        for name, given in self._given.items():
            if self._state_of(given.value) == given.state:
                continue
            if self._case.owns(statement.span):
                message = f"this changes '{name}' after the header's line {given.line} has read it"
                hint = f"use another name, and assign the finished value to '{name}' if it is meant"
            else:
                message = f"the case replaces '{name}', so the header works on the case's object"
                hint = "give the case's object another name"
            raise mistake(message, statement.span, hint)
