"""The builtins that inspect tensors, and those with which lowered code checks and makes shapes.

Lowered code keeps its symbolic sizes in a tensor, the heap. A pair of a code and a number says
what to do for one size.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.relax.machine import BuiltinCall, builtin, mismatch
from goldtest.semantics.interpreter.relax.values import Closure, RelaxValue, ShapeValue, describe
from goldtest.semantics.interpreter.tensors import TensorView
from goldtest.semantics.model.relax import PackedName
from goldtest.semantics.outcome import unsupported

EQUALS_NUMBER, _STORE, _IGNORE, _EQUALS_SLOT = range(4)
_USE_NUMBER = 0


@builtin("shape_of", "vm.builtin.shape_of")
def shape_of(call: BuiltinCall, x: TensorView) -> ShapeValue:
    return ShapeValue(x.shape)


@builtin("tensor_to_shape", "vm.builtin.tensor_to_shape")
def tensor_to_shape(call: BuiltinCall, x: TensorView) -> ShapeValue:
    return ShapeValue(_integers(x.defined("the shape " + call.variable)))


@builtin("relax.run.shape_to_tensor")
def shape_to_tensor(call: BuiltinCall, shape: ShapeValue) -> TensorView:
    return TensorView.of(call.execution, np.array(shape, np.int64), call.variable)


@builtin("inspect.tensor_ndim")
def tensor_ndim(call: BuiltinCall, x: TensorView) -> int:
    return len(x.shape)


@builtin("inspect.tensor_shape_i")
def tensor_shape_i(call: BuiltinCall, x: TensorView, axis: int) -> int:
    return x.shape[_checked_axis(x, axis)]


@builtin("inspect.tensor_stride_i")
def tensor_stride_i(call: BuiltinCall, x: TensorView, axis: int) -> int:
    return math.prod(x.shape[_checked_axis(x, axis) + 1 :])


@builtin("vm.builtin.alloc_shape_heap")
def alloc_shape_heap(call: BuiltinCall, slots: int) -> TensorView:
    return call.new_tensor(ShapeValue([slots]), "int64")


@builtin("vm.builtin.match_shape")
def match_shape(
    call: BuiltinCall, value: RelaxValue, heap: TensorView, count: int, *steps: int
) -> tuple[()]:
    sizes = value.shape if isinstance(value, TensorView) else value
    if not isinstance(sizes, tuple) or len(sizes) != count:
        raise mismatch(f"expected {count} axes, but got {describe(value)}", "match_cast")
    for size, code, number in zip(sizes, steps[::2], steps[1::2], strict=False):
        match_prim_value(call, size, heap, code, number)
    return ()


@builtin("vm.builtin.match_prim_value")
def match_prim_value(
    call: BuiltinCall, size: RelaxValue, heap: TensorView, code: int, number: int, *_: str
) -> tuple[()]:
    if not isinstance(size, int):
        raise unsupported(f"{describe(size)} as a size")
    if code == _STORE:
        _slot(heap, number).write(np.array([size]))
    elif code != _IGNORE:
        expected = number if code == EQUALS_NUMBER else _load(heap, number)
        if size != expected:
            raise mismatch(f"expected a size of {expected}, but got {size}", "match_cast")
    return ()


@builtin("vm.builtin.make_shape")
def make_shape(call: BuiltinCall, heap: TensorView, count: int, *steps: int) -> ShapeValue:
    pairs = zip(steps[::2], steps[1::2], strict=True)
    return ShapeValue([make_prim_value(call, heap, *pair) for pair in pairs][:count])


@builtin("vm.builtin.make_prim_value")
def make_prim_value(call: BuiltinCall, heap: TensorView, code: int, number: int) -> int:
    return number if code == _USE_NUMBER else _load(heap, number)


@builtin("vm.builtin.check_tensor_info")
def check_tensor_info(call: BuiltinCall, x: RelaxValue, ndim: int, *texts: str | None) -> tuple[()]:
    """The last text says where the check comes from. One before it is the dtype."""
    dtype = texts[0] if len(texts) > 1 else None
    fits = (
        isinstance(x, TensorView) and ndim in (-1, len(x.shape)) and dtype in (None, x.dtype.name)
    )
    return _check(fits, x, texts[-1])


@builtin("vm.builtin.check_shape_info")
def check_shape_info(call: BuiltinCall, shape: RelaxValue, ndim: int, where: str) -> tuple[()]:
    return _check(isinstance(shape, ShapeValue) and ndim in (-1, len(shape)), shape, where)


@builtin("vm.builtin.check_tuple_info")
def check_tuple_info(call: BuiltinCall, value: RelaxValue, count: int, where: str) -> tuple[()]:
    return _check(type(value) is tuple and len(value) == count, value, where)


@builtin("vm.builtin.check_prim_value_info")
def check_prim_value_info(
    call: BuiltinCall, value: RelaxValue, dtype: str, where: str
) -> tuple[()]:
    return _check(not isinstance(value, TensorView | tuple | Closure | str), value, where)


@builtin("vm.builtin.check_string_info")
def check_string_info(call: BuiltinCall, value: RelaxValue, where: str) -> tuple[()]:
    return _check(isinstance(value, str), value, where)


@builtin("vm.builtin.check_func_info")
def check_func_info(call: BuiltinCall, value: RelaxValue, where: str) -> tuple[()]:
    return _check(isinstance(value, Closure | PackedName), value, where)


def _check(holds: bool, value: RelaxValue, where: str | None) -> tuple[()]:
    if not holds:
        raise mismatch(
            f"{describe(value)} does not fit {(where or 'its type').strip()}", "match_cast"
        )
    return ()


def _checked_axis(x: TensorView, axis: int) -> int:
    if not 0 <= axis < len(x.shape):
        raise mismatch(f"{describe(x)} has no axis {axis}")
    return axis


def _slot(heap: TensorView, number: int) -> TensorView:
    return replace(heap, offset=heap.offset + number * heap.dtype.itemsize, shape=(1,))


def _load(heap: TensorView, number: int) -> int:
    return _integers(
        _slot(heap, number).defined(f"the size in slot {number} of {heap.memory.name}")
    )[0]


def _integers(values: Array) -> list[int]:
    if not all(isinstance(value, int | np.integer) for value in values.flat):
        raise unsupported("a shape that depends on the data")
    return [int(value) for value in values.flat]
