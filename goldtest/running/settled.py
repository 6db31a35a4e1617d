"""Notices code that rebinds a name too late, in a way that planning cannot see."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from goldtest.failure import mistake
from goldtest.plan import uses
from goldtest.plan.model import Case
from goldtest.syntax.nodes import Statement


class Settled:
    """The PARAMs, and the values that the header's code has read."""

    def __init__(self, case: Case, namespace: dict[str, Any], params: Iterable[str]) -> None:
        self._case = case
        self._namespace = namespace
        self._params = {name: namespace[name] for name in params}
        self._uses = uses.Uses(case.code)
        self._globals = dict.fromkeys(name for s in case.code for name in uses.declared_global(s))
        self._read: dict[str, tuple[Any, int]] = {}

    def after(self, statement: Statement) -> None:
        """Raises Mistake if the statement that just ran has rebound one of them."""
        namespace = self._namespace
        # A helper's counter is meant to change with each call.
        counters = [name for name, old in self._globals.items() if namespace.get(name) is not old]
        self._globals = {name: namespace.get(name) for name in self._globals}
        for name, value in self._params.items():
            if namespace.get(name, self) is not value:
                message = f"this replaces the PARAM '{name}', so every row would be the same"
                raise mistake(message, statement.span)
        if statement.span.line >= self._case.span.line:
            for name, (value, line) in self._read.items():
                if namespace.get(name, value) is not value:
                    message = f"this changes '{name}' after the header's line {line} has read it"
                    hint = f"give '{name}' its value in a plain assignment that needs no such line"
                    raise mistake(message, statement.span, hint)
            return
        # The header may rebind what it has read.
        self._read = {name: (namespace.get(name), at) for name, (_, at) in self._read.items()}
        names = self._uses.reads(statement).difference(statement.binds, counters)
        for name in sorted(names & namespace.keys()):
            self._read.setdefault(name, (namespace[name], statement.span.line))
