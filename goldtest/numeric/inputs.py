"""A set of arguments for one call, and how it came about."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from goldtest.numeric import generators
from goldtest.numeric.generators import Generator
from goldtest.numeric.written import InputLine

# A tensor of more elements is shared read-only, where a smaller one is copied.
MOST_COPIED = 2**26


@dataclass(frozen=True)
class InputChoice:
    """A size or a generator for what INPUT leaves out, and how INPUT would write it."""

    text: str
    value: int | Generator


@dataclass(frozen=True, eq=False)
class InputSet:
    """Arguments by name.

    `written` are those that do not depend on the seed. `left_out` are the parameters and
    `open_sizes` the sizes that INPUT leaves to goldtest, and `choices` replace their usual draw.
    `probe` says what an added set aims at, and is empty for the sets that a line always has. If
    it differs from one of those in tensors of floats alone, that is `floats_of`.
    `evaluated` holds INPUT's values that read nothing drawn. Added sets reuse them, since an
    expression such as `rng.random(4)` would give another value.
    """

    line: InputLine | None
    sizes: Mapping[str, int]
    values: Mapping[str, Any]
    written: frozenset[str]
    left_out: frozenset[str]
    open_sizes: tuple[str, ...] = ()
    key: str = ""
    second: bool = False
    choices: Mapping[str, InputChoice] = field(default_factory=dict)
    probe: str = ""
    floats_of: InputSet | None = None
    evaluated: Mapping[str, Any] = field(default_factory=dict)

    def names(self, wanted: Iterable[str]) -> dict[str, Any]:
        """The arguments and sizes for an expression: copies, since it may change them."""
        every = {**self.sizes, **self.values}
        return {name: copied(every[name]) for name in wanted if name in every}

    def contrasted(self, buffers: Iterable[str]) -> InputSet:
        """This set with other initial values in these generated buffers."""
        others = {name: generators.contrast(self.values[name]) for name in buffers}
        return replace(self, values={**self.values, **others})


def copied(value: Any) -> Any:
    """A copy of an argument, or a read-only view if it is huge."""
    if isinstance(value, tuple):
        return tuple(map(copied, value))
    if is_huge(value):
        view = value.view()
        view.flags.writeable = False
        return view
    return value.copy() if isinstance(value, np.ndarray) else value


def is_huge(value: object) -> bool:
    """Whether an argument is, or holds, a tensor that is too large to copy freely."""
    if isinstance(value, tuple):
        return any(map(is_huge, value))
    return isinstance(value, np.ndarray) and value.size > MOST_COPIED


def size_choice(size: int) -> InputChoice:
    return InputChoice(str(size), size)
