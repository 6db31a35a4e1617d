"""Says in words where two pieces of IR first differ, and how."""

from __future__ import annotations

from typing import Any

import numpy as np
import tvm_ffi
from tvm_ffi.access_path import AccessKind

from goldtest import stored
from goldtest.numeric import digests
from goldtest.tvmapi.host import host
from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.types import AccessPath, Node

_LONGEST_VALUE = 100
_MISSING = object()

# The nodes from a root down to one of its parts, each with the field or index that leads to it.
Trail = list[tuple[Any, Node]]

# What a field of a node is to a reader. Fields that only lead further in are left out.
_PARTS = {
    ("PrimFunc", "params"): "the parameters",
    ("PrimFunc", "buffer_map"): "the parameters",
    ("PrimFunc", "ret_type"): "the return type",
    ("Function", "params"): "the parameters",
    ("Function", "ret_ty"): "the return type",
    ("Function", "is_pure"): "its purity",
    ("IRModule", "global_infos"): "the global infos",
    ("For", "min"): "the start",
    ("For", "extent"): "the extent",
    ("For", "step"): "the step",
    ("For", "kind"): "the kind",
    ("For", "loop_var"): "the variable",
    ("For", "thread_binding"): "the thread binding",
    ("For", "annotations"): "the annotations",
    ("SBlock", "reads"): "the reads",
    ("SBlock", "writes"): "the writes",
    ("SBlock", "iter_vars"): "the axes",
    ("SBlock", "init"): "the init",
    ("SBlock", "alloc_buffers"): "the allocations",
    ("SBlock", "match_buffers"): "the matched buffers",
    ("SBlock", "annotations"): "the annotations",
    ("SBlockRealize", "iter_values"): "the axis bindings",
    ("SBlockRealize", "predicate"): "the predicate",
    ("BufferStore", "value"): "the value",
    ("BufferStore", "indices"): "the indices",
    ("BufferStore", "buffer"): "the buffer",
    ("AttrStmt", "node"): "the subject of an attribute",
    ("AttrStmt", "value"): "the value of an attribute",
    ("AllocBuffer", "buffer"): "an allocation",
    ("AllocBuffer", "annotations"): "the annotations of an allocation",
    ("DeclBuffer", "buffer"): "a buffer's declaration",
    ("IfThenElse", "condition"): "the condition",
    ("IfThenElse", "else_case"): "the else branch",
    ("VarBinding", "var"): "the type",
    ("SeqExpr", "body"): "the result",
}


def follow(root: Node, path: AccessPath) -> Trail:
    """The (key, value) pairs that an access path passes, from the root on."""
    trail = [(None, root)]
    for step in path.to_steps():
        node = trail[-1][1]
        if step.kind == AccessKind.ATTR:
            value = _field(node, step.key)
        elif step.kind in (AccessKind.ARRAY_ITEM, AccessKind.MAP_ITEM):
            value = node[step.key]
        else:
            value = _MISSING
        trail.append((step.key, value))
        if value is _MISSING:
            break
    return trail


def _field(node: Node, name: str) -> Node:
    """Reads a field by TVM's reflection, since Python's classes hide some, such as `__dict__`."""
    for cls in type(node).__mro__:
        for field in getattr(vars(cls).get("__tvm_ffi_type_info__"), "fields", ()):
            if field.name == name:
                return field.getter(node)
    return getattr(node, name, _MISSING)


def place(trail: Trail) -> str:
    """Says where a trail ends.

    Such as "the value of the store to A, in loop i"; empty if there is nothing to say.
    """
    scopes: list[str] = []
    part = ""
    for index, (_, node) in enumerate(trail[:-1]):
        key = trail[index + 1][0]
        if scope := _scope(node):
            scopes, part = [scope, *(s for s in scopes if s != scope)], ""
        if isinstance(node, tvm_ffi.Map) and isinstance(key, str) and trail[index][0] == "__dict__":
            part = f"the attribute '{key}'"
        elif isinstance(key, str) and not part:
            part = _PARTS.get((nodes.kind(node), key), "the attributes" if key == "attrs" else "")
    where = ", in ".join(scopes[:3])
    return f"{part} of {where}" if part and where else part or where


def _scope(node: Node) -> str:
    """Names a loop, block, store or binding; empty for other nodes."""
    match nodes.kind(node):
        case "For":
            return f"loop {nodes.field(node, 'loop_var').name}"
        case "SBlockRealize" if node.block.name_hint != "root":
            return f'block "{node.block.name_hint}"'
        case "BufferStore":
            return f"the store to {nodes.field(node, 'buffer').name}"
        case "AttrStmt" if node.attr_key in ("thread_extent", "virtual_thread"):
            return f"thread {getattr(node.node, 'thread_tag', '')}"
        case "IfThenElse" | "If":
            return "an if"
        case "VarBinding" | "MatchCast" | "Bind":
            return f"the binding of {nodes.name(node.var)}"
    return ""


