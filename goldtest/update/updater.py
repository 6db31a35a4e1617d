"""Takes the results of an update's run, changes the files, and revises the results."""

from __future__ import annotations

import difflib
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from goldtest import grouping
from goldtest.failure import Block, Failure, Kind, Mistake
from goldtest.failure_text import shown_path
from goldtest.grouping import Group
from goldtest.plan import planner
from goldtest.plan.model import Options, Unit
from goldtest.result import (
    NewCheckLines,
    NewGolden,
    NewSnapshots,
    NewTextGolden,
    Report,
    Result,
    Status,
)
from goldtest.syntax import source
from goldtest.update import decide, docstrings, orphans, patch, remarks, revise, writing
from goldtest.update.decide import Change
from goldtest.update.edits import Document, Edit, edits_for
from goldtest.update.writing import Refused

# Takes a change's title and preview, and the group of changes like it if that is common.
Approver = Callable[[str, Block, Group | None], bool]


def options_for_update(options: Options) -> Options:
    """Every target that can run has its say, since any of them may show a miscompile."""
    return replace(options, update=True, targets=())


@dataclass
class Updater:
    """Decides which proposals to write, and writes them.

    `everything` holds all the units of the files, and `chosen` the ids that filters left.

    A `dry_run` gathers a patch and writes nothing. `approve` is asked about each change.
    `remarks` end up holding what a user is to be told, besides the results.
    """

    everything: Sequence[Unit]
    chosen: Collection[str]
    dry_run: bool = False
    approve: Approver | None = None
    remarks: list[str] = field(default_factory=list)
    patch: bytearray = field(default_factory=bytearray)
    _groups: dict[str, Group] = field(default_factory=dict)
    _updates: dict[str, str] = field(default_factory=dict)
    _changed: set[str] = field(default_factory=set)
    _folders: dict[Path, orphans.Folder] = field(default_factory=dict)

    def apply(self, report: Report) -> Report:
        """The report as it stands once the files are written."""
        results = {result.id: result for result in report.results}
        files: dict[str, list[Unit]] = defaultdict(list)
        for unit in self.everything:
            files[unit.source.path].append(unit)
        for group in grouping.groups(
            r for r in report.results if r.proposals and r.id in self.chosen
        ):
            if group.is_common:
                self._groups.update((result.id, group) for result in group.results)
        interrupted = report.interrupted
        try:
            for units in files.values():
                if units[0].source.digest and not interrupted:
                    self._file(units, results)
        except KeyboardInterrupt:
            interrupted = True
        self.remarks[:0] = remarks.of_updates(self._updates, results)
        for folder in self._folders.values():
            self.remarks += [
                _unused(path, "its golden file is gone") for path in folder.ownerless()
            ]
        for result in results.values():
            # A snapshot that was not stored has been compared with nothing.
            unstored = any(isinstance(proposal, NewSnapshots) for proposal in result.proposals)
            if result.status is Status.PASS and unstored:
                revise.leave(results, result.id, "it was not chosen, or the update was stopped")
        self.remarks += revise.skipped(self.everything, results)
        return replace(report, results=tuple(results.values()), interrupted=interrupted)

    def _file(self, units: Sequence[Unit], results: dict[str, Result]) -> None:
        text = units[0].source
        path = text.real
        changes, refused = decide.decide(units, results, self.chosen)
        changes = [docstrings.with_docstrings(change) for change in changes]
        for name, reason in refused.items():
            revise.leave(results, name, reason)
        for unit in units:
            revise.explain_fixed_golden(unit, results)
        try:
            content = writing.read_unchanged(text)
            if changes:
                content = self._change(units, Document(text, content), changes, results)
        except Refused as refusal:
            for name in (name for change in changes for name in change.tests):
                revise.leave(results, name, str(refusal))
            return
        if path.parent not in self._folders:
            self._folders[path.parent] = orphans.Folder(path.parent)
        tests = [test for unit in units for test in unit.tests]
        if not any(test.mistakes for test in tests):
            ran = [results.get(test.id) if test.id in self.chosen else None for test in tests]
            clean = all(r and (r.id in self._changed or not r.status.bad) for r in ran)
            # It may be the only copy of the results of a renamed case that cannot run here.
            awaited = orphans.lacks_a_snapshot(units, self._changed)
            for unused in self._folders[path.parent].unused(units, content):
                if awaited and orphans.is_snapshot(unused):
                    why = "a case has no snapshot yet, and may have been renamed"
                    self.remarks.append(_unused(unused, why))
                else:
                    self._remove(unused, clean)

    def _change(
        self,
        units: Sequence[Unit],
        document: Document,
        changes: list[Change],
        results: dict[str, Result],
    ) -> bytes:
        """Returns the file's new content. Raises Refused."""
        text = units[0].source
        path = text.real
        edits: list[Edit] = []
        for change in list(changes):
            own = edits_for(change, document)
            if reason := self._objection(change, own, document, path):
                changes.remove(change)
                for name in change.tests:
                    revise.leave(results, name, reason)
            else:
                edits += own
        content = document.edited(edits)
        if edits:
            _check_reads_back(units, content, changes)
        stored = {name: data for change in changes for name, data in change.files.items()}
        stored = {
            name: data for name, data in stored.items() if not _holds(path.parent / name, data)
        }
        if self.dry_run:
            self.patch += patch.of_text(path, document, edits) if content != document.data else b""
            self.patch += b"".join(
                patch.of_binary(path.parent / n, data) for n, data in stored.items()
            )
        elif changes:
            writing.write(text, content if content != document.data else None, stored)
            for result in filter(None, (results.get(t.id) for u in units for t in u.tests)):
                results[result.id] = revise.moved(result, text.path, edits)
        for change in changes:
            self._record(change, path, results)
        return content

    def _objection(self, change: Change, edits: list[Edit], document: Document, path: Path) -> str:
        try:
            for edit in edits:
                document.encoded(edit)
        except UnicodeEncodeError:
            return f"the new golden cannot be written in the file's encoding, {document.encoding}"
        title = f"{shown_path(str(path))}: {change.title}"
        group = self._groups.get(change.tests[0])
        if any(self._groups.get(name) is not group for name in change.tests):
            group = None  # Rows or cases share the golden, and the verdict on one is another.
        if self.approve and not self.approve(title, _preview(change, edits, document), group):
            return "it was not accepted in the review"
        return ""

    def _record(self, change: Change, path: Path, results: dict[str, Result]) -> None:
        verb = "would update" if self.dry_run else "updated"
        why = ""
        if isinstance(change.proposal, NewTextGolden):
            why = f", as text: {change.proposal.reason}"
        if isinstance(change.proposal, NewGolden | NewTextGolden) and not change.case.steps:
            why += "; it has no RUN, so the golden is a copy of the input"
        self._updates[change.tests[0]] = f"{verb} {change.title} in {shown_path(str(path))}{why}"
        note = f"{verb} {change.title}{why}"
        self._changed.update(change.tests)
        for name in change.tests:
            result = results[name]
            result = replace(result, proposals=(), failures=(), diff=grouping.diff_of(result))
            if self.dry_run:
                failure = Failure(Kind.UPDATE, note, change.case.span, updatable=True)
                results[name] = replace(result, status=Status.FAIL, failures=(failure,))
            else:
                results[name] = replace(result, status=Status.PASS, notes=(*result.notes, note))

    def _remove(self, path: Path, clean: bool) -> None:
        shown = shown_path(str(path))
        preview = Block("", f"-{path.name}", "diff")
        if not clean:
            self.remarks.append(
                _unused(path, "an update of its whole file with no fault removes it")
            )
        elif self.dry_run:
            self.patch += patch.of_binary(path, None)
            self.remarks.append(f"would remove {shown}, which nothing refers to")
        elif self.approve and not self.approve(f"{shown}: nothing refers to it", preview, None):
            self.remarks.append(_unused(path, "its removal was not accepted"))
        else:
            try:
                path.unlink()
                self.remarks.append(f"removed {shown}, which nothing refers to")
            except OSError as error:
                self.remarks.append(_unused(path, f"it cannot be removed: {error.strerror}"))


