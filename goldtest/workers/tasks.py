"""Runs tasks side by side, each in a fresh child of a worker that has TVM loaded."""

from __future__ import annotations

import contextlib
import queue
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, cast

from goldtest.process.endings import Died, Doing, Ending
from goldtest.workers import protocol
from goldtest.workers.capture import Capture
from goldtest.workers.launch import Launcher, Process, kill_group
from goldtest.workers.protocol import Task


class TaskPool:
    """Up to `jobs` workers, started as they are needed. It does not own the launcher."""

    def __init__(self, launcher: Launcher, jobs: int, all_checks: bool = True) -> None:
        self._all_checks = all_checks
        self._launcher = launcher
        self._threads = ThreadPoolExecutor(jobs)
        self._idle: queue.SimpleQueue[Process] = queue.SimpleQueue()
        self._outputs: dict[Process, Capture] = {}
        self._closed = False

    def submit(self, task: Task) -> Future[Ending[Any]]:
        """Queues a task. The future raises UsageError if no worker can be started."""
        return self._threads.submit(self._run, task)

    def close(self) -> None:
        """Drops the queued tasks, and ends the workers whatever they are doing."""
        self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in list(self._outputs):
            kill_group(worker.pid)
        self._threads.shutdown()
        for worker in list(self._outputs):
            self._end(worker)

    def _run(self, task: Task) -> Ending[Any]:
        worker = self._idle_worker()
        with contextlib.suppress(OSError):
            protocol.send(worker.jobs, task)
        ending = protocol.receive(worker.messages)
        if ending is None:
            output = self._outputs[worker]
            code = self._end(worker)
            return Died(code, Doing(f"starting {task.function}"), output.next_test())
        self._idle.put(worker)
        return cast("Ending[Any]", ending)

    def _idle_worker(self) -> Process:
        with contextlib.suppress(queue.Empty):
            return self._idle.get_nowait()
        worker = self._launcher.start(self._all_checks)
        self._outputs[worker] = Capture(worker.output)
        if self._closed:
            kill_group(worker.pid)
        return worker

    def _end(self, worker: Process) -> int:
        del self._outputs[worker]
        code = self._launcher.reap(worker.pid)
        for stream in (worker.jobs, worker.messages):
            with contextlib.suppress(OSError):
                stream.close()
        return code
