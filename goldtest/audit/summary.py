"""The audit's table, and its JSON."""

from __future__ import annotations

import json
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from goldtest.audit.judgements import AuditRecord, Judgement, Standing
from goldtest.bug import general_error
from goldtest.failure import UsageError
from goldtest.reduce.causes import Cause
from goldtest.tvmapi.watching.records import SavedAnswer

_REASONS_SHOWN = 3
_REASON_WIDTH = 110


class AuditTable:
    """Counts calls by pass. Reasons that differ only in names and numbers count as one."""

    def __init__(self, results: Iterable[tuple[AuditRecord, Judgement]]) -> None:
        self.totals: Counter[Standing] = Counter()
        self.answers: Counter[Standing] = Counter()
        self.rows: dict[str, Counter[Standing]] = defaultdict(Counter)
        self._reasons: dict[str, Counter[str]] = defaultdict(Counter)
        self._wordings: dict[str, str] = {}
        for record, judgement in results:
            self.totals[judgement.standing] += 1
            self.answers[judgement.standing] += isinstance(record, SavedAnswer)
            self.rows[record.name][judgement.standing] += 1
            if judgement.standing is Standing.NOT_JUDGED:
                kind = general_error(judgement.message)
                self._reasons[record.name][self._wordings.setdefault(kind, judgement.message)] += 1

    @property
    def judged(self) -> int:
        return self.totals.total() - self.totals[Standing.NOT_JUDGED]

    def shares(self) -> str:
        """How many of the calls were judged, and how many of the answers if there are any."""
        calls = self.totals - self.answers
        text = f"{_share(calls)} calls that change a module"
        return (
            f"{text}, and {_share(self.answers)} answers of TVM's arithmetic"
            if self.answers.total()
            else text
        )

    def lines(self) -> Iterator[str]:
        """A row for each pass, with the commonest reasons why its calls were not judged."""
        heading, last = "pass or primitive", "all"
        width = max(map(len, [heading, *self.rows]))

        def row(name: str, cells: Iterable[object]) -> str:
            columns = zip(cells, Standing, strict=True)
            return name.ljust(width) + "".join(f"{c:>{len(s.value) + 2}}" for c, s in columns)

        yield row(heading, (standing.value for standing in Standing))
        for name, counts in sorted(self.rows.items()):
            yield row(name, (counts[standing] or "." for standing in Standing))
            shown = self._reasons[name].most_common(_REASONS_SHOWN)
            for reason, count in shown:
                yield f"    {count} not judged: {textwrap.shorten(reason, _REASON_WIDTH)}"
            if others := counts[Standing.NOT_JUDGED] - sum(count for _, count in shown):
                yield f"    {others} not judged for other reasons, which --json has"
        yield row(last, (self.totals[standing] for standing in Standing))


def _share(counts: Counter[Standing]) -> str:
    return f"{counts.total() - counts[Standing.NOT_JUDGED]:,} of {counts.total():,}"


def write_json(
    path: str,
    heading: Mapping[str, object],
    results: Iterable[tuple[AuditRecord, Judgement]],
    files: Mapping[Cause, Path | None],
) -> None:
    """Writes the heading's fields, and then each call on a line of its own. Raises UsageError."""
    try:
        with open(path, "w", encoding="utf-8") as file:
            file.write(json.dumps(heading).removesuffix("}") + ', "calls": [')
            for number, (record, judgement) in enumerate(results):
                golden = judgement.cause and files.get(judgement.cause)
                call = {
                    "name": record.name,
                    "place": record.place,
                    "verdict": judgement.standing.value,
                    "message": judgement.message,
                    "function": judgement.function or None,
                    "file": golden and str(golden),
                    "seconds": round(judgement.seconds, 3),
                }
                file.write(f"{',' if number else ''}\n{json.dumps(call)}")
            file.write("\n]}\n")
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
