"""Turns the findings of each cause into a golden file that is known to fail."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from goldtest.failure import UsageError
from goldtest.failure_text import shown_path
from goldtest.reduce import golden_file
from goldtest.reduce.causes import Cause, Effect
from goldtest.reduce.reduction import NotReducible, shrink
from goldtest.reduce.reproducer import Reproducer
from goldtest.reduce.runs import TrialRunner
from goldtest.result import Result, Status

# `schedule` turns on TVM's debugging checks, which users do not have. They may raise first.
_UNCHECKED = """\
def unchecked(primitive):
    def step(mod):
        sch = s_tir.Schedule(mod)
        primitive(sch)
        return sch.mod

    return step
"""


@dataclass(frozen=True)
class FindingDraft:
    """A golden file that may show a finding, with the comment to put above it."""

    reproducer: Reproducer
    comment: str
    is_reducible: bool = True


def file_name(cause: Cause) -> str:
    """The same name for the same cause in every run, so that runs can share a folder."""
    words = [cause.culprit.rpartition(".")[2], cause.effect.name]
    if cause.context:
        words.append(cause.context.rpartition(".")[2])
    if cause.error:
        words.append(hashlib.sha256(cause.error.encode()).hexdigest()[:6])
    if cause.culprit.startswith(("s_tir.", "tirx.", "relax.")):
        words.insert(0, cause.culprit.partition(".")[0])
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", "_".join(words))
    return re.sub(r"\W+", "_", spaced).strip("_").lower() + ".py"


def require_writable(folder: Path) -> None:
    """Makes the folder for findings. Raises UsageError."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"{folder} cannot be made a folder: {error.strerror}") from None
    if not os.access(folder, os.W_OK):
        raise UsageError(f"{folder} cannot be written to")


class Filer:
    """Writes findings into a folder, and tells `say` what becomes of each.

    `written` has the new files, and `existing` counts the causes whose file was there already.
    """

    def __init__(self, runner: TrialRunner, folder: Path, say: Callable[[str], None]) -> None:
        self.written: dict[Path, FindingDraft] = {}
        self.existing = 0
        self._runner = runner
        self._folder = folder
        self._say = say

    def file(self, cause: Cause, share: str, drafts: Iterable[FindingDraft]) -> Path | None:
        """Writes the first draft that fails as a golden file. Gives the cause's file, if any.

        `share` says how often the cause was seen. Raises UsageError if the file cannot be written.
        """
        path = self._folder / file_name(cause)
        what = f"{cause} ({share})"
        if os.path.lexists(path):
            self.existing += 1
            self._say(f"EXISTS       {what}: {shown_path(str(path))}")
            return path
        for draft in drafts:
            for reproducer in dict.fromkeys((draft.reproducer, _unchecked(draft.reproducer))):
                if _shows(self._runner.run(reproducer), cause.effect):
                    golden_file.write(path, reproducer, draft.comment)
                    self.written[path] = replace(draft, reproducer=reproducer)
                    self._say(f"FOUND        {what}: {shown_path(str(path))}")
                    return path
        self._say(f"UNCONFIRMED  {what}: no golden file shows it, so none is written")
        return None

    def reduce(self, seconds: float) -> None:
        """Replaces each new file by a smaller one that has been run, and fails in the same way."""
        reducible = {path: draft for path, draft in self.written.items() if draft.is_reducible}
        if reducible:
            self._say(f"reducing {len(reducible)} findings, each for up to {seconds:g} s")
        for path, draft in reducible.items():
            with contextlib.suppress(NotReducible):
                reduced = shrink(draft.reproducer, self._runner, seconds).reproducer
                golden_file.write(path, reduced, draft.comment)
                for name in draft.reproducer.files.keys() - reduced.files.keys():
                    (path.parent / name).unlink(missing_ok=True)


def _unchecked(reproducer: Reproducer) -> Reproducer:
    """The reproducer with schedules as the trial made them."""
    steps = tuple(re.sub(r"^schedule(?=\(lambda )", "unchecked", step) for step in reproducer.steps)
    if steps == reproducer.steps:
        return reproducer
    return replace(reproducer, steps=steps, code=(*reproducer.code, _UNCHECKED))


def _shows(result: Result, effect: Effect) -> bool:
    """Whether a test fails with this effect."""
    if result.status not in (Status.FAIL, Status.CRASH, Status.TIMEOUT):
        return False
    if "Schedule verification failed" in result.failures[0].error:
        return False
    return any(map(effect.is_shown_by, result.failures))
