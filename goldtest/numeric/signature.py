"""What a function takes and returns, in terms that need no TVM."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from goldtest.numeric.dtypes import DType


@dataclass(frozen=True)
class Extent:
    """The length of one axis, as a function of the symbolic sizes in `names`."""

    text: str
    names: tuple[str, ...]
    at: Callable[[Mapping[str, int]], int] = field(compare=False)

    @staticmethod
    def constant(value: int) -> Extent:
        return Extent(str(value), (), lambda sizes: value)

    @staticmethod
    def symbol(name: str) -> Extent:
        return Extent(name, (name,), lambda sizes: sizes[name])


@dataclass(frozen=True)
class TensorType:
    """None stands for what the type leaves open.

    A vector element's `lanes` are the last axis of `shape`. `device` counts virtual devices.
    """

    dtype: DType | None
    shape: tuple[Extent, ...] | None
    lanes: int = 1
    device: int = 0
    scope: str = "global"


@dataclass(frozen=True)
class Scalar:
    dtype: DType


@dataclass(frozen=True)
class Shape:
    shape: tuple[Extent, ...] | None


@dataclass(frozen=True)
class Tuple:
    fields: tuple[Type, ...]


@dataclass(frozen=True)
class Opaque:
    """A type that says nothing about its values, which INPUT therefore has to give."""

    text: str


Type: TypeAlias = TensorType | Scalar | Shape | Tuple | Opaque


@dataclass(frozen=True)
class Signature:
    """`result` is None where nothing is returned. `bounds` are declared limits of sizes."""

    relax: bool
    parameters: Mapping[str, Type]
    result: Type | None = None
    bounds: Mapping[str, tuple[int, int]] = field(default_factory=dict)

    @property
    def buffers(self) -> list[str]:
        """The parameters through which a PrimFunc gives its results."""
        tensors = [name for name, kind in self.parameters.items() if isinstance(kind, TensorType)]
        return [] if self.relax else tensors

    @property
    def sizes(self) -> list[str]:
        found = (name for kind in self.parameters.values() for name in _sizes(kind))
        return list(dict.fromkeys(found))


def _sizes(kind: Type) -> Iterator[str]:
    if isinstance(kind, Tuple):
        for inner in kind.fields:
            yield from _sizes(inner)
    elif isinstance(kind, TensorType | Shape):
        for extent in kind.shape or ():
            yield from extent.names


def describe(kind: Type) -> str:
    """A type as messages show it: `float32[n, 4]`."""
    if isinstance(kind, Tuple):
        return f"({', '.join(map(describe, kind.fields))})"
    if isinstance(kind, Opaque):
        return kind.text
    if isinstance(kind, Scalar):
        return kind.dtype.name
    axes = "..." if kind.shape is None else ", ".join(extent.text for extent in kind.shape)
    if isinstance(kind, Shape):
        return f"shape[{axes}]"
    return f"{'tensor' if kind.dtype is None else kind.dtype.name}[{axes}]"
