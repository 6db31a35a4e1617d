"""Splits a file into its header and cases, and collects each one's directives and mistakes."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from goldtest.failure import Failure, Mistake, Span, mistake
from goldtest.syntax import directives, nodes, python
from goldtest.syntax.grammar import DirectiveText
from goldtest.syntax.source import Comment, comments
from goldtest.syntax.triage import Triage

SPLIT_MARKER = "-----"
MAX_RESTARTS = 10


@dataclass
class _Draft:
    name: str
    span: Span
    directives: list[nodes.Directive] = field(default_factory=list)
    mistakes: list[Failure] = field(default_factory=list)


def parse(source: nodes.Source, prose_words: Collection[str] = ()) -> nodes.File:
    """Raises Mistake for a fault of the whole file. A case's faults stay in its Section."""
    lines = source.text.split("\n")
    restarts: list[int] = []
    while True:
        file = _parse(source, lines, list(comments(source, lines, restarts)), prose_words)
        hidden = _hidden_case(file, lines)
        if hidden is None or hidden in restarts or len(restarts) == MAX_RESTARTS:
            return file
        restarts.append(hidden)


def written(source: nodes.Source, directive: nodes.Directive) -> str:
    """A directive's text as its file has it, with its continuation lines joined."""
    line = directive.span.line
    found = [c for c in comments(source, source.text.split("\n"), [line]) if c.span.line >= line]
    return next(_logical_lines(found, Triage((), ())))[1].text.rstrip()


def _hidden_case(file: nodes.File, lines: list[str]) -> int | None:
    """A CASE line that a string with no end has swallowed."""
    for section in filter(None, (file.header, *file.sections)):
        if any(failure.message.startswith(python.SYNTAX_ERROR) for failure in section.mistakes):
            for number in range(section.span.line + 1, section.last_line + 1):
                if lines[number - 1].startswith("# CASE:"):
                    return number
    return None


def _parse(
    source: nodes.Source, lines: list[str], found: list[Comment], prose_words: Collection[str]
) -> nodes.File:
    prefixes = _prefixes(found)
    has_eval = any(_text(comment).text.startswith("EVAL:") for comment in found)
    triage = Triage(prefixes, prose_words, has_eval)
    has_cases = any(not c.trailing and _text(c).text.startswith("CASE:") for c in found)
    drafts = [_Draft("1", Span(source.path, 1))]
    for comment, text, fault in _logical_lines(found, triage):
        name = triage.name_of(text.text)
        if not comment.trailing:
            if name == "CASE":
                title = text.text.partition(":")[2].strip()
                drafts.append(_Draft(title, text.span(0, len(text.text.rstrip()))))
            elif not has_cases and text.text.rstrip() == SPLIT_MARKER:
                drafts.append(_Draft(str(len(drafts) + 1), text.span(0, len(SPLIT_MARKER))))
        try:
            if fault:
                raise fault
            if name is None:
                triage.refuse_near_miss(text)
            elif comment.trailing:
                message = f"{name} follows code on its line, where it would be ignored"
                raise mistake(message, text.span(0, len(name)), "give it a line of its own")
            else:
                drafts[-1].directives.append(triage.parse(name, text))
        except Mistake as error:
            drafts[-1].mistakes += error.failures
    if len(drafts) == 1:
        drafts[0].name = Path(source.path).stem
    count = len(lines) - (lines[-1] == "")
    ends = [draft.span.line - 1 for draft in drafts[1:]] + [count]
    sections = tuple(_finish(draft, lines, end) for draft, end in zip(drafts, ends, strict=True))
    if has_cases:
        return nodes.File(source, "cases", sections[0], sections[1:])
    return nodes.File(source, "split" if sections[1:] else "single", None, sections)


def _finish(draft: _Draft, lines: list[str], end: int) -> nodes.Section:
    statements: tuple[nodes.Statement, ...] = ()
    try:
        statements = python.statements(draft.span.file, lines, draft.span.line, end)
    except Mistake as error:
        draft.mistakes += error.failures
        # The later parts of a split file still need the first one's helpers.
        fault = (error.failures[0].span or draft.span).line
        statements = python.statements_above(draft.span.file, lines, draft.span.line, fault)
    mistakes = tuple(sorted(draft.mistakes, key=lambda f: f.span.line if f.span else 0))
    return nodes.Section(draft.name, draft.span, end, tuple(draft.directives), statements, mistakes)


def _text(comment: Comment) -> DirectiveText:
    blanks = len(comment.text) - len(comment.text.lstrip(" \t\f"))
    return DirectiveText.at(comment.text, comment.span).slice(blanks, len(comment.text))


def _logical_lines(
    found: list[Comment], triage: Triage
) -> Iterator[tuple[Comment, DirectiveText, Mistake | None]]:
    """Each comment, with a directive's continuation lines joined to it."""
    index = 0
    while index < len(found):
        first = last = found[index]
        index += 1
        text, fault = _text(first), None
        continues = not first.trailing and triage.name_of(text.text) is not None
        while continues and text.text.rstrip().endswith("\\"):
            end = len(text.text.rstrip()) - 1
            following = found[index] if index < len(found) else None
            if not following or following.trailing or following.span.line != last.span.line + 1:
                message = "this directive ends in a backslash, but no comment line follows"
                fault = mistake(message, text.span(end, end + 1))
                break
            rest = _text(following)
            if triage.name_of(rest.text):
                message = "this directive ends in a backslash, but the next line starts another"
                hint = "a continuation line does not repeat the directive's name"
                fault = mistake(message, text.span(end, end + 1), hint)
                break
            text, last = text.slice(0, end).joined(rest), following
            index += 1
        yield first, text, fault


def _prefixes(found: list[Comment]) -> set[str]:
    """The prefixes of the file's EMIT lines, which may stand below the lines that use them."""
    if not any("EMIT" in comment.text for comment in found):
        return set()
    prefixes = set()
    for _, text, _ in _logical_lines(found, Triage((), ())):
        if text.text.startswith("EMIT:"):
            with contextlib.suppress(Mistake):
                emit = directives.directive("EMIT", text)
                assert isinstance(emit, nodes.Emit)
                prefixes.add(emit.prefix)
    return prefixes
