"""RAISES, RAISES-BUILD and RAISES-EXEC: something must raise an error that fits a pattern."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from goldtest import filecheck
from goldtest.case import loading, values
from goldtest.case.session import Session
from goldtest.engine.monitor import CodeRaised
from goldtest.engine.pipeline import shown
from goldtest.failure import Block, Failed, Failure, Kind, Mistake
from goldtest.syntax import nodes
from goldtest.tvmapi.ir import errors, missing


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
        _refuse_own_error(session, raises, raised.__cause__)
        if failures := _match(session, raises, raised.error, None):
            raise Failed(*failures) from None
    else:
        raise Failed(Failure(Kind.RAISES, f"{what} raised nothing", raises.span))


def _from_step(session: Session, raises: nodes.Raises) -> list[Failure]:
    last = session.case.steps[-1]
    try:
        output = session.output
    except CodeRaised as raised:
        _refuse_own_error(session, raises, raised.__cause__)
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
    _refuse_own_error(session, raises, error)
    if mismatch := _match(session, raises, errors.describe_error(error), None):
        return [*mismatch, failure]
    line = failure.span.line if failure.span else None
    if raises.line is not None and line != raises.line:
        message = f"the error is on line {line}, not on line {raises.line}"
        return [Failure(Kind.RAISES, message, raises.span), failure]
    return []


def _refuse_own_error(session: Session, raises: nodes.Raises, error: BaseException | None) -> None:
    """Raises Mistake if the test's own Python failed to unpack, and warns of its other errors."""
    if error is None or not values.is_accident(error, raises.span):
        return
    text = errors.describe_error(error)
    pattern = raises.pattern
    if "unpack" in text and "unpack" not in pattern.text:
        (failure,) = values.as_mistake(error, raises.span, session.namespace).failures
        hint = f"this is the test's own Python failing, which does not satisfy {raises.name}"
        raise Mistake(replace(failure, hint=hint)) from error
    if isinstance(error, ValueError) and _fits(session, raises, "ValueError: "):
        message = f"the expected error comes from the test's own Python: {text}"
        session.warn(message, pattern.span, "if that is meant, put its words in the pattern")


def _fits(session: Session, raises: nodes.Raises, text: str) -> bool:
    return filecheck.search(raises.pattern.text, raises.pattern.span, text, session.variables)


def _match(session: Session, raises: nodes.Raises, text: str, step: str | None) -> list[Failure]:
    pattern = raises.pattern
    session.doing(f"matching the {raises.name} pattern", pattern.span)
    if _fits(session, raises, text):
        if (sentence := missing.sentence(text)) and _fits(
            session, raises, missing.generic_part(text)
        ):
            message = f"the expected error is only about a name that does not exist: {sentence}"
            session.warn(message, pattern.span, "fix the name, or put these words in the pattern")
        return []
    blocks = (Block("what was raised", text),)
    return [Failure(Kind.RAISES, "the error does not match", pattern.span, blocks, step=step)]
