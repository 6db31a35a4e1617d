"""Deals units to workers, and hands back exactly one result for each test."""

from __future__ import annotations

import queue
import threading
from collections import deque
from collections.abc import Hashable, Iterable
from dataclasses import replace

from goldtest.plan.model import Options, Unit
from goldtest.result import Result, Status
from goldtest.workers.handle import Worker, worker_key
from goldtest.workers.launch import Launcher


class Pool:
    """One thread for each worker. It does not own the launcher."""

    def __init__(self, launcher: Launcher, options: Options, jobs: int) -> None:
        self._launcher = launcher
        self._options = options
        self._jobs = jobs
        self._results: queue.SimpleQueue[Result | BaseException] = queue.SimpleQueue()
        self._changed = threading.Condition()
        self._waiting: dict[Hashable, deque[Unit]] = {}
        self._taken: dict[int, Hashable] = {}
        self._workers: dict[int, Worker] = {}
        self._slots: list[threading.Thread] = []
        self._closing = threading.Event()

    def submit(self, units: Iterable[Unit]) -> None:
        with self._changed:
            for unit in units:
                if unit.tests[0].mistakes:
                    test = unit.tests[0]
                    self._results.put(test.result(Status.ERROR, self._options, *test.mistakes))
                else:
                    self._waiting.setdefault(worker_key(unit), deque()).append(unit)
            wanted = min(self._jobs, sum(map(len, self._waiting.values())) + len(self._slots))
            for slot in range(len(self._slots), wanted):
                self._slots.append(threading.Thread(target=self._serve, args=(slot,), daemon=True))
                self._slots[-1].start()
            self._changed.notify_all()

    def next_result(self) -> Result:
        """Waits for one. Raises UsageError if there can be no workers."""
        found = self._results.get()
        if isinstance(found, BaseException):
            self._results.put(found)
            raise found
        return found

    def close(self) -> None:
        """Ends the workers at once, whatever they are doing."""
        self._closing.set()
        with self._changed:
            self._changed.notify_all()
        workers = dict(self._workers)
        for worker in workers.values():
            worker.kill()
        # A slot with no worker may be waiting for TVM's import, which only the launcher can end.
        for slot in workers:
            self._slots[slot].join(5)

    def _take(self, slot: int) -> Unit | None:
        """Stays with a file, else starts the next one, else helps with the longest."""
        with self._changed:
            while not self._waiting and not self._closing.is_set():
                self._changed.wait()
            if self._closing.is_set():
                return None
            key = self._taken.get(slot)
            if key not in self._waiting:
                key = next((k for k in self._waiting if k not in self._taken.values()), None)
                key = key or max(self._waiting, key=lambda k: len(self._waiting[k]))
                self._taken[slot] = key
            unit = self._waiting[key].popleft()
            if not self._waiting[key]:
                del self._waiting[key]
            return unit

    def _serve(self, slot: int) -> None:
        try:
            while unit := self._take(slot):
                while unit.tests and not self._closing.is_set():
                    done = 0
                    for result in self._worker(slot, unit).run(unit, self._options):
                        done += 1
                        self._results.put(unit.judged(result, self._options))
                    unit = replace(unit, tests=unit.tests[done:])
        except BaseException as error:
            self._results.put(error)
        finally:
            if worker := self._workers.pop(slot, None):
                worker.close()

    def _worker(self, slot: int, unit: Unit) -> Worker:
        worker = self._workers.get(slot)
        if worker and (worker.spent or worker.key != worker_key(unit)):
            self._workers.pop(slot).close()
        if slot not in self._workers:
            self._workers[slot] = Worker(self._launcher, unit, self._options)
            if self._closing.is_set():
                self._workers[slot].kill()
        return self._workers[slot]
