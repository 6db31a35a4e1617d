"""Converts TileLang's expressions, in which a buffer is a node beside the variable of its data."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import tvm_ffi

from goldtest.semantics.model import tir
from goldtest.semantics.model.types import HANDLE, VOID, ValueType, value_type
from goldtest.tvmapi import types
from goldtest.tvmapi.host import tvm
from goldtest.tvmapi.hosts.tilelang import guards
from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.ir.to_model.expressions import ExpressionConverter

FRAGMENT = "local.fragment"
_SCOPES = {"": "global", "local.var": "local", FRAGMENT: "local"}
_MEMORY = ("global", "shared", "shared.dyn", "local", "warp")
_RENAMED = {"tl.loop_break": "break_loop", "tl.fma": "fma"}
# TileLang's code generators have their own signatures for these.
_OF_OTHER_FORM = ("tl.", "tirx.ptx_", "tirx.mma_", "tirx.tvm_struct_", "tirx.tvm_stack_")


class TileExpressions(ExpressionConverter):
    """`owners` has the buffer that allocated each data variable, by that variable's address.

    Any other buffer is a view. One that nothing has declared is added to `undeclared`.
    """

    def __init__(self) -> None:
        super().__init__()
        self.owners: dict[int, tuple[types.Buffer, tir.Buffer]] = {}
        self.views: dict[int, tuple[tir.Buffer, tir.Expr]] = {}
        self.undeclared: list[tuple[tir.Buffer, tir.Expr]] = []
        self.fragments: set[tir.Buffer] = set()
        self.is_in_block_of_threads = False
        self.is_guarded = False
        self._analyzer = tvm.arith.Analyzer()
        self._methods["Cast"] = self._cast

    def type_of(self, node: types.Expr) -> ValueType:
        return value_type(str(node.dtype) or "void")

    def variable(self, node: types.Var) -> tir.Var | tir.Buffer:
        if nodes.kind(node) == "Buffer":
            return self.allocated(node)
        address = node.__chandle__()
        if address in self.owners:
            return self.owners[address][1]
        if address not in self._variables:
            self._variables[address] = node, tir.Var(self.type_of(node), nodes.name(node))
        return self._variables[address][1]

    def allocated(self, node: types.Buffer) -> tir.Buffer:
        """Makes a buffer the owner of its data."""
        buffer = self._model_of(node)
        self.owners[node.data.__chandle__()] = node, buffer
        return buffer

    def declared(self, node: types.Buffer) -> tuple[tir.Buffer, tir.Expr] | None:
        """A new view, with its data. None if the buffer is as good as the owner."""
        owner = self.owners.get(node.data.__chandle__())
        if owner is not None and _are_alike(node, owner[0]):
            return None
        view = self._model_of(node), self.variable(node.data)
        if view[1] in self.fragments:
            self.fragments.add(view[0])
        return view

    def buffer(self, node: types.Expr) -> tir.Buffer:
        known = self.views.get(node.__chandle__())
        if known is not None and known[1] is self.variable(node.data):
            return known[0]
        view = self.declared(node)
        if view is None:
            return self.owners[node.data.__chandle__()][1]
        self.undeclared.append(view)
        return view[0]

    def _model_of(self, node: types.Buffer) -> tir.Buffer:
        written = str(node.scope())
        scope = _SCOPES.get(written, written)
        is_fragment = written == FRAGMENT and self.is_in_block_of_threads
        if is_fragment:  # The threads of a block hold it together.
            scope = "shared"
        offset = self.convert(node.elem_offset)
        if scope not in _MEMORY and not scope.startswith("wmma."):
            offset = tir.Unknown(VOID, f"the scope {written} of {node.name}")
        shape, strides = self.convert_all(node.shape), self.convert_all(node.strides)
        if len(strides) != len(shape) or _are_compact(node):
            strides = ()
        factor = max(int(node.offset_factor), 1)
        buffer = tir.Buffer(
            self.type_of(node), str(node.name), shape, strides, offset, scope, factor
        )
        if is_fragment:
            self.fragments.add(buffer)
        return buffer

    def _cast(self, node: types.Expr) -> tir.Expr:
        if getattr(node, "annotations", None):
            return tir.Unknown(VOID, "a cast with annotations")
        return tir.Cast(self.type_of(node), self.convert(node.value))

    def bind(self, variable: types.Var, start: types.Expr, extent: types.Expr) -> None:
        """Notes the values that a loop's variable takes."""
        self._analyzer.bind(variable, tvm.ir.Range.from_min_extent(start, extent), True)

    def counted_from_the_end(
        self, buffer: tir.Buffer, written: Sequence[types.Expr]
    ) -> tuple[tir.Expr, ...]:
        """The indices, with each that TileLang knows to be negative read as Python reads it."""
        indices = self.convert_all(written)
        if len(indices) != len(buffer.shape):
            return indices
        return tuple(
            tir.Binary(index.type, "add", tir.Cast(index.type, extent), index)
            if index.type.lanes == 1 and self._analyzer.const_int_bound(node).max_value < 0
            else index
            for node, index, extent in zip(written, indices, buffer.shape, strict=True)
        )

    def plain_load(self, node: types.Expr) -> tir.Load:
        """The element that a load names, with no guard."""
        buffer = self.buffer(node.buffer)
        if self.is_guarded:
            indices = self.counted_from_the_end(buffer, node.indices)
        else:
            indices = self.convert_all(node.indices)
        return tir.Load(self.type_of(node), buffer, indices, self.optional(node.predicate))

    def _load(self, node: types.Expr, buffer: types.Buffer, mask: types.Expr | None) -> tir.Expr:
        load = self.plain_load(node)
        return guards.guarded_load(load) if self.is_guarded else load

    def _call(self, node: types.Expr) -> tir.Expr:
        if getattr(node.op, "name", "") in ("tl.access_ptr", "tirx.address_of"):
            if nodes.kind(node.args[0]) == "BufferLoad":
                return tir.Intrinsic(HANDLE, "address_of", (self.plain_load(node.args[0]),))
        return super()._call(node)

    def _refuse_attributes(self, call: types.Expr) -> None:
        for key in call.annotations or ():
            raise NotImplementedError(f"the annotation {str(key)!r}, whose meaning is not known")

    def _intrinsic(self, result: ValueType, operator: str, args: tuple[tir.Expr, ...]) -> tir.Expr:
        if operator == "tl.infinity":
            return tir.Const(result, math.inf)
        if operator == "tirx.type_annotation":
            return tir.Const(result, 0)
        if operator == "tirx.tvm_storage_sync" and len(args) > 1:
            return tir.Unknown(VOID, "a barrier for some of the threads")
        if operator not in _RENAMED and operator.startswith(_OF_OTHER_FORM):
            return tir.Unknown(VOID, operator)
        converted = super()._intrinsic(result, _RENAMED.get(operator, operator), args)
        return replace(converted, type=VOID) if operator == "tl.loop_break" else converted


def _are_alike(first: types.Buffer, second: types.Buffer) -> bool:
    """Whether two buffers on the same data name the same elements by the same indices."""
    if first.same_as(second):
        return True
    geometries = [[each.shape, each.strides, each.elem_offset] for each in (first, second)]
    return first.dtype == second.dtype and bool(tvm_ffi.structural_equal(*geometries))


def _are_compact(buffer: types.Buffer) -> bool:
    """Whether its strides are those that it would have without any. `T.Tensor` writes them out."""
    expected = 1
    for extent, stride in reversed(list(zip(buffer.shape, buffer.strides, strict=False))):
        if not _is_same_product(stride, expected):
            return False
        expected = extent * expected
    return True


def _is_same_product(first: types.Expr, second: types.Expr) -> bool:
    return _factors(first) == _factors(second)


def _factors(expr: types.Expr) -> tuple[int, list[int]]:
    """The constant factor of a product, and the addresses of its other factors."""
    if nodes.kind(expr) in ("int", "IntImm"):
        return int(expr), []
    if nodes.kind(expr) != "Mul":
        return 1, [expr.__chandle__()]
    (a, left), (b, right) = _factors(expr.a), _factors(expr.b)
    return a * b, sorted(left + right)
