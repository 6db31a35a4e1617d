"""Runs trials in a child process, so that a crash or a hang costs only the trial that has it."""

from __future__ import annotations

import mmap
import os
import pickle
import resource
import signal
import time
from dataclasses import dataclass, replace

from goldtest.fuzz.examiner import Workbench, culprit_in, cut
from goldtest.fuzz.model import Finding, FuzzSettings, Harvest, TrialEnd, TrialSteps
from goldtest.fuzz.trials import TrialSeries
from goldtest.process import channel
from goldtest.process.endings import Died, Limits, Raised, Returned, TimedOut
from goldtest.process.isolate import guarded
from goldtest.reduce.causes import Cause, Effect

MEMORY_MB = 3072.0
_HEADER_BYTES = 16
_NO_STEP = -1
# A step that waits uses no CPU time, so it has this many times its limit by the clock.
_CLOCK_FACTOR = 4
# A build and its runs have this many times the limit of a step.
BUILD_FACTOR = 10


class Tracker:
    """Shared memory in which a child keeps the trial and the step that it runs.

    It also sets the timers whose signals end the child when a step hangs.
    """

    def __init__(self, step_seconds: float) -> None:
        self._step_seconds = step_seconds
        self._memory = mmap.mmap(-1, 1 << 20)
        self._numbers = memoryview(self._memory)[:_HEADER_BYTES].cast("q")
        self._written: TrialSteps | None = None

    @property
    def trial(self) -> int:
        return self._numbers[0]

    def start(self, trial: int) -> None:
        self._numbers[0], self._numbers[1] = trial, _NO_STEP

    def before_step(self, recipe: TrialSteps, position: int | None) -> None:
        if recipe is not self._written:
            data = pickle.dumps(recipe)
            self._memory[_HEADER_BYTES : _HEADER_BYTES + len(data)] = data
            self._written = recipe
        self._numbers[1] = _NO_STEP if position is None else position
        seconds = 0 if position is None else self._step_seconds
        if position == len(recipe.steps):
            seconds *= BUILD_FACTOR
        signal.setitimer(signal.ITIMER_PROF, seconds)
        signal.setitimer(signal.ITIMER_REAL, seconds * _CLOCK_FACTOR)

    def finding(self, ending: Died | TimedOut) -> Finding | None:
        """What the child's end shows. None if it did not end within a step."""
        if self._numbers[1] == _NO_STEP or isinstance(ending, TimedOut):
            return None
        recipe = cut(pickle.loads(self._memory[_HEADER_BYTES:]), self._numbers[1])
        culprit = culprit_in(recipe)
        if -ending.code in (signal.SIGPROF, signal.SIGALRM) or ending.over_mb is not None:
            seconds = self._step_seconds * (BUILD_FACTOR if recipe.build else 1)
            message = f"it takes over {seconds:g} s, or over {MEMORY_MB:.0f} MB"
            return Finding(self.trial, Cause(culprit, Effect.HANG), recipe, message)
        return Finding(
            self.trial, Cause(culprit, Effect.CRASH), recipe, f"the process {ending.how}"
        )


@dataclass(frozen=True)
class Batch:
    """Trials to run, of which none starts after `deadline` by `time.time()`."""

    trials: range
    deadline: float


def run_batch(settings: FuzzSettings, bench: Workbench, batch: Batch) -> Harvest:
    """Runs each trial once. A new child takes over after a trial that ends its own."""
    harvest = Harvest()
    tracker = Tracker(settings.step_seconds)
    series = TrialSeries(settings, replace(bench, before_step=tracker.before_step))
    remaining = batch.trials

    def run() -> None:
        for trial in remaining:
            if time.time() > batch.deadline:
                return
            tracker.start(trial)
            if (result := series.run(trial)) is not None:
                channel.tell(result)

    def count(result: Finding | TrialEnd) -> None:
        if isinstance(result, Finding):
            harvest.findings.append(result)
            result = TrialEnd.FAILED
        harvest.ends[result] += 1

    while remaining:
        tracker.start(remaining[0])
        seconds = 60 + len(remaining) + settings.step_seconds * _CLOCK_FACTOR * BUILD_FACTOR
        ending = guarded(run, Limits(seconds, MEMORY_MB), count)
        if isinstance(ending, Returned):
            break
        if isinstance(ending, Raised):
            harvest.own_errors.append(f"in trial {tracker.trial}:\n{ending.traceback}")
        else:
            count(tracker.finding(ending) or TrialEnd.UNUSABLE)
        remaining = range(tracker.trial + 1, remaining.stop)
    harvest.cpu_seconds = sum(os.times()[:4])
    harvest.peak_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    return harvest
