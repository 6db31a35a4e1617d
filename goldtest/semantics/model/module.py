"""A module of functions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class BaseFunction:
    """What TIR and Relax functions share. `symbol` is None for a private function."""

    name: str
    symbol: str | None


@dataclass(frozen=True, eq=False)
class UnknownFunction(BaseFunction):
    """A function that has no model. `construct` names what it is, or what it holds."""

    construct: str


@dataclass(frozen=True, eq=False)
class Module:
    functions: Mapping[str, BaseFunction]

    def with_alias(self, alias: str, name: str) -> Module:
        """The module in which the function `name` is also called `alias`."""
        return Module({**self.functions, alias: self.functions[name]})

    def by_symbol(self, symbol: str) -> BaseFunction | None:
        """The function that a call by name reaches."""
        for function in self.functions.values():
            if function.symbol in (symbol, f"__tvm_ffi_{symbol}"):
                return function
        return None
