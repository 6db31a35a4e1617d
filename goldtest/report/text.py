"""Results and reports in one line."""

from __future__ import annotations

import os
from collections import Counter

from goldtest.failure import Span
from goldtest.failure_text import cut, inert
from goldtest.result import Report, Result, Status


def place_of(result: Result) -> Span:
    """The line to jump to: the first failure's in the golden file, else any, else the case's."""
    file = os.path.abspath(result.file)
    spans = [failure.span for failure in result.failures if failure.span]
    own = [span for span in spans if span.file == file]
    return (own or spans or [Span(file, result.line)])[0]


def headline(result: Result) -> str:
    """The status and its cause, in one line."""
    cause = result.reason or next((failure.message for failure in result.failures), "")
    return inert(cut(f"{result.status.value}: {cause}".partition("\n")[0]))


def totals(report: Report) -> str:
    """How many tests ended with each status, in one line."""
    counts = Counter(result.status for result in report.results)
    parts = [f"{counts[status]} {status.value}" for status in Status if counts[status]]
    if warnings := len(report.warnings):
        parts.append(f"{warnings} warning{'' if warnings == 1 else 's'}")
    if alone := sum(result.with_tvm_alone for result in report.results):
        parts.append(f"{alone} compared with TVM alone")
    if report.not_run:
        parts.append(f"{report.not_run} not run")
    total = len(report.results) + report.not_run
    text = f"{total} test{'s' * (total != 1)} in {report.seconds:.1f} s"
    return "interrupted; " * report.interrupted + text + (f": {', '.join(parts)}" if parts else "")
