"""Calls an operator's definition on the values of a running function."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from weakref import WeakSet

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.memory import Memory
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.interpreter.relax.element_types import numpy_dtype
from goldtest.semantics.interpreter.relax.operators import OPERATORS
from goldtest.semantics.interpreter.relax.tensor import OperatorContext, Shape, Tensor
from goldtest.semantics.interpreter.relax.values import RelaxFrame, RelaxValue, ShapeValue
from goldtest.semantics.interpreter.tensors import TensorView
from goldtest.semantics.model import relax, tir

#: The operators that become no kernel, or one that is not given their tensor.
_WITHOUT_KERNEL = ("eye_like", "nonzero", "ones_like", "size", "unique", "zeros_like")


class OperatorCaller:
    """Reads an operator's arguments from memory, and writes its results to new memory.

    `verbatim` has the memories in which every element is an element of a parameter.
    """

    def __init__(self) -> None:
        self.verbatim: WeakSet[Memory] = WeakSet()

    def call(
        self,
        context: OperatorContext,
        name: str,
        arguments: Sequence[RelaxValue],
        attributes: Mapping[str, object],
        variable: str,
    ) -> RelaxValue:
        operands = [self._read(context, argument) for argument in arguments]
        result = OPERATORS[name].call(context, operands, attributes)
        return self._write(result, variable)

    def _read(self, context: OperatorContext, value: RelaxValue) -> object:
        if isinstance(value, TensorView):
            data, poison = value.read()
            verbatim = value.memory in self.verbatim
            return Tensor(context, data, value.dtype.name, poison, value.memory.inputs, verbatim)
        if isinstance(value, tuple):
            return tuple(self._read(context, item) for item in value)
        return value

    def _write(self, result: object, variable: str) -> RelaxValue:
        if isinstance(result, tuple):
            return tuple(self._write(x, f"{variable}[{i}]") for i, x in enumerate(result))
        assert isinstance(result, Tensor)
        view = TensorView.of(
            result.context.execution, result.data, variable, numpy_dtype(result.dtype)
        )
        if result.poison is not None and result.poison.any():
            view.write(result.data, result.poison)
        view.memory.inputs = result.inputs
        if result.verbatim:
            self.verbatim.add(view.memory)
        return view


def refuse_byte_offsets(context: OperatorContext, name: str, values: Sequence[RelaxValue]) -> None:
    """An operator becomes a kernel, which raises an error for a tensor with a byte offset."""
    for value in () if name in _WITHOUT_KERNEL else values:
        if isinstance(value, tuple):
            refuse_byte_offsets(context, name, value)
        elif isinstance(value, TensorView) and value.byte_offset:
            raise context.mismatch(f"take a tensor with a byte offset of {value.byte_offset}")


def attribute_values(
    context: OperatorContext,
    call: relax.OperatorCall,
    frame: RelaxFrame,
    evaluate: Callable[[relax.RelaxExpr], RelaxValue],
) -> dict[str, object]:
    """The attributes of a call, with the expressions among them evaluated."""

    def value_of(attribute: object) -> object:
        if isinstance(attribute, relax.RelaxExpr):
            return evaluate(attribute)
        if isinstance(attribute, tuple):
            return tuple(value_of(item) for item in attribute)
        if isinstance(attribute, relax.AxisMap):
            if not isinstance(call.result, relax.TensorAnnotation) or call.result.shape is None:
                raise context.unsupported("a result of unknown shape")
            shape = evaluate(call.result.shape)
            assert isinstance(shape, ShapeValue)
            return partial(_mapped_places, context, attribute, frame.scalars, shape)
        return attribute

    return {name: value_of(attribute) for name, attribute in call.attributes.items()}


def _mapped_places(
    context: OperatorContext,
    mapping: relax.AxisMap,
    scalars: Mapping[tir.Var, Value],
    new_shape: Shape,
    shape: Shape,
) -> tuple[Shape, tuple[Array, ...]]:
    context.charge(math.prod(shape) * len(new_shape))
    indices = dict(zip(mapping.indices, np.indices(shape), strict=True))
    variables = {**scalars, **indices}
    places = tuple(np.broadcast_to(_index(context, e, variables), shape) for e in mapping.results)
    try:
        distinct = np.unique(np.ravel_multi_index(places, new_shape)).size
    except ValueError:
        distinct = -1
    if distinct != math.prod(shape):
        raise context.unsupported("an index map that does not give each element a place")
    return new_shape, places


def _index(context: OperatorContext, expr: tir.Expr, variables: Mapping[tir.Var, Value]) -> Value:
    """An integer expression, for all indices at once."""
    match expr:
        case tir.Const():
            return expr.value
        case tir.Var():
            return variables[expr]
        case tir.Cast():
            return _index(context, expr.value, variables)
        case tir.Binary():
            a, b = (_index(context, operand, variables) for operand in (expr.a, expr.b))
            return context.execution.arithmetic.binary(expr.op, expr.a.type, a, b)
    raise context.unsupported(f"a {type(expr).__name__} in an index map")
