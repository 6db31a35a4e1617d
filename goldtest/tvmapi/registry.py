"""Replaces TVM's registered global functions for a while."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import tvm_ffi


def find(name: str) -> Any:
    """The global function, or None."""
    return tvm_ffi.get_global_func(name, allow_missing=True)


@contextmanager
def registered(name: str, function: Any) -> Iterator[None]:
    """Registers a global function within the block, and then restores the earlier one."""
    original = find(name)
    tvm_ffi.register_global_func(name, function, override=True)
    try:
        yield
    finally:
        if original is None:
            tvm_ffi.remove_global_func(name)
        else:
            tvm_ffi.register_global_func(name, original, override=True)
