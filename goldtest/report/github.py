"""Workflow commands that make GitHub Actions show a failure on its line."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TextIO

from goldtest.failure import Failure, Span
from goldtest.failure_text import inert_text, printable, render_failure
from goldtest.report.text import place_of
from goldtest.result import Result

MAX_ANNOTATIONS = 50
MAX_CHARACTERS = 4000


def annotate_results(stream: TextIO, results: Sequence[Result]) -> None:
    """Writes a GitHub annotation for each bad result and each warning."""
    bad = (result for result in results if result.status.bad)
    _write(stream, (_annotation(place_of(r), f"{r.status.value} {r.id}", r.message) for r in bad))
    annotate_warnings(stream, dict.fromkeys(w for result in results for w in result.warnings))


def annotate_warnings(stream: TextIO, warnings: Iterable[Failure]) -> None:
    """Writes a GitHub annotation for each warning that has a place."""
    placed = ((w.span, render_failure(w)) for w in warnings if w.span)
    _write(stream, (_annotation(span, "goldtest", text, "warning") for span, text in placed))


def annotate_mistakes(stream: TextIO, mistakes: Iterable[Failure]) -> None:
    """Writes a GitHub annotation for each mistake that has a place."""
    _write(
        stream,
        (_annotation(m.span, "goldtest lint", render_failure(m)) for m in mistakes if m.span),
    )


def _write(stream: TextIO, commands: Iterable[str]) -> None:
    if os.environ.get("GITHUB_ACTIONS") == "true":
        stream.writelines(islice(commands, MAX_ANNOTATIONS))
        stream.flush()


def _annotation(span: Span, title: str, message: str, level: str = "error") -> str:
    file = os.path.relpath(span.file, os.environ.get("GITHUB_WORKSPACE") or os.curdir)
    if len(message) > MAX_CHARACTERS:
        message = f"{message[:MAX_CHARACTERS]}\n... (the log has the rest)"
    place = f"file={_property(file)},line={span.line},col={span.column}"
    return f"::{level} {place},title={_property(title)}::{_data(inert_text(message))}\n"


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(printable(text)).replace(":", "%3A").replace(",", "%2C")
