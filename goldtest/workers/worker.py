"""A worker: it runs units of one file, and no other file's.

Units that are only TVMScript and TVM's passes run in the worker itself. One with Python of its own
might change the process, so it runs in a child that is forked for it.
"""

from __future__ import annotations

import contextlib
import importlib
import os
import shutil
import signal
import sys
import tempfile
import traceback
from dataclasses import replace
from typing import IO, NoReturn

from goldtest import filecheck
from goldtest.case import loading
from goldtest.checks import unit as running
from goldtest.engine import linux
from goldtest.failure import Span
from goldtest.plan.model import Execution, Options, Unit
from goldtest.result import Status
from goldtest.tvmapi import warmup
from goldtest.tvmapi.passes import catalog
from goldtest.workers import protocol
from goldtest.xfail import Expectation


class _Channel:
    """This side of the pipes to the supervisor."""

    def __init__(self, messages: IO[bytes], output: int) -> None:
        self.owner = os.getpid()
        self._messages = messages
        self._output = output

    def send(self, message: object) -> None:
        if os.getpid() != self.owner:  # A test forked, and its child came back here.
            os._exit(0)
        protocol.send(self._messages, message)

    def end_output(self) -> None:
        if os.getpid() == self.owner:
            os.write(self._output, protocol.END_OF_TEST)

    def doing(self, activity: str, span: Span | None, step: str | None) -> None:
        self.send(protocol.Doing(activity, span, step))

    def limit(self, seconds: float) -> None:
        self.send(protocol.Limit(seconds))

    def expecting(self, expectation: Expectation) -> None:
        self.send(expectation)


def warm_up() -> None:
    """Does once, before any fork, what every worker would otherwise do for itself."""
    warmup.warm_up()
    catalog.catalog()
    filecheck.search("a", Span("", 1), "a", {})


def serve(jobs: int, messages: int, output: int, scratch: str, can_fork: bool) -> NoReturn:
    linux.die_with_parent()
    for fd in (jobs, messages, output):
        os.set_inheritable(fd, False)
    os.dup2(output, 1)
    os.dup2(output, 2)
    os.makedirs(scratch, mode=0o700, exist_ok=True)
    # TVM's GPU lock lies in the temporary folder, and has to stay where all processes see it.
    os.environ.setdefault("TVM_TEST_LOCK_DIR", f"{tempfile.gettempdir()}/tvm-testing-locks")
    os.environ["TMPDIR"] = tempfile.tempdir = scratch
    channel = _Channel(os.fdopen(messages, "wb"), output)
    incoming = os.fdopen(jobs, "rb")
    text = ""
    while isinstance(job := protocol.receive(incoming), protocol.Job):
        text = text or job.unit.source.text
        unit = replace(job.unit, source=replace(job.unit.source, text=text))
        if unit.isolated and can_fork:
            _run_in_child(unit, job.options, channel)
            spent = False
        else:
            known = {*sys.modules}
            spent = _run(unit, job.options, channel) or unit.isolated
            # A part of TVM may register things as it is imported, which no other case may see.
            spent = spent or any(name.startswith("tvm.") for name in sys.modules.keys() - known)
        channel.send(protocol.Done(spent))
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


def _run(unit: Unit, options: Options, channel: _Channel) -> bool:
    """Returns whether a kernel went wrong, and so may have written anywhere in this process."""
    suspect = False
    for test, result in zip(unit.tests, running.run(unit, options, channel), strict=True):
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        channel.end_output()
        channel.send(result)
        failed = result.status in (Status.FAIL, Status.XFAIL)
        suspect = suspect or (failed and isinstance(test.subject, Execution))
    return suspect


def _run_in_child(unit: Unit, options: Options, channel: _Channel) -> None:
    assert unit.case is not None
    # Conditions and limits must be judged before anything of the case can crash or hang.
    if not (unit.suite.preload or unit.case.conditions or unit.case.timeout):
        channel.doing("loading the case", unit.case.span, None)
        loading.prepare(unit, unit.case)
    if any(test.subject for test in unit.tests):
        importlib.import_module("goldtest.checks.exec.check")  # Once, and not in every child.
    finished, finishing = os.pipe()
    os.set_blocking(finished, False)
    pid = os.fork()
    if pid == 0:
        try:
            linux.die_with_parent()
            channel.owner = os.getpid()
            channel.send(protocol.Forked(channel.owner))
            _run(unit, options, channel)
            os.write(finishing, b"!")
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    try:
        os.read(finished, 1)
    except BlockingIOError:
        _die_alike(code)
    os.close(finished)
    os.close(finishing)


def _die_alike(code: int) -> NoReturn:
    """Ends as the child did, so that the supervisor has one kind of death to explain."""
    if code < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with contextlib.suppress(OSError):
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code)
