"""The tensors that operators compute on: immutable, with poison beside the data.

Operators use nothing but what is here. So each of them carries poison, spends the budget before it
computes, and runs on the prover's terms as it does on numbers.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import TypeAlias

import numpy as np

from goldtest.numeric.dtypes import Array
from goldtest.semantics.interpreter.execution import Execution
from goldtest.semantics.interpreter.poison import UNDEF, worst
from goldtest.semantics.interpreter.relax import elements, folding
from goldtest.semantics.interpreter.relax.element_types import finite_range, is_float, numpy_dtype
from goldtest.semantics.interpreter.undefined import DIVISIONS
from goldtest.semantics.model.types import value_type
from goldtest.semantics.outcome import (
    Faulted,
    FaultKind,
    InputDependence,
    NotInterpreted,
    Site,
    Stop,
)

Shape: TypeAlias = tuple[int, ...]
Operand: TypeAlias = "Tensor | float"

#: What an operation on a few elements costs, so that the budget bounds its time as well.
_LEAST_CHARGE = 256


@dataclass(frozen=True)
class OperatorContext:
    """One call of an operator. `name` is as TVMScript writes it."""

    execution: Execution
    name: str
    site: Site
    result_dtype: str | None = None

    def charge(self, count: int) -> None:
        self.execution.spend(max(count, _LEAST_CHARGE))

    def constant(self, values: Array | float, dtype: str) -> Tensor:
        """Numbers as a tensor. An array that holds terms is taken as it is."""
        data = np.asarray(values)
        if data.dtype != object:
            held = self.execution.arithmetic.dtype(value_type(dtype))
            data = data.astype(numpy_dtype(dtype)).astype(held, copy=False)
        return Tensor(self, data, dtype)

    def full(self, shape: Shape, value: float, dtype: str) -> Tensor:
        return self.constant(value, dtype).broadcast_to(shape)

    def unspecified(self, shape: Shape, dtype: str) -> Tensor:
        """Elements for which any value is right. No result may depend on them."""
        return replace(self.full(shape, 0, dtype), poison=np.full(shape, UNDEF, np.int64))

    def unsupported(self, what: str) -> Stop:
        return Stop(NotInterpreted(f"{what}, in {self.name}", self.site))

    def mismatch(self, what: str) -> Stop:
        message = f"shape mismatch: {self.name} cannot {what}"
        return Stop(Faulted(FaultKind.SHAPE_MISMATCH, message, self.site))

    def division_by_zero(self, divisor: Tensor) -> Stop:
        message = f"division by zero in {self.name}"
        cause = divisor.dependence()
        return Stop(Faulted(FaultKind.DIVISION_BY_ZERO, message, self.site, depends_on=cause))

    def broadcast(self, *shapes: Shape) -> Shape:
        try:
            return np.broadcast_shapes(*shapes)
        except ValueError:
            raise self.mismatch(f"broadcast {' with '.join(map(str, shapes))}") from None


@dataclass(frozen=True, eq=False)
class Tensor:
    """`poison` is None, or has a code for each element, which is 0 where it is defined.

    `inputs` names the parameters that the data derives from. If `verbatim`, each element is an
    element of one of them, unchanged.
    """

    context: OperatorContext
    data: Array
    dtype: str
    poison: Array | None = None
    inputs: frozenset[str] = frozenset()
    verbatim: bool = False

    @property
    def shape(self) -> Shape:
        return self.data.shape

    @property
    def ndim(self) -> int:
        return self.data.ndim

    @property
    def size(self) -> int:
        return self.data.size

    @property
    def symbolic(self) -> bool:
        return self.data.dtype == object

    def scalar(self, value: float) -> Tensor:
        """A tensor with no axes, of the same dtype."""
        return self.context.constant(value, self.dtype)

    # --- Moving elements ---

    def move(self, rearrange: Callable[[Array], Array]) -> Tensor:
        """Applies a function that only picks and places elements."""
        poison = None if self.poison is None else np.asarray(rearrange(self.poison))
        return replace(self, data=np.asarray(rearrange(self.data), self.data.dtype), poison=poison)

    def reshape(self, shape: Shape) -> Tensor:
        if math.prod(shape) != self.size or min(shape, default=0) < 0:
            raise self.context.mismatch(f"reshape {self.shape} to {tuple(shape)}")
        return self.move(lambda a: a.reshape(shape))

    def flatten(self) -> Tensor:
        return self.reshape((self.size,))

    def transpose(self, axes: Sequence[int]) -> Tensor:
        return self.move(lambda a: a.transpose(axes))

    def broadcast_to(self, shape: Shape) -> Tensor:
        if min(shape, default=0) < 0 or self.context.broadcast(self.shape, shape) != tuple(shape):
            raise self.context.mismatch(f"broadcast {self.shape} to {tuple(shape)}")
        self.context.charge(math.prod(shape))
        return self.move(lambda a: np.broadcast_to(a, shape))

    def along(self, axes: Sequence[int], ndim: int) -> Tensor:
        """The tensor with `ndim` axes, of which its own are `axes`, and the rest have length 1."""
        places = [*axes, *(i for i in range(ndim) if i not in [axis % ndim for axis in axes])]
        padded = self.reshape(self.shape + (1,) * (ndim - self.ndim))
        return padded.move(lambda a: np.moveaxis(a, range(ndim), places))

    def slice(self, axis: int, span: slice) -> Tensor:
        return self.move(lambda a: a[(np.s_[:],) * (axis % a.ndim) + (span,)])

    def take(self, places: Array, axis: int) -> Tensor:
        return self.move(lambda a: np.take(a, places, axis))

    def take_or(self, places: Array, axis: int, outside: Tensor) -> Tensor:
        """Like `take`, with the scalar `outside` for each place that is not on the axis."""
        length = self.shape[axis]
        shape = list(self.shape)
        shape[axis] = 1
        extended = join(
            lambda parts: np.concatenate(parts, axis), [self, outside.broadcast_to(tuple(shape))]
        )
        return extended.take(np.where((places >= 0) & (places < length), places, length), axis)

    # --- Computing ---

    def cast(self, dtype: str) -> Tensor:
        if dtype == self.dtype:
            return self
        numpy_dtype(dtype)
        self.context.charge(self.size)
        source, target = value_type(self.dtype), value_type(dtype)
        arithmetic = self.context.execution.arithmetic
        data, hazard = elements.convert(arithmetic, np.atleast_1d(self.data), source, target)
        result = _derived(data.reshape(self.shape), dtype, [self], hazard)
        return replace(result, verbatim=self.verbatim and source.is_integer and target.is_integer)

    def scan(self, name: str) -> Tensor:
        """The running result of "add", "mul", "max" or "min" along the last axis."""
        self.context.charge(self.size)
        data = folding.scan(name, value_type(self.dtype), self.data)
        if data is not None:
            poison = None if self.poison is None else np.maximum.accumulate(self.poison, axis=-1)
            return Tensor(self.context, data, self.dtype, poison, self.inputs)
        steps = [self.slice(-1, slice(1))]
        for position in range(1, self.shape[-1]):
            steps.append(apply(name, steps[-1], self.slice(-1, slice(position, position + 1))))
        return join(lambda parts: np.concatenate(parts, -1), steps)

    def reduce(self, name: str, axes: Iterable[int] | None, keepdims: bool = True) -> Tensor:
        """Folds `axes`, or all of them for None, in the order of the elements in memory.

        As in TVM, a maximum starts from the least finite value, and so is never minus infinity.
        """
        folded = sorted({axis % self.ndim for axis in (range(self.ndim) if axes is None else axes)})
        kept = [axis for axis in range(self.ndim) if axis not in folded]
        shape = tuple(self.shape[axis] for axis in kept)
        count = math.prod(self.shape[axis] for axis in folded)
        rows = self.transpose(kept + folded).reshape((*shape, count))
        lowest, highest = finite_range(self.dtype)
        start = {"add": 0, "mul": 1, "max": lowest, "min": highest}[name]
        first = self.context.full((*shape, 1), start, self.dtype)
        rows = join(lambda parts: np.concatenate(parts, -1), [first, rows])
        result = rows.scan(name).slice(-1, slice(-1, None)).reshape(shape)
        return result.along(kept, self.ndim) if keepdims else result

    def __add__(self, other: Operand) -> Tensor:
        return apply("add", self, other)

    def __radd__(self, other: float) -> Tensor:
        return apply("add", other, self)

    def __sub__(self, other: Operand) -> Tensor:
        return apply("sub", self, other)

    def __mul__(self, other: Operand) -> Tensor:
        return apply("mul", self, other)

    def __rmul__(self, other: float) -> Tensor:
        return apply("mul", other, self)

    def __truediv__(self, other: Operand) -> Tensor:
        return apply("div", self, other)

    def __neg__(self) -> Tensor:
        return self * -1 if is_float(self.dtype) else apply("sub", 0, self)

    def __lt__(self, other: Operand) -> Tensor:
        return apply("lt", self, other)

    def __le__(self, other: Operand) -> Tensor:
        return apply("le", self, other)

    def __gt__(self, other: Operand) -> Tensor:
        return apply("gt", self, other)

    # --- Looking at values ---

    def refuse_poison(self, use: str) -> None:
        """Ends the run if an element is undefined. `use` is as in "an index"."""
        if self.poison is not None and self.poison.any():
            origins = self.context.execution.origins
            raise origins.fault(self.poison.max(), f"{use} in {self.context.name}")

    def known(self, use: str) -> Array:
        """The elements as numbers. Ends the run if one is undefined, or is a term."""
        self.refuse_poison(use)
        if self.symbolic:
            raise self.context.unsupported(f"{use} that depends on the data")
        return self.data

    def dependence(self, valid: range | None = None) -> InputDependence | None:
        if not self.inputs:
            return None
        return InputDependence(tuple(sorted(self.inputs)), valid if self.verbatim else None)

    def depending_on(self, source: Tensor, axis: int) -> Tensor:
        """The tensor, undefined all along `axis` wherever `source` has an undefined element."""
        poison = source.poison
        if poison is not None:
            poison = np.broadcast_to(poison.max(axis, keepdims=True, initial=0), self.shape)
        return Tensor(self.context, self.data, self.dtype, poison, source.inputs)


def join(combine: Callable[[Sequence[Array]], Array], tensors: Sequence[Tensor]) -> Tensor:
    """Like `Tensor.move`, for a function that takes its elements from several tensors."""
    first = tensors[0]
    first.context.charge(sum(x.size for x in tensors))
    held = object if any(x.symbolic for x in tensors) else first.data.dtype
    try:
        data = combine([x.data.astype(held, copy=False) for x in tensors])
    except ValueError:
        shapes = " with ".join(str(x.shape) for x in tensors)
        raise first.context.mismatch(f"combine {shapes}") from None
    poison = None
    if any(x.poison is not None for x in tensors):
        poison = combine([np.broadcast_to(_codes(x), x.shape) for x in tensors])
    verbatim = all(x.verbatim for x in tensors)
    return Tensor(first.context, data, first.dtype, poison, _inputs(tensors), verbatim)


def apply(name: str, *operands: Operand) -> Tensor:
    """An operation of TIR's arithmetic on each element. A number takes the tensors' dtype."""
    model = next(x for x in operands if isinstance(x, Tensor))
    context, kind = model.context, value_type(model.dtype)
    tensors = [x if isinstance(x, Tensor) else model.scalar(x) for x in operands]
    if any(x.dtype != model.dtype for x in tensors):
        raise context.unsupported("operands of different dtypes")
    shape = context.broadcast(*(x.shape for x in tensors))
    context.charge(math.prod(shape))
    if name in DIVISIONS and kind.is_integer and 0 not in shape:
        _check_division(tensors[0], tensors[1])
    arrays = [np.atleast_1d(x.data) for x in tensors]
    data, hazard = elements.compute(context.execution.arithmetic, name, kind, arrays)
    return _derived(data.reshape(shape), elements.result_type(name, kind).name, tensors, hazard)


def select(condition: Tensor, chosen: Tensor, otherwise: Tensor) -> Tensor:
    """Chooses each element. Poison on the side that is not chosen is dropped."""
    context, kind = chosen.context, value_type(chosen.dtype)
    operands = [condition, chosen, otherwise]
    shape = context.broadcast(*(x.shape for x in operands))
    context.charge(math.prod(shape))
    arithmetic = context.execution.arithmetic
    sides = [arithmetic.loaded(np.atleast_1d(x.data), kind) for x in (chosen, otherwise)]
    picked = arithmetic.select(np.atleast_1d(condition.data), sides[0], sides[1], kind)
    poison = condition.poison
    if chosen.poison is not None or otherwise.poison is not None:
        if condition.symbolic:
            raise context.unsupported("a choice that depends on the data, among undefined elements")
        poison = worst(poison, np.where(condition.data, _codes(chosen), _codes(otherwise)))
    poison = None if poison is None else np.broadcast_to(poison, shape)
    data = elements.stored(arithmetic, picked, kind).reshape(shape)
    return Tensor(context, data, chosen.dtype, poison, _inputs(operands))


def matrix_product(a: Tensor, b: Tensor) -> Tensor:
    """The product of two stacks of matrices."""
    context, depth = a.context, a.shape[-1]
    if b.shape[-2] != depth:
        raise context.mismatch(f"multiply {a.shape} by {b.shape}")
    shape = (*context.broadcast(a.shape[:-2], b.shape[:-2]), a.shape[-2], b.shape[-1])
    total = context.full(shape, 0, a.dtype)
    if depth and not a.symbolic and not b.symbolic:
        data = folding.matrix_product(context.execution, value_type(a.dtype), a.data, b.data)
        if data is not None:
            rows = a.depending_on(a, -1).slice(-1, slice(1))
            columns = b.depending_on(b, -2).slice(-2, slice(1))
            return _derived(data, a.dtype, [rows, columns], None)
    for k in range(depth):
        total = total + a.slice(-1, slice(k, k + 1)) * b.slice(-2, slice(k, k + 1))
    return total


def _derived(
    data: Array, dtype: str, sources: Sequence[Tensor], hazard: elements.Hazard | None
) -> Tensor:
    """A result in which each element comes from the elements that broadcast to its place."""
    context = sources[0].context
    result = Tensor(context, data, dtype, None, _inputs(sources))
    poison = reduce(worst, [x.poison for x in sources])
    if hazard is not None and np.any(hazard[1]):
        message = f"{hazard[0].value} in {context.name}, on {dtype}"
        fault = Faulted(hazard[0], message, context.site, depends_on=result.dependence())
        codes = np.where(hazard[1], context.execution.origins.add(1, lambda _: fault), 0)
        codes = codes if data.ndim else codes.reshape(())
        # What an undefined operand makes undefined keeps the first cause.
        poison = codes if poison is None else np.where(poison != 0, poison, codes)
    return result if poison is None else replace(result, poison=np.broadcast_to(poison, data.shape))


def _check_division(a: Tensor, b: Tensor) -> None:
    """A division of integers traps even if nothing uses its result."""
    context, kind = a.context, value_type(a.dtype)
    is_zero = _where_defined(apply("eq", b, 0))
    if is_zero.symbolic:
        message = f"division by zero in {context.name}"
        context.execution.require(apply("not", is_zero).data, FaultKind.DIVISION_BY_ZERO, message)
    elif is_zero.data.any():
        raise context.division_by_zero(b)
    if kind.kind == "int":
        too_large = _where_defined(apply("and", apply("eq", a, kind.low), apply("eq", b, -1)))
        message = f"overflow: {context.name} divides {kind.low} by -1"
        context.execution.require(apply("not", too_large).data, FaultKind.OVERFLOW, message)


def _where_defined(condition: Tensor) -> Tensor:
    """The condition, made false where it is undefined."""
    is_defined = condition.context.constant(_codes(condition) == 0, "bool")
    return apply("and", replace(condition, poison=None), is_defined)


def _codes(x: Tensor) -> Array:
    return np.zeros((), np.int64) if x.poison is None else x.poison


def _inputs(tensors: Sequence[Tensor]) -> frozenset[str]:
    return frozenset().union(*(x.inputs for x in tensors))
