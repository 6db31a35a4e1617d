"""Compares an outcome with its reference, and says what differs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from goldtest.failure import Block, ErrorMap, Failure, Kind
from goldtest.numeric import trees
from goldtest.numeric.dtypes import Array, is_float, same_bytes
from goldtest.numeric.references import Outcome, Reference, Tree, Want, label_of
from goldtest.numeric.tolerance import EXACT, Tolerance, steps

_SHOWN = 5
_MAP_ROWS, _MAP_COLUMNS = 32, 64


@dataclass(frozen=True)
class Pair:
    """An output and its reference, of one shape and dtype."""

    label: str
    actual: Array
    expected: Array
    want: Want

    def tolerance(self, given: Tolerance) -> Tolerance:
        """The tolerance that holds for this pair, where EXEC has `given`."""
        if self.want.origin == "unchanged":
            return EXACT
        baselines = [each for each in self.want.baselines if each.shape == self.expected.shape]
        return given.following(self.expected, baselines)

    def missed(self, given: Tolerance) -> Array:
        """Which elements are not within that tolerance."""
        return self.tolerance(given).wrong(self.actual, self.expected)


@dataclass(frozen=True)
class Compared:
    """`wrong` are those of the `pairs` whose values differ. Other failures are about forms."""

    failures: tuple[Failure, ...]
    pairs: tuple[Pair, ...]
    wrong: tuple[Pair, ...]

    @property
    def differs_in_values_alone(self) -> bool:
        return 0 < len(self.failures) == len(self.wrong)


def compare(outcome: Outcome, reference: Reference, tolerance: Tolerance, source: str) -> Compared:
    """`source` names the reference in messages. Raises Mistake for one that is no numbers."""
    if outcome.faults and not outcome.values:
        return Compared((), (), ())
    failures, pairs, wrong_pairs = [], [], []
    for name, want in reference.items():
        if name not in outcome.values:
            # An argument that a step has bound is gone, and nothing can have changed it.
            if want.origin != "unchanged":
                message = f"{source} has '{label_of(name)}', but the function does not"
                failures.append(Failure(Kind.NUMBERS, message, want.span))
            continue
        for found in _align(label_of(name), outcome.values[name], want.value, want, source):
            if isinstance(found, str):
                failures.append(Failure(Kind.NUMBERS, found, want.span))
                continue
            pairs.append(found)
            if same_bytes(found.actual, found.expected):
                continue
            allowed = found.tolerance(tolerance)
            if (wrong := allowed.wrong(found.actual, found.expected)).any():
                failures.append(_explain(found, wrong, allowed, source))
                wrong_pairs.append(found)
    return Compared(tuple(failures), tuple(pairs), tuple(wrong_pairs))


def pairs_of(outcome: Outcome, reference: Reference) -> list[Pair]:
    """The arrays of an outcome that have a reference of their form. Raises Mistake."""
    pairs = []
    for name in reference.keys() & outcome.values.keys():
        want = reference[name]
        found = _align(label_of(name), outcome.values[name], want.value, want, "")
        pairs += [each for each in found if isinstance(each, Pair)]
    return pairs


def arrays_of(outcome: Outcome) -> dict[str, Array]:
    """Each array of an outcome, by the label that its Pair would have."""
    found: dict[str, Array] = {}
    for name, tree in outcome.values.items():
        found.update(trees.arrays(tree, label_of(name)))
    return found


def _align(label: str, actual: Tree, value: Any, want: Want, source: str) -> Iterator[Pair | str]:
    """The pairs of arrays in two trees, and a sentence wherever their forms differ."""
    if value is ...:
        return
    written = want.origin == "written"
    if isinstance(actual, tuple):
        if isinstance(value, tuple | list) and len(value) == len(actual):
            for index, (got, item) in enumerate(zip(actual, value, strict=True)):
                field = replace(want, uncast=item)
                yield from _align(f"{label}[{index}]", got, item, field, source)
            return
    elif not isinstance(actual, np.ndarray):
        if isinstance(value, str | None) and value == actual:
            return
    elif written and not _holds_arrays(value):
        expected = want.cast(value, actual.dtype, label)
        if expected.ndim == 0 or expected.shape == actual.shape:
            yield Pair(label, actual, np.broadcast_to(expected, actual.shape), want)
        else:
            yield f"'{label}' has the shape {actual.shape}, but {source} has {expected.shape}"
        return
    elif _form(value) == _form(actual):
        yield Pair(label, actual, value, want)
        return
    yield f"'{label}' is {_form(actual)}, but {source} has {_form(value)}"


def _holds_arrays(value: Any) -> bool:
    # NumPy would stack such a tuple, and one tensor would pass for several.
    return isinstance(value, tuple) and any(isinstance(item, np.ndarray) for item in value)


def _form(value: Any) -> str:
    if isinstance(value, tuple | list):
        return f"a tuple of {len(value)}"
    if isinstance(value, np.ndarray):
        return f"{value.dtype.name}{list(value.shape)}"
    return f"{value!r:.60}"


def _explain(pair: Pair, wrong: Array, tolerance: Tolerance, source: str) -> Failure:
    share = f"{np.count_nonzero(wrong)} of {wrong.size} elements"
    message = f"'{pair.label}' differs from {source} in {share}"
    if pair.want.origin == "unchanged":
        message += f"\n'{pair.label}' must be unchanged according to {source}"
    actual, expected = pair.actual[wrong], pair.expected[wrong]
    rows = [("index", "actual", "expected")]
    for at, got, want in zip(np.flatnonzero(wrong)[:_SHOWN], actual, expected, strict=False):
        index = [int(axis) for axis in np.unravel_index(at, wrong.shape)]
        rows.append((str(index), str(got), str(want)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    title = f"{_form(pair.actual)}, {tolerance.describe(actual.dtype)}"
    block = Block(title, "\n".join([*_largest(actual, expected), *lines]))
    maps = (_map(pair.label, wrong),)
    return Failure(Kind.NUMBERS, message, pair.want.span, (block,), maps=maps, detail="values")


def _largest(actual: Array, expected: Array) -> Iterator[str]:
    with np.errstate(all="ignore"):
        got, want = actual.astype(np.float64), expected.astype(np.float64)
        finite = np.isfinite(got) & np.isfinite(want)
        if not finite.all():
            yield f"{np.count_nonzero(~finite)} of them are NaN or infinite on one side"
        if not finite.any() or actual.dtype.kind == "b":
            return
        if is_float(actual.dtype):
            error = np.abs(got - want)[finite]
            ulp = f", {int(steps(actual[finite], expected[finite]).max())} ULP"
        else:
            # Floats cannot tell large integers apart; unsigned subtraction wraps to the gap.
            high, low = np.maximum(actual, expected), np.minimum(actual, expected)
            error, ulp = (high.astype(np.uint64) - low.astype(np.uint64)).astype(np.float64), ""
        relative = (error / np.abs(want[finite])).max()
        yield f"largest error: absolute {error.max():.6g}, relative {relative:.6g}{ulp}"


def _map(label: str, wrong: Array) -> ErrorMap:
    grid = wrong.reshape(-1, wrong.shape[-1] if wrong.ndim else 1)
    rows = np.array_split(grid, min(len(grid), _MAP_ROWS))
    columns = min(grid.shape[1], _MAP_COLUMNS)
    cells = [[float(c.mean()) for c in np.array_split(row, columns, axis=1)] for row in rows]
    return ErrorMap(label, wrong.shape, tuple(map(tuple, cells)))
