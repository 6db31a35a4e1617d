"""Reads a file's bytes as Python would, and finds its comments."""

from __future__ import annotations

import hashlib
import io
import itertools
import os
import re
import tokenize
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from goldtest.failure import Mistake, Span, mistake
from goldtest.syntax.nodes import Source

MAX_FILE_BYTES = 64 * 2**20
# A comment in a file's first two lines that holds `coding=` or `coding:` names its encoding.
CODING_LINE = re.compile(
    r"(?P<above>[ \t\f]*(?:#[^\r\n]*)?(?:\r\n?|\n))??"
    r"(?P<line>[ \t\f]*#[^\r\n]*?(?P<naming>coding[:=][ \t]*[-\w.]+)[^\r\n]*)",
    re.ASCII,
)
_SMART_QUOTES = "\u2018\u2019\u201c\u201d\u201e"

# Python's own tokenizer stops at the first fault, and one case's fault must spare the others.
_LEXEME = re.compile(
    r"""
      (?P<comment>\#[^\n]*)
    | \"\"\"[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*\"\"\"
    | '''[^'\\]*(?:(?:\\.|'(?!''))[^'\\]*)*'''
    | "[^"\\\n]*(?:\\.[^"\\\n]*)*"
    | '[^'\\\n]*(?:\\.[^'\\\n]*)*'
    | (?P<conflict>(?<![^\n])(?:<{7}|>{7})[ ])
    """,
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True)
class Comment:
    """`text` follows the `#`, and starts at `span`. A `trailing` comment follows code."""

    text: str
    span: Span
    trailing: bool


def read(path: str) -> Source:
    """Raises Mistake if the file cannot be read as Python source."""
    try:
        if os.path.getsize(path) > MAX_FILE_BYTES:
            limit = f"the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB"
            raise mistake(limit, Span(path, 1), "split it into several files")
        with open(path, "rb") as file:
            return decode(path, file.read())
    except OSError as error:
        raise mistake(f"cannot read the file: {error.strerror}", Span(path, 1)) from None


def decode(path: str, data: bytes) -> Source:
    """Decodes a file's bytes. Raises Mistake."""
    if data[:2] in (b"\xff\xfe", b"\xfe\xff") or b"\0" in data[:4]:
        raise mistake("the file is saved as UTF-16 or UTF-32", Span(path, 1), "save it as UTF-8")
    if b"\0" in data:
        line = data.count(b"\n", 0, data.index(b"\0")) + 1
        raise mistake("the file holds a NUL byte, so it is not Python source", Span(path, line))
    hint = "save the file as UTF-8, or name its encoding in a `# coding:` line"
    try:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
        text = data.decode(encoding)
    except (SyntaxError, LookupError, UnicodeError) as error:
        declared = CODING_LINE.match(data.decode("utf-8-sig", "replace"))
        if declared and not declared["naming"].lower().endswith(("utf-8", "utf8")):
            raise _wrong_coding_line(path, declared, str(error)) from None
        if not isinstance(error, UnicodeDecodeError):
            raise mistake(f"cannot decode the file: {error}", Span(path, 1), hint) from None
        span = Span(path, data.count(b"\n", 0, error.start) + 1)
        byte = error.object[error.start]
        raise mistake(f"the byte {byte:#x} is not valid {error.encoding}", span, hint) from None
    if not CODING_LINE.match(text) and (declared := CODING_LINE.match(data.decode("latin-1"))):
        raise _wrong_coding_line(path, declared, "it garbles this very line")
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return Source(path, text, encoding, hashlib.sha256(data).hexdigest())


def _wrong_coding_line(path: str, declared: re.Match[str], why: str) -> Mistake:
    line = 2 if declared["above"] else 1
    start, end = (at - declared.start("line") for at in declared.span("naming"))
    span = Span(path, line, start + 1, end - start, declared["line"])
    message = f"Python takes this line to name the file's encoding, and cannot decode it so: {why}"
    return mistake(message, span, "if it is not meant to, move it down to line 3 or below")


def comments(source: Source, lines: list[str], restarts: Sequence[int] = ()) -> Iterator[Comment]:
    """Every comment outside a string. No string reaches into a line of `restarts`.

    Raises Mistake at a merge conflict marker.
    """
    text = source.text
    cuts = [0, *(sum(map(len, lines[: at - 1])) + at - 1 for at in sorted(restarts)), len(text)]
    parts = (_LEXEME.finditer(text, start, end) for start, end in itertools.pairwise(cuts))
    number, counted = 1, 0
    for found in itertools.chain.from_iterable(parts):
        if found.lastgroup is None:
            continue
        start = found.start()
        number += text.count("\n", counted, start)
        counted = start
        line = lines[number - 1]
        if found.lastgroup == "conflict":
            span = Span(source.path, number, 1, 7, line)
            raise mistake("the file has a merge conflict marker", span, "finish the merge")
        column = len(line) - len(found[0])
        span = Span(source.path, number, column + 2, 0, line)
        yield Comment(found[0][1:], span, trailing=bool(line[:column].strip()))


def first_odd_character(text: str) -> str | None:
    """Names the first character that `odd_character` objects to, if any."""
    return next(filter(None, map(odd_character, text)), None)


def odd_character(character: str) -> str | None:
    """Names a character that an editor or a web page puts in place of a plain one."""
    if character in _SMART_QUOTES:
        return f"a smart quote ({character})"
    if character not in "\t\n" and unicodedata.category(character) == "Cc":
        return f"a control character (U+{ord(character):04X})"
    if not character.isascii() and unicodedata.category(character) in ("Zs", "Zl", "Zp", "Cf"):
        name = unicodedata.name(character, "invisible character").lower()
        return f"a {name} (U+{ord(character):04X})"
    return None
