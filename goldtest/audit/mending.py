"""A schedule may pass through faulty states, as when it binds threads to a stage in two steps.

So a primitive is wrong only if the last module of its schedule is wrong too.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from goldtest.audit.judgements import AuditRecord, Judgement, Standing, not_judged
from goldtest.tvmapi.watching.records import RecordedCall


def sequels(results: Iterable[tuple[AuditRecord, Judgement]]) -> dict[str, RecordedCall]:
    """By the key of each wrong primitive that others follow: a call from its input to their end."""
    # The wrong calls, by the module that has last been made of their output.
    open_calls: dict[str, dict[str, RecordedCall]] = defaultdict(dict)
    for call, judgement in results:
        if isinstance(call, RecordedCall) and call.is_primitive:
            if call.before in open_calls:
                open_calls[call.after] |= open_calls.pop(call.before)
            if judgement.standing is Standing.WRONG:
                open_calls[call.after][call.key] = call
    return {
        key: replace(call, after=last)
        for last, calls in open_calls.items()
        for key, call in calls.items()
        if last != call.after
    }


def in_the_end(own: Judgement, of_sequel: Judgement | None) -> Judgement:
    """What is said of a wrong call, given the judgement of its sequel."""
    if of_sequel is not None and of_sequel.standing is Standing.WRONG:
        return own
    is_mended = of_sequel is not None and of_sequel.standing is not Standing.NOT_JUDGED
    reason = f"its output is faulty, which later primitives {'mend' if is_mended else 'may mend'}"
    return replace(not_judged(reason, own.function), seconds=own.seconds)
