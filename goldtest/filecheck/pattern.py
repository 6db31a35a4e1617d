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
    groups = _Groups()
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
            groups.add(uops[-1], rest)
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
        return parse_number(body[1:], names, line)
    if body.startswith("@"):
        return parse_old_line(body, names, line)
    name, colon, regex = body.partition(":")
    if not NAME.fullmatch(name):
        message = f"'[[' starts a variable, but '{readable(name)}' is not a name"
        raise Malformed(message, _LITERAL_HINT)
    if not colon:
        return Subst(name)
    names.define_string(name)
    return Capture(name, regex or "()", str)


class _Groups:
    """Reads a pattern's regexes, and refuses the repeats of a capture that LLVM cannot match.

    LLVM makes one regex of a pattern, where a repeat is a back-reference: `\\1` to `\\9`.
    """

    def __init__(self) -> None:
        self.count = 0
        self.captures: dict[str, tuple[int, bool]] = {}

    def add(self, uop: UOp, rest: str) -> None:
        if isinstance(uop, RE):
            # LLVM puts a regex in a group if a bar follows anywhere in the pattern.
            self.count += parse_regex(uop.content).groups + ("|" in rest)
        elif isinstance(uop, Capture):
            regex = parse_regex(uop.pattern)
            self.captures[uop.name] = self.count + 1, regex.anchored
            self.count += 1 + regex.groups
        elif isinstance(uop, Number):
            self.count += bool(uop.key)
            if uop.expression is None:
                self.count += parse_regex(uop.format.regex()).groups
        elif isinstance(uop, Subst) and uop.variable in self.captures:
            number, anchored = self.captures[uop.variable]
            if anchored or number > 9:
                what = "holds an anchor" if anchored else "follows nine other groups"
                message = f"using a capture that {what} on its own line is not supported"
                raise Malformed(message, f"move [[{uop.variable}]] to a CHECK-SAME line")
