"""Poison: values that are undefined, and are a fault only if they are used.

A code says where a value came from. 0 is a defined value. Of two codes, the greater one wins.
"""

from __future__ import annotations

import bisect
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from goldtest.semantics.outcome import Faulted, FaultKind, NotInterpreted, Site, Stop

Value: TypeAlias = Any
"""A number, a term or a pointer, or an array that has one for each lane. It may be `Poisoned`."""

Codes: TypeAlias = Any
"""One code, or an array of them."""

NEVER_WRITTEN = 1
UNDEF = 2
# Set in the codes of loads out of bounds, which so win over all others.
OUT_OF_BOUNDS = 1 << 62
# Set in the codes of overflows, which `and` and `or` do not hide.
OVERFLOW = 1 << 61


class Poisoned:
    """A value of which the lanes with a code other than 0 are undefined."""

    __slots__ = ("codes", "value")

    def __init__(self, value: Value, codes: Codes) -> None:
        self.value = value
        self.codes = codes


def split(value: Value) -> tuple[Value, Codes | None]:
    """The plain value, and its codes if it has any."""
    if type(value) is Poisoned:
        return value.value, value.codes
    return value, None


def join(value: Value, codes: Codes | None) -> Value:
    """The inverse of `split`."""
    if codes is None or not np.count_nonzero(codes):
        return value
    return Poisoned(value, codes)


def worst(a: Codes | None, b: Codes | None) -> Codes | None:
    if a is None or b is None:
        return b if a is None else a
    return np.maximum(a, b)


class Origins:
    """Hands out codes, and remembers what each stands for."""

    def __init__(self) -> None:
        self._starts: list[int] = []
        self._describers: list[Callable[[int], Faulted]] = []
        self._unknown: dict[int, str] = {UNDEF: "T.undef"}
        self._next = UNDEF + 1

    def add(self, count: int, describe: Callable[[int], Faulted]) -> int:
        """The first of `count` new codes. `describe` explains one, given its rank among them."""
        start = self._next
        self._starts.append(start)
        self._describers.append(describe)
        self._next += count
        return start

    def new(self, kind: FaultKind, message: str, site: Site | None = None) -> int:
        """One new code."""
        return self.add(1, lambda rank: Faulted(kind, message, site))

    def unknown(self, what: str) -> int:
        """A new code for a value that is not known, and whose use is no fault."""
        self._unknown[self._next] = what
        self._next += 1
        return self._next - 1

    def fault(self, code: int, use: str) -> Stop:
        """The exception to raise when poison reaches `use`, such as "the result B[3]"."""
        code = int(code) & ~(OUT_OF_BOUNDS | OVERFLOW)
        if code == NEVER_WRITTEN:
            message = f"{use} is uninitialised: nothing writes it"
            return Stop(Faulted(FaultKind.UNINITIALISED, message))
        if code in self._unknown:
            return Stop(NotInterpreted(f"{self._unknown[code]}, which reaches {use}"))
        index = bisect.bisect_right(self._starts, code) - 1
        origin = self._describers[index](code - self._starts[index])
        return Stop(replace(origin, message=f"{origin.message}; the value reaches {use}"))
