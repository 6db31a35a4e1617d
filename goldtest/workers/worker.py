"""A worker: it runs either tasks, or units of one file and no other file's.

Units that are only TVMScript and TVM's passes run in the worker itself. One with Python of its own
might change the process, so it runs in a child that is forked for it.
"""

from __future__ import annotations

import contextlib
import functools
import os
import pkgutil
import shutil
import signal
import sys
import tempfile
from dataclasses import replace
from typing import NoReturn

from goldtest import filecheck
from goldtest.case import loading
from goldtest.checks.unit import check_module, run
from goldtest.failure import Span
from goldtest.plan.model import Options, PlannedExecution, Unit
from goldtest.process import channel, start
from goldtest.process.endings import Doing, Ending
from goldtest.process.isolate import isolated
from goldtest.result import Status
from goldtest.syntax.directives import TABLE, IrCheck, OwnTest
from goldtest.tvmapi import warmup
from goldtest.tvmapi.passes import catalog
from goldtest.tvmapi.runtime import devices
from goldtest.workers import protocol
from goldtest.workers.protocol import needs_other_checks


def warm_up() -> None:
    """Does once, before any fork, what every worker would otherwise do for itself."""
    warmup.warm_up()
    for row in TABLE.values():
        if isinstance(row.use, IrCheck):
            check_module(row.use.module)
    catalog.catalog()
    filecheck.search("a", Span("", 1), "a", {})


@functools.cache
def import_other_checks() -> None:
    """Imports the checks that make tests of their own, and the interpreter with them."""
    for row in TABLE.values():
        if isinstance(row.use, OwnTest):
            check_module(row.use.module)


def serve(scratch: str, can_fork: bool) -> NoReturn:
    """Makes this process a worker, which obeys its parent's orders until there are no more."""
    os.makedirs(scratch, mode=0o700, exist_ok=True)
    # TVM's GPU lock lies in the temporary folder, and has to stay where all processes see it.
    os.environ.setdefault("TVM_TEST_LOCK_DIR", f"{tempfile.gettempdir()}/tvm-testing-locks")
    os.environ["TMPDIR"] = tempfile.tempdir = scratch
    text = ""
    while (job := channel.next_order()) is not None:
        if isinstance(job, protocol.Task):
            channel.tell(_run_task(job))
            continue
        assert isinstance(job, protocol.UnitOrder)
        text = text or job.unit.source.text
        unit = replace(job.unit, source=replace(job.unit.source, text=text))
        if needs_other_checks(unit, job.options):
            import_other_checks()
        if unit.isolated and can_fork:
            _run_in_child(unit, job.options)
            spent = False
        else:
            known = {*sys.modules}
            spent = _run(unit, job.options) or unit.isolated
            # A part of TVM may register things as it is imported, which no other case may see.
            spent = spent or any(name.startswith("tvm.") for name in sys.modules.keys() - known)
        channel.tell(protocol.Done(spent))
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)


def _run_task(task: protocol.Task) -> Ending[object]:
    # The function's module is imported here, once, and not in every child.
    function = pkgutil.resolve_name(task.function)
    return isolated(functools.partial(function, *task.arguments), task.limits)


def _run(unit: Unit, options: Options) -> bool:
    """Runs a unit. Returns whether a kernel went wrong, and so may have written anywhere."""
    suspect = False
    for test, result in zip(unit.tests, run(unit, options), strict=True):
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        channel.end_job()
        channel.tell(result)
        if devices.lost():
            return True  # The supervisor gives the remaining tests to a new process.
        failed = result.status in (Status.FAIL, Status.XFAIL)
        suspect = suspect or (failed and isinstance(test.subject, PlannedExecution))
    return suspect


def _run_in_child(unit: Unit, options: Options) -> None:
    assert unit.case is not None
    # Conditions and limits must be judged before anything of the case can crash or hang.
    if not (unit.suite.preload or unit.case.conditions or unit.case.timeout):
        channel.tell(Doing("loading the case", unit.case.span))
        with devices.untouched():
            loading.prepare(unit, unit.case)
    finished, finishing = os.pipe()
    os.set_blocking(finished, False)

    def run_in_my_place() -> None:
        channel.take_over()
        channel.tell(protocol.InChild(os.getpid()))
        _run(unit, options)
        os.write(finishing, b"+" if "goldtest.checks.prove" in sys.modules else b"!")

    code = start.wait(start.fork(run_in_my_place))
    try:
        # A golden that differs brings the prover in, and the next child may need it as well.
        if os.read(finished, 1) == b"+":
            import_other_checks()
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
