"""Says a Result in pytest's terms."""

from __future__ import annotations

import os
import warnings
from dataclasses import replace

import pytest

# Editors and other plugins read the failing line from these, and xdist can send no others.
from _pytest._code.code import ReprEntryNative, ReprExceptionInfo, ReprFileLocation, ReprTraceback

from goldtest.failure import GoldenWarning, Span
from goldtest.failure_text import inert_text, shown_path
from goldtest.report.text import headline, place_of
from goldtest.result import Result, Status


class BadResult(Exception):
    def __init__(self, result: Result) -> None:
        super().__init__(headline(result))
        self.result = result


def announce(config: pytest.Config, result: Result) -> None:
    """Ends the running item as its result says."""
    result = _judged(config, result)
    if result.status.bad:
        raise BadResult(result)
    for warning, span in _warnings_of(result):
        warnings.warn_explicit(warning, GoldenWarning, span.file, span.line)
    if result.status is Status.XFAIL:
        raise pytest.xfail.Exception(inert_text(result.reason))
    if result.status is Status.UNSUPPORTED:
        raise pytest.skip.Exception(inert_text(result.reason))


def overwrite(config: pytest.Config, report: pytest.TestReport, result: Result) -> None:
    """Makes a report from another process say what `announce` would have."""
    result = _judged(config, result)
    report.outcome, report.longrepr = "passed", None
    if result.status.bad:
        report.outcome, report.longrepr = "failed", explanation(result)
    elif result.status is not Status.PASS:
        report.outcome = "skipped"
        if result.status is Status.XFAIL:
            report.wasxfail = inert_text(result.reason)
    complete(report, result)
    for warning, span in _warnings_of(result):
        message = warnings.WarningMessage(warning, GoldenWarning, span.file, span.line)
        config.hook.pytest_warning_recorded.call_historic(
            kwargs={
                "warning_message": message,
                "when": "runtest",
                "nodeid": report.nodeid,
                "location": None,
            }
        )


def _warnings_of(result: Result) -> list[tuple[GoldenWarning, Span]]:
    found = []
    for warning in result.warnings:
        text = f"{warning.message} ({warning.hint})" if warning.hint else warning.message
        found.append((GoldenWarning(inert_text(text)), warning.span or place_of(result)))
    return found


def complete(report: pytest.TestReport, result: Result) -> None:
    """Puts the test's own time and place where pytest has those of the wait for it."""
    report.duration = result.seconds
    if report.skipped and result.status is Status.UNSUPPORTED:
        report.longrepr = (os.path.abspath(result.file), result.line, inert_text(result.reason))
    if not report.failed and result.output.strip():
        report.sections.append(("Captured stdout call", inert_text(result.output)))


def explanation(result: Result) -> ReprExceptionInfo:
    """A result's message, in the form in which pytest shows a failure."""
    span = place_of(result)
    # pytest's own failures end in such a line, so editors know it.
    end = inert_text(f"{shown_path(span.file)}:{span.line}: {result.status.value}")
    text = ReprEntryNative([f"{result.message}\n\n{end}\n"])
    return ReprExceptionInfo(
        reprtraceback=ReprTraceback([text], None, "native"),
        reprcrash=ReprFileLocation(span.file, span.line, headline(result)),
    )


def _judged(config: pytest.Config, result: Result) -> Result:
    if result.status is Status.XFAIL and config.getoption("runxfail", False):
        return replace(result, status=Status.FAIL, reason="")
    return result
