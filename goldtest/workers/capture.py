"""Collects what a worker prints, test by test, in bounded memory and none of the disk."""

from __future__ import annotations

import os
import queue
import threading
from typing import IO

from goldtest.workers.protocol import END_OF_TEST

KEPT_BYTES = 16 * 1024  # At each end of one test's output.


class Capture:
    def __init__(self, stream: IO[bytes]) -> None:
        self._finished: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._head = self._tail = b""
        self._dropped = 0
        threading.Thread(target=self._read, args=(stream,), daemon=True).start()

    def next_test(self) -> str:
        """The output of the next test that has ended, or of the one that died."""
        try:
            return self._finished.get(timeout=2)
        except queue.Empty:  # Something that the test started has left its group, with the pipe.
            return self._text()

    def _read(self, stream: IO[bytes]) -> None:
        held = b""
        with stream:
            while chunk := os.read(stream.fileno(), 1 << 16):
                *ended, rest = (held + chunk).split(END_OF_TEST)
                for part in ended:
                    self._keep(part)
                    self._finish()
                # A marker may straddle two chunks.
                cut = rest.rfind(END_OF_TEST[:1], -len(END_OF_TEST))
                cut = len(rest) if cut < 0 else cut
                self._keep(rest[:cut])
                held = rest[cut:]
        self._keep(held)
        self._finish()

    def _keep(self, data: bytes) -> None:
        room = KEPT_BYTES - len(self._head)
        self._head += data[:room]
        tail = self._tail + data[room:]
        self._dropped += max(0, len(tail) - KEPT_BYTES)
        self._tail = tail[-KEPT_BYTES:]

    def _text(self) -> str:
        gap = f"\n... ({self._dropped:,} bytes left out)\n".encode() if self._dropped else b""
        return (self._head + gap + self._tail).decode(errors="replace")

    def _finish(self) -> None:
        self._finished.put(self._text())
        self._head = self._tail = b""
        self._dropped = 0
