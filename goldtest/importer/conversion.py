"""The importer from end to end: record the tests, run the new files, and put them in place."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from goldtest.failure import UsageError
from goldtest.importer import account, draft_files, recording
from goldtest.importer.model import Collected, Recorded
from goldtest.syntax.triage import Triage
from goldtest.update.new_file import naming
from goldtest.workers import launch


@dataclass(frozen=True)
class ImportJob:
    """What to import, and where to. `arguments` are pytest's."""

    arguments: Sequence[str]
    folder: Path
    force: bool
    jobs: int | None
    timeout: float


def convert(job: ImportJob, progress: Callable[[str], None]) -> list[account.Entry]:
    """Imports pytest tests as golden files, and returns what became of each.

    Raises UsageError, and OSError if the folder cannot be written.
    """
    records: list[Recorded] = []
    modules: Collection[str] = ()
    paths: dict[str, Path] = {}
    nearest = next(path for path in (job.folder, *job.folder.parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise UsageError(f"{nearest} is no folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise UsageError(f"{nearest} cannot be written")
    with closing(recording.record(job.arguments, job.timeout)) as messages:
        for message in messages:
            if isinstance(message, Collected):
                modules = message.modules.values()
                paths = naming.files(modules)
                _refuse_overwriting(job, paths.values(), modules)
            else:
                records.append(message)
                progress(f"running test {len(records)} of {max(len(modules), len(records))}")
    if not records:
        raise UsageError("pytest found no tests")
    files = []
    for module, path in paths.items():
        if own := [record for record in records if record.module == module and record.drafts]:
            drafts = [draft for record in own for draft in record.drafts]
            files.append(draft_files.DraftFile(path, module, own[0].module_comment, drafts))
    if files:
        progress("running the cases")
        _run_and_write(job, files, modules)
    return account.entries(records, files, job.folder)


def _run_and_write(
    job: ImportJob, files: Sequence[draft_files.DraftFile], modules: Collection[str]
) -> None:
    job.folder.mkdir(parents=True, exist_ok=True)
    # Within the folder, the cases run under the goldtest.toml that they will have.
    with (
        tempfile.TemporaryDirectory(prefix=".goldtest-import-", dir=job.folder) as stage,
        closing(launch.launcher()) as launcher,
    ):
        draft_files.keep_passing(
            files,
            Path(stage),
            lambda paths: draft_files.results(paths, launcher, job.jobs, job.timeout),
        )
        passed = [file for file in files if file.drafts]
        _refuse_overwriting(job, [file.path for file in passed], modules)
        # A stored tensor is named after its content, so one that is there already is the same.
        for path in dict.fromkeys(path for file in passed for path in file.contents):
            (job.folder / path).parent.mkdir(parents=True, exist_ok=True)
            os.replace(stage / path, job.folder / path)


def _refuse_overwriting(job: ImportJob, paths: Collection[Path], modules: Collection[str]) -> None:
    there = [job.folder / path for path in paths if os.path.lexists(job.folder / path)]
    sources = {Path(module).resolve() for module in set(modules)}
    for path in there:
        if path.resolve() in sources:
            raise UsageError(f"{path} is one of the tests; choose another folder")
        if not _is_golden(path):
            raise UsageError(f"{path} exists, and is no golden file; choose another folder")
    if there and not job.force:
        more = f", and so do {len(there) - 1} more" if there[1:] else ""
        raise UsageError(f"{there[0]} exists{more}; choose another folder, or give --force")


def _is_golden(path: Path) -> bool:
    """Whether an existing file is a golden file, and so may be overwritten.

    `test_x.py` becomes `x.py`, which may well be the code that it tests.
    """
    if not path.is_file():
        return False
    comments = re.findall(r"(?m)^\s*# *(.*)", path.read_text(errors="replace"))
    return any(map(Triage((), ()).name_of, comments))
