"""Compares any two values: IR and types by structure, containers by items, and the rest by `==`."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence, Set, ValuesView
from typing import Any

import numpy as np
import tvm_ffi

from goldtest.numeric.dtypes import is_float
from goldtest.tvmapi.compare import difference
from goldtest.tvmapi.ir import nodes

_LITERALS = ("IntImm", "FloatImm", "StringImm")


def plain(value: Any) -> Any:
    """The object that a value stands for. `R.Tensor(...)` and `x == y` only promise one."""
    if isinstance(value, tvm_ffi.ObjectConvertible):
        return value.asobject()
    if isinstance(value, tvm_ffi.Tensor):
        value = value.numpy()
    if isinstance(value, np.ndarray):
        return [*value] if value.ndim else value[()]
    if isinstance(value, ValuesView):
        return [*value]
    return value


def is_sequence(value: Any) -> bool:
    """Whether it is a list, a tuple, one of TVM's arrays or the like, and no text."""
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def same(a: Any, b: Any) -> bool:
    """Whether two values are equal. Raises what their own `==` raises."""
    a, b = plain(a), plain(b)
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return _same_in_any_order(list(a.items()), list(b.items()))
    if isinstance(a, Set) and isinstance(b, Set):
        return _same_in_any_order(list(a), list(b))
    if is_sequence(a) and is_sequence(b):
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, tvm_ffi.Object) and isinstance(b, tvm_ffi.Object):
        return _same_objects(a, b)
    if isinstance(a, tvm_ffi.Object):
        return _stands_for(a, b)
    if isinstance(b, tvm_ffi.Object):
        return _stands_for(b, a)
    if is_sequence(a) or is_sequence(b):
        return False  # NumPy would compare a number with each item.
    if type(a) is type(b) and dataclasses.is_dataclass(a) and not isinstance(a, type):
        names = [field.name for field in dataclasses.fields(a) if field.compare]
        return all(same(getattr(a, name), getattr(b, name)) for name in names)
    return bool(a == b) or (_is_nan(a) and _is_nan(b))


def _is_nan(value: Any) -> bool:
    is_numpys = isinstance(value, np.generic) and is_float(value.dtype)
    return (is_numpys or isinstance(value, float)) and bool(np.isnan(value))


def _same_in_any_order(ours: list[Any], theirs: list[Any]) -> bool:
    for item in ours:
        index = next((i for i, other in enumerate(theirs) if same(item, other)), None)
        if index is None:
            return False
        del theirs[index]
    return not theirs


def _same_objects(a: Any, b: Any) -> bool:
    if nodes.kind(a) == nodes.kind(b) == "IntervalSet":
        return same((a.min_value, a.max_value), (b.min_value, b.max_value))
    try:
        return difference.equal(a, b)
    except TypeError:  # TVM gives the class no structure.
        return bool(a.same_as(b))


def _stands_for(expression: Any, value: Any) -> bool:
    """Whether it is a constant, a shape or a dtype that Python writes as `value`."""
    if nodes.kind(expression) == "PrimType":
        return isinstance(value, str) and str(expression.dtype) == value
    if nodes.kind(expression) == "ShapeExpr":
        return same(expression.values, value)
    if nodes.kind(expression) not in _LITERALS:
        return False
    is_bool = str(expression).startswith("T.bool(")
    return is_bool == isinstance(value, bool | np.bool_) and same(expression.value, value)
