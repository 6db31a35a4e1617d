"""Runs a Relax function on data from outside the interpreter."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.execution import Execution
from goldtest.semantics.interpreter.relax.element_types import numpy_dtype
from goldtest.semantics.interpreter.relax.evaluator import Evaluator
from goldtest.semantics.interpreter.relax.values import Closure, RelaxValue, ShapeValue, datum_of
from goldtest.semantics.interpreter.tensors import TensorView
from goldtest.semantics.model import relax
from goldtest.semantics.model.types import value_type
from goldtest.semantics.outcome import Datum, unsupported


def run_function(
    execution: Execution, function: relax.RelaxFunction, arguments: Sequence[Datum]
) -> tuple[Datum, tuple[Datum, ...]]:
    """What the function returns, and its arguments as it leaves them. All of it is defined."""
    if len(arguments) != len(function.params):
        raise unsupported(
            f"{len(arguments)} arguments for the {len(function.params)} of {function.name}"
        )
    evaluator = Evaluator(execution)
    values = []
    for parameter, argument in zip(function.params, arguments, strict=True):
        values.append(_value(evaluator, argument, parameter.annotation, parameter.var.name))
    returned = datum_of(evaluator.invoke(Closure(function), values), "the result")
    pairs = zip(function.params, values, strict=True)
    return returned, tuple(datum_of(value, f"the argument {p.var.name}") for p, value in pairs)


def _value(
    evaluator: Evaluator, datum: Datum, annotation: relax.Annotation, parameter: str
) -> RelaxValue:
    if isinstance(annotation, relax.ShapeAnnotation):
        return ShapeValue(int(size) for size in np.asarray(datum).flat)
    if isinstance(annotation, relax.ScalarAnnotation):
        number: RelaxValue = np.asarray(datum).item()
        if isinstance(number, int | float):
            number = evaluator.execution.arithmetic.constant(number, value_type(annotation.dtype))
        return number
    if isinstance(datum, tuple | list):
        fields = annotation.fields if isinstance(annotation, relax.TupleAnnotation) else ()
        padded = fields + (relax.Annotation(),) * (len(datum) - len(fields))
        pairs = zip(datum, padded, strict=False)
        return tuple(_value(evaluator, item, field, parameter) for item, field in pairs)
    if isinstance(datum, np.ndarray | np.generic):
        return _tensor(evaluator, np.asarray(datum), annotation, parameter)
    return datum


def _tensor(
    evaluator: Evaluator, array: Array, annotation: relax.Annotation, parameter: str
) -> TensorView:
    dtype = evaluator.execution.arithmetic.dtype_of(array)
    if evaluator.execution.settings.wide and dtype == np.float64:
        if isinstance(annotation, relax.TensorAnnotation) and annotation.dtype is not None:
            dtype = numpy_dtype(annotation.dtype)
    tensor = TensorView.of(evaluator.execution, array, parameter, dtype)
    tensor.memory.inputs = frozenset([parameter])
    evaluator.operators.verbatim.add(tensor.memory)
    return tensor
