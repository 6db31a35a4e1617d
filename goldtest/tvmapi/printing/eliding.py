"""Swaps a module's large Relax constants for placeholders that hold their digests, and back."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Sequence

from goldtest import stored
from goldtest.numeric import digests, dtypes
from goldtest.numeric.dtypes import Array
from goldtest.tvmapi.compare.difference import equal
from goldtest.tvmapi.host import relax
from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.ir.modules import is_relax_function
from goldtest.tvmapi.printing import constants
from goldtest.tvmapi.types import Module, Node


def elided(module: Module, most_kept: int = 0, known: Module | None = None) -> Module:
    """The module with a placeholder for each constant of more than `most_kept` elements.

    One whose elements the module `known` holds too, in any shape, gets one as well. Constants that
    are small enough to be written inline stay.
    """
    if next(_arrays(module), None) is None:
        return module
    held = set()
    if known is not None:
        held = {_content(array) for array in _arrays(known) if array.size <= most_kept}

    def elide(array: Array) -> Array | None:
        if digests.digest_in(array) or (array.size <= most_kept and _content(array) not in held):
            return None
        return digests.placeholder(stored.digest(array), array.shape, array.dtype.name)

    result = _replaced(module, elide)
    # A constant's type may hold more than its tensor shows, such as a virtual device.
    return result if equal(restored(result, [module]), module, True) else module


def restored(module: Module, holders: Sequence[Module]) -> Module:
    """The module with a holder's constant in place of each placeholder that has its digest."""
    if not has_placeholders(module):
        return module
    by_digest = {stored.digest(array): array for holder in holders for array in _arrays(holder)}

    def restore(array: Array) -> Array | None:
        found = by_digest.get(digests.digest_in(array) or "")
        if found is None or (found.shape, found.dtype) != (array.shape, array.dtype):
            return None
        return found

    return _replaced(module, restore)


def has_placeholders(module: Module) -> bool:
    return any(map(digests.digest_in, _arrays(module)))


def _array_of(constant: Node) -> Array | None:
    """A constant's value, if a digest can stand for it."""
    tensor = constants.tensor_of(constant)
    if tensor is None or dtypes.named(str(tensor.dtype)) is None:
        return None
    array: Array = tensor.numpy()
    return array if array.size >= digests.LEAST_ELEMENTS else None


def _arrays(module: Module) -> Iterator[Array]:
    functions = [f for f in module.functions.values() if is_relax_function(f)]
    for constant in constants.found_in(functions):
        if (array := _array_of(constant)) is not None:
            yield array


def _content(array: Array) -> tuple[str, bytes]:
    return array.dtype.name, hashlib.sha256(array.tobytes()).digest()


def _replaced(module: Module, change: Callable[[Array], Array | None]) -> Module:
    def visit(constant: Node) -> Node:
        array = _array_of(constant)
        other = None if array is None else change(array)
        return constant if other is None else relax.const(other, other.dtype.name)

    result = module.clone()
    for variable, function in module.functions_items():
        if is_relax_function(function):
            result[variable] = nodes.replace(function, constants.CONSTANT, visit)
    return result
