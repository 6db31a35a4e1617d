"""Hands trials to the workers, and groups what they find by cause."""

from __future__ import annotations

import itertools
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import Any

from goldtest.failure import Mistake, UsageError
from goldtest.fuzz.model import Finding, FuzzSettings, Harvest, SeedCase, TrialEnd
from goldtest.plan import rules
from goldtest.plan.model import Unit
from goldtest.process.endings import Ending, Limits, Raised, Returned
from goldtest.reduce.causes import Cause
from goldtest.reduce.filing import FindingDraft
from goldtest.workers.protocol import Task
from goldtest.workers.tasks import TaskPool

_BATCH_SIZE = 240
_EXAMPLES_PER_CAUSE = 4
_BATCH_LIMITS = Limits(seconds=24 * 3600)


@dataclass
class Tally:
    """The trials so far. `examples` holds the first few findings of each cause."""

    ends: Counter[TrialEnd] = field(default_factory=Counter)
    counts: Counter[Cause] = field(default_factory=Counter)
    examples: dict[Cause, list[Finding]] = field(default_factory=dict)
    own_errors: int = 0
    first_own_error: str = ""
    cpu_seconds: float = 0.0
    peak_mb: float = 0.0

    @property
    def judged(self) -> int:
        return self.ends[TrialEnd.PASSED] + self.ends[TrialEnd.FAILED]

    def add(self, harvest: Harvest, aim: Sequence[str]) -> None:
        """Counts a batch. With an `aim`, only what needs one of its steps is a finding."""
        self.ends += harvest.ends
        self.own_errors += len(harvest.own_errors)
        self.first_own_error = self.first_own_error or "".join(harvest.own_errors[:1])
        self.cpu_seconds += harvest.cpu_seconds
        self.peak_mb = max(self.peak_mb, harvest.peak_mb)
        for finding in harvest.findings:
            if aim and not set(aim) & set(finding.recipe.steps):
                continue
            self.counts[finding.cause] += 1
            examples = self.examples.setdefault(finding.cause, [])
            if len(examples) < _EXAMPLES_PER_CAUSE:
                examples.append(finding)


def prepare(
    pool: TaskPool, units: Sequence[Unit], settings: FuzzSettings
) -> tuple[FuzzSettings, dict[Cause, str]]:
    """The settings with the suite's seeds, and the test that expects each known cause.

    Raises UsageError, or Mistake for a step of `settings.aim`.
    """
    units = [unit for unit in units if unit.case is not None and not unit.tests[0].mistakes]
    if settings.aim:
        ending = pool.submit(
            Task("goldtest.fuzz.seed_cases:code_for", (settings.aim, units))
        ).result()
        if isinstance(ending, Raised) and ending.failures:
            raise Mistake(*ending.failures)
        settings = replace(settings, code=_value(ending))
    loads = [
        pool.submit(Task("goldtest.fuzz.seed_cases:seeds_of", (_first_rows(list(of_file)),)))
        for _, of_file in itertools.groupby(units, lambda unit: unit.source.path)
    ]
    expected = [unit for unit in units if unit.case and rules.expects_failure(unit.case)]
    examinations = [
        pool.submit(Task("goldtest.fuzz.seed_cases:known_causes", (unit, settings)))
        for unit in expected
    ]
    seeds: dict[str, SeedCase] = {}
    for load in loads:
        ending = load.result()
        # A file whose code ends its process gives no seeds, as a case that raises gives none.
        if not isinstance(ending, Returned):
            continue
        for seed in ending.value:
            seeds.setdefault(repr(replace(seed, name="")), seed)
    if not seeds:
        raise UsageError("no case has an input that loads and is small enough to be a seed")
    known: dict[Cause, str] = {}
    for unit, examination in zip(expected, examinations, strict=True):
        ending = examination.result()
        if not isinstance(ending, Returned):
            continue
        for cause in ending.value:
            known.setdefault(cause, unit.tests[0].id)
    return replace(settings, seeds=tuple(seeds.values())), known


def _first_rows(units: Sequence[Unit]) -> list[Unit]:
    """A few rows of each case, so that a long PARAM does not outweigh the rest."""
    cases = itertools.groupby(units, lambda unit: unit.tests[0].case)
    return [unit for _, rows in cases for unit in itertools.islice(rows, 3)]


def search(
    pool: TaskPool,
    jobs: int,
    settings: FuzzSettings,
    limit: SearchLimit,
    tally: Tally,
    on_batch: Callable[[], None] = lambda: None,
) -> None:
    """Runs trials in the order of their numbers, and adds them to `tally` in that order."""
    deadline = time.time() + limit.seconds
    running: deque[Future[Ending[Any]]] = deque()
    start = 0
    while True:
        while len(running) < 2 * jobs and start < limit.trials and time.time() < deadline:
            # The first batches are short, so that a short search uses every worker.
            size = min(_BATCH_SIZE, max(start // 2, 60) // 60 * 60)
            trials = range(start, int(min(start + size, limit.trials)))
            arguments = (settings, trials, deadline)
            running.append(
                pool.submit(Task("goldtest.fuzz.tasks:run_trials", arguments, _BATCH_LIMITS))
            )
            start = trials.stop
        if not running:
            return
        tally.add(_value(running.popleft().result()), settings.aim)
        on_batch()


def drafts(
    pool: TaskPool, settings: FuzzSettings, examples: Sequence[Finding]
) -> Iterator[FindingDraft]:
    """A golden file for each of the findings that TVM can print."""
    for finding in examples:
        task = Task("goldtest.fuzz.tasks:reproducer_of", (settings, finding))
        ending = pool.submit(task).result()
        if isinstance(ending, Returned) and ending.value is not None:
            origin = f"trial {finding.trial} of seed {settings.seed}"
            yield FindingDraft(
                ending.value, f"{finding.cause}.\nFound by goldtest fuzz, in {origin}."
            )


@dataclass(frozen=True)
class SearchLimit:
    """A search ends at whichever it reaches first. Either may be infinite."""

    seconds: float
    trials: float


def _value(ending: Ending[Any]) -> Any:
    """What a task returned. Raises UsageError if it did not."""
    if isinstance(ending, Returned):
        return ending.value
    reason = ending.traceback if isinstance(ending, Raised) else ending.failure.message
    raise UsageError(f"a worker of the fuzzer failed: {reason}")
