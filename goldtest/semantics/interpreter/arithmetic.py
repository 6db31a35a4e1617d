"""What TIR's operators compute, on numbers and on arrays of them.

A float is a NumPy scalar or array of its own type. An integer is a Python int, or an int64 array
(uint64 for that type). Where a result is undefined, it is some number: `undefined.py` says where.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

import ml_dtypes
import numpy as np

from goldtest.numeric.dtypes import Array, DType
from goldtest.semantics.interpreter import directed_rounding
from goldtest.semantics.interpreter.mathematics import FLOAT_FUNCTIONS, FLOAT_TESTS
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.model.types import ValueType
from goldtest.semantics.outcome import unsupported

Operator = Callable[[Value, Value], Value]

COMPARISONS: dict[str, Operator] = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}
INTEGER_FUNCTIONS = ("not", "bitwise_not", "popcount", "clz")
_FLOAT64 = np.dtype(np.float64)
#: The types of which a byte of memory holds two. An array of them has a byte for each.
NIBBLES: dict[str, DType] = {
    name: np.dtype(getattr(ml_dtypes, name)) for name in ("int4", "uint4", "float4_e2m1fn")
}


def _choose(condition: Value, a: Value, b: Value) -> Value:
    if isinstance(condition, np.ndarray):
        return np.where(condition, a, b)
    return a if condition else b


def _nonzero(divisor: Value) -> Value:
    return divisor + (divisor == 0)


def _truncating_div(a: Value, b: Value) -> Value:
    b = _nonzero(b)
    quotient = a // b
    return quotient + ((quotient < 0) & (quotient * b != a))


def _least(a: Value, b: Value) -> Value:
    return min(a, b) if type(a) is int and type(b) is int else np.minimum(a, b)


def _greatest(a: Value, b: Value) -> Value:
    return max(a, b) if type(a) is int and type(b) is int else np.maximum(a, b)


_INTEGER: dict[str, Operator] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": _truncating_div,
    "mod": lambda a, b: a - _truncating_div(a, b) * b,
    "floordiv": lambda a, b: a // _nonzero(b),
    "floormod": lambda a, b: a % _nonzero(b),
    "min": _least,
    "max": _greatest,
    "bitwise_and": operator.and_,
    "bitwise_or": operator.or_,
    "bitwise_xor": operator.xor,
    "shift_left": lambda a, b: a << (b & 63),
    "shift_right": lambda a, b: a >> (b & 63),
}
# With a NaN, these compare and choose as code from llvm does.
_FLOAT: dict[str, Operator] = {
    **COMPARISONS,
    "ne": lambda a, b: (a < b) | (a > b),
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "mod": np.fmod,
    "floordiv": lambda a, b: np.floor(a / b),
    "floormod": lambda a, b: a - np.floor(a / b) * b,
    "min": lambda a, b: _choose(a < b, a, b),
    "max": lambda a, b: _choose(a > b, a, b),
}
_BOOL: dict[str, Operator] = {
    **COMPARISONS,
    **dict.fromkeys(("and", "bitwise_and", "mul", "min"), operator.and_),
    **dict.fromkeys(("or", "bitwise_or", "max"), operator.or_),
    **dict.fromkeys(("bitwise_xor", "add", "sub"), operator.xor),
}


def wrap(value: Value, kind: ValueType) -> Value:
    """The integer of type `kind` that has the low bits of `value`."""
    if kind.bits == 64 and isinstance(value, np.ndarray):
        return value.astype(kind.dtype, copy=False)
    if isinstance(value, np.ndarray):
        value = value.astype(np.int64, copy=False)
    return ((value - kind.low) & (kind.high - kind.low)) + kind.low


class Arithmetic:
    """Computes on numbers. The prover's subclass computes on terms as well."""

    def __init__(self, wide: bool = False, all_wrap: bool = False) -> None:
        self.wide = wide
        self._all_wrap = all_wrap

    def wraps(self, kind: ValueType) -> bool:
        """Whether integers of type `kind` wrap around, so that no overflow is undefined."""
        return self._all_wrap or kind.wraps

    def dtype(self, kind: ValueType) -> DType:
        """The NumPy type in which numbers of type `kind` are stored."""
        return _FLOAT64 if self.wide and kind.kind == "float" else _stored_dtype(kind)

    def dtype_of(self, argument: Array) -> DType:
        """The type of the elements of an argument."""
        return argument.dtype

    def cell_dtype(self, kind: ValueType) -> DType:
        """The NumPy type of memory that holds values of type `kind`."""
        return self.dtype(kind)

    def loaded(self, cells: Value, kind: ValueType) -> Value:
        """What was read from memory, in the form that the operators take."""
        if kind.kind == "float":
            return cells
        if not isinstance(cells, np.ndarray):
            return cells.item()
        return cells.astype(np.int64) if kind.is_integer and kind.bits < 64 else cells

    def stored(self, value: Value, kind: ValueType) -> Value:
        """The inverse of `loaded`, as far as assignment to an array does not see to that."""
        return value

    def constant(self, value: int | float, kind: ValueType) -> Value:
        if kind.kind == "float":
            return self.dtype(kind).type(_stored_dtype(kind).type(value))
        return bool(value) if kind.kind == "bool" else wrap(int(value), kind)

    def binary(self, op: str, kind: ValueType, a: Value, b: Value) -> Value:
        """`kind` is the type of the operands. An int32 or int64 that overflows is not wrapped."""
        if kind.is_integer:
            if op in COMPARISONS:
                return COMPARISONS[op](a, b)
            if kind.kind == "uint" and op in ("div", "mod"):
                op = "floor" + op
            if kind.name == "uint64" and isinstance(b, np.ndarray):
                b = b.astype(np.uint64, copy=False)
            result = _INTEGER[op](a, b)
            return wrap(result, kind) if self.wraps(kind) or op == "shift_left" else result
        table = _FLOAT if kind.kind == "float" else _BOOL
        if op not in table or kind.kind == "handle":
            raise unsupported(f"{op} on {kind.name}")
        return table[op](a, b)

    def call(self, name: str, kind: ValueType, args: Sequence[Value]) -> Value:
        """`kind` is the type of the first argument."""
        if name in INTEGER_FUNCTIONS:
            return _integer_function(name, kind, args[0])
        if kind.kind != "float":
            raise unsupported(f"{name} on {kind.name}")
        if name == "nextafter":
            return np.nextafter(*args)
        wide = [np.asarray(arg).astype(np.float64) for arg in args]
        if name in directed_rounding.NAMES:
            return directed_rounding.rounded(name, wide, self.wide)
        if name in FLOAT_TESTS:
            return FLOAT_TESTS[name](*wide)
        return np.asarray(FLOAT_FUNCTIONS[name](*wide)).astype(self.dtype(kind))[()]

    def cast(self, value: Value, source: ValueType, target: ValueType) -> Value:
        if source.name == target.name:
            return value
        if target.kind == "bool":
            # NaN is true, though it is not `!=` anything.
            return self.binary("eq", source, value, self.constant(0, source)) ^ True
        if target.kind == "float":
            array = np.asarray(value, np.uint64 if source.name == "uint64" else None)
            dtype = self.dtype(target)
            if array.dtype.kind not in "iuf" or dtype.kind != "f":
                array = array.astype(np.float64)
            return array.astype(dtype)[()]
        if not target.is_integer or source.kind in ("handle", "other"):
            raise unsupported(f"a cast from {source.name} to {target.name}")
        if source.kind == "float":
            whole = np.uint64 if target.name == "uint64" else np.int64
            value = np.asarray(value).astype(np.float64).astype(whole)[()]
        if not isinstance(value, np.ndarray):
            return wrap(int(value), target)
        if source.is_integer and source.bits < 64 and target.name == "int64":
            return value
        return wrap(value, target)

    def select(self, condition: Value, a: Value, b: Value, kind: ValueType) -> Value:
        if kind.name == "uint64" and isinstance(condition, np.ndarray):
            return np.where(condition, np.asarray(a, np.uint64), np.asarray(b, np.uint64))
        return _choose(condition, a, b)

    def array(self, value: Value, kind: ValueType) -> Array:
        """`value` as an array, in the form that the operators take."""
        return np.asarray(value, np.uint64 if kind.name == "uint64" else None)

    def reinterpret(self, value: Value, source: ValueType, target: ValueType) -> Value:
        """The value of type `target` that has the same bits. Both types have the same size."""
        if source.name == target.name:
            return value
        bits = self._exact(value, source)
        if target.kind == "bool":
            return self.loaded((bits.view(np.uint8) != 0)[()], target)
        return self.loaded(bits.view(_stored_dtype(target)).astype(self.dtype(target))[()], target)

    def to_bytes(self, value: Value, kind: ValueType) -> Array:
        """The bytes of each element, along a new last axis, lowest first."""
        return np.ascontiguousarray(self._exact(value, kind)[..., None]).view(np.uint8)

    def from_bytes(self, parts: Array, kind: ValueType) -> Value:
        """The inverse of `to_bytes`."""
        dtype = self.dtype(kind)
        whole = np.ascontiguousarray(parts, np.uint8).view(_stored_dtype(kind))[..., 0]
        return self.loaded(whole.astype(dtype)[()], kind)

    def to_parts(self, value: Value, kind: ValueType, part: ValueType) -> Array:
        """As `to_bytes`, where a `part` is a byte or half of one."""
        parts = self.to_bytes(value, kind)
        if part.bits == 8:
            return parts
        halves = np.stack([parts & 15, parts >> 4], axis=-1)
        return halves.reshape(*parts.shape[:-1], -1)[..., : kind.bits // 4]

    def from_parts(self, parts: Array, kind: ValueType, part: ValueType) -> Value:
        """The inverse of `to_parts`."""
        if part.bits < min(kind.bits, 8):
            parts = parts[..., ::2] | parts[..., 1::2] << 4
        return self.from_bytes(parts, kind)

    def identity(self, value: Value, kind: ValueType) -> Array:
        """Integers that are equal just where the values have the same bits."""
        cells = self.array(value, kind).astype(self.dtype(kind))
        return cells.view(f"int{cells.itemsize * 8}").astype(np.int64)

    def _exact(self, value: Value, kind: ValueType) -> Array:
        """`value` in its own type, even if floats are wide."""
        return self.array(value, kind).astype(_stored_dtype(kind))

    # What follows has a meaning only where there are terms.

    def is_symbolic(self, value: Value) -> bool:
        """Whether `value` is a term, or an array that may hold terms."""
        return False

    def type_of(self, value: Value) -> ValueType | None:
        """The type of `value` if it is one term."""
        return None

    def undefined(self, kind: ValueType, is_stray_load: bool = False) -> Value:
        """A term that is never defined. It may stand for a load out of bounds."""
        raise NotImplementedError

    def has_no_stray_load(self, value: Value) -> Value:
        """The condition under which no load out of bounds reaches `value`."""
        raise NotImplementedError

    def is_defined(self, value: Value) -> Value:
        """The condition under which `value` is defined."""
        raise NotImplementedError

    def lookup(self, cells: Array, index: Value, kind: ValueType) -> Value:
        """`cells[index]`, for indices that may be terms. The caller checks their range."""
        raise NotImplementedError


def _stored_dtype(kind: ValueType) -> DType:
    if kind.dtype is not None:
        return kind.dtype
    if kind.name not in NIBBLES:
        raise unsupported(f"values of type {kind.name} in memory")
    return NIBBLES[kind.name]


def _integer_function(name: str, kind: ValueType, value: Value) -> Value:
    if kind.kind == "bool" and name in ("not", "bitwise_not"):
        return value ^ True
    if not kind.is_integer or name == "not":
        raise unsupported(f"{name} on {kind.name}")
    if name == "bitwise_not":
        return wrap(~value, kind)
    ones = highest = 0
    for position in range(kind.bits):
        bit = ((value >> position) & 1) != 0
        ones = ones + bit
        highest = _choose(bit, position + 1, highest)
    return wrap(ones if name == "popcount" else kind.bits - highest, kind)
