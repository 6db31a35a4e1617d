"""Tells whether a Python value has been changed in place."""

from __future__ import annotations

import zlib
from types import ModuleType
from typing import Any

import numpy as np
import tvm
import tvm_ffi
from tvm import relax, s_tir, te, tirx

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


def holds_ir_or_data(value: object) -> bool:
    """Whether a value is or holds IR, a tensor or an array, and not just a size or a setting."""
    if isinstance(value, dict):
        return holds_ir_or_data(list(value.values()))
    if isinstance(value, list | tuple):
        return any(map(holds_ir_or_data, value))
    kinds = (np.ndarray, tvm_ffi.Tensor, te.Tensor, s_tir.Schedule, relax.BlockBuilder, tirx.Stmt)
    if modules.is_ir(value) or isinstance(value, kinds):
        return True
    is_expression = isinstance(value, tvm.ir.Expr) and not isinstance(value, tvm.ir.Var)
    return is_expression and not isinstance(value, tirx.IntImm | tirx.FloatImm | relax.ShapeExpr)


def _held(value: Any) -> list[object]:
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, list | tuple | set):
        return [*value]
    if isinstance(value, ModuleType | tvm_ffi.Object):
        return []
    return [v for name, v in getattr(value, "__dict__", {}).items() if not name.startswith("_")]
