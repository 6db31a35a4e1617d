"""The types of TIR's values."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache
from typing import Literal, TypeAlias

from goldtest.numeric import dtypes

TypeKind: TypeAlias = Literal["int", "uint", "float", "bool", "handle", "other"]


@dataclass(frozen=True, eq=False, slots=True)
class ValueType:
    """A scalar or vector type. `value_type` makes one object for each, so `is` compares them.

    `name` and `dtype` are those of one lane. `dtype` is None where NumPy has no such type.
    `low` and `high` are the least and the greatest value of an integer.
    """

    name: str
    kind: TypeKind
    bits: int
    lanes: int
    dtype: dtypes.DType | None
    low: int = 0
    high: int = 0

    def __str__(self) -> str:
        return self.name if self.lanes == 1 else f"{self.name}x{self.lanes}"

    def __reduce__(self) -> tuple[object, tuple[str]]:
        return value_type, (str(self),)

    @property
    def scalar(self) -> ValueType:
        return self if self.lanes == 1 else value_type(self.name)

    @property
    def is_integer(self) -> bool:
        return self.kind in ("int", "uint")

    @property
    def wraps(self) -> bool:
        """Whether integer arithmetic wraps around. In int32 and int64, overflow is undefined."""
        return self.kind != "int" or self.bits < 32


@cache
def value_type(text: str) -> ValueType:
    """The type that TVM writes as `text`, such as `float32x4`."""
    vector = re.fullmatch(r"(.+?)x(\d+)", text)
    name, lanes = (vector[1], int(vector[2])) if vector else (text, 1)
    dtype = dtypes.named(name)
    if name == "bool":
        return ValueType(name, "bool", 8, lanes, dtype, 0, 1)
    if name == "handle":
        return ValueType(name, "handle", 64, lanes, None)
    if integer := re.fullmatch(r"(u?)int(\d+)", name):
        bits = int(integer[2])
        if integer[1]:
            return ValueType(name, "uint", bits, lanes, dtype, 0, 2**bits - 1)
        return ValueType(name, "int", bits, lanes, dtype, -(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    if name == "float4_e2m1fn":
        return ValueType(name, "float", 4, lanes, None)
    if dtype is not None:
        return ValueType(name, "float", dtype.itemsize * 8, lanes, dtype)
    return ValueType(text, "other", 0, 1, None)


BOOL = value_type("bool")
UINT4 = value_type("uint4")
UINT8 = value_type("uint8")
INT32 = value_type("int32")
INT64 = value_type("int64")
FLOAT32 = value_type("float32")
FLOAT64 = value_type("float64")
HANDLE = value_type("handle")
VOID = value_type("void")
