"""Shows a few numbered lines of the input, with carets under the places that matter."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from goldtest.filecheck.text import InputText

_WIDTH = 120
_LEAD = 40


class Note(NamedTuple):
    """A remark on a range of the canonical text."""

    start: int
    end: int
    label: str


def excerpt(source: InputText, notes: Sequence[Note], context: int | None) -> str:
    """The noted lines and `context` lines around each, cut to width; with None, all, uncut."""
    # The nothing after a final newline is no line, unless a note points at it.
    count = len(source.lines) - (source.lines[-1] == "")
    marks: dict[int, list[Note]] = {}
    for note in sorted(notes):
        row, start = source.locate(note.start)
        last_row, end = source.locate(note.end)
        end = end if last_row == row else len(source.lines[row])
        marks.setdefault(row, []).append(Note(start, end, note.label))
    reach = count if context is None else context
    near = (range(max(row - reach, 0), min(row + reach + 1, count)) for row in marks or [0])
    rows = sorted(set(marks).union(*near))
    digits = len(str(max(rows, default=0) + 1))
    shown: list[str] = []
    for index, row in enumerate(rows):
        if index and rows[index - 1] != row - 1:
            shown.append("...")
        line = source.lines[row]
        width = len(line) + 1 if context is None else _WIDTH
        shown += _show(f"{row + 1:>{digits}} | ", line, marks.get(row, []), width)
    return "\n".join(shown)


def _show(gutter: str, line: str, marks: Sequence[Note], width: int) -> list[str]:
    """A long line is shown once for each part of it that has a mark."""
    if not marks:
        return [(gutter + _cut(line, 0, width)).rstrip()]
    shown: list[str] = []
    left = None
    for mark in marks:
        if left is None or mark.start >= left + width:
            fits = len(line) <= width or mark.start < width - _LEAD
            left = 0 if fits else mark.start - _LEAD
            shown.append((gutter + _cut(line, left, width)).rstrip())
        indent = len(gutter) + len("..." if left else "") + mark.start - left
        carets = max(1, min(mark.end, left + width) - mark.start)
        shown.append(f"{' ' * indent}{'^' * carets} {mark.label}")
    return shown


def _cut(line: str, left: int, width: int) -> str:
    # One column for each character keeps the carets in place, and control codes off the terminal.
    part = line[left : left + width].replace("\t", " ")
    part = "".join(char if char.isprintable() else "?" for char in part)
    return ("..." if left else "") + part + ("..." if len(line) > left + width else "")
