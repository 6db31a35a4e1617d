"""What a builtin can ask of the evaluator."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from goldtest.semantics.interpreter.execution import Execution
from goldtest.semantics.interpreter.relax.element_types import numpy_dtype
from goldtest.semantics.interpreter.relax.values import RelaxValue, ShapeValue, describe
from goldtest.semantics.interpreter.tensors import TensorView
from goldtest.semantics.model import relax
from goldtest.semantics.outcome import CheckKind, Faulted, FaultKind, Stop, unsupported

Builtin = Callable[..., RelaxValue]
Definition = TypeVar("Definition", bound=Builtin)

#: By the name of the operator, or of the packed function that it is lowered to.
BUILTINS: dict[str, Builtin] = {}


@dataclass(frozen=True)
class BuiltinCall:
    """`variable` is the name that the result is bound to, and `result` its type."""

    execution: Execution
    variable: str
    result: relax.Annotation
    attributes: dict[str, object]
    evaluate: Callable[[relax.RelaxExpr], RelaxValue]
    invoke: Callable[[RelaxValue, Sequence[RelaxValue]], RelaxValue]

    def new_tensor(self, shape: RelaxValue, dtype: str, suffix: str = "") -> TensorView:
        sizes = checked_shape(shape)
        return TensorView.empty(self.execution, sizes, numpy_dtype(dtype), self.variable + suffix)


def builtin(*names: str) -> Callable[[Definition], Definition]:
    """Enters a function that takes a BuiltinCall, and then the values of the arguments."""

    def enter(function: Definition) -> Definition:
        BUILTINS.update(dict.fromkeys(names, function))
        return function

    return enter


def mismatch(what: str, check: CheckKind | None = None) -> Stop:
    return Stop(Faulted(FaultKind.SHAPE_MISMATCH, f"shape mismatch: {what}", check=check))


def checked_shape(shape: RelaxValue) -> ShapeValue:
    if not isinstance(shape, ShapeValue):
        raise unsupported(f"{describe(shape)} as a shape")
    if min(shape, default=0) < 0:
        raise mismatch(f"the shape {tuple(shape)} has a negative size")
    return shape
