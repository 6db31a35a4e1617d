"""Runs the lark grammar on a piece of a comment, and maps its positions back to the file."""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass, replace
from pathlib import Path

from lark import Lark, Token, Tree
from lark.exceptions import UnexpectedInput, UnexpectedToken

from goldtest.failure import Mistake, Span, mistake
from goldtest.syntax.source import odd_character

Node = Tree[Token]


@dataclass(frozen=True)
class DirectiveText:
    """Text from one or more comment lines. Each piece is an offset and where it is written."""

    text: str
    pieces: tuple[tuple[int, Span], ...]

    @classmethod
    def at(cls, text: str, span: Span) -> DirectiveText:
        return cls(text, ((0, span),))

    def span(self, start: int, end: int) -> Span:
        offset, span = next(piece for piece in reversed(self.pieces) if piece[0] <= start)
        return Span(span.file, span.line, span.column + start - offset, end - start, span.source)

    def slice(self, start: int, end: int) -> DirectiveText:
        later = tuple((at - start, span) for at, span in self.pieces if start < at < end)
        return DirectiveText(self.text[start:end], ((0, self.span(start, start)), *later))

    def joined(self, other: DirectiveText) -> DirectiveText:
        moved = tuple((at + len(self.text), span) for at, span in other.pieces)
        return replace(self, text=self.text + other.text, pieces=self.pieces + moved)


@functools.cache
def _parser() -> Lark:
    package = Path(__file__).parents[1]
    # A wheel has the grammar inside the package, and a checkout beside it.
    folder = package / "grammar" if (package / "grammar").is_dir() else package.parent / "grammar"
    return Lark(
        (folder / "directives.lark").read_text(encoding="utf-8"),
        parser="lalr",
        start=["directive", "check", "pipeline", "target", "words"],
        keep_all_tokens=True,
        maybe_placeholders=False,
    )


@functools.cache
def directive_names() -> frozenset[str]:
    """The grammar's keywords in capitals."""
    literals = (t.pattern.value for t in _parser().terminals if t.pattern.type == "str")
    return frozenset(word for word in literals if word[0].isupper())


def is_terminal(name: str, text: str) -> bool:
    """Whether the whole text matches one of the grammar's terminals."""
    return re.fullmatch(_parser().get_terminal(name).pattern.to_regexp(), text) is not None


@functools.lru_cache(maxsize=4096)
def _parse(text: str, rule: str) -> Node:
    return _parser().parse(text, start=rule)


def parse(text: DirectiveText, rule: str, usage: str) -> Node:
    """Raises Mistake, with `usage` as its hint, if `text` does not fit the rule."""
    try:
        return _parse(text.text, rule)
    except UnexpectedInput as error:
        raise _explain(error, text, usage) from None


def _explain(error: UnexpectedInput, text: DirectiveText, usage: str) -> Mistake:
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        end = len(text.text.rstrip())
        closers = {"RPAR": ")", "RSQB": "]", "RBRACE": "}"}
        wanted = [c for name, c in closers.items() if name in (error.accepts or ())]
        missing = f"a '{wanted[0]}' is missing" if wanted else "the directive ends too early"
        return mistake(missing, text.span(end, end + 1), usage)
    at = error.pos_in_stream or 0
    at += len(text.text[at:]) - len(text.text[at:].lstrip(" \t"))
    character = text.text[at : at + 1] or " "
    span = text.span(at, at + 1)
    if odd := odd_character(character):
        return mistake(f"{odd} cannot stand in a directive", span, "retype it in plain ASCII")
    if character == "#":
        return mistake("a comment cannot follow a directive", span, "give it a line of its own")
    word = "".join(text.text[at:].split()[:1])[:30]
    return mistake(f"unexpected '{word}'", text.span(at, at + len(word)), usage)


def tokens(node: Node, *types: str) -> list[Token]:
    """The tokens of these types directly under `node`."""
    return [child for child in node.children if isinstance(child, Token) and child.type in types]


def trees(node: Node, *rules: str) -> list[Node]:
    """The subtrees directly under `node`: those of these rules, or else all."""
    found = (child for child in node.children if isinstance(child, Tree))
    return [child for child in found if not rules or child.data in rules]


def extent(node: Node | Token) -> tuple[int, int]:
    """The offsets at which a node or a token starts and ends."""
    first = last = node
    while isinstance(first, Tree):
        first = first.children[0]
    while isinstance(last, Tree):
        last = last.children[-1]
    return first.start_pos or 0, last.end_pos or 0
