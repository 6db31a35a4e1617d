"""What Linux offers for looking after processes. Elsewhere these do less, or nothing."""

from __future__ import annotations

import os
import signal
import sys

_SET_DEATH_SIGNAL = 1
_SET_SUBREAPER = 36


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)


def die_with_parent() -> None:
    _prctl(_SET_DEATH_SIGNAL, getattr(signal, "SIGKILL", 0))


def adopt_orphans() -> None:
    """Makes what a worker leaves behind a child of this process, which can then wait for it."""
    _prctl(_SET_SUBREAPER, 1)


def resident_mb(pid: int) -> float:
    """A process's resident memory, or 0 if that cannot be told."""
    try:
        if sys.platform == "linux":
            with open(f"/proc/{pid}/statm", "rb") as statm:
                return int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
        import psutil

        return float(psutil.Process(pid).memory_info().rss) / 2**20
    except Exception:
        return 0.0


def physical_mb() -> float:
    try:
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**20
    except (AttributeError, ValueError, OSError):
        return float("inf")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
