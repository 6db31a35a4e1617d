"""TVM's structural equality, corrected where it depends on the identity of objects.

- Outside a whole module it takes two GlobalVars of one name for different functions.
- It takes a variable that is mentioned before its definition, as in the attributes that
  MakePackedAPI writes, for a free one. Such IR is not even equal to a copy of itself.
- It ignores the inverse of an index map.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import tvm_ffi

from goldtest.tvmapi.host import host, tirx, tvm
from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.ir.modules import is_relax_function
from goldtest.tvmapi.ir.wellformed import ill_formed
from goldtest.tvmapi.types import AccessPath, Module, ModuleOrFunction, Node

# It stands for a function that is not compared.
_STAND_IN = host.classes["PrimFunc"]([], host.classes["Evaluate"](0))


@dataclass(frozen=True)
class Mismatch:
    """On each side, an access path from a root to what differs."""

    roots: Sequence[Node]
    paths: Sequence[AccessPath]
    place: str = ""


class ModulePair:
    """Two modules, to be compared as a whole or function by function."""

    def __init__(self, sides: Sequence[Module], free_vars: bool) -> None:
        self.sides = sides
        self._free_vars = free_vars

    def mismatch(self, function: str | None = None) -> Mismatch | None:
        """The first mismatch in the named function, or in the whole modules; None if equal."""
        parts = self.sides if function is None else [side[function] for side in self.sides]
        if not tvm_ffi.structural_equal(*parts):
            roots = [_self_contained(side, function) for side in self.sides]
            paths = tvm_ffi.get_first_structural_mismatch(*roots)
            if paths and self._maps_variables:
                paths = tvm_ffi.get_first_structural_mismatch(*roots, True)
            if paths:
                return Mismatch(roots, paths)
        return _inverse_mismatch(parts)

    @functools.cached_property
    def _maps_variables(self) -> bool:
        """Whether to pair up variables that seem free, which is safe if none really is."""
        return self._free_vars or not any(map(ill_formed, self.sides))


def _self_contained(mod: Module, function: str | None) -> Module:
    """The module, or one function of it, with a stand-in for each other function it names."""
    variables = mod.get_global_vars() if function is None else [mod.get_global_var(function)]
    kept = {variable: mod[variable] for variable in variables}
    names = {variable.name_hint for variable in variables}
    for called in nodes.find(list(kept.values()), tvm.ir.GlobalVar):
        if called.name_hint not in names:
            names.add(called.name_hint)
            kept[called] = _STAND_IN
    if function is None:
        return tvm.IRModule(kept, mod.attrs, mod.global_infos)
    return tvm.IRModule(kept)


def _inverse_mismatch(parts: Sequence[ModuleOrFunction]) -> Mismatch | None:
    """Compares the inverses of equal index maps.

    Only where both sides state an inverse: TVM's printer may leave it out of a golden.
    """
    ours = [m for m in _index_maps(parts[0]) if m.inverse_index_map is not None]
    theirs = _index_maps(parts[1]) if ours else []
    for index_map in ours:
        inverse = index_map.inverse_index_map
        others = [
            other.inverse_index_map
            for other in theirs
            if other.inverse_index_map is not None
            and tvm_ffi.structural_equal(index_map, other, True)
        ]
        paths = [tvm_ffi.get_first_structural_mismatch(inverse, other, True) for other in others]
        if others and all(paths):
            return Mismatch((inverse, others[0]), paths[0], "the inverse of an index map")
    return None


def _index_maps(part: ModuleOrFunction) -> list[Node]:
    functions = list(part.functions.values()) if isinstance(part, tvm.IRModule) else [part]
    in_relax = [function for function in functions if is_relax_function(function)]
    calls = nodes.find(in_relax, host.classes["Call"]) if in_relax else []
    # TVM's walk does not enter the attributes of functions and calls.
    return nodes.find([*functions, *(node.attrs for node in functions + calls)], tirx.IndexMap)
