"""Reads what a function takes and returns."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, Sequence

import tvm_ffi

from goldtest.failure import Unsupported
from goldtest.numeric import dtypes
from goldtest.numeric.signature import (
    Extent,
    Opaque,
    Scalar,
    Shape,
    Signature,
    TensorType,
    Tuple,
    Type,
)
from goldtest.tvmapi.host import host, host_nodes, tirx, tvm
from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.ir.modules import is_ir, is_prim_func, is_relax_function
from goldtest.tvmapi.types import Expr, Function, Module, RelaxType, Var, VirtualDevice

_OPERATORS: dict[str, tuple[str, Callable[[int, int], int]]] = {
    "Add": ("({} + {})", operator.add),
    "Sub": ("({} - {})", operator.sub),
    "Mul": ("{} * {}", operator.mul),
    "FloorDiv": ("({} // {})", operator.floordiv),
    "FloorMod": ("({} % {})", operator.mod),
    "Div": ("({} // {})", operator.floordiv),
    "Mod": ("({} % {})", operator.mod),
    "Min": ("min({}, {})", min),
    "Max": ("max({}, {})", max),
}


def entries(mod: Module) -> list[str]:
    """The functions that EXEC may mean when it names none, narrowed down as far as possible."""
    found = {str(variable.name_hint): f for variable, f in mod.functions.items()}
    tests: tuple[Callable[[str], bool], ...] = (
        lambda name: is_ir(found[name]),
        lambda name: name == "main",
        lambda name: is_relax_function(found[name]),
        lambda name: "global_symbol" in (found[name].attrs or ()),
    )
    names = sorted(found)
    for test in tests:
        names = list(filter(test, names)) or names
    return names


def is_relax(mod: Module, name: str) -> bool:
    """Whether the function of this name is a Relax function."""
    return is_relax_function(mod[name])


def is_packed(mod: Module, name: str) -> bool:
    """Whether MakePackedAPI has replaced the parameters, which callers still pass."""
    attrs = mod[name].attrs
    return attrs is not None and int(attrs.get("calling_conv", 0)) == 1


def virtual_devices(mod: Module) -> list[VirtualDevice]:
    return list(mod.global_infos.get("vdevice", ()))


def read(mod: Module, name: str) -> Signature:
    """Raises Unsupported for a function that goldtest cannot call."""
    function = mod[name]
    if not is_ir(function):
        raise Unsupported(f"'{name}' is external, and has no signature")
    reader = _Reader(virtual_devices(mod))
    # Parameters claim their names first: a scalar one may be a size as well.
    named = {reader.name(parameter): parameter for parameter in _parameters(function)}
    types = {n: reader.type(host_nodes().declared_type(p), n) for n, p in named.items()}
    if is_relax_function(function):
        return Signature(True, types, _result(function.ret_ty), _bounds(function))
    result = _result(function.ret_type)
    return Signature(False, types, result if isinstance(result, Scalar) else None)


def inner_extents(mod: Module, name: str) -> list[Extent]:
    """The symbolic extents of the tensors that a function takes and makes."""
    function = mod[name]
    reader = _Reader([])
    for parameter in _parameters(function):
        reader.name(parameter)
    extents = []
    for variable in [*_parameters(function), *nodes.find(function.body, host.classes["Var"])]:
        ty = host_nodes().declared_type(variable)
        shape = getattr(ty, "shape", None)
        if nodes.kind(ty) == "TensorType":
            shape = getattr(shape, "values", None)
        for axis in shape or ():
            with contextlib.suppress(Unsupported):
                extents.append(reader.extent(axis))
    return [extent for extent in extents if extent.names]


def result_types(mod: Module, name: str) -> dict[str, TensorType]:
    """The tensors that a function gives, by the labels that messages use."""
    function = mod[name]
    reader = _Reader(virtual_devices(mod))
    found: dict[str, TensorType] = {}

    def add(label: str, kind: Type) -> None:
        if isinstance(kind, Tuple):
            for index, inner in enumerate(kind.fields):
                add(f"{label}[{index}]", inner)
        elif isinstance(kind, TensorType):
            found[label] = kind

    with contextlib.suppress(Unsupported):
        if is_relax_function(function):
            add("result", reader.type(function.ret_ty, "result"))
        else:
            for label, kind in read(mod, name).parameters.items():
                add(label, kind)
    return found


def _parameters(function: Function) -> list[Var]:
    return host_nodes().parameters(function) if is_prim_func(function) else list(function.params)


def _result(ty: RelaxType) -> Type:
    # A tensor tells its own type when it is returned; a Python number does not.
    if isinstance(ty, tvm.ir.TupleType):
        return Tuple(tuple(map(_result, ty.fields)))
    dtype = dtypes.named(str(ty.dtype)) if isinstance(ty, tvm.ir.PrimType) else None
    return Opaque("a result") if dtype is None else Scalar(dtype)


def _bounds(function: Function) -> dict[str, tuple[int, int]]:
    attrs = function.attrs or {}
    lows, highs = (dict(attrs.get(f"tir_var_{end}_bound", {})) for end in ("lower", "upper"))
    return {str(n): (int(lows.get(n, 0)), int(highs.get(n, 2**31))) for n in {*lows, *highs}}


class _Reader:
    """Turns TVM's types into a Signature's, and gives each variable a name of its own."""

    def __init__(self, devices: list[VirtualDevice]) -> None:
        self._devices = devices
        self._names: dict[str, Var] = {}

    def name(self, variable: Var) -> str:
        """Its own name, numbered as the printer does if another variable has that."""
        name, number = str(variable.name), 0
        while not variable.same_as(self._names.setdefault(name, variable)):
            number += 1
            name = f"{variable.name}_{number}"
        return name

    def type(self, ty: RelaxType, label: str) -> Type:
        if isinstance(ty, tvm.ir.TupleType):
            return Tuple(tuple(self.type(f, f"{label}[{i}]") for i, f in enumerate(ty.fields)))
        if isinstance(ty, tvm.ir.PrimType):
            return Scalar(_element(str(ty.dtype), label))
        if nodes.kind(ty) == "ShapeType":
            return Shape(self._shape(ty.values, ty.ndim, label))
        if nodes.kind(ty) == "TensorType":
            return self._tensor(ty, label)
        if nodes.kind(ty) in ("BufferType", "Buffer"):
            return self._buffer(ty, label)
        if nodes.kind(ty) == "PointerType":
            raise Unsupported(f"'{label}' is a bare handle: match it to a buffer")
        return Opaque(str(ty).partition("\n")[0])

    def _tensor(self, ty: RelaxType, label: str) -> TensorType:
        name = "" if ty.dtype is None else str(ty.dtype.dtype)
        dtype = _element(name, label) if name not in ("", "void") else None
        shape = self._shape(getattr(ty.shape, "values", None), ty.ndim, f"{label}.shape")
        if ty.vdevice is None:
            return TensorType(dtype, shape)
        places = [_place(device) for device in self._devices]
        if _place(ty.vdevice) not in places:
            raise Unsupported(f"the virtual device of '{label}' is not among the module's")
        index = places.index(_place(ty.vdevice))
        return TensorType(dtype, shape, 1, index, str(ty.vdevice.memory_scope) or "global")

    def _buffer(self, ty: RelaxType, label: str) -> TensorType:
        element = tvm_ffi.dtype(str(getattr(ty.dtype, "dtype", ty.dtype)))
        shape = tuple(map(self.extent, ty.shape))
        compact: int | None = 1
        for stride, extent in reversed(list(zip(getattr(ty, "strides", ()), shape, strict=False))):
            fixed = compact is not None and nodes.kind(stride) == "IntImm"
            if fixed and int(stride) != compact and extent.text != "1":
                raise Unsupported(f"'{label}' is strided, and goldtest passes compact tensors")
            compact = None if compact is None or extent.names else compact * extent.at({})
        lanes = (Extent.constant(element.lanes),) if element.lanes > 1 else ()
        return TensorType(_element(str(element.with_lanes(1)), label), shape + lanes, element.lanes)

    def _shape(
        self, values: Sequence[Expr] | None, ndim: int, label: str
    ) -> tuple[Extent, ...] | None:
        if values is not None:
            return tuple(map(self.extent, values))
        return None if ndim < 0 else tuple(Extent.symbol(f"{label}[{i}]") for i in range(ndim))

    def extent(self, expr: Expr) -> Extent:
        if nodes.kind(expr) == "IntImm":
            return Extent.constant(int(expr))
        if isinstance(expr, host.classes["Var"]):
            return Extent.symbol(self.name(expr))
        if isinstance(expr, tirx.Cast):
            return self.extent(expr.value)
        if type(expr).__name__ not in _OPERATORS:
            raise Unsupported(f"goldtest cannot evaluate the extent {expr}")
        form, apply = _OPERATORS[type(expr).__name__]
        a, b = self.extent(expr.a), self.extent(expr.b)
        names = tuple(dict.fromkeys(a.names + b.names))
        return Extent(form.format(a.text, b.text), names, lambda s: apply(a.at(s), b.at(s)))


def _place(device: VirtualDevice) -> tuple[str, int, str]:
    return str(device.target), int(device.vdevice_id), str(device.memory_scope)


def _element(name: str, label: str) -> dtypes.DType:
    dtype = dtypes.named(name)
    if dtype is None:
        raise Unsupported(f"'{label}' is {name}, for which goldtest cannot make values")
    return dtype
