"""Plants small faults in a module, to measure whether a check notices them.

A fault need not change what the module computes, and may make it crash or loop for ever.
"""

from __future__ import annotations

import itertools
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import tvm
import tvm_ffi
from tvm import relax, tirx

from goldtest.tvmapi.ir import nodes, wellformed
from goldtest.tvmapi.types import Expr, Function, Module, Node

MutationKind: TypeAlias = Literal[
    "operator", "constant", "bound", "comparison", "cast", "dropped statement"
]
#: A kind of fault, what it is in words, and the node to put in place of the right one.
_Change: TypeAlias = tuple[MutationKind, str, Node]


def _pairs(text: str) -> dict[str, str]:
    return {old: new for old, _, new in (pair.partition(">") for pair in text.split())}


_NODES = _pairs(
    "Add>Sub Sub>Add Mul>Add Div>Mul FloorDiv>FloorMod FloorMod>FloorDiv Mod>Div Min>Max Max>Min"
    " And>Or Or>And BitwiseAnd>BitwiseOr BitwiseOr>BitwiseXor BitwiseXor>BitwiseOr"
    " LShift>RShift RShift>LShift"
)
_COMPARISONS = _pairs("LT>LE LE>LT GT>GE GE>GT EQ>NE NE>EQ")
_CALLS = _pairs(
    "add>subtract subtract>add multiply>add divide>multiply floor_divide>floor_mod"
    " floor_mod>floor_divide maximum>minimum minimum>maximum sum>max max>min min>max mean>sum"
    " variance>std argmax>argmin argmin>argmax cumsum>cumprod tril>triu triu>tril ones>zeros"
    " zeros>ones negative>abs abs>negative exp>sigmoid sigmoid>tanh tanh>sigmoid erf>tanh"
    " sqrt>rsqrt rsqrt>sqrt log>sqrt sin>cos cos>sin floor>ceil ceil>floor round>floor"
    " nn.relu>abs nn.gelu>nn.silu nn.silu>nn.gelu nn.softmax>nn.log_softmax"
    " nn.max_pool2d>nn.avg_pool2d nn.avg_pool2d>nn.max_pool2d logical_and>logical_or"
    " logical_or>logical_and bitwise_and>bitwise_or bitwise_or>bitwise_xor"
    " shift_left>shift_right shift_right>shift_left left_shift>right_shift right_shift>left_shift"
)
_COMPARING_CALLS = _pairs(
    "less>less_equal less_equal>less greater>greater_equal greater_equal>greater"
    " equal>not_equal not_equal>equal"
)
#: What describes the program and does not run. Its numbers are left alone.
_DECLARATIONS = frozenset(
    [
        "Var",
        "DataflowVar",
        "GlobalVar",
        "IterVar",
        "Range",
        "BufferRegion",
        "TensorRegion",
        "MatchBufferRegion",
        "AllocBuffer",
        "DeclBuffer",
        "ShapeExpr",
        "Map",
        "Dict",
        "Op",
        "ExternFunc",
    ]
)


@dataclass(frozen=True)
class Mutant:
    """A module with one fault, which lies in `function`."""

    kind: MutationKind
    function: str
    description: str
    module: Module


def mutants(module: Module, seed: int = 0) -> Iterator[Mutant]:
    """Every well-formed mutant, in an order that `seed` fixes. The kinds of fault take turns."""
    by_kind: dict[MutationKind, list[tuple[str, int, _Change]]] = {}
    for name in sorted(var.name_hint for var in module.functions):
        for position, node in enumerate(_nodes(module[name])):
            for change in _changes(node):
                by_kind.setdefault(change[0], []).append((name, position, change))
    generator = random.Random(seed)
    queues = list(by_kind.values())
    generator.shuffle(queues)
    for queue in queues:
        generator.shuffle(queue)
    for entry in itertools.chain.from_iterable(itertools.zip_longest(*queues)):
        if entry is None:
            continue
        name, position, (kind, description, replacement) = entry
        mutated = module.clone()
        mutated[module.get_global_var(name)] = _with_node(module[name], position, replacement)
        if not wellformed.ill_formed(mutated):
            yield Mutant(kind, name, description, mutated)


def _nodes(function: Function) -> list[Node]:
    found = []
    _rewrite(function, lambda node: found.append(node))
    return found


def _with_node(function: Function, position: int, replacement: Node) -> Function:
    positions = itertools.count()
    return _rewrite(function, lambda _: replacement if next(positions) == position else None)


