"""Runs reproducers as the golden files that they would be, each in a fresh worker."""

from __future__ import annotations

import math
import tempfile
import time
from collections import deque
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from goldtest.plan import planner
from goldtest.plan.model import Options, Unit
from goldtest.process import linux
from goldtest.process.endings import Limits, Returned
from goldtest.reduce.golden_file import replace_file, text_of
from goldtest.reduce.reproducer import Reproducer
from goldtest.result import Result
from goldtest.suite import Suite
from goldtest.syntax import nodes, source
from goldtest.workers.launch import Launcher
from goldtest.workers.pool import Pool
from goldtest.workers.protocol import Task
from goldtest.workers.tasks import TaskPool


class OutOfTime(Exception):
    """The runner's deadline has passed."""


class TrialRunner:
    """Runs files in an empty folder, so that they can rely on nothing around them.

    `deadline` is a time of `time.monotonic`. It does not own the launcher.
    """

    def __init__(
        self, launcher: Launcher, jobs: int | None = None, options: Options | None = None
    ) -> None:
        self.options = options or Options()
        self.suite = Suite()
        self.deadline = math.inf
        self.trials = 0
        self._launcher = launcher
        self._jobs = jobs or linux.usable_cores()
        self._tasks = TaskPool(launcher, 1)
        self._folder = tempfile.TemporaryDirectory(prefix="goldtest-reduce-")
        self._planned = 0

    def close(self) -> None:
        self._tasks.close()
        self._folder.cleanup()

    def run(self, reproducer: Reproducer, seconds: float | None = None) -> Result:
        """Runs one reproducer, with this time limit. Raises OutOfTime."""
        return self.run_unit(self.unit_of(reproducer), seconds)

    def run_unit(self, unit: Unit, seconds: float | None = None) -> Result:
        """Runs a unit's first test. Raises OutOfTime."""
        with closing(self.in_order([unit], seconds)) as results:
            return next(results)

    def in_order(
        self, units: Iterable[Unit], seconds: float | None = None
    ) -> Generator[Result, None, None]:
        """Each unit's first result in turn, while later ones run too. Raises OutOfTime."""
        options = replace(self.options, timeout=self._limit(seconds))
        waiting = iter(units)
        running: deque[str] = deque()
        done: dict[str, Result] = {}
        with closing(Pool(self._launcher, options, self._jobs)) as pool:
            while True:
                while len(running) - len(done) < self._jobs and (unit := next(waiting, None)):
                    running.append(unit.tests[0].id)
                    pool.submit([replace(unit, tests=unit.tests[:1])])
                if not running:
                    return
                result = pool.next_result()
                done[result.id] = result
                self._check_deadline()
                while running and running[0] in done:
                    self.trials += 1
                    yield done.pop(running.popleft())

    def unit_of(self, reproducer: Reproducer) -> Unit:
        """Plans the reproducer's file. Only its stored constants need to be on disk."""
        folder = Path(self._folder.name)
        for name, content in reproducer.files.items():
            if not (folder / name).exists():
                replace_file(folder / name, content)
        self._planned += 1
        name = f"trial{self._planned}.py"
        decoded = source.decode(str(folder / name), text_of(reproducer).encode())
        unit = planner.plan(decoded, self.suite, name)[0]
        # An EVAL line is there for the proof of its answers.
        proofs = tuple(test for test in unit.tests if not isinstance(test.subject, nodes.Eval))
        return replace(unit, tests=proofs or unit.tests)

    def ask(self, function: str, unit: Unit, *arguments: object) -> Any:
        """What `function(unit, options, *arguments)` gives in a worker; None if it fails there.

        Raises OutOfTime.
        """
        limits = Limits(self._limit(None) or unit.suite.timeout or Limits.seconds)
        task = Task(function, (unit, self.options, *arguments), limits)
        ending = self._tasks.submit(task).result()
        self._check_deadline()
        return ending.value if isinstance(ending, Returned) else None

    def _limit(self, seconds: float | None) -> float | None:
        """A test's time limit, cut so that the test ends soon after the deadline."""
        self._check_deadline()
        seconds = seconds or self.options.timeout
        left = self.deadline - time.monotonic()
        return left if left < (seconds or Limits.seconds) else seconds

    def _check_deadline(self) -> None:
        if time.monotonic() >= self.deadline:
            raise OutOfTime
