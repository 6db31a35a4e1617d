"""Makes the arguments of a function: terms, and the sizes to make them at."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from goldtest.numeric import signature, trees
from goldtest.numeric.dtypes import Array, DType
from goldtest.numeric.inputs import InputSet, copied
from goldtest.semantics.interpreter.poison import Value
from goldtest.semantics.model.types import value_type
from goldtest.semantics.prover.terms import Term, TermTable
from goldtest.semantics.prover.verdicts import Budget, GiveUp, SizeValues

Fill: TypeAlias = Callable[[str, tuple[int, ...], DType], Array]
"""Gives the elements of the tensor or scalar with this name, shape and type."""

_SMALL_SIZES = (1, 2, 3, 4, 5, 6, 7, 8)
_LARGEST_FACTOR = 1024
_LARGEST_TRIED_FACTOR = 1 << 16
_MOST_COMBINATIONS = 32
_FEW_ELEMENTS = 1 << 14


class NegativeExtent(Exception):
    """No tensor has the shape that these sizes give."""


def build(kinds: signature.Signature, sizes: SizeValues, fill: Fill) -> list[Value]:
    """The arguments, in the order of the parameters."""

    def value(name: str, kind: signature.Type) -> Value:
        if isinstance(kind, signature.Tuple):
            return tuple(value(f"{name}[{i}]", field) for i, field in enumerate(kind.fields))
        if isinstance(kind, signature.Scalar):
            if name in sizes:
                return sizes[name]
            element = fill(name, (), kind.dtype)[()]
            return element if isinstance(element, Term) else element.item()
        if isinstance(kind, signature.Opaque) or kind.shape is None:
            raise GiveUp(f"the type of '{name}', {signature.describe(kind)}, is too open")
        try:
            shape = tuple(extent.at(sizes) for extent in kind.shape)
        except ZeroDivisionError:
            raise NegativeExtent from None
        if min(shape, default=0) < 0:
            raise NegativeExtent
        if isinstance(kind, signature.Shape):
            return shape
        if kind.dtype is None:
            raise GiveUp(f"the type of '{name}' has no dtype")
        return fill(name, shape, kind.dtype)

    return [value(name, kind) for name, kind in kinds.parameters.items()]


def with_values(inputs: InputSet, values: Mapping[Term, int | float]) -> InputSet:
    """The same set, but for the elements that the input terms in `values` stand for."""
    changed = {name: copied(value) for name, value in inputs.values.items()}
    tensors = {at: each for n, v in changed.items() for at, each in trees.arrays(v, n).items()}
    for term, value in values.items():
        name, index = term.value
        if name in tensors:
            tensors[name].flat[index] = value
        elif name in changed:
            changed[name] = np.array(value).astype(term.type.dtype).item()
    return replace(inputs, values=changed, probe="the solver's values")


def terms(table: TermTable, budget: Budget) -> Fill:
    def fill(name: str, shape: tuple[int, ...], dtype: DType) -> Array:
        count = math.prod(shape)
        if not count:
            return np.empty(shape, dtype)
        budget.spend(300 * count)
        kind, array = value_type(dtype.name), np.empty(count, object)
        array[:] = [table.make("input", kind, (), (name, index)) for index in range(count)]
        return array.reshape(shape)

    return fill


def size_choices(
    names: Sequence[str],
    kinds: signature.Signature,
    given: Mapping[str, Sequence[int]],
    constants: Sequence[int],
) -> list[SizeValues]:
    """The sizes to cover, smallest first. Every combination of those that are given is there."""
    factors = [c for c in constants if c <= _LARGEST_FACTOR]
    usual = sorted({*_SMALL_SIZES, *(n for c in factors for n in (c - 1, c, c + 1, 2 * c + 1))})
    defaults = {}
    for name in names:
        if name not in given:
            low, high = kinds.bounds.get(name, (-1, usual[-1]))
            ends = [n for n in (low, high) if name in kinds.bounds and 0 < n <= 2 * _LARGEST_FACTOR]
            extra = [] if name in kinds.sizes else [-1, 0]
            defaults[name] = sorted({n for n in (*usual, *ends, *extra) if low <= n <= high})
    fixed = [dict(zip(given, row, strict=True)) for row in itertools.product(*given.values())]
    choices = [{**row, **rest} for rest in _spread(defaults) for row in fixed]
    return sorted(choices, key=lambda choice: math.prod(abs(n) + 1 for n in choice.values()))


def small_sizes(
    kinds: signature.Signature, given: Mapping[str, Sequence[int]]
) -> SizeValues | None:
    """One choice of sizes, if the arguments then have few elements."""
    sizes = {
        name: min(values, key=lambda n: abs(n - _SMALL_SIZES[-1])) for name, values in given.items()
    }
    for name in kinds.sizes:
        low, high = kinds.bounds.get(name, (0, _SMALL_SIZES[-1]))
        sizes.setdefault(name, max(low, min(high, _SMALL_SIZES[-1])))
    counts = []

    def count(name: str, shape: tuple[int, ...], dtype: DType) -> Array:
        counts.append(math.prod(shape))
        return np.zeros((), dtype)

    try:
        build(kinds, sizes, count)
    except (NegativeExtent, GiveUp):
        return None
    return sizes if sum(counts) <= _FEW_ELEMENTS else None


def largest_product(
    choices: Sequence[SizeValues], given: Mapping[str, Sequence[int]]
) -> dict[str, list[int]] | None:
    """Values of the other sizes, all of whose combinations with the `given` are `choices`."""
    names = [name for name in choices[0] if name not in given]
    wanted = math.prod(len(set(values)) for values in given.values())
    distinct = {tuple(sorted(choice.items())) for choice in choices}
    counts = Counter(tuple(dict(choice)[name] for name in names) for choice in distinct)
    rows = sorted(row for row, count in counts.items() if count == wanted or not names)
    if not rows:
        return None
    columns = [[value] for value in rows[0]]
    for value, axis in sorted({(value, axis) for row in rows for axis, value in enumerate(row)}):
        added = itertools.product(*columns[:axis], [value], *columns[axis + 1 :])
        if value not in columns[axis] and set(added) <= set(rows):
            columns[axis].append(value)
    return {name: sorted(column) for name, column in zip(names, columns, strict=True)}


def large_size_choices(
    smallest: SizeValues,
    names: Sequence[str],
    kinds: signature.Signature,
    constants: Sequence[int],
) -> Iterator[SizeValues]:
    """`smallest`, with one of `names` just past a constant that is too large for `size_choices`."""
    for factor in constants:
        if _LARGEST_FACTOR < factor <= _LARGEST_TRIED_FACTOR:
            for name in names:
                low, high = kinds.bounds.get(name, (0, factor + 1))
                if low <= factor + 1 <= high:
                    yield {**smallest, name: factor + 1}


def _spread(values: Mapping[str, Sequence[int]]) -> Iterator[dict[str, int]]:
    """All combinations if they are few. Otherwise each value with its like, and with small ones."""
    columns = list(values.values())
    if len(columns) == 1 or math.prod(map(len, columns)) <= _MOST_COMBINATIONS:
        rows = set(itertools.product(*columns))
    else:
        longest = max(map(len, columns))
        rows = {
            tuple(column[min(i, len(column) - 1)] for column in columns) for i in range(longest)
        }
        if 2 ** len(columns) <= _MOST_COMBINATIONS:
            rows.update(itertools.product(*(column[:2] for column in columns)))
        for axis, column in enumerate(columns):
            for turn, value in enumerate(column):
                row = [
                    other[(turn + i + 1) % min(len(other), 4)] for i, other in enumerate(columns)
                ]
                rows.add((*row[:axis], value, *row[axis + 1 :]))
    for chosen in sorted(rows):
        yield dict(zip(values, chosen, strict=True))
