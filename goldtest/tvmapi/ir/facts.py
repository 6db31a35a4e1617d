"""Which functions of a module are public, and which they reach."""

from __future__ import annotations

from collections.abc import Iterable

import tvm_ffi

from goldtest.tvmapi.host import tvm
from goldtest.tvmapi.ir import nodes
from goldtest.tvmapi.ir.modules import fingerprint, function_names, global_symbol, is_prim_func
from goldtest.tvmapi.types import Function, Module


def reachable(module: Module, names: Iterable[str]) -> dict[str, Function]:
    """The named functions, and all that they call."""
    present = function_names(module)
    found = {name: module[name] for name in names if name in present}
    waiting = list(found.values())
    while waiting:
        for variable in nodes.find(waiting.pop(), tvm.ir.GlobalVar):
            name = str(variable.name_hint)
            if name in present and name not in found:
                found[name] = module[name]
                waiting.append(module[name])
    return found


def public_names(module: Module) -> list[str]:
    """The functions that a caller outside the module can reach, and that have a body."""
    return [
        name
        for name in function_names(module)
        if global_symbol(module[name]) and nodes.kind(module[name]) != "ExternFunc"
    ]


def symbol_of(module: Module, name: str) -> str | None:
    """The name by which callers reach a function, packed or not. None for a private one."""
    symbol = global_symbol(module[name])
    return symbol and symbol.removeprefix("__tvm_ffi_")


def is_unchanged(before: Module, after: Module, name: str) -> bool:
    """Whether a function and all that it calls are the same in both modules."""
    old, new = (_only(module, name) for module in (before, after))
    return fingerprint(old) == fingerprint(new)


def is_identical(before: Module, after: Module, name: str) -> bool:
    """As `is_unchanged`, but it compares the functions themselves, and not their hashes."""
    return bool(tvm_ffi.structural_equal(_only(before, name), _only(after, name)))


def only_changed_kernels(before: Module, after: Module, name: str) -> list[str]:
    """The changed PrimFuncs that a Relax function reaches. Empty if more has changed."""
    old, new = (reachable(module, [name]) for module in (before, after))
    if old.keys() != new.keys() or is_prim_func(old[name]):
        return []
    kernels = [each for each in old if is_prim_func(old[each]) and is_prim_func(new[each])]
    changed = [each for each in kernels if not is_identical(before, after, each)]
    restored = _only(after, name)
    for each in changed:
        restored[restored.get_global_var(each)] = old[each]
    return changed if tvm_ffi.structural_equal(_only(before, name), restored) else []


def _only(module: Module, name: str) -> Module:
    return tvm.IRModule({module.get_global_var(n): f for n, f in reachable(module, [name]).items()})
