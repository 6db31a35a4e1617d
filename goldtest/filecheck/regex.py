"""Reads POSIX extended regular expressions, in the dialect of LLVM, into nodes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from filecheck.regex import POSIX_REGEXP_REPLACEMENTS

from goldtest.failure import suggest
from goldtest.filecheck.lines import Malformed
from goldtest.filecheck.text import readable


class Chars(NamedTuple):
    """One byte of a set. `table` holds "1" at the index of each member and "0" elsewhere."""

    table: bytes


class Anchor(NamedTuple):
    """`^` or `$` for the ends of a line, `<` or `>` for the ends of a word."""

    symbol: str


class Choice(NamedTuple):
    branches: tuple[Nodes, ...]


class Loop(NamedTuple):
    """The body, once or more."""

    body: Nodes


# A `str` stands for itself. Parentheses leave no node, since nothing can refer to them.
Node: TypeAlias = str | Chars | Anchor | Choice | Loop
Nodes: TypeAlias = tuple[Node, ...]

_CLASSES = {
    **POSIX_REGEXP_REPLACEMENTS,
    "cntrl": r"\x01-\x1f\x7f",
    "graph": "!-~",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
}

# LLVM reads each of these as the bare letter, so a CHECK-NOT with one would pass by accident.
_PERL_ESCAPES = {
    "d": "[0-9]",
    "D": "[^0-9]",
    "s": "[[:space:]]",
    "S": "[^[:space:]]",
    "w": "[[:alnum:]_]",
    "W": "[^[:alnum:]_]",
    "b": "[[:<:]] or [[:>:]]",
    "A": "^",
    "Z": "$",
    "n": "[[:space:]], or use CHECK-NEXT",
    "r": "[[:space:]]",
    "t": "[[:blank:]]",
    "x": "the character itself",
}
_MOST_REPEATS = 255
_MOST_NODES = 10_000
_DEEPEST = 50
_REPEAT = re.compile(r"[*+?]|\{[0-9]")
_BOUNDS = re.compile(r"\{([0-9]{1,9})(,([0-9]{1,9})?)?\}")


def chars(members: Iterable[int]) -> Chars:
    """The set of characters with these byte values."""
    table = bytearray(b"0" * 256)
    for member in members:
        table[member] = ord("1")
    return Chars(bytes(table))


def posix_class(name: str) -> set[int]:
    """The byte values in a class such as `[:alpha:]`. Raises Malformed."""
    if name not in _CLASSES:
        raise Malformed(f"unknown class '[:{readable(name)}:]'", suggest(name, _CLASSES))
    members = re.compile(f"[{_CLASSES[name]}]", re.ASCII)
    return {code for code in range(128) if members.match(chr(code))}


_LINE_BYTES = frozenset(range(256)) - {ord("\n")}
_ANY = chars(_LINE_BYTES)


class Regex(NamedTuple):
    nodes: Nodes
    groups: int
    anchored: bool


@lru_cache(maxsize=1024)
def parse_regex(source: str, ignore_case: bool = False) -> Regex:
    """Parses a regular expression as LLVM does. Raises Malformed."""
    reader = _RegexReader(source, ignore_case)
    nodes = reader.alternatives(0)
    if reader.rest:
        raise Malformed("')' has no '('", r"write \) for the character")
    return Regex(nodes, reader.groups, reader.anchors > 0)


def _refuse_perl_escape(letter: str) -> None:
    if letter in _PERL_ESCAPES:
        message = f"'\\{letter}' is not supported: FileCheck's regexes are POSIX, not Python's"
        raise Malformed(message, f"write {_PERL_ESCAPES[letter]}")


def _repeated(body: Nodes, least: int, most: int | None) -> Nodes:
    if least == 0:
        return () if most == 0 else (Choice((_repeated(body, 1, most), ())),)
    if most is None:
        return (*body * (least - 1), Loop(body))
    return body * (least - 1) + (Choice((body, ())),) * (most - least) + body


class _RegexReader:
    def __init__(self, source: str, ignore_case: bool) -> None:
        self.rest = source
        self.ignore_case = ignore_case
        self.groups = 0
        self.anchors = 0

    def eat(self, text: str) -> bool:
        found = self.rest.startswith(text)
        self.rest = self.rest.removeprefix(text)
        return found

    def take(self, if_missing: str) -> str:
        if not self.rest:
            raise Malformed(if_missing)
        first, self.rest = self.rest[0], self.rest[1:]
        return first

    def alternatives(self, depth: int) -> Nodes:
        if depth > _DEEPEST:
            raise Malformed(f"more than {_DEEPEST} nested groups are not supported")
        branches = [self.branch(depth)]
        while self.eat("|"):
            branches.append(self.branch(depth))
        return branches[0] if len(branches) == 1 else (Choice(tuple(branches)),)

    def branch(self, depth: int) -> Nodes:
        if not self.rest or self.rest[0] == "|" or (depth and self.rest[0] == ")"):
            raise Malformed("a regex, or one side of a '|', is empty", "for 'a or nothing': (a)?")
        nodes: list[Node] = []
        while self.rest and self.rest[0] not in "|)":
            if self.eat("^"):
                self.anchors += 1
                nodes.append(Anchor("^"))
            else:
                anchors = self.anchors
                atom = self.atom(depth)
                if self.anchors > anchors and re.match(r"\{[0-9]", self.rest):
                    # LLVM cannot pass the copies of an anchor at one place.
                    raise Malformed("an anchor under a repeat count is not supported")
                nodes += self.repeats(atom)
        return tuple(nodes)

    def atom(self, depth: int) -> Nodes:
        if _REPEAT.match(self.rest):
            sign = self.rest[0]
            raise Malformed(f"'{sign}' has nothing to repeat", f"write \\{sign} for the character")
        if self.rest.startswith("(?"):
            raise Malformed("'(?' groups are not supported: FileCheck's regexes are POSIX")
        if re.match(r"\{,[0-9]+\}", self.rest):
            raise Malformed("'{,n}' is not supported: FileCheck's regexes are POSIX", "write {0,n}")
        if self.eat("("):
            self.groups += 1
            if self.eat(")"):
                return ()
            nodes = self.alternatives(depth + 1) if self.rest else ()
            if not self.eat(")"):
                raise Malformed("'(' has no ')'", r"write \( for the character")
            return nodes
        for spelling, symbol in (("$", "$"), ("[[:<:]]", "<"), ("[[:>:]]", ">")):
            if self.eat(spelling):
                self.anchors += 1
                return (Anchor(symbol),)
        if self.eat("."):
            return (_ANY,)
        if self.eat("["):
            return (self.bracket(),)
        if self.eat("\\"):
            _refuse_perl_escape(self.rest[:1])
            if re.match("[1-9]", self.rest):
                message = f"the back-reference '\\{self.rest[0]}' is not supported"
                raise Malformed(message, "capture with [[NAME:regex]] and repeat with [[NAME]]")
        return (self.take("the regex ends in a backslash"),)

    def repeats(self, body: Nodes) -> Nodes:
        if not _REPEAT.match(self.rest):
            return body
        nodes = _repeated(body, *self.bounds())
        if len(nodes) > _MOST_NODES:
            raise Malformed(f"repeats that add up to more than {_MOST_NODES} are not supported")
        if _REPEAT.match(self.rest):
            raise Malformed(
                f"'{self.rest[0]}' after a repeat (lazy or possessive) is not supported"
            )
        return nodes

    def bounds(self) -> tuple[int, int | None]:
        for sign, bounds in (("*", (0, None)), ("+", (1, None)), ("?", (0, 1))):
            if self.eat(sign):
                return bounds
        found = _BOUNDS.match(self.rest)
        if not found:
            hint = "the first '}}' ends a regex, so write {{(a{2})}} for {{a{2}}}"
            raise Malformed("a repeat count is not {n}, {n,} or {n,m}", hint)
        self.eat(found[0])
        least = int(found[1])
        most = int(found[3] or least)
        if not least <= most <= _MOST_REPEATS:
            raise Malformed(f"the counts of {found[0]} must rise and be at most {_MOST_REPEATS}")
        return least, None if found[2] == "," else most

    def bracket(self) -> Chars:
        negated = self.eat("^")
        members: set[int] = set()
        if self.rest.startswith(("]", "-")):
            members.add(ord(self.take("")))
        while not self.eat("]"):
            members |= self.bracket_term()
        if self.ignore_case:
            members |= set(bytes(members).swapcase())
        return chars(_LINE_BYTES - members if negated else members)

    def bracket_term(self) -> set[int]:
        if self.eat("[:"):
            name, closed, self.rest = self.rest.partition(":]")
            if not closed:
                raise Malformed("'[:' has no ':]'")
            return posix_class(name)
        if self.rest.startswith("-") and not self.rest.startswith("-]"):
            raise Malformed("a '-' in brackets must be first, last or inside a range")
        if self.eat("\\\\"):
            # Both stand for one backslash; without this, [\\d] would be refused for its \d.
            self.rest = "\\" * self.rest.startswith("-") + self.rest
            return {ord("\\")}
        if self.rest.startswith("\\"):
            _refuse_perl_escape(self.rest[1:2])
        first = last = self.bracket_byte()
        if not self.rest.startswith("-]") and self.eat("-"):
            last = self.bracket_byte()
            if not first <= last < 128:
                raise Malformed("a range in brackets must rise, and end at an ASCII character")
        return set(range(first, last + 1))

    def bracket_byte(self) -> int:
        if self.rest.startswith(("[.", "[=")):
            raise Malformed("collating elements, [.x.] and [=x=], are not supported")
        return ord(self.take("'[' has no ']'"))
