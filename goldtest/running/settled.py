"""Notices code that rebinds a name too late, in a way that planning cannot see."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from goldtest.failure import mistake
from goldtest.plan import order
from goldtest.plan.model import Case
from goldtest.syntax.nodes import Statement


class Settled:
    """The PARAMs, and the values that the header's code has read."""

    def __init__(self, case: Case, namespace: dict[str, Any], params: Iterable[str]) -> None:
        self._case = case
        self._namespace = namespace
        self._params = {name: namespace[name] for name in params}
        self._read: dict[str, tuple[Any, int]] = {}

    def after(self, statement: Statement) -> None:
        """Raises Mistake if the statement that just ran has rebound one of them."""
        namespace = self._namespace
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
        if statement.kind not in ("function", "import"):
            names = order.with_callees(order.may_read(statement), self._case.code)
            for name in sorted(names.difference(statement.binds) & namespace.keys()):
                self._read.setdefault(name, (namespace[name], statement.span.line))
