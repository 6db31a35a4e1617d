"""The structures through which a function takes its arguments after MakePackedAPI."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from goldtest.semantics.interpreter.arithmetic import Arithmetic
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.interpreter.tensors import TensorView
from goldtest.semantics.interpreter.tir.views import Pointer, compact_strides
from goldtest.semantics.model import tir, walk
from goldtest.semantics.model.types import FLOAT64, INT64, ValueType
from goldtest.semantics.outcome import unsupported


class Field(IntEnum):
    """The numbers by which `tvm_struct_get` names a field."""

    ADDRESS = 0
    DATA = 1
    SHAPE = 2
    STRIDES = 3
    RANK = 4
    TYPE_CODE = 5
    TYPE_BITS = 6
    TYPE_LANES = 7
    BYTE_OFFSET = 8
    DEVICE_ID = 9
    DEVICE_TYPE = 10
    ANY_TYPE = 13
    ANY_VALUE = 15
    INT64_ELEMENT = 17


# The type indices of tvm-ffi.
_NONE, INT, _BOOL, FLOAT, TENSOR = 0, 1, 2, 3, 7
_CPU = 1
_DLPACK_CODES = {
    "int": 0,
    "uint": 1,
    "float": 2,
    "bfloat16": 4,
    "bool": 6,
    "float8_e3m4": 7,
    "float8_e4m3": 8,
    "float8_e4m3b11fnuz": 9,
    "float8_e4m3fn": 10,
    "float8_e4m3fnuz": 11,
    "float8_e5m2": 12,
    "float8_e5m2fnuz": 13,
    "float8_e8m0fnu": 14,
}


@dataclass(eq=False)
class Structs:
    """An array of structures: the value of each field, by position and field number."""

    fields: dict[tuple[int, int], Value] = field(default_factory=dict)

    def get(self, position: int, number: int) -> Value:
        if (position, number) not in self.fields:
            raise unsupported(f"tvm_struct_get of field {number}, which nothing has set")
        return self.fields[position, number]


def pack(arithmetic: Arithmetic, function: tir.PrimFunc, arguments: Sequence[Value]) -> Structs:
    """The array of arguments that a caller would pass."""
    packed = Structs()
    # An array has a tensor's lanes as its last axis.
    lanes = _asserted(function, Field.TYPE_LANES)
    # LowerTVMBuiltin removes the attribute that names the device.
    device = function.device_type
    if device == _CPU:
        device = next(_asserted(function, Field.DEVICE_TYPE), _CPU)
    for position, argument in enumerate(arguments):
        if isinstance(argument, TensorView):
            index, argument = TENSOR, _tensor(argument, device, next(lanes, 1))
        elif (kind := arithmetic.type_of(argument)) is not None:
            index, wide = (FLOAT, FLOAT64) if kind.kind == "float" else (INT, INT64)
            argument = arithmetic.cast(argument, kind, wide)
        elif isinstance(argument, bool | np.bool_):
            index, argument = _BOOL, int(argument)
        elif isinstance(argument, int | np.integer):
            index, argument = INT, (int(argument) + 2**63) % 2**64 - 2**63
        elif isinstance(argument, float | np.generic):
            index, argument = FLOAT, np.float64(argument)
        else:
            raise unsupported(f"a packed function's argument of type {type(argument).__name__}")
        packed.fields[position, Field.ANY_TYPE] = index
        packed.fields[position, Field.ANY_VALUE] = argument
    return packed


def unpack_result(result: Structs) -> Value:
    index = result.fields.get((0, Field.ANY_TYPE), _NONE)
    if index == _NONE:
        return None
    value = result.get(0, Field.ANY_VALUE)
    return bool(value) if index == _BOOL and isinstance(value, int) else value


def _asserted(function: tir.PrimFunc, wanted: Field) -> Iterator[int]:
    """The value that the function asserts of a field of each tensor."""
    for stmt in walk.statements(function.body):
        if isinstance(stmt, tir.Assert):
            for expr in walk.subexpressions(stmt.condition):
                match walk.operands(expr):
                    case tir.Intrinsic(args=(_, _, tir.Const() as read)), tir.Const() as expected:
                        if read.value == wanted:
                            yield int(expected.value)


def _tensor(tensor: TensorView, device_type: int, lanes: int) -> Structs:
    shape = tensor.shape[:-1] if lanes > 1 else tensor.shape
    strides = tensor.strides or compact_strides(shape)
    made = tensor_struct(Pointer.to(tensor), tensor.element, shape, strides, device_type)
    made.fields[0, Field.TYPE_LANES] = tensor.shape[-1] if lanes > 1 else 1
    made.fields[0, Field.BYTE_OFFSET] = tensor.byte_offset
    return made


def tensor_struct(
    data: Value,
    element: ValueType,
    shape: Sequence[Value],
    strides: Sequence[Value],
    device_type: int,
) -> Structs:
    """The DLTensor of scalars that start at `data`."""
    fields = {
        Field.DATA: data,
        Field.SHAPE: _integers(shape),
        Field.STRIDES: _integers(strides),
        Field.RANK: len(shape),
        Field.TYPE_CODE: _DLPACK_CODES.get(element.name, _DLPACK_CODES.get(element.kind)),
        Field.TYPE_BITS: element.bits,
        Field.TYPE_LANES: 1,
        Field.BYTE_OFFSET: 0,
        Field.DEVICE_ID: 0,
        Field.DEVICE_TYPE: device_type,
    }
    return Structs({(0, number): value for number, value in fields.items()})


def _integers(values: Sequence[Value]) -> Structs:
    return Structs({(index, Field.INT64_ELEMENT): value for index, value in enumerate(values)})
