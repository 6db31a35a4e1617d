"""Says what became of each test."""

from __future__ import annotations

import dataclasses
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from goldtest.importer.draft_files import DraftFile
from goldtest.importer.model import SYMBOL_IGNORED, TRACE_AS_JSON, Reason, Recorded

# Most schedule tests have these notes, so the terminal only counts them.
_USUAL = (SYMBOL_IGNORED, TRACE_AS_JSON)
_ALLOWED = {
    "ill_formed": "ALLOW: ill_formed, since its IR does not pass goldtest's built-in check",
    "mutation": "ALLOW: mutation, since a pass changes the module that it is given",
}


@dataclass
class Entry:
    """What became of one test.

    `reasons` are for the test's checks that have no case; `notes` are about those that do.
    """

    test: str
    compares: bool
    schedules: bool
    cases: list[str] = field(default_factory=list)
    reasons: list[Reason] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def status(self) -> str:
        return "left out" if not self.cases else "partial" if self.reasons else "imported"


def entries(records: Sequence[Recorded], files: Sequence[DraftFile], folder: Path) -> list[Entry]:
    """One entry for each recorded test, with its cases or why it has none."""
    found = {
        r.test: Entry(r.test, r.compares, r.schedules, reasons=list(r.reasons)) for r in records
    }
    for file in files:
        for draft, reason in file.refused:
            found[draft.test].reasons.append(reason)
        for case in file.cases:
            for draft in (draft for row in case.rows for draft in row):
                found[draft.test].cases.append(f"{folder / file.path}::{case.name}")
                found[draft.test].notes += draft.notes
                found[draft.test].notes += [_ALLOWED[w] for w in draft.allow if w in _ALLOWED]
    for entry in found.values():
        entry.cases = list(dict.fromkeys(entry.cases))
        entry.reasons = list(dict.fromkeys(entry.reasons))
        entry.notes = list(dict.fromkeys(entry.notes))
    return list(found.values())


def lines(every: Sequence[Entry], folder: Path) -> Iterator[str]:
    """The summary of an import, for the terminal."""
    left = [entry for entry in every if not entry.cases]
    for text, count in Counter(entry.reasons[0].text for entry in left).most_common():
        yield f"Left out, because {text} ({count}):"
        for entry in (entry for entry in left if entry.reasons[0].text == text):
            yield f"  {entry.test}"
            if detail := entry.reasons[0].detail:
                yield f"      {detail}"
            yield from (f"      also, {_worded(reason)}" for reason in entry.reasons[1:])
        yield ""
    noted = [entry for entry in every if entry.cases and (entry.reasons or entry.notes)]
    if noted:
        yield f"Imported with a difference ({len(noted)}):"
        for note in _USUAL:
            if count := sum(note in entry.notes for entry in noted):
                yield f"  in {_count(count, 'test')}, {note}"
        for entry in noted:
            notes = [note for note in entry.notes if note not in _USUAL]
            if not notes and not entry.reasons:
                continue
            yield f"  {entry.test}"
            yield from (f"      one check is left out, because {_worded(r)}" for r in entry.reasons)
            yield from (f"      {note}" for note in notes)
        yield ""
    cases = {case for entry in every for case in entry.cases}
    files = {case.rpartition("::")[0] for case in cases}
    yield (
        f"{len(every) - len(left)} of {_count(len(every), 'test')} imported"
        f" ({len(noted)} with a difference), {len(left)} left out"
    )
    if cases:
        where = f"{_count(len(files), 'file')} in {folder}"
        yield f"{_count(len(cases), 'case')} run and written to {where}"


def _worded(reason: Reason) -> str:
    return f"{reason.text} ({reason.detail})" if reason.detail else reason.text


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def as_json(every: Sequence[Entry]) -> str:
    """The entries, as `goldtest import --json` writes them."""
    tests = [{**dataclasses.asdict(entry), "status": entry.status} for entry in every]
    return json.dumps({"version": 1, "tests": tests}, indent=1) + "\n"
