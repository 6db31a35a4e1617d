"""Finds the directives of a check file: anywhere on a line, in any comment syntax."""

from __future__ import annotations

import re
from collections.abc import Sequence

from goldtest.failure import Failure, Kind, Span
from goldtest.filecheck.lines import KINDS, CheckLine
from goldtest.filecheck.typos import Typos

_MOST_COUNT = 2**31 - 1
_SUFFIXES = "|".join(kind for kind in KINDS if kind != "COUNT")
_MODIFIERS = r"\{[ \t]*LITERAL[ \t]*(?:,[ \t]*LITERAL[ \t]*)*\}"


def _any_of(words: Sequence[str]) -> str:
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))


def scan(
    file: str, text: str, prefixes: Sequence[str], comment_prefixes: Sequence[str]
) -> tuple[list[CheckLine], list[Failure]]:
    """The check lines of `text`, and the directives in it that are misspelt."""
    directive = re.compile(
        rf"(?<![\w-])(?:(?:{_any_of(comment_prefixes)}):|(?P<prefix>{_any_of(prefixes)})"
        rf"(?:-(?P<kind>{_SUFFIXES})|-COUNT-(?P<count>\d{{1,20}}))?(?P<literal>{_MODIFIERS})?:)",
        re.ASCII,
    )
    typos = Typos(text, prefixes, comment_prefixes)
    lines: list[CheckLine] = []
    mistakes: list[Failure] = []
    for number, whole in enumerate(text.split("\n"), 1):
        # A lone carriage return ends a pattern, but does not count as a line for @LINE.
        for source in whole.split("\r"):
            found = directive.search(source)
            place = Span(file, number, source=source)
            if typo := typos.find(source[: found.start()] if found else source, place):
                mistakes.append(typo)
            if not found or not found["prefix"]:
                continue
            span = Span(file, number, found.end() + 1, source=source)
            count = int(found["count"] or 1)
            if count > _MOST_COUNT:
                mistakes.append(Failure(Kind.MISTAKE, f"the count {count} is too large", span))
            kind = "COUNT" if found["count"] else found["kind"] or ""
            pattern = source[found.end() :]
            lines.append(
                CheckLine(found["prefix"], kind, pattern, span, count, bool(found["literal"]))
            )
    if lines and lines[-1].kind == "EMPTY" and text.endswith(f"{lines[-1].name}:"):
        message = f"{lines[-1].name}: as in LLVM, a newline must follow at the end of the file"
        mistakes.append(Failure(Kind.MISTAKE, message, lines[-1].span))
    return lines, mistakes
