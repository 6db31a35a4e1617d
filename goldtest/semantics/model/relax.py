"""The nodes of Relax. They are compared and hashed by identity.

A variable that holds a number is TIR's `Var`, whether a shape or a binding defines it.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from goldtest.numeric.dtypes import Array
from goldtest.semantics.model import tir
from goldtest.semantics.model.module import BaseFunction


@dataclass(frozen=True, eq=False, slots=True)
class RelaxExpr:
    pass


@dataclass(frozen=True, eq=False, slots=True)
class Annotation:
    """What is known of a value. This base class says nothing of it."""


@dataclass(frozen=True, eq=False, slots=True)
class TensorAnnotation(Annotation):
    dtype: str | None
    ndim: int | None
    shape: RelaxExpr | None


@dataclass(frozen=True, eq=False, slots=True)
class ShapeAnnotation(Annotation):
    ndim: int | None
    shape: ShapeLiteral | None


@dataclass(frozen=True, eq=False, slots=True)
class ScalarAnnotation(Annotation):
    dtype: str


@dataclass(frozen=True, eq=False, slots=True)
class TupleAnnotation(Annotation):
    fields: tuple[Annotation, ...]


@dataclass(frozen=True, eq=False, slots=True)
class UnknownRelax(RelaxExpr):
    """A construct that has no model. A run that reaches it is unsupported."""

    name: str


@dataclass(frozen=True, eq=False, slots=True)
class RelaxVar(RelaxExpr):
    name: str


@dataclass(frozen=True, eq=False, slots=True)
class GlobalName(RelaxExpr):
    """A function of the module."""

    name: str


@dataclass(frozen=True, eq=False, slots=True)
class PackedName(RelaxExpr):
    """A function that the runtime looks up by its symbol."""

    name: str


@dataclass(frozen=True, eq=False, slots=True)
class InlineFunction(RelaxExpr):
    """A local Relax function, or a kernel that is not part of the module."""

    function: BaseFunction


@dataclass(frozen=True, eq=False, slots=True)
class TensorLiteral(RelaxExpr):
    values: Array


@dataclass(frozen=True, eq=False, slots=True)
class TextLiteral(RelaxExpr):
    """A string, or the name of a dtype. None is the dtype that says nothing."""

    text: str | None


@dataclass(frozen=True, eq=False, slots=True)
class ScalarExpr(RelaxExpr):
    value: tir.Expr


@dataclass(frozen=True, eq=False, slots=True)
class ShapeLiteral(RelaxExpr):
    sizes: tuple[tir.Expr, ...]


@dataclass(frozen=True, eq=False, slots=True)
class TupleLiteral(RelaxExpr):
    fields: tuple[RelaxExpr, ...]


@dataclass(frozen=True, eq=False, slots=True)
class TupleField(RelaxExpr):
    source: RelaxExpr
    index: int


@dataclass(frozen=True, eq=False, slots=True)
class Conditional(RelaxExpr):
    """`text` is the condition as it is written."""

    condition: RelaxExpr
    then: RelaxExpr
    otherwise: RelaxExpr
    text: str


@dataclass(frozen=True, eq=False, slots=True)
class Invocation(RelaxExpr):
    callee: RelaxExpr
    args: tuple[RelaxExpr, ...]


@dataclass(frozen=True, eq=False, slots=True)
class OperatorCall(RelaxExpr):
    """A call of `relax.NAME`. `result` is the type that TVM gives it.

    An operator that the interpreter does not define has TVM's own lowering in `legalized`.
    Unless it `is_typed`, the result need not have that type, which is then under test.
    """

    name: str
    args: tuple[RelaxExpr, ...]
    attributes: Mapping[str, object]
    result: Annotation
    legalized: RelaxExpr | None = None
    is_typed: bool = True


@dataclass(frozen=True, eq=False, slots=True)
class AxisMap:
    """The `index_map` of a layout_transform: where the element at `indices` goes."""

    indices: tuple[tir.Var, ...]
    results: tuple[tir.Expr, ...]


@dataclass(frozen=True, eq=False, slots=True)
class RelaxBinding:
    """`number` identifies the binding within its function. A match_cast has a `cast`."""

    number: int | None
    var: RelaxVar | tir.Var
    value: RelaxExpr
    cast: Annotation | None = None


@dataclass(frozen=True, eq=False, slots=True)
class BindingSequence(RelaxExpr):
    bindings: tuple[RelaxBinding, ...]
    result: RelaxExpr


@dataclass(frozen=True, eq=False, slots=True)
class RelaxParameter:
    var: RelaxVar | tir.Var
    annotation: Annotation


@dataclass(frozen=True, eq=False)
class RelaxFunction(BaseFunction):
    """A local function has the `name` of the module's function that holds it."""

    params: tuple[RelaxParameter, ...]
    body: RelaxExpr
