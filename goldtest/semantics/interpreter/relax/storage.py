"""The builtins of explicit memory: storages, the tensors that lie in them, and views."""

from __future__ import annotations

import math
from dataclasses import replace

from goldtest.semantics.interpreter.memory import Memory
from goldtest.semantics.interpreter.relax.element_types import numpy_dtype
from goldtest.semantics.interpreter.relax.machine import (
    BuiltinCall,
    builtin,
    checked_shape,
    mismatch,
)
from goldtest.semantics.interpreter.relax.values import RelaxValue, ShapeValue
from goldtest.semantics.interpreter.tensors import TensorView
from goldtest.semantics.outcome import Faulted, FaultKind, Stop, unsupported

_ALIGNMENT = 64


@builtin("builtin.alloc_tensor")
def alloc_tensor(call: BuiltinCall, shape: ShapeValue, dtype: str, *_: RelaxValue) -> TensorView:
    return call.new_tensor(shape, dtype)


@builtin("memory.alloc_storage")
def alloc_planned(
    call: BuiltinCall, size: ShapeValue, device: int, scope: str, dtype: str
) -> Memory:
    """`size` counts bytes, since lowering puts uint8 in place of `dtype`."""
    return alloc_storage(call, size, device, scope, "uint8")


def alloc_storage(
    call: BuiltinCall, size: ShapeValue, device: int, scope: str, dtype: str
) -> Memory:
    """`size` counts elements of `dtype`, as the runtime's allocator does."""
    if "texture" in scope:
        raise unsupported(f"a storage in {scope}")
    count = math.prod(checked_shape(size))
    return Memory(call.execution, call.variable, count * numpy_dtype(dtype).itemsize)


@builtin("vm.alloc_storage", "vm.builtin.alloc_storage")
def alloc_lowered(
    call: BuiltinCall, size: ShapeValue, device: int, dtype: str, scope: str
) -> Memory:
    return alloc_storage(call, size, device, scope, dtype)


@builtin("runtime.disco.cuda_ipc.alloc_storage")
def alloc_shared(call: BuiltinCall, size: ShapeValue, dtype: str) -> Memory:
    return alloc_storage(call, size, 0, "global", dtype)


@builtin("memory.alloc_tensor", "vm.alloc_tensor", "vm.builtin.alloc_tensor")
def place_tensor(
    call: BuiltinCall, storage: Memory, offset: int, shape: ShapeValue, dtype: str, *_: RelaxValue
) -> TensorView:
    tensor = TensorView(storage, offset, tuple(checked_shape(shape)), numpy_dtype(dtype), offset)
    _check_fit(call, tensor, offset, storage.size)
    return tensor


@builtin("memory.view", "runtime.TVMTensorCreateView")
def view(
    call: BuiltinCall, x: TensorView, shape: RelaxValue, dtype: RelaxValue, offset: RelaxValue
) -> TensorView:
    """An argument that is left out is an empty tuple, and keeps what `x` has."""
    start = offset if isinstance(offset, int) else 0
    sizes = tuple(checked_shape(shape)) if isinstance(shape, ShapeValue) else x.shape
    element = numpy_dtype(dtype) if isinstance(dtype, str) else x.dtype
    tensor = TensorView(x.memory, x.offset + start, sizes, element, x.byte_offset + start)
    _check_fit(call, tensor, start, x.size)
    return tensor


@builtin("vm.builtin.reshape")
def reshape(call: BuiltinCall, x: TensorView, shape: ShapeValue) -> TensorView:
    if math.prod(checked_shape(shape)) > math.prod(x.shape):
        raise mismatch(f"cannot reshape {x.shape} to {tuple(shape)}")
    return replace(x, shape=tuple(shape))


@builtin("memory.ensure_zero_offset", "vm.builtin.ensure_zero_offset")
def ensure_zero_offset(call: BuiltinCall, x: TensorView) -> TensorView:
    """Moves the data pointer if it stays aligned. Otherwise the result is a copy."""
    if x.byte_offset % _ALIGNMENT:
        return copy_to_device(call, x)
    return replace(x, byte_offset=0)


@builtin("to_vdevice", "vm.builtin.to_device")
def copy_to_device(call: BuiltinCall, x: TensorView, *_: RelaxValue) -> TensorView:
    copy = call.new_tensor(ShapeValue(x.shape), x.dtype.name)
    copy.write(*x.read())
    copy.memory.inputs = x.memory.inputs
    return copy


def _check_fit(call: BuiltinCall, tensor: TensorView, offset: int, room: int) -> None:
    if offset < 0 or offset + tensor.size > room:
        message = (
            f"out of bounds: {call.variable} takes {tensor.size} bytes at offset {offset} "
            f"of {tensor.memory.name}, where there are {room}"
        )
        raise Stop(Faulted(FaultKind.OUT_OF_BOUNDS, message))
