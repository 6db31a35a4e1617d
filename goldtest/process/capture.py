"""Collects what a child prints, job by job, in bounded memory and none of the disk."""

from __future__ import annotations

import queue
import re
import threading

from goldtest.process.channel import END_OF_JOB

KEPT_BYTES = 16 * 1024  # At each end of one job's output.
_LOGGED_WARNING = re.compile(r"\[\d\d:\d\d:\d\d\] (\S+: Warning: .*\n)")


class Capture:
    def __init__(self, pipe: int, patience: float) -> None:
        self._patience = patience
        self._finished: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._head = self._tail = b""
        self._dropped = 0
        threading.Thread(target=self._read, args=(pipe,), daemon=True).start()

    def next_job(self) -> str:
        """The output of the next job that has ended, or of the one that died."""
        try:
            return self._finished.get(timeout=self._patience)
        except queue.Empty:
            return self._text()

    def _read(self, pipe: int) -> None:
        held = b""
        with open(pipe, "rb", buffering=0) as stream:
            while chunk := stream.read(1 << 16):
                *ended, rest = (held + chunk).split(END_OF_JOB)
                for part in ended:
                    self._keep(part)
                    self._finish()
                # A marker may straddle two chunks.
                cut = rest.rfind(END_OF_JOB[:1], -len(END_OF_JOB))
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
        return _without_repeats((self._head + gap + self._tail).decode(errors="replace"))

    def _finish(self) -> None:
        self._finished.put(self._text())
        self._head = self._tail = b""
        self._dropped = 0


def _without_repeats(text: str) -> str:
    """Keeps each of TVM's warnings once: it logs them again for every kernel of every build."""
    first = {found[1]: found.start() for found in reversed([*_LOGGED_WARNING.finditer(text)])}
    return _LOGGED_WARNING.sub(lambda found: found[0] * (first[found[1]] == found.start()), text)
