"""RAISES, RAISES-BUILD and RAISES-EXEC: something must raise an error that fits a pattern."""

from __future__ import annotations

from collections.abc import Callable

from goldtest import filecheck
from goldtest.case import loading
from goldtest.case.session import Session
from goldtest.engine.monitor import CodeRaised
from goldtest.engine.pipeline import shown
from goldtest.failure import Block, Failed, Failure, Kind
from goldtest.syntax import nodes
from goldtest.tvmapi.ir import errors


def check(session: Session) -> list[Failure]:
    """Checks that the last step raises as RAISES says, or with no RUN the parser."""
    raises = session.case.raises
    assert raises is not None
    return _from_step(session, raises) if session.case.steps else _from_parser(session, raises)


def must_raise(
    session: Session, raises: nodes.Raises, what: str, act: Callable[[], object]
) -> None:
    """Raises Failed unless `act`, which is `what`, raises as RAISES-BUILD or RAISES-EXEC says."""
    try:
        act()
    except CodeRaised as raised:
        if failures := _match(session, raises, raised.error, None):
            raise Failed(*failures) from None
    else:
        raise Failed(Failure(Kind.RAISES, f"{what} raised nothing", raises.span))


def _from_step(session: Session, raises: nodes.Raises) -> list[Failure]:
    last = session.case.steps[-1]
    try:
        output = session.output
    except CodeRaised as raised:
        if len(session.applied.stages) < len(session.case.steps) - 1:
            message = f"RAISES is about the last step, {last.text}, but an earlier one raised"
            return [*raised.failures, Failure(Kind.RAISES, message, raises.span)]
        return _match(session, raises, raised.error, last.text)
    blocks = (Block("its output", shown(output)),)
    return [Failure(Kind.RAISES, f"{last.text} raised nothing", raises.span, blocks)]


def _from_parser(session: Session, raises: nodes.Raises) -> list[Failure]:
    found = loading.raised_by_input(session.loaded, session.case)
    if found is None:
        return [Failure(Kind.RAISES, "the input parses without an error", raises.span)]
    error, failure = found
    if mismatch := _match(session, raises, errors.describe_error(error), None):
        return [*mismatch, failure]
    line = failure.span.line if failure.span else None
    if raises.line is not None and line != raises.line:
        message = f"the error is on line {line}, not on line {raises.line}"
        return [Failure(Kind.RAISES, message, raises.span), failure]
    return []


def _match(session: Session, raises: nodes.Raises, text: str, step: str | None) -> list[Failure]:
    pattern = raises.pattern
    session.doing(f"matching the {raises.name} pattern", pattern.span)
    if filecheck.search(pattern.text, pattern.span, text, session.variables):
        return []
    blocks = (Block("what was raised", text),)
    return [Failure(Kind.RAISES, "the error does not match", pattern.span, blocks, step=step)]
