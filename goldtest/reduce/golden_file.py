"""Writes a reproducer as a golden file that stands alone."""

from __future__ import annotations

import os
import textwrap
from pathlib import Path

from goldtest.failure import UsageError
from goldtest.plan.roles import INPUT_NAMES
from goldtest.reduce.directive_line import DirectiveLine
from goldtest.reduce.reproducer import Reproducer
from goldtest.syntax.python import names_read
from goldtest.update.new_file import comments, wrapping
from goldtest.update.writing import staging_path


def text_of(reproducer: Reproducer, comment: str = "") -> str:
    """The file's text: the comment, the directives, the helper code and the input."""
    heading = wrapping.directive("RUN", reproducer.steps, " |")
    heading += "".join(map(_directive, reproducer.directives))
    if comment:
        wrapper = textwrap.TextWrapper(98, break_long_words=False, break_on_hyphens=False)
        lines = [wrapper.fill(line) for line in comment.splitlines()]
        heading = comments.comment("\n".join(lines)) + "#\n" + heading
    return comments.without_coding_line(f"{heading}\n{python_of(reproducer)}")


def python_of(reproducer: Reproducer) -> str:
    """The helper code and the input, with a blank line around whatever is longer than a line."""
    pieces = [source.rstrip("\n") + "\n" for source in reproducer.code]
    if reproducer.module:
        readers = (at for at, piece in enumerate(pieces) if names_read(piece) & {*INPUT_NAMES})
        pieces.insert(next(readers, len(pieces)), reproducer.module)
    text = ""
    for previous, piece in zip(["", *pieces], pieces, strict=False):
        if previous and max(previous.count("\n"), piece.count("\n")) > 1:
            text += "\n"
        text += piece
    return text


def _directive(text: str) -> str:
    line = DirectiveLine.parse(text)
    if len(text) + 2 <= wrapping.WIDTH or line.results or not line.arguments:
        return f"# {text}\n"
    return wrapping.directive(line.name, list(map(str, line.arguments)), ",")


def write(path: Path, reproducer: Reproducer, comment: str = "") -> list[Path]:
    """Replaces a file in one step, after its stored constants. Gives those that are new.

    Raises UsageError.
    """
    new = [path.parent / name for name in reproducer.files if not (path.parent / name).exists()]
    for stored in new:
        replace_file(stored, reproducer.files[stored.name])
    replace_file(path, text_of(reproducer, comment).encode())
    return new


def replace_file(path: Path, content: bytes) -> None:
    """Writes a file so that it is whole at every moment. Raises UsageError."""
    staging = staging_path(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            staging.write_bytes(content)
            os.replace(staging, path)
        finally:
            staging.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}") from None
