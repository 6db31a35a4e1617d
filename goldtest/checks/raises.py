"""RAISES, RAISES-BUILD and RAISES-EXEC: something must raise an error that fits a pattern."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from goldtest import filecheck
from goldtest.case import loading, values
from goldtest.case.view import CaseView
from goldtest.checks.findings import Found
from goldtest.engine.monitor import CodeRaised
from goldtest.engine.pipeline import shown
from goldtest.failure import Block, Failed, Failure, Kind, Mistake, mistake
from goldtest.syntax import nodes
from goldtest.tvmapi.ir import errors, missing


def check(view: CaseView) -> Found:
    """Checks that the last step raises as RAISES says, or with no RUN the parser."""
    raises = view.case.raises
    assert raises is not None
    return _from_step(view, raises) if view.case.steps else _from_parser(view, raises)


def must_raise(view: CaseView, raises: nodes.Raises, what: str, act: Callable[[], object]) -> None:
    """Raises Failed unless `act`, which is `what`, raises as RAISES-BUILD or RAISES-EXEC says."""
    try:
        act()
    except CodeRaised as raised:
        _refuse_own_error(view, raises, raised.__cause__)
        if failures := _match(view, raises, raised.error, None):
            raise Failed(*failures) from None
    else:
        raise Failed(Failure(Kind.RAISES, f"{what} raised nothing", raises.span))


def mismatch(view: CaseView, raises: nodes.Raises, error: BaseException) -> list[Failure]:
    """Why an error is not the expected one. Raises Mistake if only a slip in the test fits."""
    _refuse_own_error(view, raises, error)
    return _match(view, raises, errors.describe_error(error), None)


def _from_step(view: CaseView, raises: nodes.Raises) -> list[Failure]:
    last = view.case.steps[-1]
    try:
        output = view.steps.output
    except CodeRaised as raised:
        _refuse_own_error(view, raises, raised.__cause__)
        if len(view.steps.applied.stages) < len(view.case.steps) - 1:
            message = f"RAISES is about the last step, {last.text}, but an earlier one raised"
            return [*raised.failures, Failure(Kind.RAISES, message, raises.span)]
        return _match(view, raises, raised.error, last.text)
    blocks = (Block("its output", shown(output), "ir"),)
    return [Failure(Kind.RAISES, f"{last.text} raised nothing", raises.span, blocks)]


def _from_parser(view: CaseView, raises: nodes.Raises) -> list[Failure]:
    found = loading.raised_by_input(view.code.loaded, view.case)
    if found is None:
        return [Failure(Kind.RAISES, "the input parses without an error", raises.span)]
    error, failure = found
    if failures := mismatch(view, raises, error):
        return [*failures, failure]
    line = failure.span.line if failure.span else None
    if raises.line is not None and line != raises.line:
        message = f"the error is on line {line}, not on line {raises.line}"
        return [Failure(Kind.RAISES, message, raises.span), failure]
    return []


def _refuse_own_error(view: CaseView, raises: nodes.Raises, error: BaseException | None) -> None:
    """Raises Mistake if the test's own Python has failed, and the pattern does not say so."""
    if error is None or not values.is_accident(error, raises.span):
        return
    text = errors.describe_error(error)
    pattern = raises.pattern
    if "unpack" in text and "unpack" not in pattern.text:
        (failure,) = values.as_mistake(error, raises.span, view.code.namespace).failures
        hint = f"this is the test's own Python failing, which does not satisfy {raises.name}"
        raise Mistake(replace(failure, hint=hint)) from error
    if isinstance(error, ValueError) and _fits(view, raises, "ValueError: "):
        message = f"the expected error comes from the test's own Python: {text}"
        raise mistake(message, pattern.span, "if that is meant, put its words in the pattern")


def _fits(view: CaseView, raises: nodes.Raises, text: str) -> bool:
    return filecheck.search(raises.pattern.text, raises.pattern.span, text, view.code.variables)


def _match(view: CaseView, raises: nodes.Raises, text: str, step: str | None) -> list[Failure]:
    pattern = raises.pattern
    view.monitor.doing(f"matching the {raises.name} pattern", pattern.span)
    if _fits(view, raises, text):
        sentence = missing.sentence(text, in_expression=raises.name == "EVAL")
        if sentence and not missing.is_only_a_lookup(step or ""):
            if _fits(view, raises, missing.generic_part(text.replace(sentence, ""))):
                message = f"the expected error is only about a name that does not exist: {sentence}"
                hint = "fix the name, or put these words in the pattern"
                raise mistake(message, pattern.span, hint)
        return []
    blocks = (Block("what was raised", text),)
    return [Failure(Kind.RAISES, "the error does not match", pattern.span, blocks, step=step)]
