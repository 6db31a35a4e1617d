"""Binds a PrimFunc's sizes to the shapes of its arguments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import islpy as isl

from goldtest.semantics.affine.expressions import ExpressionReader, ReadingPoint
from goldtest.semantics.affine.operations import apply
from goldtest.semantics.affine.program import AffineProgram, Place
from goldtest.semantics.affine.sets import OutOfReach
from goldtest.semantics.affine.terms import Affine
from goldtest.semantics.model import tir
from goldtest.semantics.model.types import INT64, VOID, ValueType

_NO_FUNCTION = tir.PrimFunc("a shape", None, (), VOID, tir.Seq(0, ()))


@dataclass(frozen=True, eq=False)
class TensorForm:
    """The type of a tensor's elements, and its shape as a function of the sizes.

    If it `is_open`, the type or the shape is not known. Then `shape` is empty, and `ndim` and
    `type` say what there is to say.
    """

    type: ValueType
    shape: tuple[Affine, ...]
    is_open: bool = False
    ndim: int | None = None


# An integer is given by its value, and any other scalar by its type.
ArgumentForm: TypeAlias = TensorForm | Affine | ValueType


def size_of(expr: tir.Expr, integers: Mapping[tir.Var, Affine], sizes: isl.Set) -> Affine:
    """An expression of sizes, which must not overflow at any of `sizes`."""
    program = AffineProgram(_NO_FUNCTION, sizes, integers)
    reader = ExpressionReader(program)
    term = reader.read(expr, ReadingPoint.at(Place(sizes)))
    if not isinstance(term, Affine) or term.overflows is not None or program.requirements:
        raise OutOfReach("a shape that is not affine")
    return term


def are_same(first: Sequence[Affine], second: Sequence[Affine], sizes: isl.Set) -> bool:
    """Whether two shapes are equal at all of `sizes`."""
    pairs = zip(first, second, strict=False)
    is_equal = all(sizes.is_subset(a.value.eq_set(b.value)) for a, b in pairs)
    return len(first) == len(second) and is_equal


def bind_shape(
    exprs: Sequence[tir.Expr],
    shape: Sequence[Affine],
    integers: dict[tir.Var, Affine],
    sizes: isl.Set,
) -> None:
    """Gives each of `exprs` that is a new variable the extent in its place."""
    for expr, extent in zip(exprs, shape, strict=False):
        if isinstance(expr, tir.Var) and expr not in integers:
            value = apply("cast", expr.type, [extent], sizes)
            if not isinstance(value, Affine) or not are_same([value], [extent], sizes):
                raise OutOfReach(f"values that do not fit {expr.name}, of type {expr.type}")
            integers[expr] = value


def bind_parameters(
    function: tir.PrimFunc, arguments: Sequence[ArgumentForm], sizes: isl.Set
) -> dict[tir.Var, Affine]:
    """The values of the function's sizes and integer parameters. The arguments have to fit."""
    if len(arguments) != len(function.params):
        raise OutOfReach(f"a call of {function.name} with {len(arguments)} arguments")
    pairs = list(zip(function.params, arguments, strict=True))
    integers: dict[tir.Var, Affine] = {}
    for param, argument in pairs:
        if isinstance(param, tir.Var) and isinstance(argument, Affine):
            bind_shape([param], [argument], integers, sizes)
    for param, argument in pairs:
        if isinstance(param, tir.Buffer) and isinstance(argument, TensorForm):
            bind_shape(param.shape, argument.shape, integers, sizes)
    for param, argument in pairs:
        if isinstance(param, tir.Var):
            fits = isinstance(argument, Affine) or argument is param.type
        elif fits := isinstance(argument, TensorForm) and argument.type is param.type.scalar:
            assert isinstance(argument, TensorForm)
            shape = form_of(param, integers, sizes).shape
            fits = not argument.is_open and are_same(shape, argument.shape, sizes)
        if not fits:
            raise OutOfReach(f"an argument that does not fit {param.name}, of {function.name}")
    return integers


def form_of(buffer: tir.Buffer, integers: Mapping[tir.Var, Affine], sizes: isl.Set) -> TensorForm:
    lanes = [] if buffer.type.lanes == 1 else [tir.Const(INT64, buffer.type.lanes)]
    shape = tuple(size_of(extent, integers, sizes) for extent in (*buffer.shape, *lanes))
    return TensorForm(buffer.type.scalar, shape)
