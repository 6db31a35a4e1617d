"""Starts a child process, by a fork or afresh, and ends it. This is imported before all else."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import sys
import traceback
from collections.abc import Callable, Sequence
from typing import Protocol

from goldtest.process import channel, linux
from goldtest.process.channel import Pipes

# A fresh Python finds this goldtest, whatever the working directory holds.
_HOME = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
_BOOT = (
    "import sys; sys.path[:] = filter(None, sys.path); sys.path.append(sys.argv.pop(1));"
    "from goldtest.process import channel; channel.connect_standard_streams();"
    "from {module} import main; main()"
)


class Process(Protocol):
    """A child that leads a process group of its own, and so is out of Ctrl-C's reach."""

    pid: int

    def has_exited(self) -> bool: ...

    def end(self) -> int:
        """Ends it and all that it started. Returns its exit code, or minus its signal."""


def kill_group(pid: int) -> None:
    """Ends a process and the processes that it started, if they still run."""
    with contextlib.suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(pid, signal.SIGKILL)
        else:
            os.kill(pid, signal.SIGTERM)


def fork(function: Callable[[], object]) -> int:
    """Calls `function` in a copy of this process, which dies with this one. Returns its pid."""
    pid = os.fork()
    if pid:
        return pid
    try:
        linux.die_with_parent()
        function()
        os._exit(0)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def wait(pid: int) -> int:
    """Waits for a forked child. Returns its exit code, or minus its signal."""
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


class Forked:
    """A Process that calls `function` in a copy of this one, and takes the child's `pipes`."""

    def __init__(self, function: Callable[[], object], pipes: Pipes) -> None:
        def child() -> None:
            os.setpgid(0, 0)
            channel.connect(pipes)
            function()

        self._code: int | None = None
        self.pid = fork(child)
        with contextlib.suppress(OSError):  # Either side may be the first to need the group.
            os.setpgid(self.pid, self.pid)
        pipes.close()

    def has_exited(self) -> bool:
        if self._code is None:
            pid, status = os.waitpid(self.pid, os.WNOHANG)
            self._code = os.waitstatus_to_exitcode(status) if pid else None
        return self._code is not None

    def end(self) -> int:
        kill_group(self.pid)
        if self._code is None:
            os.kill(self.pid, signal.SIGKILL)  # It may have left its group.
            self._code = wait(self.pid)
        with contextlib.suppress(ChildProcessError):
            while True:  # For the orphans that this process has adopted.
                os.waitpid(-self.pid, 0)
        return self._code


class Spawned:
    """A Process that runs a module's `main` in a fresh Python, and takes the child's `pipes`."""

    def __init__(
        self, module: str, arguments: Sequence[str], pipes: Pipes, pass_fds: Sequence[int] = ()
    ) -> None:
        # -u unbuffers C's streams too, so that what a crashing pass printed is not lost.
        self._popen = subprocess.Popen(
            [sys.executable, "-u", "-c", _BOOT.format(module=module), _HOME, *arguments],
            env={"PYTHONHASHSEED": "0", **os.environ, "PYTHONIOENCODING": "utf-8:backslashreplace"},
            stdin=pipes.orders,
            stdout=pipes.messages,
            stderr=pipes.output,
            pass_fds=pass_fds,
            start_new_session=True,
        )
        self.pid = self._popen.pid
        pipes.close()

    def has_exited(self) -> bool:
        return self._popen.poll() is not None

    def end(self) -> int:
        kill_group(self.pid)
        return self._popen.wait()
