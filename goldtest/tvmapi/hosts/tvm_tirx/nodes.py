"""This TVM's IR, in which calls and regions stand for most of apache-tvm's statements."""

from __future__ import annotations

from dataclasses import replace

from tvm_tirx import tirx

from goldtest.semantics.model import tir
from goldtest.semantics.model.types import VOID, ValueType
from goldtest.tvmapi import types
from goldtest.tvmapi.hosts.tvm_tirx import spellings
from goldtest.tvmapi.ir import errors, nodes
from goldtest.tvmapi.ir.to_model.expressions import ZERO, ExpressionConverter, type_of
from goldtest.tvmapi.ir.to_model.statements import FunctionConverter

# By the numbers of its ForKind. Unrolling changes no meaning.
_LOOP_KINDS: tuple[tir.LoopKind, ...] = ("serial", "parallel", "vectorized", "serial")


def converter() -> FunctionConverter:
    return _TirxConverter()


def parameters(function: types.PrimFunc) -> list[types.Var]:
    return list(function.params)


def declared_type(variable: types.Var) -> types.Node:
    return variable.ty


def ill_formed(mod: types.Module, free_vars: bool) -> str | None:
    try:
        tirx.analysis.check_well_formed(mod)
    except Exception as error:
        reason = errors.message(error)
        return None if free_vars and "undefined variable" in reason else reason
    return None


class _TirxExpressions(ExpressionConverter):
    def _new_buffer(self, name: str, ty: types.Node) -> tir.Buffer:
        strides: tuple[tir.Expr, ...] = ()
        offset: tir.Expr = ZERO
        if ty.layout is not None and not ty.has_default_layout():
            strides = self._strides_of_layout(ty.layout, ty.shape)
            if not strides:
                offset = tir.Unknown(VOID, f"the layout of {name}")
        scope = str(nodes.field(ty, "storage_scope"))
        return tir.Buffer(
            type_of(ty.dtype), name, self.convert_all(ty.shape), strides, offset, scope
        )

    def _intrinsic(self, result: ValueType, operator: str, args: tuple[tir.Expr, ...]) -> tir.Expr:
        if operator in spellings.HINTS:
            return ZERO
        return super()._intrinsic(result, spellings.OPERATORS.get(operator, operator), args)


class _TirxConverter(FunctionConverter):
    def __init__(self) -> None:
        super().__init__(_TirxExpressions())
        self._methods["RegionStmt"] = self._region

    def function(self, name: str, function: types.PrimFunc) -> tir.PrimFunc:
        return replace(super().function(name, function), hand_threaded=True)

    def _bind(self, number: int, node: types.Stmt) -> tir.Stmt:
        value = node.value
        operator = str(getattr(value.op, "name", "")) if nodes.kind(value) == "Call" else ""
        if operator == spellings.DECLARE:
            data = self._exprs.convert(value.args[0])
            return tir.Declare(number, self._exprs.buffer(node.var), data)
        if operator != spellings.ALLOCATE:
            return super()._bind(number, node)
        if len(value.args):
            raise NotImplementedError(f"the fixed address of {node.var.name}")
        keys = [] if value.attrs is None else list(map(str, value.attrs.keys()))
        self._refuse_unknown(keys, "annotation")
        return tir.Allocate(number, self._exprs.buffer(node.var), "tirx.volatile" in keys)

    def _for(self, number: int, node: types.Stmt) -> tir.Stmt:
        self._refuse_unknown(node.annotations, "annotation")
        var = self._exprs.var(nodes.field(node, "loop_var"))
        start, extent = self._exprs.convert(nodes.field(node, "min")), self._exprs.convert(node.end)
        if not (isinstance(start, tir.Const) and start.value == 0):
            extent = _difference(extent, start)
        step = self._exprs.optional(node.step)
        if isinstance(step, tir.Const) and step.value == 1:
            step = None
        kind = _LOOP_KINDS[int(node.kind)]
        return tir.For(number, var, start, extent, step, kind, "", self._convert(node.body))

    def _region(self, number: int, node: types.Stmt) -> tir.Stmt:
        operator = str(node.op.name)
        if operator in spellings.PLAIN_REGIONS and not len(node.body_params):
            return self._convert(node.body)
        if operator != spellings.LAUNCH_THREAD:
            raise NotImplementedError(f"the region {operator}")
        self._refuse_unknown(node.attrs.keys(), "attribute")
        thread, extent = str(node.args[0].value), self._exprs.convert(node.args[1])
        var = self._exprs.var(node.body_params[0])
        return tir.For(number, var, ZERO, extent, None, "launch", thread, self._convert(node.body))


def _difference(end: tir.Expr, start: tir.Expr) -> tir.Expr:
    if isinstance(end, tir.Const) and isinstance(start, tir.Const):
        return tir.Const(end.type, max(end.value - start.value, 0))
    if end.type.kind == "uint":
        end = tir.Binary(end.type, "max", end, start)
    return tir.Binary(end.type, "sub", end, start)
