"""Tells directives from prose, and refuses the comments that are nearly a directive."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection

from goldtest.failure import Mistake, mistake, suggest
from goldtest.syntax import directives, grammar, nodes, terms
from goldtest.syntax.builders import UNRESERVED
from goldtest.syntax.grammar import DirectiveText
from goldtest.syntax.source import odd_character

PROSE_WORDS = frozenset({"COM", "TODO", "NOTE", "FIXME", "XXX", "HACK", "WARNING"})
SUFFIXES = ("", "-NEXT", "-SAME", "-NOT", "-DAG", "-LABEL", "-EMPTY", "-COUNT-2", "{LITERAL}")

# What stands before the colon of anything that looks like a directive.
_HEAD = re.compile(r"[\w\-]+(?:@[^\s:]*|\{[^\s:]*)?(?=:)")
# After a gap, or after what an editor may show as a line end.
_SECOND_COMMENT = re.compile(r"(?:\s\s|[^\S ])#\s*")
_CAPITALS = re.compile(r"[A-Z][A-Z0-9]*(?![^\W_])")


class Triage:
    """Knows one file's words: the directives, its EMIT prefixes and its suite's prose words.

    "Eval" is common in prose, so what is nearly EVAL is refused only in a file that `has_eval`.
    """

    def __init__(
        self, prefixes: Collection[str], prose: Collection[str], has_eval: bool = True
    ) -> None:
        self.names = grammar.directive_names()
        if not has_eval or UNRESERVED in {*prefixes, *prose}:
            self.names -= {UNRESERVED}
        self.prefixes = {"CHECK", *prefixes}
        self.prose = (PROSE_WORDS | {*prose}) - self.names - self.prefixes
        self.spellings = [*self.names, *(p + suffix for p in self.prefixes for suffix in SUFFIXES)]

    def name_of(self, text: str) -> str | None:
        """The directive or prefix that a comment starts with, if a colon follows its head."""
        head = _HEAD.match(text)
        if head is None:
            return None
        if (name := head[0].partition("@")[0]) in self.names:
            return name
        prefix = head[0].partition("-")[0].partition("{")[0]
        return prefix if prefix in self.prefixes else None

    def parse(self, name: str, text: DirectiveText) -> nodes.Directive:
        """Raises Mistake."""
        if (joined := ":".join(text.text.split(":", 2)[:2])).replace(":", "-") in self.spellings:
            raise terms.Misspelt(*self._unknown(joined, text).failures)
        if name in self.names:
            return directives.directive(name, text)
        head = text.text.partition(":")[0]
        try:
            grammar.parse(DirectiveText.at(f"{head}:", text.span(0, 0)), "check", "")
        except Mistake:
            raise self._unknown(head, text) from None
        return directives.directive("CHECK", text)

    def refuse_near_miss(self, text: DirectiveText) -> None:
        """Raises Mistake if a comment that is no directive was probably meant as one."""
        written = text.text
        head = _HEAD.match(written)
        if head and head[0] in self.prose:
            return
        if not written.isascii():
            self._refuse_odd_characters(text)
        for second in () if written.startswith("#") else _SECOND_COMMENT.finditer(written):
            if name := self.name_of(written[second.end() :]):
                message = f"{name} follows another comment on its line, where it would be ignored"
                span = text.span(second.end(), second.end() + len(name))
                raise mistake(message, span, "give it a line of its own")
        if head and head[0].isupper() and sum(map(str.isupper, head[0])) >= 3:
            raise self._unknown(head[0], text)
        if head and self._accepts(head[0].upper() + written[head.end() :], text):
            message = f"'{head[0]}:' is not in capitals, so it would be ignored"
            hint = f"write '{head[0].upper()}:', or reword the comment"
            raise mistake(message, text.span(0, head.end()), hint)
        if (word := written.partition(":")[0].upper()).startswith("CHECK") and ":" in written:
            near = (
                s
                for s in self.spellings
                if word.rstrip() == s or (len(s) > 5 and _one_typo(word, s))
            )
            if next(near, None) and not written.startswith("CHECK"):
                raise self._unknown(written[: len(word)], text)
        first = _CAPITALS.match(written)
        if first and (first[0] in self.names or first[0] in self.prefixes):
            if head:
                raise self._unknown(head[0], text)
            hint = f"write '{first[0]}:' with the colon right after the name, or reword the comment"
            raise mistake(f"{first[0]} has no colon after it", text.span(0, first.end()), hint)
        start = written[:24]
        if sum(map(str.isupper, start)) >= 2:
            self._refuse_typos(start, text)

    def _refuse_typos(self, start: str, text: DirectiveText) -> None:
        """One wrong, missing or extra character, or another language's comment marker."""
        span = text.span(0, 0)
        if start[:2] == "# " and span.source[span.column - 2] != "#":
            return  # `# # CHECK:` is how an editor comments a line out.
        bare = start.lstrip("#/;").lstrip()
        if bare != start and self.name_of(bare):
            hint = "start a directive with one '#'; to turn it off, write '# COM: ' before it"
            raise mistake("this directive would be ignored", text.span(0, len(start)), hint)
        # A one-letter prefix is one typo away from any word.
        for spelling in (s for s in self.spellings if len(s) > 2):
            for length in (len(spelling) - 1, len(spelling), len(spelling) + 1):
                if start[length : length + 1] == ":" and _one_typo(start[:length], spelling):
                    raise self._unknown(start[:length], text)

    def _refuse_odd_characters(self, text: DirectiveText) -> None:
        visible = "".join(c for c in text.text if unicodedata.category(c) != "Cf")
        head, colon, _ = unicodedata.normalize("NFKC", visible).partition(":")
        if self.name_of(head.strip() + colon):
            at, character = next((i, c) for i, c in enumerate(text.text) if not c.isascii())
            odd = odd_character(character) or f"the character U+{ord(character):04X}"
            message = f"{odd} keeps this comment from being a directive"
            raise mistake(message, text.span(at, at + 1), "retype it in plain ASCII")

    def _accepts(self, capitalised: str, text: DirectiveText) -> bool:
        name = self.name_of(capitalised)
        if name is None:
            return False
        try:
            self.parse(name, DirectiveText(capitalised.rstrip().removesuffix("\\"), text.pieces))
        except terms.Misspelt:
            return True
        except Mistake:  # Bad syntax is a sign of prose.
            return capitalised.rstrip().endswith("\\")
        return True

    def _unknown(self, head: str, text: DirectiveText) -> Mistake:
        hint = suggest(head, [*self.spellings, UNRESERVED])
        if not hint:
            hint = (
                f"check lines with the prefix {head.partition('-')[0]} need an EMIT that names it; "
                "for prose, reword it or add the word to comment_words in goldtest.toml"
            )
        return mistake(f"unknown directive '{head}'", text.span(0, len(head)), hint)


def _one_typo(written: str, meant: str) -> bool:
    """Whether one character was changed, added or left out."""
    same = 0
    while same < min(len(written), len(meant)) and written[same] == meant[same]:
        same += 1
    a, b = written[same:], meant[same:]
    return a[1:] == b[1:] or a[1:] == b or a == b[1:]
