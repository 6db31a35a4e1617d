"""Converts a Relax function to the model."""

from __future__ import annotations

from collections.abc import Mapping

import tvm_ffi

from goldtest.numeric import dtypes
from goldtest.semantics.answers.model import TypeClaim
from goldtest.semantics.interpreter.relax.definitions import is_defined
from goldtest.semantics.model import BaseFunction, tir
from goldtest.semantics.model import relax as model
from goldtest.tvmapi.host import relax, tvm
from goldtest.tvmapi.ir import modules, nodes
from goldtest.tvmapi.ir.to_model.expressions import ExpressionConverter
from goldtest.tvmapi.ir.to_model.statements import FunctionConverter
from goldtest.tvmapi.types import Expr, Function, Node, RelaxType, Var


def convert_function(name: str, function: Function) -> model.RelaxFunction:
    return RelaxConverter(name).function(function, modules.global_symbol(function))


class RelaxConverter:
    """Converts one function of a module. `bindings` holds TVM's binding for each number."""

    def __init__(self, name: str) -> None:
        self.bindings: list[Node] = []
        self._name = name
        self._scalars = ExpressionConverter()
        self._variables: dict[int, tuple[Var, model.RelaxVar]] = {}
        #: While an operator's lowering is converted, the kernels that it calls.
        self._kernels: Mapping[str, BaseFunction] | None = None

    def function(self, function: Function, symbol: str | None = None) -> model.RelaxFunction:
        params = [
            model.RelaxParameter(self._variable(var), self._annotation(var.ty))
            for var in function.params
        ]
        return model.RelaxFunction(self._name, symbol, tuple(params), self._expr(function.body))

    def type_claim(self, expr: Expr) -> TypeClaim:
        """The claim that an expression has its type. Its free variables are the operands."""
        value, inferred = self._expr(expr), self._annotation(expr.ty)
        operands: list[model.RelaxParameter] = []
        # An operand's type may bring in another, as its shape.
        while len(operands) < len(self._variables):
            var, converted = list(self._variables.values())[len(operands)]
            operands.append(model.RelaxParameter(converted, self._annotation(var.ty)))
        return TypeClaim(tuple(operands), value, inferred)

    def _expr(self, expr: Expr) -> model.RelaxExpr:
        match nodes.kind(expr):
            case "Var" | "DataflowVar":
                var = self._variable(expr)
                return var if isinstance(var, model.RelaxVar) else model.ScalarExpr(var)
            case "GlobalVar":
                if self._kernels is not None and expr.name_hint in self._kernels:
                    return model.InlineFunction(self._kernels[expr.name_hint])
                return model.GlobalName(str(expr.name_hint))
            case "ExternFunc":
                return model.PackedName(str(expr.global_symbol))
            case "Constant":
                return _constant(expr.data)
            case "GenericConst" | "DataTypeImm" | "StringImm":
                return _constant(expr.value)
            case "ShapeExpr":
                return self._shape(expr.values)
            case "Tuple":
                return model.TupleLiteral(self._exprs(expr.fields))
            case "TupleGetItem":
                return model.TupleField(self._expr(expr.tuple_value), int(expr.index))
            case "If":
                parts = self._exprs([expr.cond, expr.true_branch, expr.false_branch])
                return model.Conditional(parts[0], parts[1], parts[2], str(expr.cond))
            case "SeqExpr":
                bindings = [self._binding(b) for block in expr.blocks for b in block.bindings]
                return model.BindingSequence(tuple(bindings), self._expr(expr.body))
            case "Function":
                return model.InlineFunction(self.function(expr))
            case "Call" if nodes.kind(expr.op) != "Op":
                return model.Invocation(self._expr(expr.op), self._exprs(expr.args))
            case "Call" if expr.op.name.startswith("relax."):
                return self._operator_call(expr)
        if nodes.kind(expr.ty) == "PrimType":
            return model.ScalarExpr(self._scalars.convert(expr))
        return model.UnknownRelax(f"Relax's {nodes.kind(expr)}")

    def _exprs(self, exprs: list[Expr]) -> tuple[model.RelaxExpr, ...]:
        return tuple(self._expr(expr) for expr in exprs)

    def _shape(self, sizes: list[Expr]) -> model.ShapeLiteral:
        return model.ShapeLiteral(tuple(self._scalars.convert(size) for size in sizes))

    def _variable(self, var: Var) -> model.RelaxVar | tir.Var:
        if nodes.kind(var.ty) == "PrimType":
            return self._scalars.var(var)
        key = var.__chandle__()
        if key not in self._variables:
            self._variables[key] = (var, model.RelaxVar(nodes.name(var)))
        return self._variables[key][1]

    def _binding(self, binding: Node) -> model.RelaxBinding:
        number = None
        if self._kernels is None:
            number = len(self.bindings)
            self.bindings.append(binding)
        cast = self._annotation(binding.ty) if nodes.kind(binding) == "MatchCast" else None
        value = self._expr(binding.value)
        return model.RelaxBinding(number, self._variable(binding.var), value, cast)

    def _annotation(self, ty: RelaxType) -> model.Annotation:
        match nodes.kind(ty):
            case "TensorType":
                shape = None if ty.shape is None else self._expr(ty.shape)
                return model.TensorAnnotation(_dtype_name(ty.dtype), _rank(ty), shape)
            case "ShapeType":
                sizes = None if ty.values is None else self._shape(ty.values)
                return model.ShapeAnnotation(_rank(ty), sizes)
            case "PrimType":
                return model.ScalarAnnotation(str(ty.dtype))
            case "TupleType":
                return model.TupleAnnotation(tuple(self._annotation(field) for field in ty.fields))
        return model.Annotation()

    def _operator_call(self, call: Expr) -> model.OperatorCall:
        name = call.op.name.removeprefix("relax.")
        attributes = {}
        if call.attrs is not None:
            for field in type(call.attrs).__tvm_ffi_type_info__.fields:
                attributes[field.name] = self._attribute(getattr(call.attrs, field.name))
        # TVM's type for a call_tir drops a shape whose variables it cannot see.
        written = call.ty_args[0] if name.startswith("call_") and call.ty_args else call.ty
        legalized = None if is_defined(name, attributes) else self._legalized(call)
        args = self._exprs(call.args)
        return model.OperatorCall(name, args, attributes, self._annotation(written), legalized)

    def _attribute(self, value: Node) -> object:
        if isinstance(value, tvm_ffi.dtype):
            return _dtype_name(value)
        if isinstance(value, str):
            return str(value)
        if isinstance(value, tvm_ffi.Array):
            return tuple(self._attribute(item) for item in value)
        match nodes.kind(value):
            case "NoneType" | "bool" | "int" | "float":
                return value
            case "IntImm" | "FloatImm":
                return value.value
            case "PrimType":
                return _dtype_name(value)
            case "IndexMap":
                indices = [self._variable(var) for var in value.initial_indices]
                variables = tuple(var for var in indices if isinstance(var, tir.Var))
                return model.AxisMap(variables, self._shape(value.final_indices).sizes)
        if isinstance(value, relax.Expr):
            return self._expr(value)
        return model.UnknownRelax(f"an attribute that is a {nodes.kind(value)}")

    def _legalized(self, call: Expr) -> model.RelaxExpr | None:
        """What LegalizeOps makes of one call, in terms of the same variables."""
        if self._kernels is not None:
            return None
        result = relax.Var("result", call.ty)
        body = relax.SeqExpr([relax.BindingBlock([relax.VarBinding(result, call)])], result)
        try:
            alone = tvm.IRModule({"the call": relax.Function([], body, call.ty)})
            with tvm.transform.PassContext():
                lowered = relax.transform.LegalizeOps()(alone)
        except Exception:
            # Any of TVM's Python may refuse the call. It then has no meaning that we know.
            return None
        self._kernels = {
            var.name_hint: FunctionConverter().function(var.name_hint, function)
            for var, function in lowered.functions.items()
            if nodes.kind(function) == "PrimFunc"
        }
        try:
            return self._expr(lowered["the call"].body) if self._kernels else None
        finally:
            self._kernels = None


def _constant(value: Node) -> model.RelaxExpr:
    if isinstance(value, tvm_ffi.dtype):
        return model.TextLiteral(_dtype_name(value))
    if isinstance(value, str):
        return model.TextLiteral(str(value))
    if not isinstance(value, tvm_ffi.Tensor):
        return model.UnknownRelax(f"a constant that is a {nodes.kind(value)}")
    if dtypes.named(str(value.dtype)) is None:
        return model.UnknownRelax(f"a constant of {value.dtype}")
    return model.TensorLiteral(value.numpy())


def _dtype_name(dtype: Node) -> str | None:
    name = "" if dtype is None else str(getattr(dtype, "dtype", dtype))
    return None if name in ("", "void") else name


def _rank(ty: RelaxType) -> int | None:
    return None if ty.ndim < 0 else int(ty.ndim)
