"""EVAL: an expression has a value, or raises an error."""

from __future__ import annotations

import re
from dataclasses import replace

from goldtest.case import values
from goldtest.case.view import CaseView
from goldtest.checks import answers, raises
from goldtest.checks.evaluations import EvaluatedLine, evaluations
from goldtest.checks.findings import Found
from goldtest.failure import Block, Failure, Kind, Mistake
from goldtest.plan import rules
from goldtest.result import NewValues
from goldtest.syntax import nodes
from goldtest.tvmapi.ir import errors

_SHORT = 50
# An error's first words, up to the end of a sentence or to what may vary: printed IR, an address or
# a path. They hold nothing that a pattern would read as something else.
_STABLE_WORDS = re.compile(r"(?:(?!\[\[|\{\{|\\|(?<=\.) |\w\.\w+\(|0x| /)[ -~]){1,100}(?!\S)")


def check(view: CaseView, first: nodes.Eval) -> Found:
    """Checks each line, so that one failure hides no other. In an update, proposes right sides."""
    failures: list[Failure] = []
    texts: dict[int, str] = {}
    for done in evaluations(view):
        try:
            failure = _failure(view, done)
        except Mistake as error:
            failures += error.failures
            continue
        if failure is None:
            continue
        if failure.updatable and view.options.update:
            if text := _right_side(done):
                texts[done.line.span.line] = text
            else:
                hint = "no update can write this value in one line; write it yourself, or use str()"
                failure = replace(failure, updatable=False, hint=hint)
            if refuted := answers.refutations(view, done):
                hint = "no update accepts a wrong answer"
                failures += [replace(each, hint=hint) for each in refuted]
        if rules.expects_failure(view.case):
            failure = replace(failure, updatable=False)
        failures.append(failure)
    if texts:
        yield NewValues(texts)
    if any(failure.kind is Kind.MISTAKE for failure in failures):
        raise Mistake(*failures)
    yield from failures


def _failure(view: CaseView, done: EvaluatedLine) -> Failure | None:
    """What is wrong with a line, if anything. Raises Mistake for a slip in its left side."""
    line = done.line
    if done.slip:
        raise Mistake(done.slip)
    if done.error is not None:
        return _of_error(view, done, done.error)
    if done.bad_value:
        return replace(done.bad_value, updatable=True)
    if done.is_equal:
        return None
    actual, expected = done.actual, done.expected
    if line.expected is None:
        return Failure(Kind.VALUE, f"the value is `{actual}`", line.start, updatable=True)
    if isinstance(line.expected, nodes.Raises):
        expected = f"raises{line.expected.pattern.text}"
    failure = Failure(Kind.VALUE, "the value differs", line.start, updatable=True)
    if actual == expected:
        hint = "they print alike, but are two objects, or hold two variables of one name"
        failure = replace(failure, hint=hint)
    if max(len(actual), len(expected)) <= _SHORT and "\n" not in actual + expected:
        return replace(failure, message=f"the value is `{actual}`, but the line says `{expected}`")
    return replace(failure, blocks=(Block("expected", expected), Block("actual", actual)))


def _of_error(view: CaseView, done: EvaluatedLine, error: BaseException) -> Failure | None:
    line, namespace = done.line, view.code.namespace
    span = line.expression.span
    if isinstance(line.expected, nodes.Raises):
        failures = raises.mismatch(view, line.expected, error)
        if not failures:
            return None
        is_accident = values.is_accident(error, span)
        return replace(failures[0], kind=Kind.VALUE, updatable=not is_accident)
    if values.is_accident(error, span):
        raise values.as_mistake(error, span, namespace)
    if done.bad_value:
        raise Mistake(done.bad_value)
    failure = values.explain(Kind.VALUE, "the expression raised ", error, span, namespace)
    if line.expected is None:
        # A misspelt name is not to become the expected error.
        bare = nodes.Word(type(error).__name__, span)
        raises.mismatch(view, nodes.Raises(line.name, span, bare), error)
        return replace(failure, updatable=True)
    hint = (
        failure.hint or "if the error is meant, delete the value and update, or write `=> raises`"
    )
    return replace(failure, blocks=(Block("expected", done.expected), *failure.blocks), hint=hint)


def _right_side(done: EvaluatedLine) -> str | None:
    """The right side with which the line holds, if one can be written."""
    if done.error is None:
        return done.source
    text = errors.describe_error(done.error)
    found = _STABLE_WORDS.match(text)
    words = found[0].rstrip() if found else ""
    says_something = words == text or words.count(" ") > 1
    return f"raises {words if says_something else type(done.error).__name__}"
