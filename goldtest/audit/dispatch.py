"""Hands a program's records to the workers as they come, and collects what those say."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import Future
from typing import Any

from goldtest.audit import mending
from goldtest.audit.judgements import JUDGEMENTS, AuditRecord, Judgement, not_judged
from goldtest.failure import UsageError
from goldtest.process.endings import NO_LIMITS, Ending, Raised, Returned
from goldtest.process.spool import LogReader, Spool
from goldtest.tvmapi.watching.records import CALLS
from goldtest.workers.protocol import Task
from goldtest.workers.tasks import TaskPool

# Calls in a row share modules, so a worker is given several.
_MOST_IN_A_BATCH = 32


class Dispatcher:
    """Judges each distinct record once, for at most `seconds`, unless `skipped` has its name.

    The records stay in the spool, and only their keys and judgements are held.
    """

    def __init__(
        self, spool: Spool, pool: TaskPool, jobs: int, seconds: float, skipped: Collection[str]
    ) -> None:
        self._spool = spool
        self._pool = pool
        self._jobs = jobs
        self._seconds = seconds
        self._skipped = skipped
        self._to_count = LogReader(spool.log(CALLS))
        self._to_judge = LogReader(spool.log(CALLS))
        self._answers = LogReader(spool.log(JUDGEMENTS))
        self._keys: set[str] = set()
        self._unsent: set[str] = set()
        self._judgements: dict[str, Judgement] = {}
        self._sequels: Mapping[str, AuditRecord] = {}
        self._running: list[Future[Ending[Any]]] = []

    @property
    def progress(self) -> tuple[int, int]:
        """How many distinct records have been judged, and how many there are."""
        return len(self._judgements), len(self._keys)

    def advance(self) -> bool:
        """Keeps the workers busy, and says whether any are. Raises UsageError if one fails."""
        for future in [each for each in self._running if each.done()]:
            self._running.remove(future)
            _require_returned(future.result())
        for record in self._to_count:
            if record.key not in self._keys and not self._is_skipped(record):
                self._keys.add(record.key)
                self._unsent.add(record.key)
        while self._unsent and len(self._running) < self._jobs:
            size = min(_MOST_IN_A_BATCH, math.ceil(len(self._unsent) / self._jobs / 2))
            batch = list(itertools.islice(self._next_unsent(), size))
            self._running.append(self._pool.submit(self._task(batch)))
        self._judgements.update(self._answers)
        return bool(self._running)

    def settle(self, pool: TaskPool) -> None:
        """Judges what later primitives have made of each wrong one. Call it once, at the end."""
        self._judgements.update(self._answers)
        self._sequels = mending.sequels(self.results())
        for future in [pool.submit(self._task([call])) for call in self._sequels.values()]:
            _require_returned(future.result())
        self._judgements.update(self._answers)

    def results(self) -> Iterator[tuple[AuditRecord, Judgement]]:
        """Every record in the program's order, with what is known of it by now."""
        for record in LogReader(self._spool.log(CALLS)):
            reason = "--skip names it" if self._is_skipped(record) else "the audit was interrupted"
            judgement = self._judgements.get(record.key) or not_judged(reason)
            if sequel := self._sequels.get(record.key):
                judgement = mending.in_the_end(judgement, self._judgements.get(sequel.key))
            yield record, judgement

    def _task(self, records: list[AuditRecord]) -> Task:
        arguments = self._spool, records, self._seconds
        return Task("goldtest.audit.tasks:judge_records", arguments, NO_LIMITS)

    def _next_unsent(self) -> Iterator[AuditRecord]:
        for record in self._to_judge:
            if record.key in self._unsent:
                self._unsent.remove(record.key)
                yield record

    def _is_skipped(self, record: AuditRecord) -> bool:
        return record.name in self._skipped or record.name.rpartition(".")[2] in self._skipped


def _require_returned(ending: Ending[Any]) -> None:
    if not isinstance(ending, Returned):
        reason = ending.traceback if isinstance(ending, Raised) else ending.failure.message
        raise UsageError(f"a worker of the audit failed: {reason}")
