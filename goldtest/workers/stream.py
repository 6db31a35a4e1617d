"""Runs units in workers, and gathers their results into a report."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

from goldtest.plan.model import Options, Unit
from goldtest.process import linux
from goldtest.result import Report, Result
from goldtest.workers.launch import Launcher
from goldtest.workers.pool import Pool


def stream(
    units: Sequence[Unit], options: Options, launcher: Launcher, jobs: int | None = None
) -> Iterator[Result]:
    """Each test's result as it comes. Closing the iterator ends the workers."""
    with closing(Pool(launcher, options, jobs or linux.usable_cores())) as pool:
        pool.submit(units)
        for _ in range(sum(len(unit.tests) for unit in units)):
            yield pool.next_result()


def gather(
    units: Sequence[Unit],
    results: Iterator[Result],
    observe: Callable[[Result], None] = lambda result: None,
    stop: Callable[[Result], bool] = lambda result: False,
) -> Report:
    """Waits for `results`, until `stop` says so or Ctrl-C is pressed."""
    started = time.perf_counter()
    found: dict[str, Result] = {}
    interrupted = False
    try:
        for result in results:
            found[result.id] = result
            observe(result)
            if stop(result):
                break
    except KeyboardInterrupt:
        interrupted = True
    finally:
        getattr(results, "close", lambda: None)()
    ids = [test.id for unit in units for test in unit.tests]
    ordered = tuple(found[name] for name in ids if name in found)
    return Report(ordered, time.perf_counter() - started, len(ids) - len(ordered), interrupted)
