"""Prose as comments that no golden file takes for a directive, or for a misspelt one."""

from __future__ import annotations

import io
import tokenize

from goldtest.failure import Mistake, Span
from goldtest.syntax.grammar import DirectiveText
from goldtest.syntax.source import CODING_LINE
from goldtest.syntax.triage import Triage


def _is_prose(text: str) -> bool:
    triage = Triage((), ())
    try:
        triage.refuse_near_miss(DirectiveText.at(text, Span("", 1)))
    except Mistake:
        return False
    return triage.name_of(text) is None


def comment(text: str) -> str:
    """Prose as comment lines, none of which can be taken for a directive."""
    lines = []
    for line in text.splitlines():
        line = "".join(c if c.isprintable() else " " for c in line)
        lines.append(f"# {line}" if _is_prose(line.lstrip()) else f"# COM: {line}")
    return "".join(line.rstrip() + "\n" for line in lines)


def without_coding_line(text: str) -> str:
    """A new file's text, moved down if Python would read its top as naming an encoding."""
    return f"#\n#\n{text}" if CODING_LINE.match(text) else text


def defused(source: str) -> str:
    """Python whose comments are all prose."""
    lines = source.split("\n")
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type == tokenize.COMMENT and not _is_prose(text := token.string[1:].lstrip()):
            row, column = token.start
            lines[row - 1] = f"{lines[row - 1][:column]}# COM: {text}"
    return "\n".join(lines)
