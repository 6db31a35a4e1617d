"""Finds and replaces nodes within IR."""

from __future__ import annotations

from collections.abc import Callable

import tvm_ffi

from goldtest.tvmapi.host import host
from goldtest.tvmapi.types import Node


def find(root: Node, kind: type | tuple[type, ...]) -> list[Node]:
    """The nodes of one class, children before their parents."""
    return host.find(root, kind)


def replace(root: Node, kind: type, change: Callable[[Node], Node], order: str = "post") -> Node:
    """A copy of `root` in which each node of one class is what `change` makes of it.

    In "post" order `change` sees a node after its children have changed, in "pre" order before.
    """

    def visit(node: Node, mutator: Node) -> Node:
        if order == "pre":
            return mutator.default_mutate(change(node))
        return change(mutator.default_mutate(node))

    # Left to itself, 0.26 tries to copy a tensor, and fails.
    keep = (tvm_ffi.Tensor, lambda tensor, _: tensor)
    return tvm_ffi.structural_mutate(root, [keep, (kind, visit)])


def kind(node: Node) -> str:
    """The name that a node's class has in apache-tvm, which stays the same when it moves."""
    own = type(node).__name__
    return host.kinds.get(own, own)


def field(node: Node, name: str) -> Node:
    """The field of a node that has this name in apache-tvm."""
    return getattr(node, host.fields.get((kind(node), name), name))


def name(variable: Node) -> str:
    """The name of a variable or a buffer."""
    return str(getattr(variable, "name", None) or getattr(variable, "name_hint", "?"))
