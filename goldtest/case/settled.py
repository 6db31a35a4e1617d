"""Notices code that changes a value too late, in a way that planning cannot see."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from goldtest.failure import mistake
from goldtest.plan.model import Case
from goldtest.plan.overrides import uses
from goldtest.syntax.nodes import Statement
from goldtest.tvmapi.ir.state import snapshot


class Settled:
    """The PARAMs, and the values that the header's code has read."""

    def __init__(self, case: Case, namespace: dict[str, Any], params: Iterable[str]) -> None:
        self._case = case
        self._namespace = namespace
        self._params = {name: namespace[name] for name in params}
        self._uses = uses.Uses(case.code)
        self._globals = dict.fromkeys(name for s in case.code for name in uses.declared_global(s))
        self._reading: set[str] = set()
        self._read: dict[str, tuple[Any, int]] = {}
        self._own: set[str] = set()
        self._given: dict[str, tuple[Any, list[object], int]] = {}

    def before(self, statement: Statement) -> None:
        """Records the state of the case's values that a header's statement is about to read."""
        if self._case.is_part or self._case.owns(statement.span):
            return
        self._reading = self._uses.reads(statement).difference(statement.binds)
        for name in sorted(self._reading & self._own & self._namespace.keys() - self._given.keys()):
            value = self._namespace[name]
            self._given[name] = (value, snapshot(value), statement.span.line)

    def after(self, statement: Statement) -> None:
        """Raises Mistake if the statement that just ran has changed one of them."""
        namespace = self._namespace
        for name, value in self._params.items():
            if namespace.get(name, self) is not value:
                message = f"this replaces the PARAM '{name}', so every row would be the same"
                raise mistake(message, statement.span)
        # A helper's counter is meant to change with each call.
        counters = [name for name, old in self._globals.items() if namespace.get(name) is not old]
        self._globals = {name: namespace.get(name) for name in self._globals}
        self._refuse_changes(statement)
        if self._case.owns(statement.span):
            self._own.update(statement.binds)
            self._refuse_rebinding(statement)
            return
        # The header may rebind what it has read.
        self._read = {name: (namespace.get(name), at) for name, (_, at) in self._read.items()}
        for name in sorted(self._reading.difference(counters) & namespace.keys()):
            self._read.setdefault(name, (namespace[name], statement.span.line))

    def _refuse_rebinding(self, statement: Statement) -> None:
        for name, (value, line) in self._read.items():
            if self._namespace.get(name, value) is not value:
                message = f"this changes '{name}' after the header's line {line} has read it"
                hint = f"assign '{name}' once, at the top of the case, or use another name"
                raise mistake(message, statement.span, hint)

    def _refuse_changes(self, statement: Statement) -> None:
        for name, (value, state, line) in self._given.items():
            if snapshot(value) == state:
                continue
            message = f"this changes '{name}' after the header's line {line} has read it"
            hint = f"use another name, and assign the finished value to '{name}' if it is meant"
            if not self._case.owns(statement.span):
                message = f"the case replaces '{name}', so the header works on the case's object"
                hint = "give the case's object another name"
            raise mistake(message, statement.span, hint)
