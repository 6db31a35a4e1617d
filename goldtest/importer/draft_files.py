"""Runs golden files before they are written, until every case that is left in them passes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from goldtest.failure import Kind
from goldtest.importer.model import TRACE_AS_JSON, Reason
from goldtest.plan import selection
from goldtest.plan.model import Options
from goldtest.result import Result, Status
from goldtest.update.new_file import layout
from goldtest.update.new_file.draft import Draft
from goldtest.workers import stream
from goldtest.workers.launch import Launcher


@dataclass
class DraftFile:
    """A golden file in the making. `path` is below the output folder."""

    path: Path
    module: str
    about: str
    drafts: list[Draft]
    refused: list[tuple[Draft, Reason]] = field(default_factory=list)

    @property
    def cases(self) -> list[layout.DraftCase]:
        return layout.cases(self.drafts)

    @property
    def contents(self) -> dict[Path, bytes]:
        """The stored tensors, and last the file that names them."""
        stored = {self.path.with_name(n): data for d in self.drafts for n, data in d.files.items()}
        text = layout.text(Path(self.module).name, self.about, self.cases)
        return {**stored, self.path: text.encode(errors="backslashreplace")}


def keep_passing(
    files: Sequence[DraftFile],
    stage: Path,
    run: Callable[[Sequence[str]], Sequence[Result]],
) -> None:
    """Amends or refuses each draft that fails. Then `stage` holds what has passed, as it ran."""
    pending = list(files)
    while pending := [file for file in pending if file.drafts]:
        for file in pending:
            for path, content in file.contents.items():
                (stage / path).parent.mkdir(parents=True, exist_ok=True)
                (stage / path).write_bytes(content)
        results: dict[Path, list[Result]] = {}
        for result in run([str(stage / file.path) for file in pending]):
            results.setdefault(Path(result.file).resolve(), []).append(result)
        pending = [f for f in pending if _revise(f, results[(stage / f.path).resolve()])]


def results(
    paths: Sequence[str], launcher: Launcher, jobs: int | None, timeout: float
) -> Sequence[Result]:
    """Runs golden files, with warnings as errors, and returns their results."""
    units = selection.choose(paths).units
    report = stream.gather(
        units, stream.stream(units, Options(timeout, strict=True), launcher, jobs)
    )
    if report.interrupted:
        raise KeyboardInterrupt
    return report.results


def _revise(file: DraftFile, results: Sequence[Result]) -> bool:
    """Whether the file has changed, and so must run again."""
    failed = {id(draft): result for draft, result in _failures(file, results)}
    kept = []
    for draft in file.drafts:
        result = failed.get(id(draft))
        if amended := _amended(draft, result) if result else draft:
            kept.append(amended)
        elif result:
            detail = result.failures[0].message if result.failures else result.reason
            detail = f"{result.status.value}: {detail}".partition("\n")[0]
            file.refused.append((draft, Reason("its case does not pass", detail)))
    file.drafts = kept
    return bool(failed)


def _failures(file: DraftFile, results: Sequence[Result]) -> Iterator[tuple[Draft, Result]]:
    for case in file.cases:
        own = [result for result in results if result.case == case.name]
        if len(own) != len(case.rows) or any(result.case is None for result in results):
            # A mistake in the case, or in the whole file, is reported once for all its rows.
            faults = (r for r in results if r.status.bad and r.case in (None, case.name))
            own = [next(faults)] * len(case.rows)
        for row, result in zip(case.rows, own, strict=True):
            if result.status is not Status.PASS:
                yield from ((draft, result) for draft in row)


def _amended(draft: Draft, result: Result) -> Draft | None:
    """The draft to try next. Its golden or its expected error is never relaxed."""
    if result.status is Status.UNSUPPORTED and draft.requires:
        note = f"not carried over: the condition {' && '.join(draft.requires)}, which is false here"
        return replace(draft, requires=(), notes=(*draft.notes, note))
    for failure in result.failures:
        if failure.allowance and failure.allowance not in draft.allow:
            return replace(draft, allow=(*draft.allow, failure.allowance))
    kinds = {failure.kind for failure in result.failures}
    if kinds == {Kind.STEP_RAISED, Kind.RAISES} and result.step in draft.run[:-1]:
        # A Sequential raised, and this is the pass in it that did.
        return replace(draft, run=draft.run[: draft.run.index(str(result.step)) + 1])
    if draft.spare:
        return replace(draft, code=(*draft.code, *draft.spare), spare=())
    if kinds == {Kind.VERIFY} and draft.verify:
        why = result.failures[0].message.splitlines()[0]
        note = f"not carried over: the trace's round trip, since {why}"
        notes = [other for other in draft.notes if other != TRACE_AS_JSON]
        return replace(draft, verify=(), notes=(*notes, note))
    return None
