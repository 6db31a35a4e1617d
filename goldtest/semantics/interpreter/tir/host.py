"""Intrinsics of host code: pointers, structures, workspaces and calls by name."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence

import numpy as np

from goldtest.semantics.interpreter.mathematics import FLOAT_FUNCTIONS
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.interpreter.tir import access, buffers, calls
from goldtest.semantics.interpreter.tir.machine import Handler, Machine
from goldtest.semantics.interpreter.tir.packed import Field, Structs
from goldtest.semantics.interpreter.tir.views import Pointer, View, bytes_of
from goldtest.semantics.model import tir
from goldtest.semantics.outcome import Faulted, FaultKind, unsupported

_SET_DEVICE = "__tvm_set_device"


def _pointer(m: Machine, expr: tir.Expr) -> Pointer:
    value = m.evaluate(expr)
    if not isinstance(value, Pointer):
        raise unsupported("arithmetic on a handle that is no known memory")
    return value


def _address_of(m: Machine, call: tir.Intrinsic) -> Value:
    view, offset = _element(m, call)
    return view.data.moved(bytes_of(offset, view.element))


def _element(m: Machine, call: tir.Intrinsic) -> tuple[View, Value]:
    """The buffer that is the operand, and how many elements past its data the named one lies."""
    match call.args[0]:
        case tir.Load(buffer=buffer, indices=exprs):
            view = access.view_of(m, buffer)
            first = [expr.base if isinstance(expr, tir.Ramp) else expr for expr in exprs]
            index = view.flat_index([m.integer(expr, "an address") for expr in first])
        case tir.Buffer() as buffer:
            view, index = access.view_of(m, buffer), 0
        case _:
            raise unsupported(f"{call.name} anything but a buffer")
    return view, view.offset + index


def _access_pointer(m: Machine, call: tir.Intrinsic) -> Value:
    element = call.args[0].type
    offset = m.integer(call.args[2], "an address")
    return _pointer(m, call.args[1]).moved(bytes_of(offset, element))


def _add_byte_offset(m: Machine, call: tir.Intrinsic) -> Value:
    return _pointer(m, call.args[0]).moved(m.integer(call.args[1], "an address"))


def _field(m: Machine, call: tir.Intrinsic) -> tuple[Structs, int, int]:
    structs, position, number = (m.evaluate(arg) for arg in call.args[:3])
    if not isinstance(structs, Structs) or type(position) is not int:
        raise unsupported(f"{call.name} on a handle that is no known structure")
    return structs, position, number


def _struct_get(m: Machine, call: tir.Intrinsic) -> Value:
    structs, position, number = _field(m, call)
    value = structs.get(position, number)
    if number != Field.ANY_VALUE or not isinstance(value, int | np.float64):
        return value
    # The field is a union, and code reads it both ways before it looks at the type.
    if isinstance(value, int) and call.type.kind == "float":
        return np.int64(value).view(np.float64)
    if isinstance(value, np.float64) and call.type.is_integer:
        return int(value.view(np.int64))
    return value


def _struct_set(m: Machine, call: tir.Intrinsic) -> None:
    structs, position, number = _field(m, call)
    if m.mask is not True or m.guard is not True or m.axes:
        raise unsupported("tvm_struct_set in a parallel loop, or under a condition on the data")
    structs.fields[position, number] = m.evaluate(call.args[3])


def _call_by_name(
    m: Machine, call: tir.Intrinsic, name: Value, arguments: Sequence[Value]
) -> Value:
    if name == _SET_DEVICE:
        return 0
    function = m.execution.module.by_symbol(name)
    return calls.result_of(m, call, calls.call(m, function, name, arguments))


def _callee(call: tir.Intrinsic) -> str:
    if not isinstance(call.args[0], tir.Text):
        raise unsupported(f"{call.name} of a function that is computed")
    return call.args[0].value


def _call_packed(m: Machine, call: tir.Intrinsic) -> Value:
    name = _callee(call)
    if name != _SET_DEVICE and m.execution.module.by_symbol(name) is None:
        raise unsupported(f"a call of the external function {name}")
    return _call_by_name(m, call, name, [m.evaluate(arg) for arg in call.args[1:]])


def _call_lowered(m: Machine, call: tir.Intrinsic) -> Value:
    stack, begin, end = (m.evaluate(arg) for arg in call.args[1:4])
    if not isinstance(stack, Structs):
        raise unsupported(f"a call of the external function {_callee(call)}")
    arguments = [stack.get(position, Field.ANY_VALUE) for position in range(begin, end)]
    return _call_by_name(m, call, _callee(call), arguments)


def _call_extern(m: Machine, call: tir.Intrinsic) -> Value:
    name, rest = _callee(call), call.args[1:]
    if m.execution.module.by_symbol(name) is None:
        # The functions of C's math.h, and CUDA's spellings of them.
        for plain in (name, re.sub(r"^__|f$", "", name), name.removeprefix("h")):
            if plain == "round" and m.frame.function.target != "webgpu":
                # C's takes ties away from zero. WGSL's takes them to the even number, as TIR's.
                plain = "round_away"
            if plain in FLOAT_FUNCTIONS and rest and call.type is rest[0].type:
                return m.evaluate(tir.Intrinsic(call.type, plain, rest))
        if name in ("TVMBackendAllocWorkspace", "TVMBackendFreeWorkspace"):
            return m.evaluate(tir.Intrinsic(call.type, name, rest))
    return _call_packed(m, call)


def _allocate_workspace(m: Machine, call: tir.Intrinsic) -> Value:
    size = int(np.max(m.integer(call.args[2], "the size of a workspace")))
    return buffers.new_memory(m, "a workspace", size, "global")


def _allocate_with_scope(m: Machine, call: tir.Intrinsic) -> Value:
    # The call does not say what the elements are, so this allows for the widest.
    match call.args:
        case tir.Text(value=scope), _, tir.Intrinsic(name="tvm_stack_make_shape", args=shape):
            count = math.prod(int(np.max(m.integer(extent, "a shape"))) for extent in shape)
            return buffers.new_memory(m, "a workspace", count * 8, scope)
    raise unsupported("nd_mem_alloc_with_scope of a shape that is built on the stack")


def _throw(m: Machine, call: tir.Intrinsic) -> None:
    def describe(lane: tuple[int, ...]) -> Faulted:
        return m.now().fault(FaultKind.FAILED_ASSERTION, "tvm_throw_last_error is reached", lane)

    m.check(True, describe, "assert")


INTRINSICS: dict[str, Handler] = {
    "address_of": _address_of,
    "buffer_offset": lambda m, call: _element(m, call)[1],
    "tvm_access_ptr": _access_pointer,
    "handle_add_byte_offset": _add_byte_offset,
    "ptr_byte_offset": _add_byte_offset,
    "isnullptr": lambda m, call: m.evaluate(call.args[0]) is None,
    "tvm_stack_alloca": lambda m, call: Structs(),
    "tvm_struct_get": _struct_get,
    "tvm_struct_set": _struct_set,
    "tvm_call_packed": _call_packed,
    "call_ffi_kernel": _call_packed,
    "tvm_call_packed_lowered": _call_lowered,
    "call_extern": _call_extern,
    "call_pure_extern": _call_extern,
    "TVMBackendAllocWorkspace": _allocate_workspace,
    "TVMBackendFreeWorkspace": lambda m, call: 0,
    "nd_mem_alloc_with_scope": _allocate_with_scope,
    "tvm_throw_last_error": _throw,
}