def _rewrite(function: Function, change: Callable[[Node], Node | None]) -> Function:
    """Offers each use of a statement or an expression to `change`, parents first."""
    if nodes.kind(function) not in ("PrimFunc", "Function"):
        return function

    def visit(node: Node, mutator: Node) -> Node:
        if nodes.kind(node) in _DECLARATIONS:
            return node
        if not isinstance(node, tvm.ir.Expr | tirx.Stmt):
            is_opaque = isinstance(node, tvm.ir.Type | tvm.ir.Attrs | tvm_ffi.Tensor)
            return node if is_opaque else mutator.default_mutate(node)
        changed = change(node)
        return mutator.default_mutate(node) if changed is None else changed

    body = tvm_ffi.structural_mutate(function.body, [(tvm_ffi.Object, visit)])
    if nodes.kind(function) == "PrimFunc":
        return function.with_body(body)
    return relax.Function(function.params, body, function.ret_ty, function.is_pure, function.attrs)


def _changes(node: Node) -> Iterator[_Change]:
    kind = nodes.kind(node)
    if kind in _NODES:
        yield "operator", f"{kind} to {_NODES[kind]}", getattr(tirx, _NODES[kind])(node.a, node.b)
    elif kind in _COMPARISONS:
        new = _COMPARISONS[kind]
        yield "comparison", f"{kind} to {new}", getattr(tirx, new)(node.a, node.b)
    elif kind in ("IntImm", "FloatImm"):
        yield from _changed_number(node)
    elif kind in ("Constant", "GenericConst"):
        yield from _changed_tensor(node.data if kind == "Constant" else node.value)
    elif kind == "For":
        rest = (node.kind, node.body, node.thread_binding, node.annotations, node.step)
        shorter = tirx.For(node.loop_var, node.min, node.extent - 1, *rest)
        yield "bound", f"the loop over {nodes.name(node.loop_var)} ends one early", shorter
    elif kind == "Cast" and (narrow := _narrower(str(node.ty.dtype))):
        through = tirx.Cast(node.ty.dtype, tirx.Cast(narrow, node.value))
        yield "cast", f"a cast to {node.ty.dtype} goes through {narrow}", through
    elif kind == "BufferStore":
        yield "dropped statement", f"no store to {nodes.name(node.buffer)}", tirx.Evaluate(0)
        if narrow := _narrower(str(node.value.ty.dtype)):
            value = tirx.Cast(node.value.ty.dtype, tirx.Cast(narrow, node.value))
            what = f"what is stored to {nodes.name(node.buffer)} goes through {narrow}"
            yield "cast", what, tirx.BufferStore(node.buffer, value, node.indices)
    elif kind == "Evaluate" and nodes.kind(node.value) == "Call":
        yield "dropped statement", f"no call of {nodes.name(node.value.op)}", tirx.Evaluate(0)
    elif kind == "Call":
        yield from _changed_call(node)


def _changed_number(number: Expr) -> Iterator[_Change]:
    dtype = str(number.ty.dtype)
    if dtype == "bool":
        return
    if nodes.kind(number) == "IntImm":
        value = number.value - 1 if number.value > 1 else number.value + 1
    elif np.isfinite(number.value):
        value = number.value / 2 if abs(number.value) > 4 else number.value + 1
    else:
        value = 0.0
    yield "constant", f"{number.value} to {value}", type(number)(dtype, value)


def _changed_tensor(tensor: Node) -> Iterator[_Change]:
    if not isinstance(tensor, tvm_ffi.Tensor) or 0 in tensor.shape:
        return
    values = tensor.numpy().copy()
    values.flat[-1] = 0 if values.flat[-1] else 1
    constant = relax.const(tvm.runtime.tensor(values))
    yield "constant", f"the last element of a constant to {values.flat[-1]}", constant


def _changed_call(call: Expr) -> Iterator[_Change]:
    if nodes.kind(call.op) != "Op":
        if nodes.kind(call.ty) == "TupleType" and not call.ty.fields:
            if nodes.kind(call.op) == "GlobalVar" and _takes_tensors(call):
                yield "dropped statement", f"no call of {nodes.name(call.op)}", relax.Tuple([])
        return
    prefix, _, name = call.op.name.partition(".")
    tables: dict[MutationKind, dict[str, str]] = {
        "operator": _CALLS,
        "comparison": _COMPARING_CALLS,
    }
    for kind, table in tables.items():
        new = f"{prefix}.{table.get(name)}"
        if name in table and new in tvm.ir.Op.list_op_names():
            other = tvm.ir.Call(new, call.args, call.attrs, call.ty_args, ret_ty=call.ty)
            yield kind, f"{name} to {table[name]}", other
    if _takes_tensors(call) and nodes.kind(call.args[0]) in ("Var", "DataflowVar"):
        if tvm_ffi.structural_equal(call.args[0].ty, call.ty):
            yield "dropped statement", f"no {name}", call.args[0]


def _takes_tensors(call: Expr) -> bool:
    return len(call.args) > 0 and nodes.kind(call.args[0].ty) == "TensorType"


def _narrower(dtype: str) -> str | None:
    if dtype in ("float32", "float64"):
        return "float16"
    if dtype in ("int16", "int32", "int64", "uint16", "uint32", "uint64", "float16"):
        return "int8"
    return None