def contrast(left: Trail, right: Trail, labels: tuple[str, str]) -> str:
    """Says what each side has at the end of its trail, in enough detail to tell the two apart."""
    a, b = left[-1][1], right[-1][1]
    if isinstance(a, tvm_ffi.Tensor) and isinstance(b, tvm_ffi.Tensor):
        return _tensors(a, b, labels)
    if left[-1][0] == "kind" and nodes.kind(left[-2][1]) == "For":
        a, b = (host.classes["ForKind"](kind).name.lower() for kind in (a, b))
    for show in (_brief, _typed):
        if show(a) != show(b):
            key = left[-1][0]
            field = f"{key} " if _needs_field(left, a, b) else ""
            return f"{labels[0]} has {field}{show(a)}, {labels[1]} has {field}{show(b)}"
    if nodes.kind(a).endswith(("Var", "Buffer")):
        return f"both are called {nodes.name(a)}, but they are not the same variable"
    return f"they differ in {'.'.join(str(key) for key, _ in left[1:][-4:])}"


def _needs_field(trail: Trail, a: Node, b: Node) -> bool:
    """Whether the two values mean nothing without the name of their field."""
    key = trail[-1][0]
    if not isinstance(key, str) or (len(trail) > 2 and trail[-2][0] == "__dict__"):
        return False
    plain = isinstance(a, int | float | str) and isinstance(b, int | float | str)
    return (plain and key not in ("value", "kind")) or key == "dtype"


def _tensors(a: Node, b: Node, labels: tuple[str, str]) -> str:
    """Says how two tensor constants differ."""
    if tuple(a.shape) != tuple(b.shape) or a.dtype != b.dtype:
        return f"{labels[0]} has {_brief(a)}, {labels[1]} has {_brief(b)}"
    x, y = a.numpy(), b.numpy()
    if digest := digests.digest_in(x):
        both = f"{labels[0]} has the digest {digest}, {labels[1]} has {stored.digest(y)}"
        return f"{_brief(a)} has other values: {both}"
    # By their bits, as TVM compares them: NaN may equal NaN, and -0.0 is not 0.0.
    bits = [np.frombuffer(side.tobytes(), np.uint8).reshape(side.size, -1) for side in (x, y)]
    wrong = np.flatnonzero((bits[0] != bits[1]).any(axis=1))
    if not wrong.size:
        return "the tensor constants are stored differently"
    index = [int(i) for i in np.unravel_index(wrong[0], x.shape)]
    values = [str(side.flat[wrong[0]]) for side in (x, y)]
    if values[0] == values[1]:
        values = [f"{values[0]} (0x{side[wrong[0]][::-1].tobytes().hex()})" for side in bits]
    return (
        f"{wrong.size} of {x.size} elements of a tensor constant differ; at {index} "
        f"{labels[0]} has {values[0]}, {labels[1]} has {values[1]}"
    )


def _brief(value: Node) -> str:
    """A value in one short line."""
    if value is _MISSING or value is None:
        return "nothing"
    if isinstance(value, tvm_ffi.Tensor):
        return f"a {value.dtype} tensor of shape {tuple(value.shape)}"
    try:
        if isinstance(value, tvm_ffi.dtype):
            text = str(value) or "void"
        elif isinstance(value, str):
            text = f'"{value}"'
        elif nodes.kind(value) == "Op":
            text = value.name
        elif nodes.kind(value).endswith(("Var", "Buffer")):
            text = nodes.name(value)
        else:
            text = str(value)
    except Exception:  # TVM's printer throws on some IR
        return f"a node of type {nodes.kind(value)}"
    lines = [line for line in text.split("\n") if line and not line.startswith("#")]
    if len(lines) != 1:
        return f"a node of type {nodes.kind(value)}"
    return lines[0] if len(lines[0]) <= _LONGEST_VALUE else lines[0][:_LONGEST_VALUE] + "..."


def _typed(value: Node) -> str:
    """A value in one short line, with its type."""
    kind = ("" if isinstance(value, tvm_ffi.Object) else "plain ") + nodes.kind(value)
    dtype = getattr(getattr(value, "ty", None), "dtype", "")
    return f"{_brief(value)} ({f'{dtype} {kind}'.strip()})"
