"""A function as calls of kernels and operators, between tensors that never change."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

import islpy as isl

from goldtest.numeric.dtypes import Array
from goldtest.semantics.affine import sets
from goldtest.semantics.affine.calls import ArgumentForm, TensorForm, are_same, bind_parameters
from goldtest.semantics.affine.formulas import building, table
from goldtest.semantics.affine.formulas.building import LazyArray
from goldtest.semantics.affine.operations import constant_of
from goldtest.semantics.affine.program import AffineProgram
from goldtest.semantics.affine.safety import analyse
from goldtest.semantics.affine.sets import OutOfReach
from goldtest.semantics.affine.terms import Affine
from goldtest.semantics.implied_barriers import BarrierHistory
from goldtest.semantics.model import Module, tir
from goldtest.semantics.model.types import INT64, VOID, ValueType


@dataclass(eq=False)
class GraphTensor:
    """It is a `parameter`, a `constant`, or what a `call` leaves. With none, it is unwritten.

    Tensors that have one `identity` are known to be equal. One that `is_stale` counts as unwritten,
    though its storage may hold what was written to another.
    """

    form: TensorForm
    parameter: str | None = None
    constant: Array | None = None
    call: GraphCall | None = None
    identity: Hashable = None
    is_stale: bool = False

    @property
    def is_unwritten(self) -> bool:
        return self.call is None and self.identity is None


class ShapeTuple(tuple[Affine, ...]):
    """Integers that are a shape, and no tuple of scalars."""


# Of any other scalar than an integer, only the type is known.
GraphValue: TypeAlias = "GraphTensor | Affine | ValueType | str | tuple[GraphValue, ...] | None"


@dataclass(frozen=True, eq=False)
class KernelCall:
    """`written` has what the call leaves in a parameter, by the position of that."""

    program: AffineProgram
    arguments: Sequence[GraphValue]
    written: Mapping[int, GraphTensor]


@dataclass(eq=False)
class Graph:
    """`overruns` has the sizes at which a tensor does not fit its storage."""

    module: Module
    sizes: isl.Set
    barriers: BarrierHistory
    calls: list[GraphCall] = field(default_factory=list)
    result: GraphValue = None
    overruns: isl.Set = field(default_factory=lambda: sets.nothing(0))
    _programs: dict[Hashable, AffineProgram] = field(default_factory=dict)

    def program(self, kernel: tir.PrimFunc, arguments: Sequence[GraphValue]) -> AffineProgram:
        integers = bind_parameters(kernel, forms_of(arguments), self.sizes)
        key = kernel, tuple(str(value.value) for value in integers.values())
        if key not in self._programs:
            self._programs[key] = analyse(kernel, integers, self.sizes, self.barriers)
        if self._programs[key].counts_on_index_types:
            raise OutOfReach(f"a flattened index of {kernel.name} that may overflow")
        return self._programs[key]


@dataclass(eq=False)
class GraphCall:
    """A call of a kernel, or of the operator that `callee` names.

    `results` are by the position of a kernel's parameter, or of an operator's result.
    """

    graph: Graph
    callee: tir.PrimFunc | str
    arguments: tuple[GraphValue, ...]
    attributes: Mapping[str, object] = field(default_factory=dict)
    results: dict[int, GraphTensor] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"R.{self.callee}" if isinstance(self.callee, str) else self.callee.name

    @cached_property
    def kernel(self) -> KernelCall | OutOfReach:
        """The call as one of an affine program, or why it is none."""
        try:
            if isinstance(self.callee, str):
                return _operator_as_kernel(self, self.callee)
            program = self.graph.program(self.callee, self.arguments)
            return KernelCall(program, self.arguments, self.results)
        except OutOfReach as reason:
            return reason

    def require_kernel(self) -> KernelCall:
        if isinstance(self.kernel, OutOfReach):
            raise self.kernel
        return self.kernel


def identity_of(constant: Array) -> Hashable:
    """The same for constants that have the same bits."""
    return constant.dtype.name, constant.shape, hashlib.sha256(constant.tobytes()).digest()


def tensors_in(value: GraphValue) -> list[GraphTensor]:
    if isinstance(value, tuple):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, GraphTensor) else []


def forms_of(arguments: Sequence[GraphValue]) -> list[ArgumentForm]:
    forms: list[ArgumentForm] = []
    for argument in arguments:
        if not isinstance(argument, GraphTensor | Affine | ValueType):
            raise OutOfReach("an argument of a kernel that is neither a tensor nor a number")
        forms.append(argument.form if isinstance(argument, GraphTensor) else argument)
    return forms


def _operator_as_kernel(call: GraphCall, name: str) -> KernelCall:
    definition = table.FORMULAS.get(name)
    if definition is None:
        raise OutOfReach(f"R.{name}, for which there is no formula")
    if any(tensor.form.is_open for tensor in call.results.values()):
        raise OutOfReach(f"a result of R.{name} whose shape is not known")
    body: list[tir.Stmt] = []
    params: dict[tir.Var | tir.Buffer, GraphValue] = {}

    def extent(value: Affine) -> tir.Expr:
        """Equal extents are one expression, so that a formula can tell."""
        if (number := constant_of(value)) is not None:
            return building.whole(number)
        for param, known in params.items():
            if isinstance(known, Affine) and are_same([known], [value], call.graph.sizes):
                return param
        params[tir.Var(INT64, "size")] = value
        return next(reversed(params))

    def operand(value: GraphValue) -> object:
        if isinstance(value, tuple):
            return tuple(map(operand, value))
        if isinstance(value, Affine):
            return extent(value)
        if not isinstance(value, GraphTensor) or value.form.is_open:
            raise OutOfReach(f"an argument of R.{name}")
        buffer = building.new_buffer("operand", value.form.type, [*map(extent, value.form.shape)])
        params[buffer] = value
        return LazyArray(body, buffer.shape, lambda indices: building.load(buffer, indices))

    operands = list(call.arguments)
    if name not in table.TAKING_NUMBERS and any(isinstance(each, Affine) for each in operands):
        raise OutOfReach(f"a number as an argument of R.{name}")
    if name in table.GIVEN_THEIR_SHAPE:
        operands.append(call.results[0].form.shape)
    results = definition(*map(operand, operands), **call.attributes)
    arrays = results if isinstance(results, tuple) else (results,)
    written = {}
    for array, tensor in zip(arrays, call.results.values(), strict=True):
        written[len(params)] = tensor
        buffer = building.new_buffer("result", array.type, array.shape)
        params[buffer] = GraphTensor(tensor.form)
        body.append(building.assign(buffer, array))
    kernel = tir.PrimFunc(f"R.{name}", None, tuple(params), VOID, tir.Seq(0, tuple(body)))
    arguments = list(params.values())
    return KernelCall(call.graph.program(kernel, arguments), arguments, written)
