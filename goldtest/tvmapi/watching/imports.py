"""Puts hooks into TVM's Python modules as they are imported, before others bind their names."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from goldtest.process.spool import Spool
from goldtest.tvmapi.watching import answers
from goldtest.tvmapi.watching.factories import FactoryWatcher
from goldtest.tvmapi.watching.journal import Journal, is_tvms
from goldtest.tvmapi.watching.passes import PassWatcher
from goldtest.tvmapi.watching.schedules import PrimitiveWatcher
from goldtest.tvms import ARITHMETIC_NAMES

_PASS = "ir.transform"
_SCHEDULE = "s_tir.schedule.schedule"


def watch(spool: Spool) -> None:
    """From now on, records what the TVM that this process imports does to modules."""
    sys.meta_path.insert(0, _ImportWatcher(spool))


class _ImportWatcher:
    """A finder that leaves the finding to the others."""

    def __init__(self, spool: Spool) -> None:
        self._journal = Journal(spool)
        self._factories = FactoryWatcher(spool)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        is_arithmetic = name.partition(".")[2] in ARITHMETIC_NAMES
        if not is_tvms(name) or not (
            "transform" in name or name.endswith(_SCHEDULE) or is_arithmetic
        ):
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (each.find_spec(name, path, target) for each in others)), None)
        if spec is None or spec.loader is None:
            return spec
        loader: Any = spec.loader

        def execute(module: ModuleType) -> None:
            del loader.exec_module
            loader.exec_module(module)
            self._hook(module)

        loader.exec_module = execute
        return spec

    def _hook(self, module: ModuleType) -> None:
        within = module.__name__.partition(".")[2]
        if within == _SCHEDULE:
            PrimitiveWatcher(self._journal).watch(module)
        elif within in ARITHMETIC_NAMES:
            answers.watch(module, self._journal.spool)
        else:
            self._factories.watch(module)
        if within == _PASS:
            PassWatcher(module, self._journal, self._factories).watch()
