"""Runs pytest in another process, and starts it again after each test that takes it down."""

from __future__ import annotations

import contextlib
import os
import pickle
import signal
import subprocess
import tempfile
from collections.abc import Generator, Iterator, Sequence
from typing import IO

from goldtest.failure import UsageError
from goldtest.importer.model import Collected, Reason, Recorded, Started
from goldtest.workers import launch

_PYTEST_USAGE_ERROR = 4


def record(arguments: Sequence[str], timeout: float) -> Generator[Collected | Recorded, None, None]:
    """One Collected, and one Recorded for each test. Raises UsageError."""
    done: set[str] = set()
    collected = None
    while True:
        running = None
        with tempfile.TemporaryFile() as log:
            with _pytest((list(arguments), done, timeout), log) as (process, channel):
                for message in _messages(channel):
                    if isinstance(message, Started):
                        running = message
                    elif isinstance(message, Collected):
                        running = None
                        if collected is None:
                            collected = message
                            yield message
                    elif message.test not in done:
                        running = None
                        done.add(message.test)
                        yield message
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(10)
            log.seek(0)
            words = log.read().decode(errors="replace").strip()
        refused = process.returncode == _PYTEST_USAGE_ERROR
        if not done and (refused or (collected is None and running is None)):
            raise UsageError(f"pytest did not get to any test\n{words[-2000:]}")
        if running is None or refused or running.test in done:
            break
        done.add(running.test)
        yield Recorded(running.test, running.module, (), (_crash(running, process, words),))
    if not collected:
        return
    for test, module in collected.modules.items():
        if test not in done:
            yield Recorded(test, module, reasons=(Reason("pytest did not run it"),))


@contextlib.contextmanager
def _pytest(job: object, log: IO[bytes]) -> Iterator[tuple[subprocess.Popen[bytes], IO[bytes]]]:
    ours, theirs = os.pipe()
    with open(ours, "rb") as channel, tempfile.TemporaryFile() as source:
        pickle.dump(job, source)
        source.seek(0)
        streams = {"stdin": source, "stdout": log, "stderr": log, "pass_fds": [theirs]}
        try:
            process = launch.python("goldtest.importer.plugin", str(theirs), **streams)
        finally:
            os.close(theirs)
        try:
            yield process, channel
        finally:
            launch.kill_group(process.pid)
            process.wait()


def _messages(channel: IO[bytes]) -> Iterator[Started | Collected | Recorded]:
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(channel)


def _crash(running: Started, process: subprocess.Popen[bytes], words: str) -> Reason:
    when = f"while it was being {running.activity}"
    code = process.returncode
    if code == 1 and "Timeout (" in words:
        return Reason("it runs past the time limit", when)
    how = signal.strsignal(-code) if code < 0 else f"exit code {code}"
    return Reason("it ends the process", f"{how} {when}")
