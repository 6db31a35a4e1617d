"""What writes a module as the source of a golden."""

from __future__ import annotations

import re
from collections.abc import Sequence

from goldtest.tvmapi.compare.equality import Mismatch
from goldtest.tvmapi.ir.errors import ScriptError
from goldtest.tvmapi.ir.modules import print_module
from goldtest.tvmapi.printing.constants import ConstantWriter
from goldtest.tvmapi.types import Module


class Speller:
    """Writes a module as TVM prints it. A subclass may learn from what does not parse back."""

    #: The ways to write it, from the most readable on.
    styles: Sequence[object] = (None,)

    def __init__(self, mod: Module) -> None:
        self.mod = mod

    def spell(self, name: str, style: object, writer: ConstantWriter) -> str:
        """The source of a class called `name`."""
        return without_comments(print_module(self.mod, name=name))

    def learn_from_error(self, source: str, error: ScriptError) -> bool:
        """Returns whether the next attempt will differ."""
        return False

    def learn_from_mismatch(self, found: Mismatch, writer: ConstantWriter) -> bool:
        """Returns whether the next attempt will differ."""
        return False


def without_comments(source: str) -> str:
    return re.sub(r"^ *#.*\n", "", source, flags=re.M).rstrip("\n") + "\n"
