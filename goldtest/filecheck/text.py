"""The canonical form in which patterns and input are compared, and the way back.

LLVM compares bytes, so that `{{.}}` does not match a two-byte letter. Canonical text is therefore
a `str` with one character for each UTF-8 byte.
"""

from __future__ import annotations

import re
from functools import cached_property

from filecheck.finput import FInput

_BLANKS = re.compile(r"[ \t]{2,}|\t")


def canonical(text: str, strict_whitespace: bool) -> str:
    """`text` as bytes, with CRLF as LF and, unless strict, each run of blanks as one space."""
    text = FInput.canonicalize_line_ends(text)
    if not strict_whitespace:
        text = _BLANKS.sub(" ", text)
    try:
        return text.encode("utf-8", "surrogateescape").decode("latin-1")
    except UnicodeEncodeError:
        return text.encode("utf-8", "backslashreplace").decode("latin-1")


def readable(text: str) -> str:
    """Canonical text as a person reads it."""
    return text.encode("latin-1").decode("utf-8", "replace")


def original_column(line: str, offset: int, strict_whitespace: bool) -> int:
    """The index in `line` of what stands at `offset` in its canonical form."""
    low, high = 0, len(line)
    while low < high:
        middle = (low + high + 1) // 2
        if len(canonical(line[:middle], strict_whitespace)) <= offset:
            low = middle
        else:
            high = middle - 1
    return low


class InputText:
    """The text under test: canonical for matching, as it was written for showing."""

    def __init__(self, original: str, strict_whitespace: bool) -> None:
        self.original = original
        self.strict_whitespace = strict_whitespace
        self.text = canonical(original, strict_whitespace)

    @cached_property
    def lines(self) -> list[str]:
        return FInput.canonicalize_line_ends(self.original).split("\n")

    def locate(self, position: int) -> tuple[int, int]:
        """The line and column, both from 0, of a position in the canonical text."""
        row = self.text.count("\n", 0, position)
        offset = position - (self.text.rfind("\n", 0, position) + 1)
        return row, original_column(self.lines[row], offset, self.strict_whitespace)
