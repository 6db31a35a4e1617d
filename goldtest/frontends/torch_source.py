"""Python source for the values of PyTorch's that a test hands to a layer or to `export`."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import torch


def expression(value: Any, spell: Callable[[Any], str]) -> str | None:
    """An expression that gives this value. None if this has no spelling here."""
    if isinstance(value, torch.dtype):
        return f"{spell(torch)}.{str(value).removeprefix('torch.')}"
    if isinstance(value, torch._ops.OpOverload | torch._ops.OpOverloadPacket):
        return f"{spell(torch)}.ops.{value}"
    if isinstance(value, torch.Size):
        return spell(tuple(value))
    if isinstance(value, torch.Tensor):
        return _tensor(value, spell)
    if isinstance(value, torch.export.Dim):
        return _size(value, spell)
    for name in ("AUTO", "DYNAMIC", "STATIC"):
        if value is getattr(torch.export.Dim, name):
            return f"{spell(torch.export.Dim)}.{name}"
    return None


def as_examples(arguments: Any) -> Any:
    """The arguments with zeros for their tensors, of which an export reads only the types."""
    return torch.utils._pytree.tree_map_only(torch.Tensor, torch.zeros_like, arguments)


def _tensor(tensor: torch.Tensor, spell: Callable[[Any], str]) -> str | None:
    if tensor.layout is not torch.strided:
        return None
    dtype = "" if tensor.dtype is torch.float32 else f", dtype={spell(tensor.dtype)}"
    if not tensor.any():
        return f"{spell(torch)}.zeros({tuple(tensor.shape)}{dtype})"
    values = tensor.detach().float() if tensor.dtype is torch.bfloat16 else tensor.detach()
    return f"{spell(torch)}.tensor({spell(values.numpy())}{dtype})"


def _size(size: Any, spell: Callable[[Any], str]) -> str:
    """A dynamic size, which may be a multiple of another plus a constant."""
    if root := getattr(size, "root", None):
        return re.sub(rf"\b{root.__name__}\b", _size(root, spell), size.__name__)
    unbounded = torch.export.Dim(size.__name__)
    limits = {end: getattr(size, end) for end in ("min", "max")}
    given = (f", {end}={at}" for end, at in limits.items() if at != getattr(unbounded, end))
    return f"{spell(torch.export.Dim)}({spell(size.__name__)}{''.join(given)})"
