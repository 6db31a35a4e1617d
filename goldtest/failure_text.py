"""Failures as lines of text, each with a role that a reporter may colour."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from goldtest.failure import Block, Failure, Kind, Span

Line = tuple[str, str]  # role, text

MAX_LINE = 2000
MAX_BLOCK_LINES = 400

# Control characters, line separators, bidirectional overrides and lone surrogates.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_CARETS = re.compile(r" *\^[ ^]*")
_DIFF_ROLES = {"+": "added", "-": "removed", "@": "hunk"}


def printable(text: str) -> str:
    """Spells out the characters that a terminal, a CI runner or an XML parser would act on."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text).replace("##[", "##\\[")


def inert(line: str) -> str:
    """A printable line that is no command either: a CI runner obeys `::` at any indentation."""
    line = printable(line)
    return line.replace("::", "\\::", 1) if line.lstrip().startswith("::") else line


def inert_text(text: str) -> str:
    return "\n".join(map(inert, text.split("\n")))


def cut(line: str) -> str:
    more = len(line) - MAX_LINE
    return f"{line[:MAX_LINE]} ... ({more} more characters)" if more > 0 else line


def shortened(text: str, limit: int | None) -> list[str]:
    """The lines of a text, less its middle if there are more than `limit`."""
    lines = text.rstrip("\n").split("\n")
    if limit is not None and len(lines) > limit:
        half = limit // 2
        lines[half:-half] = [f"... ({len(lines) - 2 * half} lines left out)"]
    return lines


def shown_path(file: str) -> str:
    """A path relative to the working directory if it lies inside it."""
    prefix = os.path.join(os.getcwd(), "")
    return file.removeprefix(prefix) if prefix != os.sep else file


def render_failure(failure: Failure) -> str:
    return "\n".join(text for _, text in failure_lines(failure))


def failure_lines(failure: Failure) -> list[Line]:
    return list(safe_lines(raw_failure_lines(failure)))


def block_lines(block: Block) -> list[Line]:
    """A block in full, however long."""
    return list(safe_lines(raw_block_lines(block, limit=None)))


def safe_lines(lines: Iterator[Line]) -> Iterator[Line]:
    for role, text in lines:
        for line in text.split("\n"):
            yield role, inert(line if role == "command" else cut(line))


def raw_failure_lines(failure: Failure) -> Iterator[Line]:
    span = failure.span
    place = f"{shown_path(span.file)}:{span.line}:{span.column}: " if span else ""
    message = failure.message.split("\n")
    if failure.kind is Kind.WARNING:
        yield "warning", f"{place}warning: {message[0]}"
    else:
        yield "message", place + message[0]
    if span and span.source:
        yield from _source_lines(span)
    if message[1:]:
        yield from raw_block_lines(Block("", "\n".join(message[1:])))
    for block in without_repeats(failure.blocks):
        yield from raw_block_lines(block)
    if failure.hint:
        yield "hint", f"hint: {failure.hint}"


def without_repeats(blocks: Sequence[Block]) -> Sequence[Block]:
    """Moves the carets of a mismatch's two sides into its diff, if that has their lines."""
    if [block.style for block in blocks] != ["marked", "marked", "diff"]:
        return blocks
    diff = blocks[2].text.split("\n")
    for side, sign in zip(blocks[:2], "-+", strict=True):
        lines = side.text.split("\n")
        marks = [index for index, line in enumerate(lines) if _CARETS.fullmatch(line)]
        if len(marks) != 1:
            continue  # A whole statement is marked, which the diff shows as well.
        marked, carets = lines[marks[0] - 1], lines[marks[0]]
        found = [
            i
            for i, line in enumerate(diff)
            if line[:1] == sign and line[1:].strip() == marked.strip()
        ]
        if len(found) == 1:
            shift = len(diff[found[0]].rstrip()) - len(marked.rstrip())
            diff.insert(found[0] + 1, " " * (carets.index("^") + shift) + carets.strip())
    if any(line.startswith("... and ") for line in diff):
        return blocks  # The diff is cut short, and the mismatch may lie beyond it.
    return [replace(blocks[2], text="\n".join(diff))]


def _source_lines(span: Span) -> Iterator[Line]:
    start = max(0, span.column - 200)
    source = span.source[start : span.column + 400].rstrip()
    at = span.column - 1 - start
    before = printable(source[:at].expandtabs(4))
    marked = printable(source[at : at + max(span.width, 1)].expandtabs(4))
    gutter = f"{span.line:>5} | "
    yield "source", gutter + source.expandtabs(4)
    carets = " " * (len(before) + max(0, at - len(source))) + "^" * max(len(marked), 1)
    yield "caret", "| ".rjust(len(gutter)) + carets


def raw_block_lines(block: Block, limit: int | None = MAX_BLOCK_LINES) -> Iterator[Line]:
    if block.title:
        yield "title", f"{block.title}:"
    for line in shortened(block.text, limit):
        role = "plain"
        if block.style == "diff" and _CARETS.fullmatch(line):
            role = "caret"
        elif block.style == "diff":
            role = _DIFF_ROLES.get(line[:1], "plain")
        elif block.style == "marked" and line.lstrip(" |").startswith("^"):
            role = "caret"
        yield role, f"  {line}".rstrip(" ")
