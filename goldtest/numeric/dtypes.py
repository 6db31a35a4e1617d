"""Element types, and casting what a test writes to them."""

from __future__ import annotations

import functools
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]


def named(name: str) -> DType | None:
    """The dtype that TVM calls `name`, or None if it is packed or unknown."""
    if name == "bfloat16" or name.startswith("float8_"):
        scalar = getattr(ml_dtypes, name, None)
        return None if scalar is None else np.dtype(scalar)
    whole = [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
    return np.dtype(name) if name in ("bool", "float16", "float32", "float64", *whole) else None


@functools.cache  # NumPy works a dtype's name out anew each time.
def is_float(dtype: DType) -> bool:
    return dtype.name.startswith(("float", "bfloat"))


def same_bytes(first: Array, second: Array) -> bool:
    """Whether two arrays of one shape and dtype hold the same bits. It copies neither."""
    bits = f"u{first.itemsize}"
    return bool((first.view(bits) == second.view(bits)).all())


def numbers(value: Any) -> Array:
    """`value` as an array of real numbers. Raises ValueError."""
    if not isinstance(value, np.ndarray) and callable(getattr(value, "numpy", None)):
        value = value.numpy()
    array = np.asarray(value)
    if array.dtype.kind not in "biu" and not is_float(array.dtype):
        raise ValueError(f"expected real numbers, not {value!r:.60}")
    return array


def cast(value: Any, dtype: DType, exact: bool = True) -> Array:
    """`value` as a new array of `dtype`. Raises ValueError where that would change its meaning.

    NumPy values wrap and truncate as `astype` does. Python's must fit if `exact`, or `=> O=256`
    would match a zero in a uint8.
    """
    array = numbers(value)
    written = not isinstance(value, np.ndarray | np.generic)
    with np.errstate(all="ignore"):
        if is_float(dtype):
            direct = array.dtype == dtype or (dtype.kind == "f" and array.dtype.kind in "biu")
            result = (array if direct else array.astype(np.float64)).astype(dtype, order="C")
            if written and exact:
                wide = array.astype(np.float64)
                _refuse(array, np.isfinite(wide) & ~np.isfinite(result.astype(np.float64)), dtype)
            return result
        if written:
            # NumPy would take [2**63, 1] for floats and round them.
            items = np.array(value, dtype=object) if array.dtype.kind == "f" else array
            low, high = (0, 1) if dtype.kind == "b" else _range(dtype)
            bad = [not (low <= item <= high and item == int(item)) for item in items.flat]
            if exact or not any(bad):
                _refuse(items, np.array(bad, bool).reshape(array.shape), dtype)
                return items.astype(dtype, order="C")
        if is_float(array.dtype) and dtype.kind != "b":
            array = np.asarray(np.trunc(array.astype(np.float64)))
            low, high = _range(dtype)
            _refuse(array, ~((array >= low) & (array < float(high + 1))), dtype)
        return array.astype(dtype, order="C")


def _range(dtype: DType) -> tuple[int, int]:
    return int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)


def _refuse(array: Array, bad: Array, dtype: DType) -> None:
    if bad.any():
        raise ValueError(f"{array[bad].flat[0]} cannot be represented as {dtype.name}")
