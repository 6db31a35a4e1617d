"""What `goldtest PATH...` does once its flags are read."""

from __future__ import annotations

import argparse
import pkgutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress

from goldtest.cli import last_failed
from goldtest.failure import UsageError
from goldtest.failure_text import inert, render_failure
from goldtest.plan import selection
from goldtest.plan.model import Options, Unit
from goldtest.process.endings import Returned
from goldtest.report import files, github
from goldtest.report.terminal import Terminal
from goldtest.result import Report, Result
from goldtest.workers import inline
from goldtest.workers.launch import Launcher
from goldtest.workers.protocol import Task
from goldtest.workers.stream import gather, stream
from goldtest.workers.tasks import TaskPool


def _plan(flags: argparse.Namespace) -> selection.Plan:
    plan = selection.choose(
        flags.paths, flags.keyword, flags.target, flags.shard, flags.update_goldens, flags.prove
    )
    selection.check_required(flags.require, plan.everything)
    if flags.last_failed:
        if failed := last_failed.narrow(plan):
            return failed
        print("goldtest: none of these tests failed last time; taking all", file=sys.stderr)
    return plan


def _parser_notes(launcher: Launcher | None) -> list[str]:
    """Which shortcuts through TVM's parser are off, as a process that has TVM tells."""
    function = "goldtest.tvmapi.parsing.parse:notes"
    if launcher is None:
        return list(pkgutil.resolve_name(function)())
    # If TVM cannot be imported, no test has needed it, or the run would have stopped.
    with closing(TaskPool(launcher, 1, all_checks=False)) as pool, suppress(UsageError):
        ending = pool.submit(Task(function)).result()
        if isinstance(ending, Returned):
            return list(ending.value)
    return []


def list_tests(flags: argparse.Namespace) -> int:
    """Prints the ids of the chosen tests and their mistakes. Returns the exit code."""
    tests = _plan(flags).tests
    sys.stdout.writelines(inert(test.id.replace("\n", "\\n")) + "\n" for test in tests)
    # A case that is wrong shows as one test, so the list may be short of others.
    mistakes = dict.fromkeys(failure for test in tests for failure in test.mistakes)
    for failure in mistakes:
        print(render_failure(failure), file=sys.stderr)
    return 1 if mistakes else 0


def run_tests(flags: argparse.Namespace, launcher: Launcher | None) -> Report:
    """Runs the chosen tests, shows their results and writes the reports."""
    reports = {kind: path for kind in files.WRITERS if (path := getattr(flags, kind))}
    for path in reports.values():
        files.prepare(path)
    plan = _plan(flags)
    options = Options(
        timeout=flags.timeout,
        seed=flags.seed,
        targets=tuple(flags.target) or selection.targets_from_environment(),
        require=tuple(flags.require),
        print_after_all=flags.print_after_all,
        keep_steps=bool(flags.html),
        list_imports=flags.watch,
        strict=flags.strict,
        prove=flags.prove,
    )
    # Standard output carries the patch of a dry run.
    output = sys.stderr if flags.dry_run else sys.stdout
    verbosity = int(flags.verbose) - int(flags.quiet)
    terminal = Terminal(output, verbosity, flags.print_after_all, live=launcher is not None)

    def results(units: Sequence[Unit], options: Options) -> Iterator[Result]:
        if launcher is None:
            return inline.results(units, options)
        return stream(units, options, launcher, flags.jobs)

    if flags.update_goldens:
        from goldtest.cli import updating

        report = updating.update(flags, plan, options, terminal, results)
    else:
        with terminal.progress(len(plan.tests)):
            stop = (lambda result: result.status.bad) if flags.exitfirst else (lambda result: False)
            report = gather(plan.units, results(plan.units, options), terminal.show, stop)
    github.annotate_results(output, report.results)
    if flags.verbose and not report.interrupted:
        terminal.write(("note", f"note: {note}") for note in _parser_notes(launcher))
    github.write_summary(report)
    terminal.summary(report)
    last_failed.remember(plan, report)
    for kind, path in reports.items():
        files.write(kind, path, report)
    return report
