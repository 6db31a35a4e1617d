"""The values that Relax variables hold, and their form outside the interpreter."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from goldtest.semantics.interpreter.memory import Memory
from goldtest.semantics.interpreter.tensors import TensorView
from goldtest.semantics.model import BaseFunction, tir
from goldtest.semantics.model.relax import PackedName, RelaxVar
from goldtest.semantics.outcome import Datum, unsupported


class ShapeValue(tuple[int, ...]):
    """A shape, as opposed to a tuple of numbers."""


@dataclass(frozen=True)
class Closure:
    """A function, the frame that a local one was made in, and its last arguments."""

    function: BaseFunction
    frame: RelaxFrame | None = None
    bound: tuple[RelaxValue, ...] = ()


RelaxValue: TypeAlias = (
    "TensorView | Memory | Closure | PackedName | tuple[RelaxValue, ...] | float | str | None"
)


@dataclass
class RelaxFrame:
    """The variables of one call.

    `a = b` makes two names for one register of TVM's virtual machine, so killing either kills
    both. `registers` has the first name for each later one.
    """

    function: str
    values: dict[RelaxVar, RelaxValue] = field(default_factory=dict)
    scalars: dict[tir.Var, int | float] = field(default_factory=dict)
    registers: dict[RelaxVar, RelaxVar] = field(default_factory=dict)
    killed: set[RelaxVar] = field(default_factory=set)

    def inner(self) -> RelaxFrame:
        """A frame for a call of a local function that was made in this one."""
        return RelaxFrame(self.function, dict(self.values), dict(self.scalars))


def datum_of(value: RelaxValue, label: str) -> Datum:
    """A value as data. All of it has to be defined; `label` is as in "the result"."""
    if isinstance(value, TensorView):
        return value.defined(label)
    if isinstance(value, ShapeValue):
        return np.array(value, np.int64)
    if isinstance(value, tuple):
        return tuple(datum_of(item, f"field {i} of {label}") for i, item in enumerate(value))
    if isinstance(value, Memory | Closure | PackedName):
        raise unsupported(f"{describe(value)} as {label}")
    return value


def describe(value: RelaxValue) -> str:
    if isinstance(value, TensorView):
        return f"a {value.dtype} tensor of shape {tuple(value.shape)}"
    if isinstance(value, ShapeValue):
        return f"the shape {tuple(value)}"
    if isinstance(value, tuple):
        return f"a tuple of {len(value)}"
    if isinstance(value, Closure | PackedName):
        return "a function"
    return "a storage" if isinstance(value, Memory) else repr(value)
