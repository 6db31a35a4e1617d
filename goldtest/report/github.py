"""Workflow commands that make GitHub Actions show a failure on its line."""

from __future__ import annotations

import html
import os
import sys
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TextIO

from goldtest import grouping
from goldtest.failure import Failure, Span
from goldtest.failure_text import inert_text, printable, render_failure
from goldtest.grouping import Group
from goldtest.report.text import place_of, totals
from goldtest.result import Meaning, Report, Result

MAX_ANNOTATIONS = 10  # GitHub shows no more of one level for a step.
MAX_SUMMARISED = 50
MAX_CHARACTERS = 4000


def annotate_results(stream: TextIO, results: Sequence[Result]) -> None:
    """Writes GitHub annotations for the most useful bad results, and for warnings."""
    _write(stream, map(_annotation_of, _most_useful(results)))
    annotate_warnings(stream, dict.fromkeys(w for result in results for w in result.warnings))


def write_summary(report: Report) -> None:
    """Adds the totals and each distinct failure to the job's summary page, under GitHub Actions."""
    path = os.environ.get("GITHUB_STEP_SUMMARY")
    if os.environ.get("GITHUB_ACTIONS") != "true" or not path:
        return
    groups = _most_useful(report.results)
    parts = [f"### goldtest: {totals(report)}"]
    for group in groups[:MAX_SUMMARISED]:
        title, message = (html.escape(printable(text)) for text in _texts(group))
        # A blank line would end the HTML block, and what follows would be read as Markdown.
        body = message.replace("\n", "&#10;")
        parts.append(f"<details><summary>{title}</summary><pre>{body}</pre></details>")
    if len(groups) > MAX_SUMMARISED:
        parts.append(f"The log has {len(groups) - MAX_SUMMARISED} more.")
    try:
        with open(path, "a", encoding="utf-8") as summary:
            summary.write("\n\n".join(parts) + "\n\n")
    except OSError as error:
        print(f"goldtest: cannot write the job summary: {error}", file=sys.stderr)


def _most_useful(results: Sequence[Result]) -> list[Group]:
    """The bad results, with each common group as one: refuted changes first, then the rarest."""
    bad = [result for result in results if result.status.bad]
    common = [group for group in grouping.groups(bad) if group.is_common]
    grouped = {result.id for group in common for result in group.results}
    found = [Group((result,)) for result in bad if result.id not in grouped] + common[::-1]
    ranked = sorted(found, key=lambda group: group.meaning is not Meaning.REFUTED)
    # The largest groups stand for most of the failures, so they keep a few of the places.
    largest = [group for group in common[:3] if group in ranked[MAX_ANNOTATIONS:]]
    rest = [group for group in ranked if group not in largest]
    room = MAX_ANNOTATIONS - len(largest)
    return [*rest[:room], *largest, *rest[room:]]


def _texts(group: Group) -> tuple[str, str]:
    """A group's title, and the message of its first test."""
    first = group.results[0]
    title = f"{first.status.value} {first.id}"
    if group.is_common:
        title += f", and {len(group.results) - 1} more like it"
    return title, _shortened(first.message)


def _annotation_of(group: Group) -> str:
    return _annotation(place_of(group.results[0]), *_texts(group))


def _shortened(message: str) -> str:
    if len(message) <= MAX_CHARACTERS:
        return message
    return f"{message[: MAX_CHARACTERS - 30]}\n... (the log has the rest)"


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
    place = f"file={_property(file)},line={span.line},col={span.column}"
    return f"::{level} {place},title={_property(title)}::{_data(inert_text(_shortened(message)))}\n"


def _data(text: str) -> str:
    return text.replace("%", "%25").replace("\n", "%0A")


def _property(text: str) -> str:
    return _data(printable(text)).replace(":", "%3A").replace(",", "%2C")
