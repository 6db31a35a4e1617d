"""Starts and ends worker processes. This is imported first of all, so it imports little."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from typing import IO, Any, NamedTuple, Protocol

START_LIMIT = 300.0  # Seconds for importing TVM.


def _cannot_start(words: str) -> Exception:
    from goldtest.failure import UsageError

    return UsageError(f"no worker can be started; `goldtest doctor` checks the install\n{words}")


class Process(NamedTuple):
    """A worker, which leads a process group of its own, and its three pipes."""

    pid: int
    jobs: IO[bytes]
    messages: IO[bytes]
    output: IO[bytes]


class Launcher(Protocol):
    def start(self, all_checks: bool = False) -> Process:
        """Starts a worker, which is known to need `all_checks` or not. Raises UsageError."""

    def has_exited(self, pid: int) -> bool: ...

    def reap(self, pid: int) -> int:
        """Ends a worker and all that it started. Returns its exit code, or minus its signal."""

    def close(self) -> None: ...


def launcher() -> Launcher:
    """A launcher that forks its workers if it can, and otherwise spawns them."""
    if hasattr(os, "fork") and os.environ.get("GOLDTEST_START_METHOD") != "spawn":
        return Forker()
    return Spawner()


def python(module: str, *arguments: str, **options: Any) -> subprocess.Popen[bytes]:
    """Runs a module's `main` out of Ctrl-C's reach, whatever the working directory holds."""
    home = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    code = (
        "import sys; sys.path[:] = filter(None, sys.path); sys.path.append(sys.argv.pop(1));"
        f"from {module} import main; main()"
    )
    # -u unbuffers C's streams too, so that what a crashing pass printed is not lost.
    command = [sys.executable, "-u", "-c", code, home, *arguments]
    env = {"PYTHONHASHSEED": "0", **os.environ, "PYTHONIOENCODING": "utf-8:backslashreplace"}
    return subprocess.Popen(command, env=env, start_new_session=True, **options)


def kill_group(pid: int) -> None:
    """Ends a process and the processes that it started, if they still run."""
    with contextlib.suppress(OSError):
        if hasattr(os, "killpg"):
            os.killpg(pid, signal.SIGKILL)
        else:
            os.kill(pid, signal.SIGTERM)


def _scratch() -> str:
    """A folder's name. The process that makes it removes it, also if this one is killed."""
    return os.path.join(tempfile.gettempdir(), f"goldtest-{os.urandom(6).hex()}")


class Forker:
    """Has workers forked from a zygote: one process that imports TVM and runs no test."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._scratch = _scratch()
        self._closed = False
        self._boot()

    def _boot(self) -> None:
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(START_LIMIT)
        self._replies = self._socket.makefile("rb")
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._ready = False
        with theirs:
            self._zygote = python(
                "goldtest.workers.zygote",
                str(theirs.fileno()),
                self._scratch,
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
            )

    def _ask(self, request: str, *fds: int) -> Any:
        """The zygote's answer, or None if it is gone."""
        try:
            socket.send_fds(self._socket, [request.ljust(32).encode()], fds)
            answer = json.loads(self._replies.readline())
        except (OSError, ValueError):
            return None
        self._ready = True
        return answer

    def start(self, all_checks: bool = False) -> Process:
        with self._lock:
            request = "fork all" if all_checks else "fork"
            pipes = [os.pipe() for _ in range(3)]
            theirs = [pipes[0][0], pipes[1][1], pipes[2][1]]
            ours: list[IO[bytes]] = [os.fdopen(pipes[0][1], "wb")]
            ours += [os.fdopen(pipe[0], "rb") for pipe in pipes[1:]]
            try:
                pid = self._ask(request, *theirs)
                if pid is None and not self._closed and (self._ready or self._was_killed()):
                    self._shut_down()
                    self._boot()
                    pid = self._ask(request, *theirs)
            finally:
                for fd in theirs:
                    os.close(fd)
            if pid is None:
                for stream in ours:
                    stream.close()
                raise _cannot_start("" if self._closed else self._last_words())
            return Process(pid, *ours)

    def _was_killed(self) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._zygote.wait(1)
        return self._zygote.returncode == -signal.SIGKILL

    def _last_words(self) -> str:
        self._log.seek(0)
        return self._log.read().decode(errors="replace")[-4000:].strip()

    def loaded_files(self) -> list[str]:
        """The files of the TVM that the zygote holds."""
        with self._lock:
            return self._ask("files") or []

    def has_exited(self, pid: int) -> bool:
        # A worker that is being forked holds the lock, and the next poll will do.
        if not self._lock.acquire(blocking=False):
            return False
        try:
            return self._ask(f"poll {pid}") is not False
        finally:
            self._lock.release()

    def reap(self, pid: int) -> int:
        with self._lock:
            code = self._ask(f"reap {pid}")
        if code is None:
            kill_group(pid)
        return -signal.SIGKILL if code is None else int(code)

    def close(self) -> None:
        self._closed = True
        if not self._ready:  # It may be importing TVM still.
            self._zygote.kill()
        with self._lock:
            self._shut_down()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _shut_down(self) -> None:
        for handle in (self._replies, self._socket, self._log):
            handle.close()
        try:
            self._zygote.wait(5)
        except subprocess.TimeoutExpired:
            self._zygote.kill()
            self._zygote.wait()


class Spawner:
    """Starts each worker afresh, where there is no fork. Each imports TVM for itself."""

    def __init__(self) -> None:
        self._workers: dict[int, tuple[subprocess.Popen[bytes], str]] = {}

    def start(self, all_checks: bool = False) -> Process:
        scratch = _scratch()
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        child = python("goldtest.workers.spawned", scratch, **pipes)
        assert child.stdin and child.stdout and child.stderr
        self._workers[child.pid] = (child, scratch)
        if not child.stdout.read(1):
            words = child.communicate()[1].decode(errors="replace")[-4000:].strip()
            self.reap(child.pid)
            raise _cannot_start(words)
        return Process(child.pid, child.stdin, child.stdout, child.stderr)

    def has_exited(self, pid: int) -> bool:
        child, _ = self._workers.get(pid, (None, ""))
        return child is None or child.poll() is not None

    def reap(self, pid: int) -> int:
        child, scratch = self._workers.pop(pid, (None, ""))
        if child is None:
            return -1
        kill_group(pid)
        code = child.wait()
        shutil.rmtree(scratch, ignore_errors=True)
        return code

    def close(self) -> None:
        for pid in list(self._workers):
            self.reap(pid)
