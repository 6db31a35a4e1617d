"""Whether a module is well-formed, by the rules of the TVM in use."""

from __future__ import annotations

from goldtest.tvmapi.host import host_nodes
from goldtest.tvmapi.types import Module


def ill_formed(mod: Module, free_vars: bool = False) -> str | None:
    """Why a module is not well-formed; None if it is."""
    return host_nodes().ill_formed(mod, free_vars)