def _unused(path: Path, why: str) -> str:
    return f"nothing refers to {shown_path(str(path))}; it stays: {why}"


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.read_bytes() == data


def _preview(change: Change, edits: Sequence[Edit], document: Document) -> Block:
    lines: list[str] = []
    for edit in sorted(edits):
        diff = difflib.unified_diff(document.lines[edit.start : edit.end], edit.lines, lineterm="")
        lines += list(diff)[2:]
    lines += [f"+{name} ({len(data):,} bytes)" for name, data in change.files.items()]
    return Block("", "\n".join(lines), "diff")


def _check_reads_back(units: Sequence[Unit], content: bytes, changes: Sequence[Change]) -> None:
    """Plans the new content: each new golden must be its cases', and all else the same."""
    first = units[0]
    try:
        text = source.decode(first.source.path, content)
    except Mistake as error:
        raise Refused(f"the new file would not read back: {error}") from None
    after = planner.plan(text, first.suite, first.tests[0].file, update=True)
    written: dict[str, str] = {}
    lines: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for change in changes:
        if isinstance(change.proposal, NewGolden | NewTextGolden):
            written.update(dict.fromkeys(change.tests, change.proposal.source))
        elif isinstance(change.proposal, NewCheckLines):
            lines[change.case.name][change.proposal.prefix] = list(change.proposal.comments)
    if _outline(units, written, lines) != _outline(after, {}, {}):
        mistakes = [m for unit in after for test in unit.tests for m in test.mistakes]
        cause = f" ({mistakes[0].message})" if mistakes else ""
        raise Refused(f"the new golden would change how the file reads{cause}; write it yourself")


def _outline(
    units: Sequence[Unit], written: Mapping[str, str], lines: Mapping[str, Mapping[str, list[str]]]
) -> list[object]:
    """All that an update must not change, given the goldens and check lines that it writes."""
    outline: list[object] = []
    for unit in units:
        outline.append([(test.id, bool(test.mistakes)) for test in unit.tests])
        if case := unit.case:
            own = case.golden.statements if case.golden else ()
            golden = written.get(unit.tests[0].id) or "".join(s.source for s in own)
            outline.append([line for line in golden.split("\n") if line.strip()])
            outline.append([statement.source for statement in case.code if statement not in own])
            outline.append([line.expression.text for line in case.evals])
            checks: dict[str, list[str]] = defaultdict(list)
            for check in case.checks:
                checks[check.prefix].append(f"# {check.name}:{check.pattern.text}")
            outline.append((case.input_name, {**checks, **lines.get(case.name, {})}))
    return outline
