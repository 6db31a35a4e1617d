"""A parent's hold on a child: it sends orders, hears messages, and watches the child's limits."""

from __future__ import annotations

import contextlib
import threading
import time
from collections import deque
from dataclasses import replace
from typing import Any

from goldtest.process import channel, linux, start
from goldtest.process.capture import Capture
from goldtest.process.endings import NO_LIMITS, Died, Doing, Limits, TimedOut, TimeLimit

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
        self._messages: deque[Any] = deque()
        self._has_news = threading.Event()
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
        self._limits = limits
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
        """Waits for the next message that is neither a Doing nor a TimeLimit.

        If the child dies or breaks a limit first, it is closed, and Died or TimedOut is returned.
        """
        while True:
            self._has_news.clear()
            while self._messages:
                message = self._messages.popleft()
                if message is None:
                    return Died(self.close(), self.doing, self.next_output())
                if not isinstance(message, Doing | TimeLimit):
                    return message
                self._hear(message)
            if ending := self._check():
                return ending
            if not self._has_news.wait(_POLL_SECONDS) and self._process.has_exited():
                self.close()  # Something that it started holds the pipe open.
                self._reader.join(_DRAIN_SECONDS)
                self._messages.append(None)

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
                self._messages.append(message)
                if not isinstance(message, Doing):  # These are many, and can wait for a poll.
                    self._has_news.set()
        self._messages.append(None)
        self._has_news.set()

    def _hear(self, message: Doing | TimeLimit) -> None:
        if isinstance(message, TimeLimit):
            self._limits = replace(self._limits, seconds=message.seconds)
            return
        now = time.monotonic()
        if self.doing.is_waiting:
            self._started += now - self._doing_since
        self.doing, self._doing_since = message, now

    def _check(self) -> Died | TimedOut | None:
        """Closes a child that is over its time or its memory, and says which it was."""
        now = time.monotonic()
        if now - self._checked < _POLL_SECONDS:
            return None
        self._checked = now
        seconds, since = self._limits.seconds, self._started
        if self.doing.is_waiting:
            seconds, since = seconds * Limits.WAIT_FACTOR, self._doing_since
        if now - since > seconds:
            self.close()
            return TimedOut(seconds, self.doing, self.next_output())
        if linux.resident_mb(self.memory_of) > self._limits.memory_mb:
            return Died(self.close(), self.doing, self.next_output(), self._limits.memory_mb)
        return None
