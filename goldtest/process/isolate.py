"""Runs a function in a child process, so that a crash or a hang becomes a value."""

from __future__ import annotations

import contextlib
import os
import pickle
import select
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from dataclasses import replace
from typing import IO, Any, NoReturn, TypeVar

from goldtest.failure import Unsupported, Verdict
from goldtest.process import linux
from goldtest.process.endings import (
    Died,
    Doing,
    Ending,
    Limits,
    Raised,
    Returned,
    Stopwatch,
    TimedOut,
)

_T = TypeVar("_T")
_POLL_SECONDS = 0.05
_KEPT_OUTPUT_BYTES = 16 * 1024


# In a child of `isolated`, the pipe to its parent.
_to_parent: IO[bytes] | None = None


def announce(doing: Doing) -> None:
    """Says what runs next, for Died and TimedOut to tell. Outside `isolated` it does nothing."""
    if _to_parent is not None:
        _send(_to_parent, doing)


def isolated(function: Callable[[], _T], limits: Limits) -> Ending[_T]:
    """Calls `function` in a forked child, and says how that ended.

    The value comes back pickled. Threads do not survive a fork, so the calling process must not
    have run a parallel kernel or opened a GPU. Raises Unsupported where there is no fork.
    """
    if not hasattr(os, "fork"):
        raise Unsupported("this needs fork(), which this system lacks")
    sys.stdout.flush()
    sys.stderr.flush()
    reading, writing = os.pipe()
    with tempfile.TemporaryFile() as output:
        pid = os.fork()
        if pid == 0:
            os.close(reading)
            _run_child(function, writing, output.fileno())
        os.close(writing)
        child = _Child(pid, reading)
        try:
            ending: Ending[_T] = child.wait(limits)
        finally:
            child.end()
            os.close(reading)
        if isinstance(ending, Died | TimedOut):
            output.seek(max(0, output.seek(0, os.SEEK_END) - _KEPT_OUTPUT_BYTES))
            ending = replace(ending, output=output.read().decode(errors="replace"))
    return ending


def _run_child(function: Callable[[], object], pipe: int, output: int) -> NoReturn:
    global _to_parent
    try:
        os.setpgid(0, 0)
        linux.die_with_parent()
        os.dup2(output, 1)
        os.dup2(output, 2)
        _to_parent = os.fdopen(pipe, "wb")
        try:
            _send(_to_parent, Returned(function()))
        except BaseException as error:
            failures = error.failures if isinstance(error, Verdict) else ()
            text = f"{type(error).__name__}: {error}"
            _send(_to_parent, Raised(text, traceback.format_exc(), failures))
    finally:
        os._exit(0)


def _send(stream: IO[bytes], message: object) -> None:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    stream.write(len(data).to_bytes(8, "little") + data)
    stream.flush()


class _Child:
    """The parent's hold on a child, which leads a process group."""

    def __init__(self, pid: int, pipe: int) -> None:
        self._pid = pid
        self._pipe = pipe
        self._received = bytearray()
        self._code: int | None = None

    def wait(self, limits: Limits) -> Ending[Any]:
        """Reads the child's messages until it answers, dies or breaks a limit."""
        stopwatch = Stopwatch()
        doing = Doing("starting")
        while True:
            if select.select([self._pipe], [], [], _POLL_SECONDS)[0]:
                chunk = os.read(self._pipe, 1 << 20)
                if not chunk:
                    return Died(self.end(), doing)
                self._received += chunk
            elif self._has_exited():  # Something that it started may hold the pipe open.
                if not select.select([self._pipe], [], [], 0)[0]:
                    return Died(self.end(), doing)
            while (message := self._next_message()) is not None:
                if not isinstance(message, Doing):
                    return message
                doing = message
                stopwatch.hear(doing)
            if stopwatch.is_over(limits.seconds):
                return TimedOut(limits.seconds, doing)
            if linux.resident_mb(self._pid) > limits.memory_mb:
                return Died(self.end(), doing, over_mb=limits.memory_mb)

    def _next_message(self) -> Doing | Returned[Any] | Raised | None:
        end = 8 + int.from_bytes(self._received[:8], "little")
        if len(self._received) < end:
            return None
        message: Doing | Returned[Any] | Raised = pickle.loads(self._received[8:end])
        del self._received[:end]
        return message

    def _has_exited(self) -> bool:
        if self._code is None:
            pid, status = os.waitpid(self._pid, os.WNOHANG)
            if pid:
                self._code = os.waitstatus_to_exitcode(status)
                self._kill_group()
        return self._code is not None

    def _kill_group(self) -> None:
        with contextlib.suppress(OSError):
            os.killpg(self._pid, signal.SIGKILL)

    def end(self) -> int:
        """Ends the child and all that it started. Returns its exit code, or minus its signal."""
        if self._code is None:
            self._kill_group()
            os.kill(self._pid, signal.SIGKILL)  # It may not lead its group yet.
            self._code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return self._code
