"""What a worker does for the audit: it judges records, so that a crash or a hang costs only one."""

from __future__ import annotations

import signal
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from goldtest.audit.answers import judge_answer
from goldtest.audit.calls import judge_call
from goldtest.audit.judgements import JUDGEMENTS, AuditRecord, Judgement, not_judged
from goldtest.process import channel
from goldtest.process.endings import Died, Limits, Raised, Returned, TimedOut
from goldtest.process.isolate import guarded
from goldtest.process.spool import Spool
from goldtest.tvmapi.watching.records import RecordedCall, SavedAnswer

#: The judge of each class of record.
JUDGES: Mapping[type, Callable[[Spool, Any], Judgement]] = {
    RecordedCall: judge_call,
    SavedAnswer: judge_answer,
}

# On a busy machine, a judge takes this many times its CPU time by the clock.
_CLOCK_FACTOR = 10


def judge_records(spool: Spool, records: Sequence[AuditRecord], seconds: float) -> None:
    """Appends a Judgement of each record to the spool, after at most `seconds` of CPU time."""
    log = spool.log(JUDGEMENTS)
    waiting = deque(records)

    def judge_the_rest() -> None:
        for record in waiting:
            signal.setitimer(signal.ITIMER_PROF, seconds)
            started = time.process_time()
            judgement = JUDGES[type(record)](spool, record)
            channel.tell(replace(judgement, seconds=time.process_time() - started))

    def note(judgement: Judgement) -> None:
        log.append((waiting.popleft().key, judgement))

    while waiting:
        ending = guarded(judge_the_rest, Limits(seconds * len(waiting) * _CLOCK_FACTOR), note)
        if waiting and not isinstance(ending, Returned):
            note(_of_ending(ending, seconds))


def _of_ending(ending: Raised | Died | TimedOut, seconds: float) -> Judgement:
    if isinstance(ending, Raised):
        return not_judged(f"goldtest failed: {ending.error}")
    if isinstance(ending, TimedOut) or ending.code == -signal.SIGPROF:
        return replace(not_judged("it takes longer than --timeout"), seconds=seconds)
    return not_judged(f"the judge's process {ending.how}")
