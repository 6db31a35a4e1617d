"""The converter for apache-tvm, which adds what only TIRx has to that of all TVMs."""

from __future__ import annotations

from dataclasses import replace

import tvm

from goldtest.semantics.model import tir
from goldtest.semantics.model.types import UINT8, VOID, ValueType
from goldtest.tvmapi import types
from goldtest.tvmapi.hosts.apache.gpu import builtins, layouts, ptx_0_26, ptx_0_27, tile_primitives
from goldtest.tvmapi.hosts.apache.gpu.emitter import Emitter, unused
from goldtest.tvmapi.hosts.apache.gpu.scope_ids import ScopeIds
from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.ir.to_model.expressions import ExpressionConverter
from goldtest.tvmapi.ir.to_model.statements import FunctionConverter

_IS_0_26 = tvm.__version__.startswith("0.26.")
_VALUES = builtins.VALUES | (ptx_0_26.VALUES if _IS_0_26 else ptx_0_27.VALUES)
_STATEMENTS = builtins.STATEMENTS | (ptx_0_26.STATEMENTS if _IS_0_26 else ptx_0_27.STATEMENTS)


class _KernelExpressions(ExpressionConverter):
    #: The bits of the narrowest elements so far. A pool of bytes only holds other buffers.
    grain = 32

    def _new_buffer(self, name: str, ty: types.Node) -> tir.Buffer:
        buffer = super()._new_buffer(name, ty)
        if buffer.type.bits >= 8 and (buffer.scope, buffer.type) != ("shared.dyn", UINT8):
            self.grain = min(self.grain, buffer.type.bits)
        if buffer.scope == "tmem":
            return replace(buffer, offset=tir.Unknown(VOID, f"{name}, which is in tensor memory"))
        return buffer

    def _laid_out(self, buffer: tir.Buffer, layout: types.Node) -> tir.Buffer:
        try:
            return replace(buffer, layout=layouts.convert(layout))
        except NotImplementedError as error:
            unknown = tir.Unknown(VOID, f"the layout of {buffer.name}, {error}")
            return replace(buffer, offset=unknown)

    def _call(self, node: types.Expr) -> tir.Expr:
        if getattr(node.op, "name", "") == "tirx.tensormap_encode_tiled":
            return ptx_0_27.tensor_map(node.attrs, self.convert_all(node.args))
        return super()._call(node)

    def _intrinsic(self, result: ValueType, operator: str, args: tuple[tir.Expr, ...]) -> tir.Expr:
        call = super()._intrinsic(result, operator, args)
        if isinstance(call, tir.Intrinsic) and call.name in _VALUES:
            return _VALUES[call.name](call)
        return call


class KernelConverter(FunctionConverter):
    _exprs: _KernelExpressions

    def __init__(self) -> None:
        super().__init__(_KernelExpressions())
        self._ids: ScopeIds | None = None
        self._dynamic_shared_bytes = 0
        self._methods["ScopeIdDefStmt"] = self._define_ids
        self._methods["TilePrimitiveCall"] = lambda number, node: tile_primitives.convert(
            self._exprs, number, node
        )

    def function(self, name: str, function: types.PrimFunc) -> tir.PrimFunc:
        converted = super().function(name, function)
        return replace(converted, dynamic_shared_bytes=self._dynamic_shared_bytes)

    def _sequence(self, number: int, items: list[types.Stmt]) -> tir.Stmt:
        """Without a `T.device_entry()`, a kernel starts at its first id."""
        kinds = [] if self._ids is not None else [nodes.kind(item) for item in items]
        if "ScopeIdDefStmt" not in kinds:
            return super()._sequence(number, items)
        first = kinds.index("ScopeIdDefStmt")
        return tir.Seq(
            number, (super()._sequence(number, items[:first]), self._kernel(number, items[first:]))
        )

    def _attribute(self, number: int, node: types.Stmt) -> tir.Stmt:
        if node.attr_key == "tirx.device_entry" and self._ids is None:
            return self._kernel(number, [node.body])
        if node.attr_key == "tirx.dyn_smem_bytes" and nodes.kind(node.value) == "IntImm":
            self._dynamic_shared_bytes = max(self._dynamic_shared_bytes, int(node.value))
        return super()._attribute(number, node)

    def _kernel(self, number: int, items: list[types.Stmt]) -> tir.Stmt:
        ids = self._ids = ScopeIds()
        self._hand_threaded = True
        body = self._convert(items[0]) if len(items) == 1 else super()._sequence(number, items)
        self._ids = None
        return ids.launch(number, body)

    def _define_ids(self, number: int, node: types.Stmt) -> tir.Stmt:
        ids = getattr(node, "def")
        if self._ids is None or ids.preferred_extents is not None:
            raise NotImplementedError("an id outside a kernel, or with preferred extents")
        extents = self._exprs.convert_all(ids.extents or ())
        return self._ids.define(
            number, int(ids.scope), [*map(self._exprs.var, ids.def_ids)], extents
        )

    def _evaluated(self, number: int, value: tir.Expr) -> tir.Stmt:
        if isinstance(value, tir.Intrinsic) and value.name in _STATEMENTS:
            return _STATEMENTS[value.name](Emitter(number, self._exprs.grain), value)
        return super()._evaluated(number, unused(value))
