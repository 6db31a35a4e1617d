"""`goldtest audit -o DIR PROGRAM.py ARGS...`"""

from __future__ import annotations

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from goldtest.audit import findings, program, summary
from goldtest.audit.dispatch import Dispatcher
from goldtest.cli import flags as values
from goldtest.cli.exit_codes import INTERRUPTED
from goldtest.failure import UsageError
from goldtest.failure_text import printable
from goldtest.process import linux
from goldtest.process.endings import Died, Doing
from goldtest.process.spool import Spool
from goldtest.reduce.filing import Filer, require_writable
from goldtest.reduce.runs import TrialRunner
from goldtest.report import files as report_files
from goldtest.workers import launch
from goldtest.workers.tasks import TaskPool

_POLL_SECONDS = 0.05
# Each batch costs a fork, so the calls of a running program are gathered for so long.
_GATHERING_SECONDS = 1
# How often progress is shown where each report takes a line.
_LOG_SECONDS = 15
# How long an interrupted program has to end by itself, and then once it has been told again.
_GRACE_SECONDS = (1, 10)


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="goldtest audit",
        usage="goldtest audit -o DIR [options] (PROGRAM.py | -m MODULE) [ARGS...]",
        description="Runs a Python program unchanged, judges each pass and schedule primitive that "
        "changes a module, and writes a failing golden file for each that is wrong.",
        epilog="Exit code: 1 for a finding, else 2 if the program failed or nothing was judged.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("-o", "--output", required=True, type=Path, metavar="DIR", help="where the files go")
    add("-j", "--jobs", type=values.count, metavar="N", help="workers (default: one for each core)")
    add("--json", metavar="FILE", help="write each call and its verdict")
    skipping = "do not judge this pass, which is meant to change the meaning"
    add("--skip", action="append", default=[], metavar="PASS", help=skipping)
    limit = "the CPU time for judging one call (default: 30)"
    add("--timeout", type=values.seconds, default=30, metavar="S", help=limit)
    shrinking = "how long to reduce each finding (default: 10)"
    add("--reduce-seconds", type=values.seconds, default=10, metavar="S", help=shrinking)
    add("--no-reduce", action="store_true", help="write the findings as they are")
    add("-m", dest="module", nargs=argparse.REMAINDER, help="run a module, as in -m pytest tests/")
    add("program", nargs=argparse.REMAINDER, help="the file to run, and its arguments")
    flags = parser.parse_args(argv)
    if flags.module:
        flags.program = ["-m", *flags.module, *flags.program]
    elif flags.program[:1] == ["--"]:
        del flags.program[0]
    if not flags.program:
        parser.error("give a program to run, or -m and a module")
    return flags


def main(argv: list[str]) -> int:
    flags = _parse(argv)
    if not hasattr(os, "fork"):
        raise UsageError("an audit needs fork(), which this system lacks")
    if not flags.module and not os.path.isfile(flags.program[0]):
        hint = "give a Python file, or a module as in `-m pytest tests/`"
        raise UsageError(f"there is no file {flags.program[0]}; {hint}")
    require_writable(flags.output)
    if flags.json:
        report_files.prepare(flags.json)
    with (
        tempfile.TemporaryDirectory(prefix="goldtest-audit-", ignore_cleanup_errors=True) as folder,
        closing(launch.launcher()) as launcher,
    ):
        return _audit(flags, Spool(folder), launcher)


def _audit(flags: argparse.Namespace, spool: Spool, launcher: launch.Launcher) -> int:
    jobs = flags.jobs or linux.usable_cores()
    with closing(TaskPool(launcher, jobs)) as pool:
        dispatcher = Dispatcher(spool, pool, jobs, flags.timeout, flags.skip)
        code, is_interrupted = _run(program.command(spool, flags.program), dispatcher)

    with closing(TaskPool(launcher, jobs)) as pool, closing(TrialRunner(launcher, jobs)) as runner:
        filer = Filer(runner, flags.output, _say)
        with _holding_back_interrupt() as interrupt:
            dispatcher.settle(pool)
            files = findings.file_findings(dispatcher.results(), spool, pool, filer)
            is_interrupted |= interrupt.is_set()
            if flags.json:
                heading = {
                    "program": flags.program,
                    "exit_code": code,
                    "interrupted": is_interrupted,
                }
                results = findings.confirmed(dispatcher.results(), files)
                summary.write_json(flags.json, heading, results, files)
            table = summary.AuditTable(findings.confirmed(dispatcher.results(), files))
        is_interrupted |= interrupt.is_set()
        try:
            if not (flags.no_reduce or is_interrupted):
                filer.reduce(flags.reduce_seconds)
        finally:
            _report(table, dispatcher, code)
    if is_interrupted:
        return INTERRUPTED
    if any(files.values()):
        return 1
    return 2 if code or not table.judged else 0


def _run(command: list[str], dispatcher: Dispatcher) -> tuple[int, bool]:
    """Runs the program, and judges its calls. Gives its exit code, and whether Ctrl-C came."""
    process = subprocess.Popen(command, close_fds=False)
    try:
        while process.poll() is None:
            dispatcher.advance()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_GATHERING_SECONDS)
        logged = time.monotonic()
        while dispatcher.advance():
            progress = "judged {:,} of {:,} distinct calls".format(*dispatcher.progress)
            if sys.stderr.isatty():
                print(f"\r{progress}\x1b[K", end="", file=sys.stderr, flush=True)
            elif time.monotonic() - logged > _LOG_SECONDS:
                logged = time.monotonic()
                _say(progress)
            time.sleep(_POLL_SECONDS)
    except KeyboardInterrupt:
        return _end(process), True
    finally:
        _end(process)
        if sys.stderr.isatty():
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
    return process.returncode, False


@contextmanager
def _holding_back_interrupt() -> Iterator[threading.Event]:
    """Lets one Ctrl-C only set the event. A second interrupts."""
    interrupt = threading.Event()

    def hold_back(*_: object) -> None:
        interrupt.set()
        signal.signal(signal.SIGINT, usual)
        os.write(2, b"goldtest: writing what was found; another Ctrl-C gives that up\n")

    usual = signal.signal(signal.SIGINT, hold_back)
    try:
        yield interrupt
    finally:
        signal.signal(signal.SIGINT, usual)


def _end(process: subprocess.Popen[bytes]) -> int:
    """Ends a program that may not have had the Ctrl-C itself. Gives its exit code."""
    for seconds, number in zip(_GRACE_SECONDS, (signal.SIGINT, signal.SIGKILL), strict=True):
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            return process.wait(seconds)
        process.send_signal(number)
    return process.wait()


def _report(table: summary.AuditTable, dispatcher: Dispatcher, code: int) -> None:
    if table.rows:
        _say("\n".join(["", *table.lines()]))
        _say(f"judged {table.shares()} ({dispatcher.progress[1]:,} distinct)")
    else:
        _say(
            "goldtest: nothing was judged, since no pass or primitive changed a module; "
            "a Python that the program starts anew, as `pytest -n` does, is not audited"
        )
    if code:
        _say(f"goldtest: the program {Died(code, Doing('running')).how}")


def _say(text: str) -> None:
    """Prints to stderr, since stdout is the program's."""
    print(printable(text), file=sys.stderr, flush=True)
