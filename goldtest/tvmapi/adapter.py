"""What goldtest must be told about a TVM. Each package in `hosts/` has these four modules.

`adapter` imports the TVM and defines ADAPTER. `script`, `nodes` and `build` are imported when they
are first needed, and may use the rest of `tvmapi`.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, NoReturn, Protocol

from goldtest.failure import Unsupported
from goldtest.tvmapi.types import (
    Module,
    ModuleOrFunction,
    Node,
    PrimFunc,
    RuntimeModule,
    Target,
    Var,
)


class Absent:
    """Stands for a part that a TVM lacks. Any use of it raises Unsupported."""

    def __init__(self, part: str, tvm: str) -> None:
        self._reason = f"this needs {part}, which goldtest does not have on {tvm}"

    def __bool__(self) -> bool:
        return False

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise Unsupported(self._reason)


def short_name(name: str) -> str:
    """A pass's name without its prefix."""
    return name.rpartition(".")[2]


@dataclass(frozen=True)
class Adapter:
    """The facts about one TVM. A part that it lacks is `Absent`."""

    name: str
    #: What a user installs and imports, and the TVM in it.
    package: ModuleType
    tvm: Any
    relax: Any
    s_tir: Any
    te: Any
    llvm: Any
    #: The names that a golden file gets.
    file_names: Mapping[str, Any]
    #: The modules that hold its passes, by their paths, for each prefix of step names.
    passes: Mapping[str, Mapping[str, ModuleType]]
    #: The pass that places barriers, by its own name. Empty if a build places none.
    thread_sync: str
    #: The pass that guards accesses to global memory. Until it has run, the guards are implied.
    guard_pass: str
    #: The decorator that makes a class a pass instrument.
    pass_instrument: Callable[[type], Any]
    #: The classes of nodes, by their names in apache-tvm.
    classes: Mapping[str, type]
    #: Lists the nodes of some classes under a root, children before their parents.
    find: Callable[[Node, Any], list[Node]]
    #: The targets and tools with which EXEC can run code. None for all that goldtest knows.
    executable: Collection[str] | None = None
    #: The steps of its pipeline for the fuzzer, if they are not those of apache-tvm.
    lowering: tuple[str, ...] = ()
    #: The pass of apache-tvm's whose entries in `passes/meaning.py` hold for a pass of this name.
    promised_as: Callable[[str], str] = short_name
    #: apache-tvm's name for each class, and this TVM's name for each field, where they differ.
    kinds: Mapping[str, str] = field(default_factory=dict)
    fields: Mapping[tuple[str, str], str] = field(default_factory=dict)


class Script(Protocol):
    """The module `script`: TVMScript, read and written."""

    def parsing(self) -> AbstractContextManager[object]:
        """Within it, TVMScript that is nested in a golden file's Python can be parsed."""

    def parse(
        self, source: str, namespace: dict[str, Any], file: str, line: int, check: bool
    ) -> ModuleOrFunction:
        """Parses one decorated definition. With `check`, the parser verifies what it has made."""

    def printed(self, value: ModuleOrFunction, **options: Any) -> str:
        """What TVM's printer makes of it, under that printer's options."""

    def speller(self, mod: Module, taken: Collection[str]) -> Any:
        """A `printing.spellers.Speller` of the module, whose sizes avoid the names in `taken`."""

    def respelt(self, source: str) -> str:
        """This TVM's spelling of what it prints, or of plain loops for apache-tvm."""

    def notes(self) -> list[str]:
        """What goldtest cannot do with this parser, for `goldtest doctor`."""


class Nodes(Protocol):
    """The module `nodes`: what its IR means."""

    def converter(self) -> Any:
        """A `FunctionConverter` for one PrimFunc."""

    def parameters(self, function: PrimFunc) -> list[Var]:
        """A PrimFunc's parameters, with each buffer in place of its handle."""

    def declared_type(self, variable: Var) -> Node:
        """A PrimType, a PointerType, or what has a buffer's shape and dtype."""

    def ill_formed(self, mod: Module, free_vars: bool) -> str | None:
        """Why a module is not well-formed; None if it is."""


class Build(Protocol):
    """The module `build`: its compiler."""

    def compile(
        self, mod: Module, target: Target, vm: str, tir_pipeline: str, relax_pipeline: str
    ) -> RuntimeModule:
        """Builds as this TVM's users do. Raises what it raises."""

    def pipelines(self) -> Mapping[str, Sequence[str]]:
        """The names of the registered pipelines, under `tirx` and `relax`."""

    def lowering(
        self, name: str, target: Target, options: Mapping[str, Any]
    ) -> Callable[[Module], Module]:
        """A function that applies one of the pipelines for TIR."""
