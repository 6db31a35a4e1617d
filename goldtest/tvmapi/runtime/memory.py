"""Device memory between guard bands, for arguments and for what the Relax VM allocates."""

from __future__ import annotations

import ctypes
import functools
import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import tvm_ffi

from goldtest.failure import MemoryFault
from goldtest.numeric import guards
from goldtest.numeric.dtypes import Array
from goldtest.tvmapi import registry
from goldtest.tvmapi.host import tvm
from goldtest.tvmapi.types import Device, PackedFunction, Tensor

_CFunction: TypeAlias = Callable[..., int]

_STORAGE, _TENSOR = "vm.builtin.alloc_storage", "vm.builtin.alloc_tensor"
# Huge in every dtype. Fresh memory could still hold the right answer from the reference's run.
_POISON = 0x7B
# A kernel may ask for gigabytes that it never touches, and filling them would use them.
_MOST_POISONED = 1 << 28
_WORKSPACES = 64


class Guarded:
    """A copy of some bytes on a device.

    Compiled code refuses a tensor with a byte offset, so a band can go in front only where NumPy
    can own the memory: on this machine's first CPU device.
    """

    def __init__(self, content: Array, device: Device, salt: int) -> None:
        self._padded, self._salt = guards.surround(content, salt), salt
        self._shared = device == tvm.cpu(0)
        rest = self._padded[guards.WIDTH :]
        self._whole = (
            tvm_ffi.from_dlpack(rest, require_alignment=64, require_contiguous=True)
            if self._shared
            else tvm.runtime.tensor(rest, device)
        )
        self.bytes = self._whole._create_view((content.nbytes,), "uint8")

    def view(self, shape: Sequence[int], dtype: str) -> Tensor:
        return self.bytes._create_view(shape, dtype)

    def fetch(self, name: str, itemsize: int | None = None) -> tuple[Array, list[MemoryFault]]:
        """The bytes as they are now, and a fault for each band that was written to."""
        if not self._shared:
            self._padded[guards.WIDTH :] = self._whole.numpy()
        return guards.inside(self._padded), guards.breaches(
            self._padded, self._salt, name, itemsize
        )


@dataclass
class _Heap:
    devices: Sequence[Device]
    salt: int
    alloc_storage: PackedFunction
    alloc_tensor: PackedFunction
    made: list[Guarded] = field(default_factory=list)


# The VM and compiled code keep the functions that they looked up first, so the replacements
# cannot be closures over one run's heap.
_heaps: list[_Heap] = []


def _alloc_storage(
    vm: object, shape: Sequence[int], index: int, dtype: object, scope: str
) -> Tensor:
    heap = _heaps[-1]
    if scope not in ("", "global"):
        return heap.alloc_storage(vm, shape, index, dtype, scope)
    size = math.prod(shape) * tvm_ffi.dtype(str(dtype)).itemsize
    content = np.broadcast_to(np.uint8(_POISON), size)
    heap.made.append(Guarded(content, heap.devices[index], heap.salt + len(heap.made)))
    return heap.made[-1].bytes


def _alloc_tensor(
    storage: Tensor, offset: int, shape: Sequence[int], dtype: object, *scope: str
) -> Tensor:
    if isinstance(storage, tvm.runtime.Tensor):
        return storage._create_view(shape, dtype, offset)
    return _heaps[-1].alloc_tensor(storage, offset, shape, dtype, *scope)


@contextmanager
def guarded_vm(devices: Sequence[Device], salt: int) -> Iterator[list[Guarded]]:
    """Poisons and guards the storage of a VM that is made and run inside, and yields it.

    TVM's allocators offer neither, and a Relax function's results are all theirs.
    """
    _heaps.append(_Heap(devices, salt, registry.find(_STORAGE), registry.find(_TENSOR)))
    try:
        with (
            registry.registered(_STORAGE, _alloc_storage),
            registry.registered(_TENSOR, _alloc_tensor),
        ):
            yield _heaps[-1].made
    finally:
        _heaps.pop()


@functools.cache
def _workspace_calls() -> tuple[_CFunction, _CFunction, _CFunction] | None:
    """TVM's functions that take and give back a workspace, and the C library's for its size."""
    process = ctypes.CDLL(None) if os.name == "posix" else None
    try:
        take, give = (getattr(process, f"TVMBackend{verb}Workspace") for verb in ("Alloc", "Free"))
        size = getattr(process, "malloc_size", None) or getattr(process, "malloc_usable_size")  # noqa: B009
    except AttributeError:
        return None
    number, pointer = ctypes.c_int, ctypes.c_void_p
    take.argtypes, take.restype = (number, number, ctypes.c_uint64, number, number), pointer
    give.argtypes = (number, number, pointer)
    size.argtypes, size.restype = (pointer,), ctypes.c_size_t
    return take, give, size


def poison_workspaces(index: int) -> None:
    """Overwrites the blocks that TVM keeps for the next kernel's own buffers on a CPU device.

    They hold what the last run left in them, which is the right answer if that was the reference.
    """
    if calls := _workspace_calls():
        take, give, size = calls
        cpu = int(tvm.cpu().dlpack_device_type())
        # The pool answers with its smallest block that is large enough, so these requests drain it.
        blocks = [take(cpu, index, 1, 1, 8) for _ in range(_WORKSPACES)]
        for block in reversed(blocks):
            ctypes.memset(block, _POISON, min(size(block), _MOST_POISONED))
            give(cpu, index, block)
