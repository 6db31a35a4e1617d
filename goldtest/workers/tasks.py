"""Runs tasks side by side, each in a fresh child of a worker that has TVM loaded."""

from __future__ import annotations

import contextlib
import queue
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from goldtest.process.child import Child
from goldtest.process.endings import NO_LIMITS, Doing, Ending
from goldtest.workers.launch import Launcher
from goldtest.workers.protocol import Task


class TaskPool:
    """Up to `jobs` workers, started as they are needed. It does not own the launcher."""

    def __init__(self, launcher: Launcher, jobs: int, all_checks: bool = True) -> None:
        self._all_checks = all_checks
        self._launcher = launcher
        self._threads = ThreadPoolExecutor(jobs)
        self._idle: queue.SimpleQueue[Child] = queue.SimpleQueue()
        self._workers: list[Child] = []
        self._closed = False

    def submit(self, task: Task) -> Future[Ending[Any]]:
        """Queues a task. The future raises UsageError if no worker can be started."""
        return self._threads.submit(self._run, task)

    def close(self) -> None:
        """Drops the queued tasks, and ends the workers whatever they are doing."""
        self._closed = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.kill()
        self._threads.shutdown()
        for worker in self._workers:
            worker.close()

    def _run(self, task: Task) -> Ending[Any]:
        worker = self._idle_worker()
        # The worker itself holds the task's child to the task's limits.
        worker.watch(NO_LIMITS, Doing(f"starting {task.function}"))
        worker.send(task)
        ending: Ending[Any] = worker.receive()
        if not worker.is_closed:
            self._idle.put(worker)
        return ending

    def _idle_worker(self) -> Child:
        with contextlib.suppress(queue.Empty):
            return self._idle.get_nowait()
        worker = self._launcher.start(self._all_checks)
        self._workers.append(worker)
        if self._closed:
            worker.kill()
        return worker
