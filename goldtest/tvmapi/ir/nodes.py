"""Finds and replaces nodes within IR."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tvm_ffi


def find(root: Any, kind: type) -> list[Any]:
    """The nodes of one class, children before their parents."""
    found: list[Any] = []
    tvm_ffi.structural_walk(root, (kind, lambda node: found.append(node)))
    return found


def replace(root: Any, kind: type, change: Callable[[Any], Any], order: str = "post") -> Any:
    """A copy of `root` in which each node of one class is what `change` makes of it.

    In "post" order `change` sees a node after its children have changed, in "pre" order before.
    """

    def visit(node: Any, mutator: Any) -> Any:
        if order == "pre":
            return mutator.default_mutate(change(node))
        return change(mutator.default_mutate(node))

    # Left to itself, 0.26 tries to copy a tensor, and fails.
    keep = (tvm_ffi.Tensor, lambda tensor, _: tensor)
    return tvm_ffi.structural_mutate(root, [keep, (kind, visit)])


def kind(node: Any) -> str:
    return type(node).__name__


def name(variable: Any) -> str:
    return str(getattr(variable, "name", None) or getattr(variable, "name_hint", "?"))
