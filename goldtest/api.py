"""The Python way to run a suite."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import closing

from goldtest.failure import UsageError
from goldtest.plan import selection
from goldtest.plan.model import Options
from goldtest.result import Report
from goldtest.workers import launch, stream


def run(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    keyword: str = "",
    jobs: int | None = None,
    timeout: float | None = None,
    seed: int = 0,
    targets: Sequence[str] = (),
    require: Sequence[str] = (),
    strict: bool = False,
    prove: bool = False,
) -> Report:
    """Runs the tests that files, folders and ids name, in other processes, and prints nothing.

    The keywords are the command's flags. Raises UsageError if there is no such path or no test,
    or if TVM cannot be imported.
    """
    several = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if (jobs is not None and jobs < 1) or (timeout is not None and not timeout > 0) or seed < 0:
        raise UsageError("jobs and timeout must be positive, and seed must not be negative")
    with closing(launch.launcher(several)) as launcher:
        plan = selection.choose(
            [os.fspath(path) for path in several], keyword, targets, prove=prove
        )
        selection.check_required(require, plan.everything)
        chosen = tuple(targets) or selection.targets_from_environment()
        options = Options(timeout, seed, chosen, tuple(require), strict=strict, prove=prove)
        report = stream.gather(plan.units, stream.stream(plan.units, options, launcher, jobs))
    if report.interrupted:
        raise KeyboardInterrupt
    return report
