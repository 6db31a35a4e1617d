"""Copies of modules that share no node with the original."""

from __future__ import annotations

from goldtest.tvmapi.host import relax, tvm
from goldtest.tvmapi.types import Module


def can_copy(mod: Module) -> bool:
    """Whether `deep_copy` gives an equal module.

    Not for Relax that lacks types: TVM knows a missing type by the identity of one object.
    """
    try:
        tvm.ir.save_json(mod)
        return not relax or bool(relax.analysis.check_well_formed(mod))
    except Exception:  # Some attributes cannot be serialised.
        return False


def deep_copy(mod: Module) -> Module:
    """Copies a module by serialising it."""
    return tvm.ir.load_json(tvm.ir.save_json(mod))
