"""Puts hooks into TVM's Python modules as they are imported, before others bind their names."""

from __future__ import annotations

import sys
from types import ModuleType

from goldtest.process.spool import Spool
from goldtest.tvmapi.import_hooks import AfterImport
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
    sys.meta_path.insert(0, AfterImport(_is_watched, _ImportWatcher(spool).hook))


def _is_watched(name: str) -> bool:
    is_arithmetic = name.partition(".")[2] in ARITHMETIC_NAMES
    return is_tvms(name) and ("transform" in name or name.endswith(_SCHEDULE) or is_arithmetic)


class _ImportWatcher:
    """Gives each module the hooks that it needs."""

    def __init__(self, spool: Spool) -> None:
        self._journal = Journal(spool)
        self._factories = FactoryWatcher(spool)

    def hook(self, module: ModuleType) -> None:
        within = module.__name__.partition(".")[2]
        if within == _SCHEDULE:
            PrimitiveWatcher(self._journal).watch(module)
        elif within in ARITHMETIC_NAMES:
            answers.watch(module, self._journal.spool)
        else:
            self._factories.watch(module)
        if within == _PASS:
            PassWatcher(module, self._journal, self._factories).watch()
