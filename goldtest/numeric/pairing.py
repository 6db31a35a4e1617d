"""How the parameters of a function after the steps answer to those before them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from goldtest.numeric import sizes
from goldtest.numeric.signature import (
    Extent,
    Opaque,
    Shape,
    Signature,
    TensorType,
    Tuple,
    Type,
    describe,
)


class Changed(Exception):
    """The two functions cannot be given the same arguments."""


@dataclass(frozen=True)
class Pairing:
    """`names` holds, for each later parameter, its earlier name. `fixed` sizes became constants."""

    names: tuple[str, ...]
    fixed: dict[str, int]


def pair(before: Signature, after: Signature) -> Pairing:
    """Pairs parameters by name or, where a step renamed them, by position. Raises Changed."""
    if before.relax != after.relax:
        raise Changed("one is a PrimFunc and the other a Relax function")
    old, new = before.parameters, after.parameters
    if len(new) == len(old):
        # Callers pass arguments by position, so a step that swaps two names changes nothing.
        names = tuple(old)
    elif new.keys() <= old.keys():
        names = tuple(new)
    else:
        raise Changed(f"the parameters were ({', '.join(old)}) and are ({', '.join(new)})")

    axes: list[tuple[Extent, Extent, Changed]] = []
    for name, kind in zip(names, new.values(), strict=True):
        changed = Changed(f"'{name}' was {describe(old[name])} and is {describe(kind)}")
        axes += [(a, b, changed) for a, b in _axes(old[name], kind, changed)]
    fixed = sizes.solve([(a, b.at({})) for a, b, _ in axes if not b.names], {})
    trial = {**sizes.draw(before.sizes, {}, "", second=True), **fixed}
    for a, b, changed in axes:
        if trial.keys() >= set(b.names) and a.at(trial) != b.at(trial):
            raise changed
    return Pairing(names, fixed)


def _axes(old: Type, new: Type, changed: Changed) -> Iterator[tuple[Extent, Extent]]:
    if isinstance(old, Opaque) or isinstance(new, Opaque):
        return
    if isinstance(old, Tuple) and isinstance(new, Tuple) and len(old.fields) == len(new.fields):
        for a, b in zip(old.fields, new.fields, strict=True):
            yield from _axes(a, b, changed)
    elif type(old) is not type(new) or isinstance(old, Tuple) or _dtypes_differ(old, new):
        raise changed
    elif isinstance(old, TensorType | Shape) and isinstance(new, TensorType | Shape):
        if old.shape is None or new.shape is None:
            return
        if len(old.shape) != len(new.shape):
            raise changed
        yield from zip(old.shape, new.shape, strict=True)


def _dtypes_differ(old: Type, new: Type) -> bool:
    a, b = getattr(old, "dtype", None), getattr(new, "dtype", None)
    return a is not None and b is not None and a != b
