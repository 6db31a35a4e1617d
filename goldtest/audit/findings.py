"""Groups the wrong calls by cause, and has a golden file written for each."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from goldtest.audit.judgements import AuditRecord, Judgement, not_judged
from goldtest.failure_text import shown_path
from goldtest.process.endings import Returned
from goldtest.process.spool import Spool
from goldtest.reduce.causes import Cause, Effect
from goldtest.reduce.filing import Filer, FindingDraft, file_name
from goldtest.workers.protocol import Task
from goldtest.workers.tasks import TaskPool

Judged = tuple[AuditRecord, Judgement]

_EXAMPLES_PER_CAUSE = 3
# The functions of drafts.py, from the best file to the surest. Only the first two run the call.
_RERUNS = ("rerun_on_parts", "rerun")
_RECORDINGS = ("printed", "stored")
_NOT_RERUN = "\nThe call could not be repeated here, so the step only returns what it made then."


def file_findings(
    results: Iterable[Judged], spool: Spool, pool: TaskPool, filer: Filer
) -> dict[Cause, Path | None]:
    """Gives each cause's file, or None if no file shows it."""
    counts: Counter[Cause] = Counter()
    examples: dict[Cause, dict[str, Judged]] = defaultdict(dict)
    for record, judgement in results:
        if cause := judgement.cause:
            counts[cause] += 1
            if len(examples[cause]) < _EXAMPLES_PER_CAUSE:
                examples[cause].setdefault(record.key, (record, judgement))
    files = {}
    for cause, count in counts.items():
        calls = list(examples[cause].values())
        share = f"{count} {'call, ' if count == 1 else 'calls, first '}{_at(calls[0][0])}"
        drafts = _answer_drafts if cause.effect is Effect.ANSWER else _drafts
        files[cause] = filer.file(cause, share, drafts(cause, calls, spool, pool))
    return files


def confirmed(results: Iterable[Judged], files: Mapping[Cause, Path | None]) -> Iterator[Judged]:
    """The results, in which a call is wrong only if a golden file shows its cause."""
    for record, judgement in results:
        if judgement.cause is not None and files[judgement.cause] is None:
            reason = f"no golden file shows what was seen: {judgement.message}"
            yield record, not_judged(reason, judgement.function)
        else:
            yield record, judgement


def _at(record: AuditRecord) -> str:
    return f"at {shown_path(record.place)}" if record.place else "in a library"


def _answer_drafts(
    cause: Cause, examples: Sequence[Judged], spool: Spool, pool: TaskPool
) -> Iterator[FindingDraft]:
    for record, _ in examples:
        ending = pool.submit(Task("goldtest.audit.answers:asked_again", (spool, record))).result()
        if isinstance(ending, Returned):
            comment = f"{cause}.\nFound by goldtest audit, {_at(record)}."
            yield FindingDraft(ending.value, comment, is_reducible=False)


def _drafts(
    cause: Cause, examples: Sequence[Judged], spool: Spool, pool: TaskPool
) -> Iterator[FindingDraft]:
    stem = file_name(cause).removesuffix(".py")
    for forms in (_RERUNS, _RECORDINGS):
        for record, judgement in examples:
            comment = f"{cause}.\nFound by goldtest audit, {_at(record)}."
            comment += "" if forms is _RERUNS else _NOT_RERUN
            for form in forms:
                task = Task(f"goldtest.audit.drafts:{form}", (spool, record, judgement, stem))
                ending = pool.submit(task).result()
                if not isinstance(ending, Returned):
                    continue
                for reproducer in ending.value:
                    yield FindingDraft(reproducer, comment, is_reducible=forms is _RERUNS)
