"""Starts worker processes. This is imported first of all, so it imports little."""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import socket
import tempfile
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol

from goldtest import tvm_choice
from goldtest.process import channel, start

if TYPE_CHECKING:
    from goldtest.process.child import Child

START_LIMIT = 300.0  # Seconds for importing TVM.


class Launcher(Protocol):
    def start(self, all_checks: bool = False, modules: tuple[str, ...] = ()) -> Child:
        """Starts a worker, which is known to need `all_checks` and `modules`. Raises UsageError."""

    def close(self) -> None: ...


def launcher(paths: Sequence[str | os.PathLike[str]] = ()) -> Launcher:
    """A launcher with the TVM of these paths. It forks its workers if it can."""
    tvm_choice.choose_for(paths)
    if hasattr(os, "fork") and os.environ.get("GOLDTEST_START_METHOD") != "spawn":
        return Forker()
    return Spawner()


def _held(process: start.Process, pipes: channel.Pipes) -> Child:
    from goldtest.process.child import Child

    return Child(process, pipes)


def _answer_of(child: Child) -> Any:
    """The next message of a child that may be importing TVM, or else how it ended."""
    from goldtest.process.endings import Doing, Limits

    child.watch(Limits(START_LIMIT, float("inf")), Doing("importing TVM"))
    return child.receive()


def _cannot_start(output: str) -> Exception:
    from goldtest.failure import UsageError

    words = output[-4000:].strip()
    return UsageError(f"no worker can be started; `goldtest doctor` checks the install\n{words}")


def _scratch() -> str:
    """A folder's name. The process that makes it removes it, also if this one is killed."""
    return os.path.join(tempfile.gettempdir(), f"goldtest-{os.urandom(6).hex()}")


class Forker:
    """Has workers forked from a zygote: one process that imports TVM and runs no test.

    It also imports `modules`. Workers that need other ones come from another zygote.
    """

    def __init__(self, modules: tuple[str, ...] = ()) -> None:
        self._modules = modules
        self._others: dict[tuple[str, ...], Forker] = {}
        self.lock = threading.RLock()
        self._scratch = _scratch()
        self._closed = False
        self._boot()

    def _boot(self) -> None:
        self._has_answered = False
        self._last_words = ""
        # Only a socket can hand the zygote the pipes of a new worker.
        self._socket, their_socket = socket.socketpair()
        ours, theirs = channel.open_pipes()
        with their_socket:
            number = their_socket.fileno()
            arguments = [str(number), self._scratch, *self._modules]
            process = start.Spawned("goldtest.workers.zygote", arguments, theirs, [number])
        self._zygote = _held(process, ours)

    def ask(self, *request: object) -> Any:
        """The zygote's answer, or None if it is gone."""
        with self.lock:
            if self._zygote.is_closed:
                return None
            self._zygote.send(request)
            answer = _answer_of(self._zygote)
            if not isinstance(answer, tuple):
                self._last_words = answer.output
                return None
            self._has_answered = True
            return answer[0]

    def start(self, all_checks: bool = False, modules: tuple[str, ...] = ()) -> Child:
        if modules != self._modules:
            return self._other(modules).start(all_checks, modules)
        with self.lock:
            worker = self._fork(all_checks)
            if worker is None and not self._closed and self._is_worth_another_try():
                self._socket.close()
                self._boot()
                worker = self._fork(all_checks)
            if worker is None:
                raise _cannot_start(self._last_words)
            return worker

    def _other(self, modules: tuple[str, ...]) -> Forker:
        with self.lock:
            if self._closed:
                raise _cannot_start("")
            if modules not in self._others:
                self._others[modules] = Forker(modules)
            return self._others[modules]

    def _is_worth_another_try(self) -> bool:
        return self._zygote.close() == -signal.SIGKILL or self._has_answered

    def _fork(self, all_checks: bool) -> Child | None:
        ours, theirs = channel.open_pipes()
        with contextlib.closing(theirs), contextlib.suppress(OSError):
            socket.send_fds(self._socket, [b"!"], theirs)
        pid = self.ask("fork", all_checks)
        if pid is None:
            ours.close()
            return None
        return _held(_ForkedWorker(self, pid), ours)

    def loaded_files(self) -> list[str]:
        """The files of the TVM that the zygote holds."""
        return self.ask("files", None) or []

    def close(self) -> None:
        self._closed = True
        if not self._has_answered:  # It may be importing TVM still.
            self._zygote.kill()
        with self.lock:
            self._zygote.close(patience=5)
            self._socket.close()
        for other in self._others.values():
            other.close()
        shutil.rmtree(self._scratch, ignore_errors=True)


class _ForkedWorker:
    """A Process whose parent is the zygote."""

    def __init__(self, forker: Forker, pid: int) -> None:
        self._forker = forker
        self.pid = pid

    def has_exited(self) -> bool:
        # A worker that is being forked holds the lock, and the next poll will do.
        if not self._forker.lock.acquire(blocking=False):
            return False
        try:
            return self._forker.ask("poll", self.pid) is not False
        finally:
            self._forker.lock.release()

    def end(self) -> int:
        start.kill_group(self.pid)  # Its zygote may be gone.
        code = self._forker.ask("end", self.pid)
        return -signal.SIGKILL if code is None else int(code)


class Spawner:
    """Starts each worker afresh, where there is no fork. Each imports TVM for itself."""

    def __init__(self) -> None:
        self._workers: set[Child] = set()

    def start(self, all_checks: bool = False, modules: tuple[str, ...] = ()) -> Child:
        ours, theirs = channel.open_pipes()
        worker = _held(_SpawnedWorker(theirs), ours)
        self._workers.difference_update([old for old in list(self._workers) if old.is_closed])
        self._workers.add(worker)
        answer = _answer_of(worker)
        if worker.is_closed:
            raise _cannot_start(answer.output)
        return worker

    def close(self) -> None:
        for worker in list(self._workers):
            worker.close()


class _SpawnedWorker(start.Spawned):
    def __init__(self, pipes: channel.Pipes) -> None:
        self._scratch = _scratch()
        super().__init__("goldtest.workers.spawned", [self._scratch], pipes)

    def end(self) -> int:
        code = super().end()
        shutil.rmtree(self._scratch, ignore_errors=True)
        return code
