"""Keeps a written reference from adopting a result type that the steps got wrong."""

from __future__ import annotations

from collections.abc import Sequence

import ml_dtypes
import numpy as np

from goldtest.checks.exec.context import ExecContext
from goldtest.failure import Failure, Kind
from goldtest.numeric.compare import Pair
from goldtest.numeric.dtypes import DType, is_float, numbers
from goldtest.numeric.signature import TensorType
from goldtest.tvmapi.ir import modules
from goldtest.tvmapi.runtime import signatures


def changed_types(context: ExecContext, pairs: Sequence[Pair]) -> list[Failure]:
    """Finds results whose shape or kind of dtype the steps changed, while REF has the old one.

    A type that became narrower gets a warning, and so does a new shape that a scalar fills.
    """
    session = context.session
    written = [pair for pair in pairs if pair.want.origin == "written"]
    if not written or not session.case.steps:
        return []
    old_types = session.once(("result types", context.callee.names), lambda: _old_types(context))
    step = session.case.steps[0].text if len(session.case.steps) == 1 else None
    failures = []
    for pair in written:
        old = old_types.get(pair.label)
        if old is None or old.dtype is None:
            continue
        own, new = numbers(pair.want.uncast), pair.actual
        was, now = old.dtype.name, new.dtype.name
        if _kind(own.dtype) == _kind(old.dtype) != _kind(new.dtype):
            message = f"the steps changed '{pair.label}' from {was} to {now}"
            message += f", but the reference is {own.dtype.name}"
            hint = f"if that is their purpose, cast the reference to {now}"
        elif old.shape == () and own.ndim == 0 and new.ndim > 0:
            message = f"the steps changed the shape of '{pair.label}' from () to {new.shape}"
            hint = "if that is their purpose, give the reference that shape"
        else:
            if own.ndim == 0 and not _has_shape(old, new.shape):
                message = f"the steps changed the shape of '{pair.label}' to {new.shape}"
                hint = "a scalar fills any shape; if that is meant, give the reference this one"
                session.warn(message, pair.want.span, hint)
            if _is_narrower(new.dtype, old.dtype) and own.dtype != new.dtype:
                message = f"the steps narrowed '{pair.label}' from {was} to {now}"
                hint = f"the reference is cast to it; if that is meant, cast it to {now}"
                session.warn(message, pair.want.span, hint)
            continue
        failures.append(Failure(Kind.NUMBERS, message, pair.want.span, hint=hint, step=step))
    return failures


def _old_types(context: ExecContext) -> dict[str, TensorType]:
    module, name = context.session.input, context.callee.names[-1]
    if name not in modules.function_names(module):
        return {}
    return signatures.result_types(module, name)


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
