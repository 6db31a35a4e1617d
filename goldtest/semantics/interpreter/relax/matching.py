"""Binds and checks symbolic sizes, as a parameter's type or a match_cast does."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from goldtest.semantics.interpreter.relax.values import RelaxFrame, RelaxValue, ShapeValue, describe
from goldtest.semantics.interpreter.tensors import TensorView
from goldtest.semantics.model import relax, tir

#: Evaluates an expression in the frame that is being matched.
Evaluate = Callable[[relax.RelaxExpr], RelaxValue]


def bind_sizes(frame: RelaxFrame, annotation: relax.Annotation, value: RelaxValue) -> None:
    """Gives a value to each variable that stands alone as a size and has none yet."""
    if isinstance(annotation, relax.TupleAnnotation) and isinstance(value, tuple):
        for field, item in zip(annotation.fields, value, strict=False):
            bind_sizes(frame, field, item)
    elif isinstance(annotation, relax.TensorAnnotation | relax.ShapeAnnotation):
        if isinstance(annotation.shape, relax.ShapeLiteral):
            for size, length in zip(annotation.shape.sizes, _sizes(value) or (), strict=False):
                if isinstance(size, tir.Var):
                    frame.scalars.setdefault(size, length)


def violation(annotation: relax.Annotation, value: RelaxValue, evaluate: Evaluate) -> str | None:
    """How `value` differs from what `annotation` says; None if it does not."""
    expected = None
    match annotation:
        case relax.TupleAnnotation(fields):
            if not isinstance(value, tuple) or len(value) != len(fields):
                expected = f"a tuple of {len(fields)}"
            else:
                pairs = zip(fields, value, strict=True)
                return next(filter(None, (violation(a, item, evaluate) for a, item in pairs)), None)
        case relax.TensorAnnotation(dtype):
            if not isinstance(value, TensorView):
                expected = "a tensor"
            elif dtype not in (None, value.dtype.name):
                expected = dtype
            else:
                expected = _expected_shape(annotation, value.shape, evaluate)
        case relax.ShapeAnnotation():
            is_shape = isinstance(value, ShapeValue)
            expected = (
                _expected_shape(annotation, _sizes(value) or (), evaluate)
                if is_shape
                else "a shape"
            )
    return None if expected is None else f"expected {expected}, but got {describe(value)}"


def _expected_shape(
    annotation: relax.TensorAnnotation | relax.ShapeAnnotation,
    sizes: Sequence[int],
    evaluate: Evaluate,
) -> str | None:
    if annotation.ndim not in (None, len(sizes)):
        return f"{annotation.ndim} axes"
    if annotation.shape is not None and (shape := evaluate(annotation.shape)) != tuple(sizes):
        return describe(shape)
    return None


def _sizes(value: RelaxValue) -> Sequence[int] | None:
    if isinstance(value, TensorView):
        return value.shape
    return value if isinstance(value, ShapeValue) else None
