"""Tells a misspelt directive, which LLVM would ignore, from prose and from other prefixes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from goldtest.failure import Failure, Kind, Span
from goldtest.filecheck.lines import KINDS

_CANDIDATE = re.compile(
    r"(?<![\w-])(?P<word>[\w-]+)"
    rf"(?P<spaced>[ \t]+-?[ \t]*(?:{'|'.join(KINDS)})[-\d]*(?=[ \t]*:))?"
    r"(?P<modifier>[ \t]*\{[^:]{0,40}(?=:))?(?P<colon>[ \t]*:(?!:))?",
    re.ASCII,
)
_COMMENT_START = re.compile(r"(?:^\W*[^\w\s]|#|//|/\*|;)\s*$")
_PREFIX_FLAG = re.compile(r"-check-prefix(?:es)?[= ]+[\"']?([\w,-]+)")
_DIRECTIVE_SUFFIX = re.compile(rf"-(?:{'|'.join(KINDS)})(?:-\d+)?$")


def _is_typo(word: str, right: str) -> bool:
    """Whether one letter, dropped, added, changed or swapped with the next, makes `word` right."""
    if not word.isalpha():
        return False
    for i in range(max(len(word), len(right))):
        if word[i : i + 1] != right[i : i + 1]:
            rest = word[i + 1 :]
            swapped = rest[:1] + word[i : i + 1] + rest[1:]
            return right[i:] in (rest, swapped) or right[i + 1 :] in (rest, word[i:])
    return True


def _meant_suffix(tail: str) -> str | None:
    """The suffix that `tail` resembles; None if it may be part of another prefix."""
    words = re.findall(r"[A-Z]+|\d+", tail.upper())
    if not words:
        return ""
    if _is_typo(words[0], "LITERAL"):
        return "{LITERAL}"
    for kind in KINDS:
        abridged = len(words[0]) >= 3 and words[0] == re.sub("[AEIOU]", "", kind)
        if abridged or _is_typo(words[0], kind):
            if kind == "COUNT":
                return f"-COUNT-{words[-1] if words[-1].isdigit() else '<n>'}"
            return f"-{kind}"
    return None


def _resembles(head: str, prefix: str) -> bool:
    if head.upper() == prefix.upper():
        return True
    # Prefixes come in families, as ARCHA and ARCHB do, so the last letter may differ.
    sibling = prefix != "CHECK" and head.startswith(prefix[:-1])
    return len(prefix) >= 4 and head.isupper() and not sibling and _is_typo(head, prefix)


class Typos:
    def __init__(self, text: str, prefixes: Sequence[str], comment_prefixes: Sequence[str]) -> None:
        self.prefixes = sorted(prefixes, key=len, reverse=True)
        # A prefix that one of the file's own RUN lines selects is meant, however it is spelt.
        named = {name for names in _PREFIX_FLAG.findall(text) for name in names.split(",")}
        self.others = (named | set(comment_prefixes)) - set(prefixes)

    def find(self, text: str, place: Span) -> Failure | None:
        """The first near miss in `text`, a part of a line that holds no valid directive."""
        for found in _CANDIDATE.finditer(text):
            word = found["word"]
            if word in self.others or _DIRECTIVE_SUFFIX.sub("", word) in self.others:
                continue
            meant = self._meant(word + (found["spaced"] or ""))
            if meant is None or not self._is_attempt(found, meant):
                continue
            meant += "{LITERAL}" if found["modifier"] and "{" not in meant else ""
            span = replace(place, column=found.start() + 1, width=len(found[0]))
            message = f"'{found[0]}' is not a directive, so it would check nothing"
            hint = f"did you mean '{meant}:'? If it is a comment, put COM: before it"
            return Failure(Kind.MISTAKE, message, span, hint=hint)
        return None

    def _meant(self, word: str) -> str | None:
        for prefix in self.prefixes:
            for cut in (len(prefix), len(prefix) + 1, len(prefix) - 1):
                suffix = _meant_suffix(word[cut:])
                if suffix is not None and _resembles(word[:cut], prefix):
                    return prefix + suffix
        return None

    def _is_attempt(self, found: re.Match[str], meant: str) -> bool:
        """Whether the word stands as a directive would, and is not merely mentioned."""
        word, before, after = (
            found["word"],
            found.string[: found.start()],
            found.string[found.end() :],
        )
        opens_comment = bool(_COMMENT_START.search(before))
        # A bare `check:` at the start of a line is a label in many languages.
        leads = opens_comment or (not before.strip() and (word.isupper() or bool(after.strip())))
        if found["colon"]:
            return leads or (word.startswith(tuple(self.prefixes)) and word not in self.prefixes)
        # LLVM itself refuses a malformed count, wherever it stands.
        if any(word.startswith(f"{prefix}-COUNT-") for prefix in self.prefixes):
            return True
        # Without a colon, a short prefix such as A is as likely to be the start of a sentence.
        return leads and word == meant and len(word) >= 4
