"""Reads from IR the numbers and types that tell which inputs are worth trying."""

from __future__ import annotations

import math
from collections.abc import Iterable

import tvm
import tvm_ffi
from tvm import tirx

from goldtest.numeric import dtypes
from goldtest.numeric.dtypes import DType
from goldtest.numeric.probes import Landmarks
from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.ir.modules import fingerprint, function_names, global_symbol
from goldtest.tvmapi.types import Function, Module, Node

_SMALL_TENSOR = 4
_LARGEST_FACTOR = 1024
_COMPARISONS = ("EQ", "NE", "LT", "LE", "GT", "GE", "Min", "Max")
_OPERATIONS = ("Add", "Sub", "Mul", "Div", "Mod", "FloorDiv", "FloorMod")


def landmarks(modules: Iterable[Module]) -> Landmarks:
    """What the modules mention. The numbers that are compared with something come first."""
    compared: list[float] = []
    others: list[float] = []
    factors: set[int] = set()
    floats: set[str] = set()
    hazards: list[Node] = []
    orderings: list[Node] = []

    def visit(node: Node) -> None:
        kind = nodes.kind(node)
        if _is_hazard(node, kind):
            hazards.append(node)
        if _orders_values(node, kind):
            orderings.append(node)
        if kind in _COMPARISONS or kind in _OPERATIONS:
            numbers = _literals([node.a, node.b])
            (compared if kind in _COMPARISONS else others).extend(numbers)
            factors.update(n for n in numbers if isinstance(n, int))
        elif kind == "Call":
            others.extend(_literals(node.args))
        elif kind == "For":
            factors.update(int(n) for n in _literals([node.extent]))
        elif kind == "Ramp":
            factors.update(int(n) for n in _literals([node.lanes]))
        elif isinstance(node, tvm_ffi.Tensor):
            if math.prod(node.shape) <= _SMALL_TENSOR and dtypes.named(str(node.dtype)):
                others.extend(map(float, node.numpy().flat))
        elif kind in ("PrimType", "TensorType") and node.dtype is not None:
            floats.add(str(getattr(node.dtype, "dtype", node.dtype)))
        elif kind == "Cast":
            floats.add(str(node.ty.dtype))

    for module in modules:
        for function in module.functions.values():
            tvm_ffi.structural_walk(function, (tvm_ffi.Object, visit))
    numbers = [number for number in dict.fromkeys([*compared, *others]) if math.isfinite(number)]
    return Landmarks(
        tuple(numbers),
        tuple(sorted(factor for factor in factors if 2 <= factor <= _LARGEST_FACTOR)),
        frozenset(_float_types(floats)),
        bool(hazards),
        bool(orderings),
    )


def _orders_values(node: Node, kind: str) -> bool:
    """Whether the node may pick the larger or the smaller of two values."""
    if kind == "Call":
        name = str(getattr(node.op, "name", ""))
        return "max" in name or "min" in name
    if kind in ("LT", "LE", "GT", "GE"):
        return not _literals([node.a, node.b])
    return kind in ("Min", "Max")


def _is_hazard(node: Node, kind: str) -> bool:
    """Whether the node can be undefined for some floats and not for others."""
    if kind == "Cast":
        return "float" in str(node.value.ty.dtype) and "int" in str(node.ty.dtype)
    if kind == "Call":
        name = str(getattr(node.op, "name", ""))
        if name == "relax.astype":
            return "float" in str(node.args[0].ty.dtype) and "int" in str(node.attrs.dtype)
        return name.endswith(("assume", "assert_op", "reinterpret"))
    return kind == "AssertStmt"


def _literals(expressions: Iterable[Node]) -> list[float]:
    found = []
    for expression in expressions:
        if nodes.kind(expression) in ("Broadcast", "Cast", "PrimValue"):
            expression = expression.value
        if isinstance(expression, tirx.IntImm | tirx.FloatImm):
            found.append(expression.value)
    return found


def _float_types(names: Iterable[str]) -> list[DType]:
    known = (dtypes.named(name.partition("x")[0]) for name in names)
    return [dtype for dtype in known if dtype is not None and dtypes.is_float(dtype)]


def reachable(module: Module, names: Iterable[str]) -> dict[str, Function]:
    """The named functions, and all that they call."""
    present = function_names(module)
    found = {name: module[name] for name in names if name in present}
    waiting = list(found.values())
    while waiting:
        for variable in nodes.find(waiting.pop(), tvm.ir.GlobalVar):
            name = str(variable.name_hint)
            if name in present and name not in found:
                found[name] = module[name]
                waiting.append(module[name])
    return found


def public_names(module: Module) -> list[str]:
    """The functions that a caller outside the module can reach, and that have a body."""
    return [
        name
        for name in function_names(module)
        if global_symbol(module[name]) and nodes.kind(module[name]) != "ExternFunc"
    ]


def is_unchanged(before: Module, after: Module, name: str) -> bool:
    """Whether a function and all that it calls are the same in both modules."""
    old, new = (_only(module, name) for module in (before, after))
    return fingerprint(old) == fingerprint(new)


def _only(module: Module, name: str) -> Module:
    return tvm.IRModule({module.get_global_var(n): f for n, f in reachable(module, [name]).items()})
