"""Converts TileLang's statements and functions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from goldtest.semantics.model import tir
from goldtest.semantics.model.types import BOOL, INT32
from goldtest.tvmapi import types
from goldtest.tvmapi.hosts.tilelang import collectives, guards, tiles
from goldtest.tvmapi.hosts.tilelang.expressions import TileExpressions
from goldtest.tvmapi.hosts.tilelang.tiles import BufferBox, TileLoops
from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.ir.to_model.expressions import ZERO
from goldtest.tvmapi.ir.to_model.statements import FunctionConverter
from goldtest.tvmapi.passes.meaning import GUARDED, SYNCED

_KERNEL_BLOCK = "tilelang_root"
_TILE_OPERATION = "tl.tileop."
_DEFAULT_THREADS = (128, 1, 1)
# Annotations of loops, blocks and tile operations that say how to compute, and not what.
_WITHOUT_MEANING = frozenset(
    {
        "backend.grid_axis",
        "backend.parallel_grid",
        "coalesced_width",
        "disable_tma",
        "eviction_policy",
        "k_pack",
        "layout_map",
        "lexical_alloc_scope",
        "no_implicit_async_commit_wait",
        "num_stages",
        "parallel_async_without_async_commit_wait",
        "parallel_loop_layout",
        "parallel_loop_predicate",
        "parallel_loop_requires_padding_guard",
        "parallel_prefer_async",
        "pragma_unroll_factor",
        "prefer_instruction",
        "software_pipeline_async_producer_groups",
        "software_pipeline_async_producers",
        "software_pipeline_replayable_scalar_binds",
        "software_pipeline_tma_copies",
        "threadblock_swizzle_pattern",
        "tilelang.is_cpu_kernel_frame",
        "tl.launch_threads",
        "tl.min_blocks_per_sm",
        "tl.non_restrict_params",
        "tl_pipeline_group",
        "tl_pipeline_order",
        "tl_pipeline_stage",
        "tl_pipelined_num_stages",
        "volatile_scope",
    }
)


class TileConverter(FunctionConverter):
    """Converts one PrimFunc, at any stage of TileLang's lowering."""

    _exprs: TileExpressions

    def __init__(self) -> None:
        super().__init__(TileExpressions())
        self._guards_are_to_come = True
        self._open_loops = 0

    def function(self, name: str, function: types.PrimFunc) -> tir.PrimFunc:
        self._guards_are_to_come = GUARDED not in (function.attrs or {})
        converted = super().function(name, function)
        body = collectives.shared_out(converted.body, self._exprs.fragments)
        return replace(converted, body=body, gets_barriers=SYNCED not in (function.attrs or {}))

    def _convert(self, node: types.Stmt) -> tir.Stmt:
        """Converts a statement in its own scope, after the views that it uses without declaring."""
        exprs = self._exprs
        outer_undeclared, exprs.undeclared = exprs.undeclared, []
        outer_scope = exprs.owners, exprs.views
        if hasattr(node, "body") or nodes.kind(node) in ("IfThenElse", "SBlockRealize"):
            exprs.owners, exprs.views = dict(exprs.owners), dict(exprs.views)
        stmt = super()._convert(node)
        declarations = [tir.Declare(stmt.number, *view) for view in exprs.undeclared]
        exprs.owners, exprs.views = outer_scope
        exprs.undeclared = outer_undeclared
        return tir.Seq(stmt.number, (*declarations, stmt)) if declarations else stmt

    def _refuse_unknown(self, keys: Iterable[object], what: str) -> None:
        super()._refuse_unknown([key for key in keys if str(key) not in _WITHOUT_MEANING], what)

    def _sequence(self, number: int, items: list[types.Stmt]) -> tir.Stmt:
        placeholders = [item for item in items if _is_thread_placeholder(item)]
        rest = [item for item in items if not _is_thread_placeholder(item)]
        if not placeholders:
            return super()._sequence(number, rest)
        annotations = rest[0].block.annotations if nodes.kind(rest[0]) == "SBlockRealize" else {}
        extents = annotations.get("tl.launch_threads", _DEFAULT_THREADS)
        for placeholder in placeholders:
            self._exprs.bind(placeholder.var, 0, extents[int(placeholder.value.args[0])])
        body = super()._sequence(number, rest)
        for placeholder in reversed(placeholders):
            axis = int(placeholder.value.args[0])
            extent = extents[axis]
            count = tir.Const(INT32, extent) if type(extent) is int else self._exprs.convert(extent)
            var, thread = self._exprs.var(placeholder.var), f"threadIdx.{'xyz'[axis]}"
            body = tir.For(number, var, ZERO, count, None, "thread", thread, body)
        return body

    def _for(self, number: int, node: types.Stmt) -> tir.Stmt:
        if node.thread_binding is not None:
            self._exprs.is_in_block_of_threads = True
        self._exprs.bind(node.loop_var, node.min, node.extent)
        repeats = node.thread_binding is None
        self._open_loops += repeats
        try:
            return super()._for(number, node)
        finally:
            self._open_loops -= repeats

    def _attribute(self, number: int, node: types.Stmt) -> tir.Stmt:
        if node.attr_key == "thread_extent":
            self._exprs.is_in_block_of_threads = True
        if node.attr_key == "tl.assume":
            assumption = tir.Intrinsic(BOOL, "assume", (self._exprs.convert(node.node),))
            return tir.Seq(number, (tir.Evaluate(number, assumption), self._convert(node.body)))
        return super()._attribute(number, node)

    def _block(self, number: int, node: types.Stmt) -> tir.Stmt:
        block, exprs = node.block, self._exprs
        self._refuse_unknown(block.annotations, "annotation")
        allocated = [exprs.allocated(buffer) for buffer in block.alloc_buffers]
        for match in block.match_buffers:
            exprs.allocated(match.buffer)
        was_guarded = exprs.is_guarded
        exprs.is_guarded |= block.name_hint == _KERNEL_BLOCK and self._guards_are_to_come
        try:
            converted = super()._block(number, node)
        finally:
            exprs.is_guarded = was_guarded
        if not isinstance(converted, tir.SBlock):
            return converted
        pairs = zip(block.alloc_buffers, allocated, strict=True)
        zeros = [
            self._start_of_variable(number, ours) for theirs, ours in pairs if _is_variable(theirs)
        ]
        return replace(converted, body=tir.Seq(number, (*zeros, converted.body)))

    def _allocate(self, number: int, node: types.Stmt) -> tir.Stmt:
        buffer = self._exprs.allocated(node.buffer)
        allocation = super()._allocate(number, node)
        if _is_variable(node.buffer):
            return tir.Seq(number, (allocation, self._start_of_variable(number, buffer)))
        return allocation

    def _start_of_variable(self, number: int, buffer: tir.Buffer) -> tir.Stmt:
        """TileLang's passes move a variable into a loop and out again, and its zero with it."""
        if self._open_loops:
            return tiles.left_open(number, buffer, "a T.alloc_var with no init that lies in a loop")
        return tir.Store(number, buffer, (ZERO,) * len(buffer.shape), tir.Const(buffer.type, 0))

    def _declare(self, number: int, node: types.Stmt) -> tir.Stmt:
        view = self._exprs.declared(node.buffer)
        if view is None:
            return tir.Seq(number, ())
        self._exprs.views[node.buffer.__chandle__()] = view
        return tir.Declare(number, *view)

    def _store(self, number: int, node: types.Stmt) -> tir.Stmt:
        store = super()._store(number, node)
        if not self._exprs.is_guarded or not isinstance(store, tir.Store):
            return store
        indices = self._exprs.counted_from_the_end(store.buffer, node.indices)
        return guards.guarded_store(replace(store, indices=indices))

    def _evaluate(self, number: int, node: types.Stmt) -> tir.Stmt:
        operator = _operator(node.value)
        if operator.startswith(_TILE_OPERATION):
            return self._tile_operation(number, operator.removeprefix(_TILE_OPERATION), node.value)
        if operator == "tirx.ret":
            return tir.Jump(number, "return", self._exprs.convert(node.value.args[0]))
        return super()._evaluate(number, node)

    def _tile_operation(self, number: int, name: str, call: types.Expr) -> tir.Stmt:
        self._refuse_unknown(call.annotations or (), "annotation")
        count = {"fill": 1, "copy": 2, "reduce": 2, "gemm": 3}.get(name)
        if count is None:
            raise NotImplementedError(f"the tile operation {name}")
        regions = [self._region(argument) for argument in call.args[:count]]
        rest = call.args[count:]
        loops, convert = TileLoops(number, regions), self._exprs.convert
        if name == "fill":
            return loops.fill(regions[0], convert(rest[0]))
        if name == "copy":
            return loops.copy(*regions)
        if name == "reduce":
            return loops.reduce(
                regions[0], regions[1], str(rest[0].value), int(rest[1]), convert(rest[2])
            )
        transposed = [bool(flag.value) for flag in rest[:2]]
        return loops.gemm(regions, transposed, self._exprs.convert_all(rest[2:5]), convert(rest[6]))

    def _region(self, node: types.Expr) -> BufferBox:
        """A `T.region`, or a load whose vector indices span the region."""
        is_call = _operator(node) in ("tl.region", "tl.tileop.region")
        first = node.args[0] if is_call else node
        if nodes.kind(first) != "BufferLoad":
            raise NotImplementedError(f"a tile operation on a {nodes.kind(first)}")
        load = self._exprs.plain_load(first)
        starts, lanes = zip(*map(_span, load.indices), strict=True)
        extents = self._exprs.convert_all(node.args[2:]) if is_call else lanes
        if len(extents) != len(starts):
            raise NotImplementedError(f"a region of another rank than {load.buffer.name}")
        return BufferBox(load.buffer, starts, extents)


def _span(index: tir.Expr) -> tuple[tir.Expr, tir.Expr]:
    """The start and the extent of an index."""
    match index:
        case tir.Ramp(base=base, stride=tir.Const(value=1)):
            return base, tir.Const(base.type, index.type.lanes)
    if index.type.lanes > 1:
        raise NotImplementedError("a region with gaps")
    return index, tir.Const(index.type, 1)


def _operator(expr: types.Expr) -> str:
    return str(getattr(expr.op, "name", "")) if nodes.kind(expr) == "Call" else ""


def _is_thread_placeholder(stmt: types.Stmt) -> bool:
    return nodes.kind(stmt) == "Bind" and _operator(stmt.value) == "tl.launch_thread_idx"


def _is_variable(buffer: types.Buffer) -> bool:
    """Whether it is from `T.alloc_var`, which starts at zero."""
    return bool(buffer.scope() == "local.var")
