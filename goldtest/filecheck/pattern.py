"""Splits a pattern into fixed text, `{{regexes}}` and `[[variables]]`."""

from __future__ import annotations

import re

from filecheck.ops import RE, Capture, Literal, Subst, UOp

from goldtest.filecheck.lines import Malformed
from goldtest.filecheck.numeric import Number, parse_number, parse_old_line
from goldtest.filecheck.regex import parse_regex
from goldtest.filecheck.text import readable
from goldtest.filecheck.variables import NAME, Names

# Of three or more brackets only the last two open a block, so that A[[[I]]] is a subscript.
_OPENING = re.compile(r"\{\{|\[\[(?!\[)")
_LITERAL_HINT = "to match the text as it stands, use CHECK{LITERAL}:"


def parse_pattern(source: str, names: Names, line: int | None) -> list[UOp]:
    """Reads canonical text, and records its definitions in `names`. Raises Malformed."""
    uops: list[UOp] = []
    position = 0
    while opening := _OPENING.search(source, position):
        if opening.start() > position:
            uops.append(Literal(source[position : opening.start()]))
        rest = source[opening.end() :]
        try:
            if opening[0] == "{{":
                body = _regex_body(rest)
                uops.append(RE(body))
            else:
                body = _variable_body(rest)
                uops.append(_parse_variable(body, names, line))
        except Malformed as error:
            error.offset = opening.start()
            raise
        position = opening.end() + len(body) + 2
    if position < len(source):
        uops.append(Literal(source[position:]))
    return uops


def definitions(uop: UOp) -> tuple[str, ...]:
    """The keys of the variables that `uop` sets."""
    if isinstance(uop, Capture):
        return (uop.name,)
    return (uop.key,) if isinstance(uop, Number) and uop.key else ()


def uses(uops: tuple[UOp, ...]) -> list[str]:
    """The keys of the variables that need a value before the search."""
    captured: set[str] = set()
    keys: list[str] = []
    for uop in uops:
        if isinstance(uop, Capture):
            captured.add(uop.name)
        elif isinstance(uop, Subst) and uop.variable not in captured:
            keys.append(uop.variable)
        elif isinstance(uop, Number):
            keys += uop.uses
    return list(dict.fromkeys(keys))


def _regex_body(rest: str) -> str:
    body, closed, _ = rest.partition("}}")
    if not closed:
        raise Malformed("'{{' has no '}}'", _LITERAL_HINT)
    parse_regex(body, False)
    return body


def _variable_body(rest: str) -> str:
    depth = 0
    for token in re.finditer(r"\\.|[][]", rest):
        if token[0] == "]" and depth == 0:
            if rest.startswith("]]", token.start()):
                return rest[: token.start()]
            break
        depth += {"[": 1, "]": -1}.get(token[0], 0)
    raise Malformed("'[[' starts a variable, and has no matching ']]'", _LITERAL_HINT)


def _parse_variable(body: str, names: Names, line: int | None) -> UOp:
    if body.startswith("#"):
        number = parse_number(body[1:], names, line)
        if number.expression is None:
            parse_regex(number.format.regex(), False)
        return number
    if body.startswith("@"):
        return parse_old_line(body, names, line)
    name, colon, regex = body.partition(":")
    if not NAME.fullmatch(name):
        message = f"'[[' starts a variable, but '{readable(name)}' is not a name"
        raise Malformed(message, _LITERAL_HINT)
    if not colon:
        return Subst(name)
    names.define_string(name)
    if regex:
        parse_regex(regex, False)
    return Capture(name, regex or "()", str)
