"""The lock under which goldtest's workers and TVM's own tests take turns on a GPU."""

from __future__ import annotations

import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tvm_ffi.utils import FileLock

_this_thread = threading.local()


@contextmanager
def held(on_wait: Callable[[Path], None]) -> Iterator[None]:
    """Holds the lock of `tvm.testing.run_with_gpu_lock`. A thread that has it may take it again.

    If another has it, `on_wait` is given its file before the wait begins. TVM's function cannot be
    used in a `with`, and its package imports pytest.
    """
    if getattr(_this_thread, "holds", False):
        yield
        return
    chosen = os.environ.get("TVM_TEST_LOCK_DIR")
    folder = Path(chosen or f"{tempfile.gettempdir()}/tvm-testing-locks").expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(str(folder / "gpu.lock"))
    if not lock.acquire():
        on_wait(folder / "gpu.lock")
        lock.blocking_acquire()
    _this_thread.holds = True
    try:
        yield
    finally:
        _this_thread.holds = False
        lock.release()
