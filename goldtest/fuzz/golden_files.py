"""Turns the findings of one cause into a golden file that is known to fail."""

from __future__ import annotations

import contextlib
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from goldtest.fuzz.model import Cause, Effect, Finding, FuzzSettings, effect_of
from goldtest.process.endings import Returned
from goldtest.reduce import golden_file
from goldtest.reduce.reduction import NotReducible, shrink
from goldtest.reduce.reproducer import Reproducer
from goldtest.reduce.runs import TrialRunner
from goldtest.result import Result, Status
from goldtest.workers.protocol import Task
from goldtest.workers.tasks import TaskPool

# `schedule` turns on TVM's debugging checks, which users do not have. They may raise first.
_UNCHECKED = """\
def unchecked(primitive):
    def step(mod):
        sch = s_tir.Schedule(mod)
        primitive(sch)
        return sch.mod

    return step
"""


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


@dataclass(frozen=True)
class Filer:
    """Writes findings. It gives each `reduce_seconds` to shrink."""

    pool: TaskPool
    runner: TrialRunner
    settings: FuzzSettings
    reduce_seconds: float

    def confirm(self, path: Path, examples: Sequence[Finding]) -> tuple[Reproducer, str] | None:
        """Writes the first example that also fails as a golden file, and gives it with its comment.

        None if there is none. Raises UsageError if the file cannot be written.
        """
        for finding in examples:
            task = Task("goldtest.fuzz.tasks:reproducer_of", (self.settings, finding))
            ending = self.pool.submit(task).result()
            if not isinstance(ending, Returned) or ending.value is None:
                continue
            for reproducer in dict.fromkeys((ending.value, _unchecked(ending.value))):
                if _shows(self.runner.run(reproducer), finding.cause.effect):
                    origin = f"trial {finding.trial} of seed {self.settings.seed}"
                    comment = f"{finding.cause}.\nFound by goldtest fuzz, in {origin}."
                    golden_file.write(path, reproducer, comment)
                    return reproducer, comment
        return None

    def reduce(self, path: Path, reproducer: Reproducer, comment: str) -> None:
        """Replaces the file by a smaller one that has been run, and fails in the same way."""
        with contextlib.suppress(NotReducible):
            reduced = shrink(reproducer, self.runner, self.reduce_seconds).reproducer
            golden_file.write(path, reduced, comment)
            for name in reproducer.files.keys() - reduced.files.keys():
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
    failure = result.failures[0]
    return effect_of(failure) is effect and "Schedule verification failed" not in failure.error
