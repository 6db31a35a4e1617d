"""`goldtest reduce ID -o FILE`"""

from __future__ import annotations

import argparse
import math
import os
import shlex
import shutil
import sys
import time
from contextlib import closing
from pathlib import Path

from goldtest.bug import bug_of
from goldtest.cli.exit_codes import INTERRUPTED
from goldtest.cli.flags import count, seconds, seed
from goldtest.failure import Kind, UsageError
from goldtest.failure_text import printable, render_failure
from goldtest.plan import selection
from goldtest.plan.model import Options
from goldtest.reduce import bug_report, first_reproducer, same_bug
from goldtest.reduce.output import OutputFile
from goldtest.reduce.reduction import NotReducible, Reduced, Shrinker
from goldtest.reduce.runs import OutOfTime, TrialRunner
from goldtest.result import Result
from goldtest.suite import Suite
from goldtest.workers import launch

_SECONDS_BETWEEN_LINES = 5


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="goldtest reduce",
        usage="goldtest reduce ID -o FILE [options]",
        description="Shrinks a failing test to a small golden file that fails in the same way.",
        epilog="exit code: 0 if FILE fails as the test does, 1 if the test cannot be reduced,"
        " 2 for wrong usage",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("id", metavar="ID", help="a test; of a case or a file, the first failing test is taken")
    add("-o", "--output", required=True, type=Path, metavar="FILE", help="the new golden file")
    add(
        "--script",
        nargs="?",
        const="",
        metavar="FILE",
        help="also write a script that needs only TVM (default: _FILE beside the golden file)",
    )
    add("--force", action="store_true", help="overwrite files that are there")
    add("--seconds", type=seconds, metavar="S", help="stop after this long, with the best so far")
    add("-j", "--jobs", type=count, metavar="N", help="workers (default: one for each core)")
    add("--timeout", type=seconds, metavar="S", help="seconds for a test with no TIMEOUT")
    add("--seed", type=seed, default=0, metavar="N", help="the seed with which the test fails")
    add("--prove", action="store_true", help="ID may be a proof that --prove adds")
    flags = parser.parse_args(argv)
    if flags.script is not None:
        default = flags.output.parent / f"_{flags.output.name}"
        flags.script = Path(flags.script) if flags.script else default
    return flags


def _check_destinations(flags: argparse.Namespace) -> None:
    """Raises UsageError before any work is done, if its result could not be kept."""
    source = flags.id if os.path.lexists(flags.id) else flags.id.partition("::")[0]
    if flags.output.suffix != ".py":
        raise UsageError(f"{flags.output} is no name for a golden file, which ends in .py")
    if flags.script and os.path.realpath(flags.script) == os.path.realpath(flags.output):
        raise UsageError("--script and -o name the same file")
    _spare_own_file(flags, source)
    for path in filter(None, [flags.output, flags.script]):
        if path.is_dir():
            raise UsageError(f"{path} is a folder")
        if os.path.lexists(path) and not flags.force:
            raise UsageError(f"{path} exists; choose another name, or pass --force")
        folder = next(each for each in path.absolute().parents if each.exists())
        if not folder.is_dir() or not os.access(folder, os.W_OK):
            raise UsageError(f"{path} cannot be written: {folder} is no writable folder")


def _spare_own_file(flags: argparse.Namespace, source: str | Path) -> None:
    """Raises UsageError if the test's file would be overwritten."""
    for path in filter(None, [flags.output, flags.script]):
        if os.path.realpath(path) == os.path.realpath(source):
            raise UsageError(f"{path} is the test's own file; choose another")


