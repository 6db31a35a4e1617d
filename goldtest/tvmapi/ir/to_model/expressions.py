"""Converts TIR's expressions."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from goldtest.semantics.model import tir
from goldtest.semantics.model.types import BOOL, HANDLE, INT32, VOID, ValueType, value_type
from goldtest.tvmapi import types
from goldtest.tvmapi.host import host
from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.ir.to_model import attributes

_BINARY_NODES = {
    **{name: name.lower() for name in ("Add", "Sub", "Mul", "Div", "Mod", "FloorDiv", "FloorMod")},
    **{name: name.lower() for name in ("Min", "Max", "And", "Or")},
    **{name: name.lower() for name in ("EQ", "NE", "LT", "LE", "GT", "GE")},
    "BitwiseAnd": "bitwise_and",
    "BitwiseOr": "bitwise_or",
    "BitwiseXor": "bitwise_xor",
    "LShift": "shift_left",
    "RShift": "shift_right",
}
# In 0.26 these are calls.
_BINARY_CALLS = ("bitwise_and", "bitwise_or", "bitwise_xor", "shift_left", "shift_right")
_HINTS = ("likely", "ignore_loop_partition", "tvm_thread_invariant")
_LLVM_NAMES = {"fmuladd": "fma", "ctpop": "popcount", "roundeven": "round", "round": "round_away"}
ZERO = tir.Const(INT32, 0)


def type_of(ty: types.Node) -> ValueType:
    """The model's type for one of TVM's."""
    kind = nodes.kind(ty)
    if kind == "PrimType":
        return value_type(str(ty.dtype) or "void")
    return HANDLE if kind == "PointerType" else VOID


def as_condition(expr: tir.Expr) -> tir.Expr:
    """An integer in place of a condition holds unless it is zero, as in C."""
    if expr.type.kind not in ("int", "uint") or expr.type.lanes > 1:
        return expr
    return tir.Binary(BOOL, "ne", expr, tir.Const(expr.type, 0))


class ExpressionConverter:
    """Converts the expressions of one function, and gives each of its variables one node."""

    def __init__(self) -> None:
        # Each TVM variable is kept here, so that its address is not used again.
        self._variables: dict[int, tuple[types.Var, tir.Var | tir.Buffer]] = {}
        self._methods: dict[str, Callable[[types.Expr], tir.Expr]] = {
            "Var": self.variable,
            "DataflowVar": self.variable,
            "IntImm": lambda node: tir.Const(self.type_of(node), int(node.value)),
            "FloatImm": lambda node: tir.Const(self.type_of(node), float(node.value)),
            "StringImm": lambda node: tir.Text(HANDLE, str(node.value)),
            "Cast": lambda node: tir.Cast(self.type_of(node), self.convert(node.value)),
            "Not": lambda node: self._unary("not", node),
            "BitwiseNot": lambda node: self._unary("bitwise_not", node),
            "Select": self._select,
            "TensorLoad": lambda node: self._load(node, node.source, None),
            "BufferLoad": lambda node: self._load(node, node.buffer, node.predicate),
            "Ramp": self._ramp,
            "Broadcast": lambda node: tir.Broadcast(self.type_of(node), self.convert(node.value)),
            "Shuffle": self._shuffle,
            "Let": self._let,
            "Call": self._call,
        }

    def convert(self, node: types.Expr) -> tir.Expr:
        """The model of an expression. What has none becomes `Unknown`."""
        kind = nodes.kind(node)
        if kind in _BINARY_NODES:
            a, b = self.convert(node.a), self.convert(node.b)
            converted: tir.Expr = tir.Binary(self.type_of(node), _BINARY_NODES[kind], a, b)
        elif kind in self._methods:
            converted = self._methods[kind](node)
        else:
            return tir.Unknown(VOID, kind)
        if converted.type.kind == "other" and converted.type is not VOID:
            return tir.Unknown(VOID, f"the type {converted.type}")
        return converted

    def type_of(self, node: types.Expr) -> ValueType:
        return type_of(node.ty)

    def convert_all(self, items: Iterable[types.Expr]) -> tuple[tir.Expr, ...]:
        return tuple([self.convert(item) for item in items])

    def optional(self, node: types.Expr | None) -> tir.Expr | None:
        return None if node is None else self.convert(node)

    def variable(self, node: types.Var) -> tir.Var | tir.Buffer:
        address = node.__chandle__()
        if address not in self._variables:
            ty = node.ty
            if nodes.kind(ty) == "BufferType":
                self._variables[address] = node, self._new_buffer(nodes.name(node), ty)
            else:
                self._variables[address] = node, tir.Var(type_of(ty), nodes.name(node))
        return self._variables[address][1]

    def var(self, node: types.Var) -> tir.Var:
        """Raises NotImplementedError for a buffer."""
        converted = self.variable(node)
        if not isinstance(converted, tir.Var):
            raise NotImplementedError(f"binding the buffer {converted.name} to a value")
        return converted

    def buffer(self, node: types.Expr) -> tir.Buffer:
        """Raises NotImplementedError for anything but a buffer's variable."""
        converted = self.variable(node) if nodes.kind(node) == "Var" else None
        if not isinstance(converted, tir.Buffer):
            raise NotImplementedError(f"indexing a {nodes.kind(node)}")
        return converted

    def _new_buffer(self, name: str, ty: types.Node) -> tir.Buffer:
        shape = self.convert_all(ty.shape)
        strides = self.convert_all(ty.strides)
        if len(strides) != len(shape):
            # cache_index leaves one stride on a buffer of several axes, and builds ignore it.
            strides = ()
        offset = self.optional(ty.elem_offset) or ZERO
        if len(ty.allocated_addr):
            offset = tir.Unknown(VOID, f"the fixed address of {name}")
        scope, factor = str(ty.storage_scope) or "global", max(int(ty.offset_factor), 1)
        buffer = tir.Buffer(type_of(ty.dtype), name, shape, strides, offset, scope, factor)
        if ty.layout is None or ty.layout.is_trivial():
            return buffer
        buffer = replace(buffer, strides=self._strides_of_layout(ty.layout, ty.shape))
        return buffer if buffer.strides else self._laid_out(buffer, ty.layout)

    def _laid_out(self, buffer: tir.Buffer, layout: types.Node) -> tir.Buffer:
        """The buffer, with a layout that strides cannot express."""
        return replace(buffer, offset=tir.Unknown(VOID, f"the layout of {buffer.name}"))

    def _strides_of_layout(self, layout: types.Node, shape: types.Node) -> tuple[tir.Expr, ...]:
        """The strides that say the same as `layout`. Empty if none do."""
        if nodes.kind(layout) != "TileLayout" or len(layout.replica) or len(layout.offset):
            return ()
        parts = list(layout.shard)
        if [str(part.extent) for part in parts] != [str(extent) for extent in shape]:
            return ()
        if any(part.axis.name != "m" for part in parts):
            return ()
        return self.convert_all(part.stride for part in parts)

    def _unary(self, name: str, node: types.Expr) -> tir.Expr:
        return tir.Intrinsic(self.type_of(node), name, (self.convert(node.a),))

    def _select(self, node: types.Expr) -> tir.Expr:
        condition = as_condition(self.convert(node.condition))
        then, otherwise = self.convert_all((node.true_value, node.false_value))
        return tir.Select(self.type_of(node), condition, then, otherwise, lazy=False)

    def _load(self, node: types.Expr, buffer: types.Buffer, mask: types.Expr | None) -> tir.Expr:
        indices = self.convert_all(node.indices)
        return tir.Load(self.type_of(node), self.buffer(buffer), indices, self.optional(mask))

    def _ramp(self, node: types.Expr) -> tir.Expr:
        return tir.Ramp(self.type_of(node), self.convert(node.base), self.convert(node.stride))

    def _shuffle(self, node: types.Expr) -> tir.Expr:
        if any(nodes.kind(index) != "IntImm" for index in node.indices):
            return tir.Unknown(VOID, "a Shuffle with computed indices")
        indices = tuple(int(index.value) for index in node.indices)
        return tir.Shuffle(self.type_of(node), self.convert_all(node.vectors), indices)

    def _let(self, node: types.Expr) -> tir.Expr:
        value, body = self.convert(node.value), self.convert(node.body)
        return tir.Let(self.type_of(node), self.var(node.var), value, body)

    def _call(self, node: types.Expr) -> tir.Expr:
        self._refuse_attributes(node)
        result, args, callee = self.type_of(node), self.convert_all(node.args), node.op
        if nodes.kind(callee) == "GlobalVar":
            return tir.FunctionCall(result, str(callee.name_hint), args)
        if nodes.kind(callee) != "Op":
            return tir.Unknown(VOID, f"a call of a {nodes.kind(callee)}")
        return self._intrinsic(result, str(callee.name), args)

    def _refuse_attributes(self, call: types.Expr) -> None:
        if call.attrs is not None:
            attributes.refuse_unknown(_attribute_names(call.attrs), "attribute")

    def _intrinsic(self, result: ValueType, operator: str, args: tuple[tir.Expr, ...]) -> tir.Expr:
        name = operator.removeprefix("tirx.").removeprefix("prim.")
        if name in _BINARY_CALLS:
            return tir.Binary(result, name, args[0], args[1])
        if name in _HINTS or name == "buffer_data":
            return args[0]
        match name, args:
            case "if_then_else", (condition, then, otherwise):
                return tir.Select(result, as_condition(condition), then, otherwise, lazy=True)
            case "large_uint_imm", (tir.Const(value=low), tir.Const(value=high)):
                return tir.Const(result, int(high) << 32 | int(low))
            case "masked_load", (tir.Buffer() as buffer, *indices, mask):
                return tir.Load(result, buffer, tuple(indices), mask)
            case "call_llvm_pure_intrin" | "call_llvm_intrin", (tir.Const(value=number), *rest):
                return _llvm_intrinsic(result, int(number), tuple(rest))
        return tir.Intrinsic(result, name, args)


def _attribute_names(attrs: types.Node) -> list[str]:
    if nodes.kind(attrs) == "DictAttrs":
        return list(attrs.keys())
    return [field.name for field in type(attrs).__tvm_ffi_type_info__.fields]


def _llvm_intrinsic(result: ValueType, number: int, args: tuple[tir.Expr, ...]) -> tir.Expr:
    full_name = str(host.llvm.get_intrinsic_name(number))
    plain = re.fullmatch(r"llvm\.(\w+)", full_name)
    if plain is None or plain[1] == "assume":
        return tir.Unknown(VOID, full_name)
    match plain[1], args:
        # The flag says that the result for 0 is undefined.
        case "ctlz", (value, tir.Const(value=flag)) if flag:
            return tir.Intrinsic(result, "clz", (value,))
    return tir.Intrinsic(result, _LLVM_NAMES.get(plain[1], plain[1]), args)
