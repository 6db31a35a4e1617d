"""Recognises the errors in which TVM says that a name does not exist."""

from __future__ import annotations

import re

_SENTENCE = re.compile(
    r"Cannot find a block with the name: .*"
    r"|Cannot find global var .*"
    r"|Could not find buffer .*"
    r"|TensorIntrin '.*' is not registered"
)
# What a misspelt string gives in an expression that builds IR, or Python's `and` between two.
_IN_EXPRESSION = re.compile(
    r"unknown dtype .*|Operator \S+ is not registered|Cannot find global function .*"
    r"|Target kind .* is not defined.*|Cannot use and / or / not operator.*"
)
_PARTICULARS = re.compile(rf"{_SENTENCE.pattern}|'get-block'|candidates are: .*")
_LOOKUP = re.compile(r"schedule\(lambda \w+: \w+\.(get_sblock|work_on)\([^()]*\)\)")


def is_only_a_lookup(step: str) -> bool:
    """Whether a step does nothing but look a name up, so that it can fail in no other way."""
    return bool(_LOOKUP.fullmatch(step))


def sentence(error: str, in_expression: bool = False) -> str:
    """The part of an error's text that says so; empty if it is another error."""
    found = _SENTENCE.search(error) or (in_expression and _IN_EXPRESSION.search(error))
    return found[0] if found else ""


def generic_part(error: str) -> str:
    """The rest of the text, which other errors have too."""
    return _PARTICULARS.sub("", error)
