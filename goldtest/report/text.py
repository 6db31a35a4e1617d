"""Failures and results as lines of text, each with a role that a reporter may colour."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections import Counter
from collections.abc import Iterator

from goldtest.failure import Block, Failure, Span
from goldtest.result import Report, Result, Status

Line = tuple[str, str]  # role, text

MAX_LINE = 2000
MAX_BLOCK_LINES = 400

# Control characters, line separators, bidirectional overrides and lone surrogates.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_DIFF_ROLES = {"+": "added", "-": "removed", "@": "hunk"}


def printable(text: str) -> str:
    """Spells out the characters that a terminal, a CI runner or an XML parser would act on."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text).replace("##[", "##\\[")


def inert(line: str) -> str:
    """A printable line that is no command either: a CI runner obeys `::` at any indentation."""
    line = printable(line)
    return line.replace("::", "\\::", 1) if line.lstrip().startswith("::") else line


def inert_text(text: str) -> str:
    return "\n".join(map(inert, text.split("\n")))


def cut(line: str) -> str:
    more = len(line) - MAX_LINE
    return f"{line[:MAX_LINE]} ... ({more} more characters)" if more > 0 else line


def shortened(text: str, limit: int | None) -> list[str]:
    """The lines of a text, less its middle if there are more than `limit`."""
    lines = text.rstrip("\n").split("\n")
    if limit is not None and len(lines) > limit:
        half = limit // 2
        lines[half:-half] = [f"... ({len(lines) - 2 * half} lines left out)"]
    return lines


def shown_path(file: str) -> str:
    """A path relative to the working directory if it lies inside it."""
    prefix = os.path.join(os.getcwd(), "")
    return file.removeprefix(prefix) if prefix != os.sep else file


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
    counts = Counter(result.status for result in report.results)
    parts = [f"{counts[status]} {status.value}" for status in Status if counts[status]]
    if report.not_run:
        parts.append(f"{report.not_run} not run")
    total = len(report.results) + report.not_run
    text = f"{total} test{'s' * (total != 1)} in {report.seconds:.1f} s"
    return "interrupted; " * report.interrupted + text + (f": {', '.join(parts)}" if parts else "")


def commands(result: Result) -> Iterator[str]:
    """What to type next about a bad test."""
    if not result.status.bad:
        return
    command = f"goldtest {shlex.quote(result.id)}"
    yield f"rerun:  {command}{result.rerun_flags}"
    if any(failure.kind == "golden" for failure in result.failures):
        yield f"update: {command} --update-goldens"
    if result.status in (Status.CRASH, Status.TIMEOUT):
        python = f"{shlex.quote(shown_path(sys.executable))} -m"
        yield f"debug:  gdb -ex run --args {python} {command}{result.rerun_flags} --in-process"


def render_failure(failure: Failure) -> str:
    return "\n".join(text for _, text in failure_lines(failure))


def failure_lines(failure: Failure) -> list[Line]:
    return list(_safe(_failure_lines(failure)))


def render_result(result: Result) -> str:
    return "\n".join(text for _, text in result_lines(result))


def result_lines(result: Result) -> list[Line]:
    """All that is shown for a test, below its status line."""
    return list(_safe(_result_lines(result)))


def block_lines(block: Block) -> list[Line]:
    """A block in full, however long."""
    return list(_safe(_block_lines(block, limit=None)))


def _safe(lines: Iterator[Line]) -> Iterator[Line]:
    for role, text in lines:
        for line in text.split("\n"):
            yield role, inert(line if role == "command" else cut(line))


def _result_lines(result: Result) -> Iterator[Line]:
    if result.reason:
        yield "message", result.reason
    if result.status.bad:
        for failure in result.failures:
            yield from _failure_lines(failure)
    for note in result.notes:
        yield "note", f"note: {note}"
    if not result.status.bad:
        return
    if result.output.strip():
        yield from _block_lines(Block("what the test printed", result.output))
    for command in commands(result):
        yield "command", command


def _failure_lines(failure: Failure) -> Iterator[Line]:
    span = failure.span
    place = f"{shown_path(span.file)}:{span.line}:{span.column}: " if span else ""
    message = failure.message.split("\n")
    yield "message", place + message[0]
    if span and span.source:
        yield from _source_lines(span)
    if message[1:]:
        yield from _block_lines(Block("", "\n".join(message[1:])))
    for block in failure.blocks:
        yield from _block_lines(block)
    if failure.hint:
        yield "hint", f"hint: {failure.hint}"


def _source_lines(span: Span) -> Iterator[Line]:
    start = max(0, span.column - 200)
    source = span.source[start : span.column + 400].rstrip()
    at = span.column - 1 - start
    before = printable(source[:at].expandtabs(4))
    marked = printable(source[at : at + max(span.width, 1)].expandtabs(4))
    gutter = f"{span.line:>5} | "
    yield "source", gutter + source.expandtabs(4)
    carets = " " * (len(before) + max(0, at - len(source))) + "^" * max(len(marked), 1)
    yield "caret", "| ".rjust(len(gutter)) + carets


def _block_lines(block: Block, limit: int | None = MAX_BLOCK_LINES) -> Iterator[Line]:
    if block.title:
        yield "title", f"{block.title}:"
    for line in shortened(block.text, limit):
        role = "plain"
        if block.style == "diff":
            role = _DIFF_ROLES.get(line[:1], "plain")
        elif block.style == "marked" and line.lstrip(" |").startswith("^"):
            role = "caret"
        yield role, f"  {line}".rstrip(" ")
