"""Adds to a test's failures the hints that take the case's code to find."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from goldtest.failure import Failure
from goldtest.plan.model import Case
from goldtest.tvmapi import spellings


def with_spelling_hints(failures: Iterable[Failure], case: Case) -> tuple[Failure, ...]:
    """The failures, with a better hint for each that an old spelling of TVM's explains."""
    code = "".join(statement.source for statement in case.code)
    hinted = []
    for failure in failures:
        text = "\n".join([failure.message, *(block.text for block in failure.blocks)])
        hint = spellings.hint_for(text, code)
        hinted.append(replace(failure, hint=hint) if hint else failure)
    return tuple(hinted)
