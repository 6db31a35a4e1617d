"""Refuses code that changes a value after the header has read it, where the text cannot tell."""

from __future__ import annotations

import builtins
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from goldtest.failure import mistake
from goldtest.plan import uses
from goldtest.plan.header import not_at_the_top
from goldtest.plan.model import Case
from goldtest.syntax.nodes import Statement
from goldtest.tvmapi.ir import state


class ChangeGuard:
    """Watches the PARAMs, and the names that the header's code has read."""

    def __init__(self, case: Case, namespace: dict[str, object], params: Collection[str]) -> None:
        self._case = case
        self._namespace = namespace
        self._params = params
        self._to_come = [statement for statement in case.code if case.owns(statement.span)]
        self._is_needed = bool(self._to_come) and not case.is_part
        self._graph = uses.Uses(case.code, set(case.header_names))
        self._set_by_case: set[str] = set()
        self._first_readers: dict[str, Statement] = {}
        self._snapshots: dict[str, tuple[object, object]] = {}

    @contextmanager
    def watching(self, statement: Statement) -> Iterator[None]:
        """Goes around each statement of the case's code, in order. Raises Mistake."""
        is_own = self._case.owns(statement.span)
        if is_own:
            self._to_come.remove(statement)
            self._set_by_case.update(statement.binds)
        elif self._is_needed:
            self._note_reads(statement)
        watched = [*self._params, *self._first_readers]
        values = {name: self._namespace.get(name) for name in watched}
        yield
        for name, value in values.items():
            if self._namespace.get(name) is value:
                continue
            if name in self._params:
                message = f"this replaces the PARAM '{name}', so every row would be the same"
                raise mistake(message, statement.span)
            if is_own:
                raise not_at_the_top(name, statement, self._first_readers[name])
            if self._first_readers[name] is statement:  # A counter, which the case may go on with.
                del self._first_readers[name]
        for name, (value, snapshot) in self._snapshots.items():
            if state.snapshot(value) == snapshot:
                continue
            if is_own:
                raise not_at_the_top(name, statement, self._first_readers.get(name, statement))
            message = f"the case replaces '{name}', so the header works on the case's object"
            raise mistake(message, statement.span, f"rename the case's '{name}'")

    def _note_reads(self, reader: Statement) -> None:
        for name in sorted(self._graph.reads(reader).difference(reader.binds)):
            if name in self._namespace:
                self._first_readers.setdefault(name, reader)
                if name in self._set_by_case and name not in self._snapshots:
                    value = self._namespace[name]
                    self._snapshots[name] = (value, state.snapshot(value))
            elif hasattr(builtins, name) or not uses.may_read_later(reader):
                if late := [statement for statement in self._to_come if name in statement.binds]:
                    raise not_at_the_top(name, late[0], reader)
