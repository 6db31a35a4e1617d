"""`goldtest fuzz PATH... -o DIR`"""

from __future__ import annotations

import argparse
import math
import os
import sys
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from goldtest.cli import flags as values
from goldtest.cli.exit_codes import INTERRUPTED
from goldtest.failure import Mistake, UsageError
from goldtest.failure_text import failure_lines, printable
from goldtest.fuzz import search
from goldtest.fuzz.model import FuzzSettings, TrialEnd
from goldtest.plan import opt, selection
from goldtest.process import linux
from goldtest.reduce.causes import Cause
from goldtest.reduce.filing import Filer, require_writable
from goldtest.reduce.runs import TrialRunner
from goldtest.report.terminal import Terminal
from goldtest.workers import launch
from goldtest.workers.tasks import TaskPool

_DEFAULT_SECONDS = 60


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="goldtest fuzz",
        usage="goldtest fuzz PATH... -o DIR [options]",
        description="Varies a suite's inputs, applies random schedules and passes, and writes a "
        "small failing golden file for each bug that it finds.",
        epilog="Exit code: 0 if nothing new is found, 1 if something is, 2 for wrong usage.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a file, a folder or a test's id")
    add("-o", "--output", required=True, type=Path, metavar="DIR", help="where the files go")
    add("-p", "--pipeline", action="append", metavar="STEPS", help="fuzz these steps, as in RUN")
    add("--seconds", type=values.seconds, metavar="S", help="how long to search (default: 60)")
    add("--trials", type=values.count, metavar="N", help="search the first N trials alone")
    add("--seed", type=values.seed, default=0, metavar="N", help="chooses the trials")
    add("-j", "--jobs", type=values.count, metavar="N", help="workers (default: one for each core)")
    shrinking = "how long to reduce each finding (default: 10)"
    add("--reduce-seconds", type=values.seconds, default=10, metavar="S", help=shrinking)
    add("--no-reduce", action="store_true", help="write the findings as they are")
    return parser.parse_intermixed_args(argv)


def main(argv: list[str]) -> int:
    flags = _parse(argv)
    if not hasattr(os, "fork"):
        raise UsageError("fuzzing needs fork(), which this system lacks")
    try:
        return _fuzz(flags)
    except Mistake as mistake:
        Terminal(sys.stderr).write(line for f in mistake.failures for line in failure_lines(f))
        return 2


def _fuzz(flags: argparse.Namespace) -> int:
    """Raises Mistake for a wrong step of -p."""
    aim = opt.steps_of(" | ".join(flags.pipeline)) if flags.pipeline else ()
    settings = FuzzSettings(seed=flags.seed, aim=tuple(step.text for step in aim))
    jobs = flags.jobs or linux.usable_cores()
    with (
        closing(launch.launcher(flags.paths)) as launcher,
        closing(TaskPool(launcher, jobs)) as pool,
    ):
        units = selection.choose(flags.paths).units
        require_writable(flags.output)
        settings, known = search.prepare(pool, units, settings)
        _say(f"{len(settings.seeds)} seeds; the suite's XFAILs cover {len(known)} causes")

        tally = search.Tally()
        seconds = flags.seconds or (math.inf if flags.trials else _DEFAULT_SECONDS)
        limit = search.SearchLimit(seconds, flags.trials or math.inf)
        is_interrupted = False
        try:
            search.search(pool, jobs, settings, limit, tally, lambda: _show_progress(tally))
        except KeyboardInterrupt:
            is_interrupted = True
        pool.close()
        _show_progress(None)
        _say(_summary(tally))
        if tally.own_errors:
            _say(f"goldtest failed in {tally.own_errors} trials, first {tally.first_own_error}")

        with (
            closing(TaskPool(launcher, 1)) as tasks,
            closing(TrialRunner(launcher, jobs)) as runner,
        ):
            filer = Filer(runner, flags.output, _say)
            _file(tally, known, filer, tasks, settings)
            if not (flags.no_reduce or is_interrupted):
                filer.reduce(flags.reduce_seconds)
    seen = sum(cause in known for cause in tally.examples)
    _say(f"{len(filer.written)} written, {filer.existing} there already, {seen} known as XFAIL")
    found = len(filer.written) + filer.existing
    if is_interrupted:
        return INTERRUPTED
    if not tally.judged and not found:
        raise UsageError("no trial could be judged; give it more time, or other seeds")
    return int(found > 0)


def _file(
    tally: search.Tally,
    known: Mapping[Cause, str],
    filer: Filer,
    pool: TaskPool,
    settings: FuzzSettings,
) -> None:
    """Prints a line for each cause, and writes the new ones."""
    for cause, examples in tally.examples.items():
        share = f"{tally.counts[cause]} of the trials, first {examples[0].trial}"
        if cause in known:
            _say(f"KNOWN        {cause} ({share}): {known[cause]}")
        else:
            filer.file(cause, share, search.drafts(pool, settings, examples))


def _summary(tally: search.Tally) -> str:
    rate = tally.judged / tally.cpu_seconds if tally.cpu_seconds else 0
    others = ", ".join(
        f"{tally.ends[end]:,} {end.value}" for end in (TrialEnd.REFUSED, TrialEnd.UNUSABLE)
    )
    cost = f"{tally.cpu_seconds:.0f} CPU s ({rate:.0f} a second, at most {tally.peak_mb:.0f} MB)"
    return f"{tally.judged:,} trials judged in {cost}; not judged: {others}"


def _show_progress(tally: search.Tally | None) -> None:
    """Rewrites the last line of a terminal. None clears it."""
    if sys.stderr.isatty():
        text = f"{tally.judged:,} trials, {len(tally.examples)} causes" if tally else ""
        print(f"\r{text}\x1b[K", end="", file=sys.stderr, flush=True)


def _say(text: str) -> None:
    print(printable(text), flush=True)