class _ProgressLine:
    """Rewrites one line on a terminal. Elsewhere it prints a line every few seconds."""

    def __init__(self, runner: TrialRunner, output: OutputFile) -> None:
        self._runner = runner
        self._output = output
        self.started = self._printed = time.monotonic()

    def show(self, activity: str) -> None:
        now = time.monotonic()
        text = f"{now - self.started:4.0f} s, {self._runner.trials} trials"
        if self._output.best:
            text += f", {_size(self._output.best)}"
        text = printable(f"{text}: {activity}")
        if sys.stderr.isatty():
            width = shutil.get_terminal_size().columns - 1
            print(f"\r{text[:width]}\x1b[K", end="", file=sys.stderr, flush=True)
        elif now - self._printed >= _SECONDS_BETWEEN_LINES:
            self._printed = now
            print(text, file=sys.stderr, flush=True)

    def close(self) -> None:
        if sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def _size(reduced: Reduced) -> str:
    steps = len(reduced.reproducer.steps)
    text = "1 step" if steps == 1 else f"{steps} steps"
    lines = reduced.reproducer.lines_of_ir
    return f"{lines} lines of IR and {text}" if lines else text


def main(argv: list[str]) -> int:
    flags = _parse(argv)
    _check_destinations(flags)
    output = OutputFile(flags.output)
    options = Options(timeout=flags.timeout, seed=flags.seed, prove=flags.prove)
    with (
        closing(launch.launcher([flags.id])) as launcher,
        closing(TrialRunner(launcher, flags.jobs, options)) as runner,
    ):
        try:
            return _reduce(flags, runner, output)
        except NotReducible as refusal:
            output.discard()
            print(printable(f"goldtest: {flags.id} cannot be reduced: {refusal}"), file=sys.stderr)
        except OutOfTime:
            print(f"goldtest: {flags.seconds:g} s were not enough to begin", file=sys.stderr)
        except KeyboardInterrupt:
            if output.best and output.path.exists():
                print(f"interrupted; {output.path} has the best so far, with {_size(output.best)}")
            return INTERRUPTED
    return 1


def _reduce(flags: argparse.Namespace, runner: TrialRunner, output: OutputFile) -> int:
    stem = output.path.stem
    with closing(_ProgressLine(runner, output)) as progress:
        runner.deadline = progress.started + (flags.seconds or math.inf)
        bad = first_reproducer.first_bad_test(flags.id, runner, progress.show)
        _spare_own_file(flags, bad.unit.source.real)  # The ID may have been a folder.
        runner.suite = Suite(memory_mb=bad.unit.suite.memory_mb)
        start = first_reproducer.first_reproducer(bad, runner, stem, progress.show)
        origin = bad.result.id
        shrinker = Shrinker(runner, start, lambda r: output.keep(r, origin), progress.show, stem)
        reduced = shrinker.run()
        runner.deadline = math.inf
        progress.show(f"running {output.path}")
        result = runner.run_unit(selection.choose([str(output.path)]).units[0])
        script_note = ""
        if flags.script:
            progress.show(f"writing {flags.script}")
            script_note = bug_report.write(flags.script, reduced, runner)

    for failure in result.failures:
        print(render_failure(failure))
    effort = f"{runner.trials} trials in {time.monotonic() - progress.started:.0f} s"
    print(printable(f"\nwrote {output.path}: {_size(reduced)}, after {effort}"))
    for note in [*_notes(reduced, bad.result), *filter(None, [script_note])]:
        print(printable(note))
    print(printable(f"rerun:  goldtest {shlex.quote(str(output.path))}{result.rerun_flags}"))
    bug = bug_of(reduced.result.failures)
    if bug is None or not same_bug.shows(result, bug):
        message = "fails in that way in an empty folder, but not where it lies"
        print(f"goldtest: {output.path} {message} ({result.status.value})", file=sys.stderr)
        return 1
    return 0


def _notes(reduced: Reduced, original: Result) -> list[str]:
    notes = []
    if not reduced.is_complete:
        notes.append("note: the time ran out; reduce this file to go on")
    if not reduced.reproducer.module:
        notes.append("note: the input has no text form that fails so, and stays as it was")
    is_hang = reduced.result.failures[0].kind is Kind.TIMEOUT
    if is_hang and round(reduced.result.seconds) < round(original.seconds):
        notes.append("note: the file has a shorter TIMEOUT than the test; raise it to be sure")
    return notes
