"""Edits of Python's text that know where its strings and comments are."""

from __future__ import annotations

import re

STRING_OR_COMMENT = re.compile(
    r"""
      \#[^\n]*
    | (?P<formatted>(?<!\w)(?i:r?[ft]|[ft]r))?
      (?P<quote>\"\"\"|'''|"|')(?P<content>(?:\\.|[^\\])*?)(?P=quote)
    """,
    re.VERBOSE | re.DOTALL,
)
_FIELD = re.compile(r"\{\{|\{[^}]*\}")


def replaced(code: str, pattern: str, new: str) -> str:
    """As `re.sub`, but it spares comments, and strings apart from the fields of an f-string."""
    parts, done = [], 0
    for found in STRING_OR_COMMENT.finditer(code):
        spared = found[0]
        if found["formatted"]:
            spared = _FIELD.sub(lambda field: replaced(field[0], pattern, new), spared)
        parts += [re.sub(pattern, new, code[done : found.start()]), spared]
        done = found.end()
    return "".join([*parts, re.sub(pattern, new, code[done:])])
