"""Tells whether a Python value has been changed in place."""

from __future__ import annotations

import zlib
from types import ModuleType
from typing import Any

import numpy as np
import tvm
import tvm_ffi
from tvm import relax, s_tir

from goldtest.tvmapi.ir import modules


def snapshot(value: object) -> list[object]:
    """Equal to an earlier one unless the value, or something that it holds, has changed."""
    found: list[object] = []
    pending: list[Any] = [value]
    seen = set()
    for part in pending:
        if id(part) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, s_tir.Schedule):
            found.append(modules.fingerprint(part.mod))
        elif isinstance(part, relax.BlockBuilder):
            found.append(modules.fingerprint(part.get()))
        elif isinstance(part, tvm.IRModule):
            found.append(modules.fingerprint(part))
        elif isinstance(part, np.ndarray):
            found.append((part.shape, zlib.crc32(part.tobytes())))
        else:
            held = _held(part)
            # Ids are compared first. The objects are kept so that no other takes their id.
            found += [len(held), *((id(one), one) for one in held)]
            pending += held
    return found


def _held(value: Any) -> list[object]:
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, list | tuple | set):
        return [*value]
    if isinstance(value, ModuleType | tvm_ffi.Object):
        return []
    return [v for name, v in getattr(value, "__dict__", {}).items() if not name.startswith("_")]
