"""A module, the steps to apply to it and the check that then fails, all as text."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from goldtest.frontends.formats import ONNX_TEXT
from goldtest.plan.roles import INPUT_NAMES
from goldtest.syntax.python import names_bound, names_read

_WORD = re.compile(r"[^\W\d]\w*")


@dataclass(frozen=True)
class Reproducer:
    """The parts of a golden file with one test.

    `module` is TVMScript or an ONNX model's text, and binds `before` or `Before`; it is empty if
    `code` makes the input.
    `steps` are as RUN writes them, and `directives` are the other lines, such as `EXEC: llvm`.
    `code` holds top-level Python statements. `files` are the module's stored constants.
    """

    module: str
    steps: tuple[str, ...] = ()
    directives: tuple[str, ...] = ()
    code: tuple[str, ...] = ()
    files: Mapping[str, bytes] = field(default_factory=dict, compare=False, repr=False)

    @property
    def is_onnx(self) -> bool:
        return self.module.startswith(ONNX_TEXT)

    @property
    def lines_of_ir(self) -> int:
        return sum(1 for line in self.module.splitlines() if line.strip())

    def unneeded_code(self) -> list[int]:
        """The positions in `code` that the steps, the directives and the input do not name.

        Such a statement may still matter through a side effect.
        """
        needed = words([*self.steps, *self.directives, self.module])
        if not self.module:
            needed.update(INPUT_NAMES)
        left = dict(enumerate(self.code))
        while found := [at for at, source in left.items() if names_bound(source) & needed]:
            for position in found:
                needed |= names_read(left.pop(position))
        return list(left)


def schedule_function(name: str, lines: Sequence[str]) -> str:
    """The source of a function of `sch`, for the step `schedule(name)`."""
    body = textwrap.indent("\n".join(lines) or "pass", "    ")
    return f"def {name}(sch):\n{body}\n"


def words(texts: Iterable[str]) -> set[str]:
    """Everything in the texts that could be a name."""
    return {word for text in texts for word in _WORD.findall(text)}
