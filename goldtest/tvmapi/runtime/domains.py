"""Finds, without running anything, the parameters whose elements are used as indices."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeAlias

import tvm_ffi

from goldtest.tvmapi.host import host, host_nodes, relax, tirx, tvm
from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.ir.modules import is_prim_func, is_relax_function
from goldtest.tvmapi.types import Function, Module, Node

# Operators whose result holds elements of their first argument, and nothing else.
_MOVES = (
    "reshape",
    "astype",
    "flatten",
    "expand_dims",
    "squeeze",
    "permute_dims",
    "broadcast_to",
    "strided_slice",
    "tile",
    "repeat",
    "flip",
    "to_vdevice",
)
_MAX_DEPTH = 8

# For each variable, the positions of the parameters whose elements it holds.
_Carriers: TypeAlias = dict[Node, set[int]]


def index_limits(module: Module, name: str, depth: int = 0) -> dict[int, int]:
    """For each parameter that indexes an axis of constant length, by position, the least length."""
    function = module[name]
    is_tir = is_prim_func(function)
    parameters = host_nodes().parameters(function) if is_tir else getattr(function, "params", ())
    carriers: _Carriers = {each: {i} for i, each in enumerate(parameters)}
    if is_relax_function(function) and depth < _MAX_DEPTH:
        uses = _relax_uses(module, function, carriers, depth)
    elif is_tir:
        uses = _tir_uses(function, carriers)
    else:
        return {}
    limits: dict[int, int] = {}
    for index, length in uses:
        if nodes.kind(length) in ("int", "IntImm"):
            for position in carriers.get(index, ()):
                limits[position] = min(int(length), limits.get(position, int(length)))
    return limits


def _relax_uses(
    module: Module, function: Function, carriers: _Carriers, depth: int
) -> Iterator[tuple[Node, Node]]:
    """Each value that is used as an index, with the length of the axis. Fills in `carriers`."""
    for binding in (binding for block in function.body.blocks for binding in block.bindings):
        call = binding.value
        if not isinstance(call, relax.Call):
            carriers[binding.var] = carriers.get(call, set())
            continue
        operator = str(getattr(call.op, "name", "")).removeprefix("relax.")
        callee, arguments = call.op, list(call.args)
        if operator == "call_tir":
            callee, arguments = call.args[0], list(getattr(call.args[1], "fields", ()))
        if isinstance(callee, tvm.ir.GlobalVar):
            for position, length in index_limits(module, callee.name_hint, depth + 1).items():
                if position < len(arguments):
                    yield arguments[position], length
            if len(arguments) == 1 and _only_copies(module[callee.name_hint]):
                carriers[binding.var] = carriers.get(arguments[0], set())
        elif operator in _MOVES:
            carriers[binding.var] = carriers.get(arguments[0], set())
        elif operator in ("take", "gather_elements", "scatter_elements"):
            shape = getattr(arguments[0].ty.shape, "values", None)
            if shape and getattr(call.attrs, "mode", "fast") == "fast":
                yield arguments[1], shape[int(call.attrs.axis or 0)]


def _tir_uses(function: Function, carriers: _Carriers) -> Iterator[tuple[Node, Node]]:
    """Each buffer whose elements are used as an index, with the length of the axis."""
    stores = nodes.find(function.body, host.classes["BufferStore"])
    for store in stores:
        if (source := _loaded_buffer(store.value)) is not None:
            carriers[_buffer_of(store)] = carriers.get(source, set())
    # A kernel that tests its indices may be defined on any value.
    tested: set[Node] = set()
    for kind in (tirx.LT, tirx.LE, tirx.GT, tirx.GE, tirx.EQ, tirx.NE):
        for test in nodes.find(function.body, kind):
            tested.update(map(_loaded_buffer, (test.a, test.b)))
    loads = [each for each in nodes.find(function.body, tvm_ffi.Object) if _is_load(each)]
    for access in (*stores, *loads):
        buffer = _buffer_of(access)
        shape = getattr(buffer, "shape", None) or buffer.ty.shape
        for index, length in zip(access.indices, shape, strict=False):
            source = _loaded_buffer(index)
            if source is not None and source not in tested:
                yield source, length


def _only_copies(function: Function) -> bool:
    if not is_prim_func(function):
        return False
    stores = nodes.find(function.body, host.classes["BufferStore"])
    return all(_loaded_buffer(store.value) is not None for store in stores)


def _is_load(node: Node) -> bool:
    return nodes.kind(node) in ("TensorLoad", "BufferLoad")


def _buffer_of(access: Node) -> Node:
    return access.source if nodes.kind(access) == "TensorLoad" else nodes.field(access, "buffer")


def _loaded_buffer(expression: Node) -> Node | None:
    """The buffer that an expression is an element of, casts aside."""
    while isinstance(expression, tirx.Cast):
        expression = expression.value
    return _buffer_of(expression) if _is_load(expression) else None
