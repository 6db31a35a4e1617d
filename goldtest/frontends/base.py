"""What goldtest needs to know of a model, whichever library it comes from."""

from __future__ import annotations

import abc
import ast
import math
import pkgutil
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from goldtest.failure import Unsupported
from goldtest.frontends.formats import FORMATS, ModelFormat
from goldtest.numeric.dtypes import Array, DType
from goldtest.numeric.probes import Landmarks
from goldtest.numeric.references import Tree
from goldtest.numeric.signature import Extent, Signature

_ARITHMETIC = re.compile(r"\w+( ?([-+*]|//) ?\w+)+")
_EQUALITIES = ("Equal", "aten.eq.Tensor", "aten.ne.Tensor")


class InputsRefused(Exception):
    """The model raises an error on these arguments."""


@dataclass(frozen=True)
class ModelNode:
    """One operation. `inputs` and `outputs` name values, and `text` shows it to a person.

    A node that `reads_shape_alone` depends on no element of its inputs.
    """

    text: str
    operator: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    reads_shape_alone: bool = False


@dataclass(frozen=True)
class ModelRun:
    """A model's outputs in order. They `are_open` if its library leaves other results possible."""

    outputs: tuple[Tree, ...]
    are_open: bool = False


class FrontEndModel(abc.ABC):
    """`value` is what the converter gets. All else is of a copy, which no converter can change.

    Properties and methods raise Unsupported for a model that cannot be run.
    """

    format: ModelFormat

    def __init__(self, value: object) -> None:
        self.value = value

    @property
    @abc.abstractmethod
    def signature(self) -> Signature:
        """The inputs, less the weights, under names that INPUT can write."""

    @property
    @abc.abstractmethod
    def runtime(self) -> str:
        """Names what runs the model."""

    @property
    @abc.abstractmethod
    def floats(self) -> frozenset[DType]:
        """The types of float in which it computes."""

    @property
    @abc.abstractmethod
    def nodes(self) -> Sequence[ModelNode]:
        """The operations, each after those that it reads."""

    @property
    @abc.abstractmethod
    def operators(self) -> Collection[str]:
        """The names of its operators, with those inside branches and functions."""

    @property
    @abc.abstractmethod
    def numbers(self) -> Iterable[float]:
        """The single numbers that its nodes are given."""

    def uses(self, operator: str) -> bool:
        """Whether a regex fits a part of some operator's name, in either case."""
        return any(re.search(operator, name, re.IGNORECASE) for name in self.operators)

    @cached_property
    def landmarks(self) -> Landmarks:
        """What it mentions, and a wrong conversion may not."""
        numbers = tuple(dict.fromkeys(filter(math.isfinite, self.numbers)))
        asks = self.uses("isnan|is(pos|neg)?inf|isfinite|nan_to_num")
        compares_with_itself = any(
            node.operator in _EQUALITIES and len(node.inputs) == 1 for node in self.nodes
        )
        return Landmarks(numbers, tests_specials=asks or compares_with_itself)

    @property
    @abc.abstractmethod
    def input_names(self) -> Sequence[str]:
        """What the nodes call the inputs."""

    @property
    @abc.abstractmethod
    def output_names(self) -> Sequence[str]:
        """What the nodes call the outputs."""

    @abc.abstractmethod
    def weight(self, name: str) -> Array | None:
        """The weight of which TVM's converter makes a parameter of this name, if there is one."""

    @abc.abstractmethod
    def run(self, arguments: Sequence[Array], wide: bool = False) -> ModelRun:
        """Runs the model, and in float64 if `wide`. Raises InputsRefused."""

    @abc.abstractmethod
    def trace(self, arguments: Sequence[Array]) -> Mapping[str, Array]:
        """Each tensor that a node computes, by its name. Raises InputsRefused."""


def model_of(value: object) -> FrontEndModel | None:
    """A value as a model. None if it is no model."""
    for each in FORMATS:
        if each.holds(value):
            model: FrontEndModel = pkgutil.resolve_name(each.reader)(value)
            return model
    return None


def cannot_run(why: str) -> Unsupported:
    """The verdict on a test whose model gives no reference."""
    return Unsupported(f"the model cannot be run, so there is no reference: {why}")


def first_line(error: Exception) -> str:
    """A library's error, for a message."""
    return f"{type(error).__name__}: {str(error).strip()}".partition("\n")[0]


def writable_name(name: str) -> str:
    """A name that can be a key of INPUT: `onnx::Add_0` is `onnx__Add_0`, and `0` is `input_0`."""
    name = re.sub(r"[^\w.]", "_", name)
    return name if name[:1].isidentifier() else f"input_{name}"


def extent_of(text: str) -> Extent:
    """The length of an axis that a model writes as a name, or as arithmetic such as `2*n + 1`."""
    if not _ARITHMETIC.fullmatch(text):
        return Extent.symbol(text)
    try:
        tree = ast.parse(text, mode="eval")
    except SyntaxError:
        return Extent.symbol(text)
    names = dict.fromkeys(node.id for node in ast.walk(tree) if isinstance(node, ast.Name))
    code = compile(tree, "<extent>", "eval")
    return Extent(text, tuple(names), lambda sizes: int(eval(code, {}, sizes)))
