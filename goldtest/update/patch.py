"""An update as a patch that `git apply` takes."""

from __future__ import annotations

import base64
import difflib
import hashlib
import os
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from goldtest.update.edits import Document, Edit

_Opcode = tuple[Any, int, int, int, int]


def of_text(path: Path, document: Document, edits: Sequence[Edit]) -> bytes:
    """The patch that makes these edits to a file."""
    old, new = _split(document.data), _split(document.edited(edits))
    matcher = difflib.SequenceMatcher(None, old, new)
    if len(old) == len(document.raw) and document.data.endswith(b"\n"):
        # Matching a whole file of similar cases would take quadratic time.
        matcher.opcodes = list(_opcodes(old, new, sorted(edits)))  # type: ignore[attr-defined]
    parts = [_header(path), b"--- %s\n+++ %s\n" % (_name("a", path), _name("b", path))]
    for hunk in matcher.get_grouped_opcodes():
        ranges = (_range(hunk[0][1], hunk[-1][2]), _range(hunk[0][3], hunk[-1][4]))
        parts.append(b"@@ -%s +%s @@\n" % ranges)
        for tag, old_start, old_end, new_start, new_end in hunk:
            parts += [_line(b" " if tag == "equal" else b"-", x) for x in old[old_start:old_end]]
            parts += [_line(b"+", x) for x in new[new_start:new_end] if tag != "equal"]
    return b"".join(parts)


def of_binary(path: Path, new: bytes | None) -> bytes:
    """Creates, replaces or, where `new` is None, deletes a file."""
    old = path.read_bytes() if path.exists() else None
    mode = b""
    if old is None or new is None:
        mode = b"%s file mode 100644\n" % (b"new" if old is None else b"deleted")
    index = b"index %s..%s\n" % (_blob_id(old), _blob_id(new))
    return _header(path) + mode + index + b"GIT binary patch\n" + _literal(new) + _literal(old)


def _opcodes(old: list[bytes], new: list[bytes], edits: Sequence[Edit]) -> Iterator[_Opcode]:
    found: list[_Opcode] = []
    done = shift = 0
    for edit in [*edits, Edit(len(old), len(old), ())]:
        found.append(("equal", done, edit.start, done + shift, edit.start + shift))
        at, to = edit.start, edit.start + shift
        inner = difflib.SequenceMatcher(None, old[at : edit.end], new[to : to + len(edit.lines)])
        found += [(t, a + at, b + at, c + to, d + to) for t, a, b, c, d in inner.get_opcodes()]
        done, shift = edit.end, shift + len(edit.lines) - (edit.end - at)
    merged: list[_Opcode] = []
    for code in (code for code in found if code[1] < code[2] or code[3] < code[4]):
        if merged and code[0] == merged[-1][0] == "equal":
            merged[-1] = ("equal", merged[-1][1], code[2], merged[-1][3], code[4])
        else:
            merged.append(code)
    return iter(merged)


def _split(data: bytes) -> list[bytes]:
    *lines, rest = data.split(b"\n")
    pieces = [line + b"\n" for line in lines]
    if rest:
        pieces.append(rest)
    return pieces


def _line(sign: bytes, line: bytes) -> bytes:
    return sign + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")


def _range(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + (end > start), end - start)


def _header(path: Path) -> bytes:
    return b"diff --git %s %s\n" % (_name("a", path), _name("b", path))


def _name(side: str, path: Path) -> bytes:
    """git reads a patch's paths from the top of the repository, or else from where it runs."""
    real = path.resolve()
    top = next((folder for folder in real.parents if (folder / ".git").exists()), Path.cwd())
    base = top if real.is_relative_to(top) else real.parent
    name = os.fsencode(f"{side}/{real.relative_to(base).as_posix()}")
    quoted = b"".join(
        b"%c" % c if 32 <= c < 127 and c not in b'"\\' else b"\\%03o" % c for c in name
    )
    return name if quoted == name and b" " not in name else b'"%s"' % quoted


def _blob_id(data: bytes | None) -> bytes:
    if data is None:
        return b"0" * 40
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest().encode()


def _literal(data: bytes | None) -> bytes:
    packed = zlib.compress(data or b"")
    lines = [b"literal %d\n" % len(data or b"")]
    for at in range(0, len(packed), 52):
        chunk = packed[at : at + 52]
        size = ord("A") + len(chunk) - 1 if len(chunk) <= 26 else ord("a") + len(chunk) - 27
        lines.append(b"%c%s\n" % (size, base64.b85encode(chunk, pad=True)))
    return b"".join(lines) + b"\n"
