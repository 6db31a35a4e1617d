"""A device behind TVM's RPC: from a tracker if one is configured, else a server of our own."""

from __future__ import annotations

import functools
import importlib.util
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager

from goldtest import extras
from goldtest.executors.base import NO_COMPILER, Job, Runner, plain_build, require
from goldtest.failure import Failed, Failure, Kind, Verdict, mistake
from goldtest.numeric.references import Outcome
from goldtest.suite import NamedTarget
from goldtest.tvmapi.runtime import devices, rpc, targets
from goldtest.tvmapi.runtime.build import Built, c_compiler, exported
from goldtest.tvmapi.runtime.program import Program

build = plain_build

# It takes seconds to start, so it serves all of a worker's tests and ends with the worker.
_own_server = functools.cache(rpc.LocalServer)


def _tracker(named: NamedTarget | None) -> str | None:
    if named is not None and named.tracker:
        return named.tracker
    host = os.environ.get("TVM_TRACKER_HOST")
    return f"{host}:{os.environ.get('TVM_TRACKER_PORT') or 9190}" if host else None


def unavailable(kind: str) -> str | None:
    if not rpc.enabled():
        return "this TVM was built without RPC"
    for package in extras.PACKAGES["rpc"]:
        if importlib.util.find_spec(package) is None:
            return f"{package} is not installed; {extras.install_command('rpc')}"
    return None


def describe(kind: str) -> str:
    tracker = _tracker(None)
    return f"the RPC tracker at {tracker}" if tracker else "an RPC server on 127.0.0.1"


@contextmanager
def start(job: Job, built: Built) -> Iterator[Runner]:
    require(unavailable("rpc"), "rpc")
    tracker = _tracker(job.named)
    key = (job.named and job.named.key) or os.environ.get("RPC_DEVICE_KEY")
    if tracker is None:
        _require_runs_here(job)
    elif not key:
        hint = "set RPC_DEVICE_KEY, or give the target a key in goldtest.toml"
        raise mistake(f"no device key is given for the RPC tracker at {tracker}", job.span, hint)
    where = f"'{key}' from the RPC tracker at {tracker}" if tracker else describe("rpc")

    # The library is linked first, so that the device is held no longer than it is used.
    with (
        exported(built, _compiler(job), _link_options(job)) as library,
        closing(
            _request(job, tracker, key) if tracker and key else _own_server().connect()
        ) as link,
    ):

        @contextmanager
        def watched() -> Iterator[None]:
            try:
                yield
            except Verdict:
                raise
            except Exception:
                if link.alive():
                    raise
                if tracker is None:
                    _own_server().stop()
                    _own_server.cache_clear()
                message = f"the RPC server died or dropped the connection ({where})"
                hint = "a kernel that crashes takes its server with it"
                raise Failed(Failure(Kind.RPC, message, job.span, hint=hint)) from None

        def call(arguments: Mapping[str, object]) -> Outcome:
            with watched():
                return program.call(arguments)

        with watched():
            for kind, index in job.places:
                require(None if link.has(kind, index) else f"{where} has no {kind} device", kind)
            placed = [link.device(kind, index) for kind, index in job.places]
            host = link.device("llvm", 0)
            program = Program(link.load(library), built.symbol, job.signature, placed, host)
        yield Runner(where, call)


def _require_runs_here(job: Job) -> None:
    # A test that is meant for another machine is not what `--require rpc` asks for.
    if job.named and job.named.key:
        require(f"no RPC tracker is configured for the key '{job.named.key}'", "tracker")
    if reason := targets.foreign(job.target):
        require(f"no RPC tracker is configured, and {reason}", "tracker")
    for kind, index in job.places:
        if reason := devices.missing(kind, index):
            require(f"no RPC tracker is configured, and {reason}", kind)


def _request(job: Job, tracker: str, key: str) -> rpc.Connection:
    host, _, port = tracker.rpartition(":")
    if not port.isdecimal() or not 0 < int(port) < 65536:
        raise mistake(f"TVM_TRACKER_PORT is no port: '{port}'", job.span)
    try:
        return rpc.request(host, int(port), key, job.seconds)
    except rpc.NoDevice as error:
        # An ERROR, so that neither XFAIL nor RAISES-BUILD takes it for the expected failure.
        raise mistake(str(error), job.span) from None


def _link_options(job: Job) -> list[str]:
    options = list(job.named.cross_options) if job.named else []
    if "android" in targets.triple(job.target):
        options.append("-lm")  # As tvm.support.ndk does: Android's libc has no maths.
    return options


def _compiler(job: Job) -> str | None:
    """The cross compiler, or None for the system's."""
    chosen = job.named.cross_compiler if job.named else None
    triple = targets.triple(job.target)
    if chosen is None and "android" in triple:
        chosen = os.environ.get("TVM_NDK_CC")
    if chosen:
        found = shutil.which(os.path.expanduser(os.path.expandvars(chosen)))
        require(None if found else f"the cross compiler {chosen} is not found", "rpc")
        return found
    if targets.other_platform(job.target):
        where = "TVM_NDK_CC" if "android" in triple else "cross_compiler in goldtest.toml"
        require(f"linking for {triple} takes a cross compiler; set {where}", "rpc")
    require(None if c_compiler() else NO_COMPILER, "c")
    return None
