"""A parent's hold on a child: it sends orders, hears messages, and watches the child's limits."""

from __future__ import annotations

import contextlib
import queue
import threading
import time
from typing import Any

from goldtest.process import channel, linux, start
from goldtest.process.capture import Capture
from goldtest.process.endings import NO_LIMITS, Died, Doing, Limits, TimedOut

_POLL_SECONDS = 0.05
# How long a pipe is read after its child's end. A process that has left the group may hold it open.
_DRAIN_SECONDS = 2


class Child:
    """Only `kill` may be called by another thread than the one that receives.

    `doing` is what the child said last. `memory_of` is the pid whose memory counts.
    """

    def __init__(self, process: start.Process, pipes: channel.Pipes) -> None:
        self._process = process
        self._code: int | None = None
        self._orders = open(pipes.orders, "wb")  # noqa: SIM115
        self._capture = Capture(pipes.output, _DRAIN_SECONDS)
        self._messages: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, args=(pipes.messages,), daemon=True)
        self._reader.start()
        self.pid = self.memory_of = process.pid
        self.watch(NO_LIMITS, Doing("starting"))

    @classmethod
    def spawn(cls, module: str, *arguments: str) -> Child:
        """Runs a module's `main` in a fresh Python."""
        ours, theirs = channel.open_pipes()
        return cls(start.Spawned(module, arguments, theirs), ours)

    @property
    def is_closed(self) -> bool:
        return self._code is not None

    def watch(self, limits: Limits, doing: Doing) -> None:
        """Starts the clock anew, for a job with these limits."""
        self.limits = limits
        self.doing = doing
        self._started = self._doing_since = self._checked = time.monotonic()

    def elapsed(self) -> float:
        """The seconds of the job so far, without its finished waits."""
        return time.monotonic() - self._started

    def send(self, order: object) -> None:
        """Sends an order. If the child is gone, `receive` tells."""
        with contextlib.suppress(OSError):
            channel.send(self._orders, order)

    def receive(self) -> Any:
        """Waits for the next message that is no Doing.

        If the child dies or breaks a limit first, it is closed, and Died or TimedOut is returned.
        """
        while True:
            if self._messages.empty() and (ending := self._check()):
                return ending
            try:
                message = self._messages.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                if self._process.has_exited():  # Something that it started holds the pipe open.
                    self.close()
                    self._reader.join(_DRAIN_SECONDS)
                    self._messages.put(None)
                continue
            if message is None:
                return Died(self.close(), self.doing, self.next_output())
            if not isinstance(message, Doing):
                return message
            self._hear(message)

    def next_output(self) -> str:
        """What the child printed in the next job that it has ended."""
        return self._capture.next_job()

    def kill(self) -> None:
        if not self.is_closed:
            start.kill_group(self.pid)

    def close(self, patience: float = 0) -> int:
        """Ends the child and all that it started. Returns its exit code, or minus its signal.

        With `patience`, it has so many seconds to see that its orders are over, and to exit.
        """
        if self._code is None:
            if patience:
                self._end_orders()
                self._reader.join(patience)
            self._code = self._process.end()
            self._end_orders()
        return self._code

    def _end_orders(self) -> None:
        with contextlib.suppress(OSError):
            self._orders.close()

    def _read(self, pipe: int) -> None:
        with open(pipe, "rb") as stream:
            while (message := channel.receive(stream)) is not None:
                self._messages.put(message)
        self._messages.put(None)

    def _hear(self, doing: Doing) -> None:
        now = time.monotonic()
        if self.doing.is_waiting:
            self._started += now - self._doing_since
        self.doing, self._doing_since = doing, now

    def _check(self) -> Died | TimedOut | None:
        """Closes a child that is over its time or its memory, and says which it was."""
        now = time.monotonic()
        if now - self._checked < _POLL_SECONDS:
            return None
        self._checked = now
        seconds, since = self.limits.seconds, self._started
        if self.doing.is_waiting:
            seconds, since = seconds * Limits.WAIT_FACTOR, self._doing_since
        if now - since > seconds:
            self.close()
            return TimedOut(seconds, self.doing, self.next_output())
        if linux.resident_mb(self.memory_of) > self.limits.memory_mb:
            return Died(self.close(), self.doing, self.next_output(), self.limits.memory_mb)
        return None
