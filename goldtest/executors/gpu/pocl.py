"""Lets PoCL work on a processor that is newer than its LLVM.

LLVM calls such a processor "generic", and then refuses to compile for that name. It takes a Zen 4
for a Zen 3, whose kernels then call PoCL's AVX-512 built-ins in the wrong way. PoCL 3.0, the last
that pip has, takes no other name from outside, so its record of the device is corrected.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyopencl as cl

# Set to 0, it leaves PoCL as it is.
SWITCH = "GOLDTEST_CORRECT_POCL"

# PoCL chooses its library of built-ins by such features, and kernels must be built to match it.
_PROCESSORS = {
    "skylake-avx512": {"avx512f", "avx512cd", "avx512bw", "avx512dq", "avx512vl"},
    "haswell": {"avx2", "fma", "f16c", "bmi1", "bmi2"},
}
_WITHOUT_AVX512 = ("znver1", "znver2", "znver3")
_RECORD_BYTES = 2048


def name_the_processor(device: cl.Device) -> str | None:
    """Corrects the record of a pyopencl device, and returns the name that it wrote, if any.

    It does nothing but to a PoCL 3 on x86-64 Linux that does not know the processor.
    """
    if os.environ.get(SWITCH) == "0" or " PoCL 3." not in device.platform.version:
        return None
    with contextlib.suppress(OSError):
        return correct_record(device.int_ptr, set(Path("/proc/cpuinfo").read_text().split()))
    return None


def correct_record(record: int, features: set[str]) -> str | None:
    """Names a processor with these features in the record at an address, if its name is wrong."""
    name = next((name for name, needs in _PROCESSORS.items() if needs <= features), None)
    if name is None:
        return None
    wrong = ["generic"]
    if name == "skylake-avx512":
        wrong += _WITHOUT_AVX512
    field = _name_field(record, wrong)
    if field is None:
        return None
    copy = ctypes.CDLL(None).strdup  # PoCL may free it.
    copy.restype = ctypes.c_void_p
    ctypes.c_void_p.from_address(field).value = copy(name.encode())
    return name


def _name_field(record: int, names: Sequence[str]) -> int | None:
    """The address of `llvm_cpu`, which follows the target triple, if it holds one of the names."""
    # Read as a file, a word that is no pointer gives an error instead of a segfault.
    with open("/proc/self/mem", "rb", buffering=0) as memory:

        def points_to(word: int, text: bytes) -> bool:
            try:
                return os.pread(memory.fileno(), len(text), word) == text
            except (OSError, OverflowError):
                return False

        words = memoryview(os.pread(memory.fileno(), _RECORD_BYTES, record)).cast("P")
        for index in range(1, len(words)):
            named = any(points_to(words[index], f"{name}\0".encode()) for name in names)
            if named and points_to(words[index - 1], b"x86_64-"):
                return record + index * struct.calcsize("P")
    return None
