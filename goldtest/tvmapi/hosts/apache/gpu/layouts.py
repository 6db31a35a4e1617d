"""Converts the layouts of TIRx."""

from __future__ import annotations

from goldtest.semantics.model.gpu import WARP, WARPGROUP
from goldtest.semantics.model.layouts import Layout, LayoutDigit, Swizzle, ThreadAxis
from goldtest.tvmapi import types
from goldtest.tvmapi.ir import nodes

_AXES = {
    "m": None,
    "tx": ThreadAxis(1),
    "laneid": ThreadAxis(1, WARP),
    "tid_in_wg": ThreadAxis(1, WARPGROUP),
    "warpid": ThreadAxis(WARP),
    "wid_in_wg": ThreadAxis(WARP, WARPGROUP // WARP),
    "wgid": ThreadAxis(WARPGROUP),
}


def convert(layout: types.Node) -> Layout:
    """Raises NotImplementedError, with words that follow the layout's name."""
    swizzle = None
    if nodes.kind(layout) == "ComposeLayout":
        low, high = int(layout.per_element), int(layout.per_element) + int(layout.atom_len)
        source, target = (high, low) if layout.swizzle_inner else (low, high)
        swizzle, layout = Swizzle(source, target, int(layout.swizzle_len)), layout.tile_layout
    if nodes.kind(layout) != "TileLayout":
        raise NotImplementedError(f"which is a {nodes.kind(layout)}")
    digits, replicas = tuple(map(_digit, layout.shard)), tuple(map(_digit, layout.replica))
    if any(replica.axis is None for replica in replicas):
        raise NotImplementedError("which has replicas in memory")
    offsets = tuple((_axis(axis), _number(offset)) for axis, offset in layout.offset.items())
    return Layout(digits, replicas, offsets, swizzle)


def _digit(part: types.Node) -> LayoutDigit:
    return LayoutDigit(_number(part.extent), _number(part.stride), _axis(part.axis))


def _axis(axis: types.Node) -> ThreadAxis | None:
    if axis.name not in _AXES:
        kind = "tensor memory's axis" if axis.name in ("TLane", "TCol") else "the axis"
        raise NotImplementedError(f"which has {kind} {axis.name}")
    return _AXES[axis.name]


def _number(expr: types.Expr) -> int:
    if not isinstance(expr, int) and nodes.kind(expr) != "IntImm":
        raise NotImplementedError(f"in which {expr} is no constant")
    return int(expr)
