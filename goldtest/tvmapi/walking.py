"""tvm-ffi's own walk over IR, for the TVMs whose tvm-ffi has one."""

from __future__ import annotations

from typing import Any

import tvm_ffi

from goldtest.tvmapi.types import Node


def find(root: Node, kind: Any) -> list[Node]:
    """The nodes of one class, children before their parents."""
    found: list[Node] = []
    tvm_ffi.structural_walk(root, (kind, lambda node: found.append(node)))
    return found
