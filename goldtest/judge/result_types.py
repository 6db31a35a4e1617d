"""Keeps a written reference from adopting a result type that the steps got wrong."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import ml_dtypes
import numpy as np

from goldtest.failure import Failure, Kind
from goldtest.judge.subject import Subject
from goldtest.numeric.compare import Pair
from goldtest.numeric.dtypes import DType, is_float, numbers
from goldtest.numeric.signature import TensorType, describe
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.runtime import signatures


def changed_types(subject: Subject, pairs: Sequence[Pair]) -> list[Failure]:
    """Finds the results whose type the steps changed, while the reference would fit the old one."""
    written = [pair for pair in pairs if pair.want.origin == "written"]
    name = subject.names[-1]
    if not written or not subject.stages or subject.driver is not None:
        return []
    if name not in modules.function_names(subject.input):
        return []
    old_types = signatures.result_types(subject.input, name)
    failures = []
    for pair in written:
        if change := _change(pair, old_types.get(pair.label)):
            what, fix = change
            hint = f"if that is their purpose, {fix}"
            failure = Failure(Kind.NUMBERS, f"the steps {what}", pair.want.span, hint=hint)
            failures.append(replace(failure, step=subject.only_step))
    return failures


def _change(pair: Pair, old: TensorType | None) -> tuple[str, str] | None:
    """What the steps did to a result's type, and how its reference would say that it is meant."""
    if old is None or old.dtype is None:
        return None
    own, new = numbers(pair.want.uncast), pair.actual
    dtypes = f"'{pair.label}' from {old.dtype.name} to {new.dtype.name}"
    cast = f"cast the reference to {new.dtype.name}"
    if _kind(own.dtype) == _kind(old.dtype) != _kind(new.dtype):
        return f"changed {dtypes}, but the reference is {own.dtype.name}", cast
    if _is_narrower(new.dtype, old.dtype) and own.dtype != new.dtype:
        return f"narrowed {dtypes}, but the reference is {own.dtype.name}", cast
    if own.ndim == 0 and not _has_shape(old, new.shape):
        shapes = f"'{pair.label}' from {describe(old)} to {new.shape}"
        return f"changed the shape of {shapes}", "give the reference that shape"
    return None


def _has_shape(kind: TensorType, shape: tuple[int, ...]) -> bool:
    """Whether a shape fits the type's rank and its constant lengths."""
    if kind.shape is None:
        return True
    if len(kind.shape) != len(shape):
        return False
    pairs = zip(kind.shape, shape, strict=True)
    return all(extent.at({}) == length for extent, length in pairs if not extent.names)


def _kind(dtype: DType) -> str:
    if is_float(dtype):
        return "float"
    return "bool" if dtype.kind == "b" else "integer"


def _is_narrower(new: DType, old: DType) -> bool:
    if _kind(new) == _kind(old) == "integer":
        return not np.can_cast(old, new)
    if not is_float(new) or not is_float(old):
        return False
    return (
        bool(ml_dtypes.finfo(new).nmant < ml_dtypes.finfo(old).nmant) or new.itemsize < old.itemsize
    )
