"""Explains the mistakes that follow where a header and a case both have a `sch` or a `bb`."""

from __future__ import annotations

import re

from goldtest.failure import Failure, Kind
from goldtest.plan.model import Case
from goldtest.syntax.python import names_read

_MAKES_ONE = re.compile(r"(?:Schedule|BlockBuilder)\(")


def shared_object(case: Case) -> Failure | None:
    """The mistake to report, if the case replaces a schedule or a builder that the header uses."""
    header = [statement for statement in case.code if not case.owns(statement.span)]
    for definition in case.code:
        if definition.kind != "assignment" or not case.owns(definition.span):
            continue
        for name in sorted(case.replaced.intersection(definition.binds)):
            if not _MAKES_ONE.search(definition.source) and name not in ("sch", "bb"):
                continue
            users = [s for s in header if s.kind != "function" and name in names_read(s.source)]
            if users:
                message = (
                    f"the case replaces '{name}', so the header works on the case's object, "
                    f"from line {users[0].span.line} on"
                )
                hint = f"rename the case's '{name}'"
                roles = {case.input_name, case.golden.name if case.golden else ""}
                if others := sorted(case.replaced - roles - {name}):
                    hint += f", and its other temporaries that the header has: {', '.join(others)}"
                return Failure(Kind.MISTAKE, message, definition.span, hint=hint)
    return None
