"""`goldtest PATH...`"""

from __future__ import annotations

import argparse
from contextlib import closing

from goldtest.cli.exit_codes import INTERRUPTED
from goldtest.cli.flags import parse
from goldtest.workers import launch


def main(argv: list[str]) -> int:
    flags = parse(argv)
    if flags.watch:
        from goldtest.cli.watch import watch

        watch(flags)
    if flags.list or flags.in_process:
        return _run(flags, None)
    # TVM's import takes longer than all else, so it starts before the rest of goldtest is loaded.
    with closing(launch.launcher(flags.paths)) as launcher:
        return _run(flags, launcher)


def _run(flags: argparse.Namespace, launcher: launch.Launcher | None) -> int:
    from goldtest.cli import testing

    if flags.list:
        return testing.list_tests(flags)
    report = testing.run_tests(flags, launcher)
    return INTERRUPTED if report.interrupted else int(not report.ok)
