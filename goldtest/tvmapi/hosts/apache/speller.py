"""Writes goldens around the faults of apache-tvm's printer and parser."""

from __future__ import annotations

from collections.abc import Collection

from goldtest.tvmapi.compare.equality import Mismatch
from goldtest.tvmapi.hosts.apache import respell, retry
from goldtest.tvmapi.ir.errors import ScriptError
from goldtest.tvmapi.printing.constants import ConstantWriter
from goldtest.tvmapi.printing.spellers import Speller
from goldtest.tvmapi.types import Module

_SIZES_ABOVE = "sizes declared above the module"
_NO_SUGAR = "no syntax sugar"


class Respeller(Speller):
    """Adds a workaround after each failure."""

    styles = (None, _SIZES_ABOVE, _NO_SUGAR)

    def __init__(self, mod: Module, taken: Collection[str]) -> None:
        super().__init__(mod)
        self._taken = taken
        self._workarounds = respell.Workarounds()

    def spell(self, name: str, style: object, writer: ConstantWriter) -> str:
        return respell.spell(
            self.mod,
            name,
            writer,
            self._workarounds,
            taken=self._taken,
            sugar=style != _NO_SUGAR,
            inner_sizes=style != _SIZES_ABOVE,
        )

    def learn_from_error(self, source: str, error: ScriptError) -> bool:
        return retry.from_error(self._workarounds, self.mod, source, error)

    def learn_from_mismatch(self, found: Mismatch, writer: ConstantWriter) -> bool:
        return retry.from_mismatch(self._workarounds, found, writer)
