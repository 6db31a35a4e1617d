"""Tells whether a Python value has been changed in place."""

from __future__ import annotations

import zlib
from types import ModuleType
from typing import Any

import numpy as np
import tvm_ffi

from goldtest.tvmapi.host import host, relax, s_tir, tvm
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
        if s_tir and isinstance(part, s_tir.Schedule):
            found.append(modules.fingerprint(part.mod))
        elif relax and isinstance(part, relax.BlockBuilder):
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


def holds_ir_or_data(value: object) -> bool:
    """Whether a value is or holds IR, a tensor or an array, and not just a size or a setting."""
    if isinstance(value, dict):
        return holds_ir_or_data(list(value.values()))
    if isinstance(value, list | tuple):
        return any(map(holds_ir_or_data, value))
    kinds = [np.ndarray, tvm_ffi.Tensor, host.classes["Stmt"]]
    sizes = [host.classes[name] for name in ("Var", "IntImm", "FloatImm")]
    if s_tir:
        kinds += [host.te.Tensor, s_tir.Schedule]
    if relax:
        kinds.append(relax.BlockBuilder)
        sizes.append(relax.ShapeExpr)
    if modules.is_ir(value) or isinstance(value, tuple(kinds)):
        return True
    return isinstance(value, host.classes["Expr"]) and not isinstance(value, tuple(sizes))


def _held(value: Any) -> list[object]:
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, list | tuple | set):
        return [*value]
    if isinstance(value, ModuleType | tvm_ffi.Object):
        return []
    return [v for name, v in getattr(value, "__dict__", {}).items() if not name.startswith("_")]
