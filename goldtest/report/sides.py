"""Lays a unified diff out in two columns, and finds what differs within its lines."""

from __future__ import annotations

import difflib
import re
from itertools import groupby, zip_longest

# Pieces of a line that are alternately alike and different, starting with alike.
Pieces = list[str]
# `same`, `changed`, `head` or `gap`, then each side. A side is None where it has no line.
Row = tuple[str, Pieces | None, Pieces | None]

_TOKEN = re.compile(r"\w+|\s+|.")
_MOST_TOKENS = 300  # Matching takes quadratic time.


def rows(lines: list[str]) -> list[Row]:
    """Splits a unified diff into the rows of a side-by-side view."""
    found: list[Row] = []
    if len(lines) > 1 and lines[0].startswith("--- ") and lines[1].startswith("+++ "):
        found.append(("head", [lines[0][4:]], [lines[1][4:]]))
        lines = lines[2:]
    for is_change, group in groupby(lines, lambda line: line.startswith(("-", "+"))):
        run = list(group)
        if is_change:
            sides = ([line[1:] for line in run if line[0] == sign] for sign in "-+")
            found += [("changed", *_marked(old, new)) for old, new in zip_longest(*sides)]
        else:
            found += [
                ("same", [line[1:]], [line[1:]]) if line[:1] in " " else ("gap", [line], None)
                for line in run
            ]
    return found


def _marked(old: str | None, new: str | None) -> tuple[Pieces | None, Pieces | None]:
    a, b = _TOKEN.findall(old or ""), _TOKEN.findall(new or "")
    if old is None or new is None or max(len(a), len(b)) > _MOST_TOKENS:
        return None if old is None else [old], None if new is None else [new]
    left: Pieces = []
    right: Pieces = []
    for tag, i1, i2, j1, j2 in difflib.SequenceMatcher(None, a, b, autojunk=False).get_opcodes():
        if tag != "equal" and not left:
            left, right = [""], [""]
        left.append("".join(a[i1:i2]))
        right.append("".join(b[j1:j2]))
    return left, right
