"""The file that `goldtest reduce` keeps its best reproducer in."""

from __future__ import annotations

from pathlib import Path

from goldtest.reduce import golden_file
from goldtest.reduce.reduction import Reduced
from goldtest.result import Result


class OutputFile:
    """`best` is what the file holds; None until it is first written."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.best: Reduced | None = None
        self._own_constants: list[Path] = []

    def keep(self, reduced: Reduced, origin: str) -> None:
        """Writes a reproducer, and removes the constants that only earlier ones needed."""
        comment = f"{summary(reduced.result)}\nReduced from {origin}."
        self.best = reduced
        self._own_constants += golden_file.write(self.path, reduced.reproducer, comment)
        for stored in self._own_constants[:]:
            if stored.name not in reduced.reproducer.files:
                stored.unlink(missing_ok=True)
                self._own_constants.remove(stored)

    def discard(self) -> None:
        """Removes all that has been written."""
        if self.best:
            for path in (self.path, *self._own_constants):
                path.unlink(missing_ok=True)


def summary(result: Result) -> str:
    """One sentence on how a test fails."""
    first = next((each for each in result.failures if each.is_reducible), result.failures[0])
    message = first.message.partition("\n")[0].rstrip(".:")
    if result.step and result.step not in message:
        return f"After {result.step}, {message}."
    is_word = message.partition(" ")[0].isalpha() and not message.startswith(result.step or "\n")
    return f"{message[0].upper() if is_word else message[0]}{message[1:]}."
