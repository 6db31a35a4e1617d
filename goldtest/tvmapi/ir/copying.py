"""Copies of modules that share no node with the original."""

from __future__ import annotations

from typing import Any

import tvm


def can_copy(mod: Any) -> bool:
    """Not for Relax that lacks types: TVM knows a missing type by the identity of one object."""
    try:
        tvm.ir.save_json(mod)
        return bool(tvm.relax.analysis.check_well_formed(mod))
    except Exception:  # Some attributes cannot be serialised.
        return False


def deep_copy(mod: Any) -> Any:
    return tvm.ir.load_json(tvm.ir.save_json(mod))
