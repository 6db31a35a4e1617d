"""Small questions about modules and functions."""

from __future__ import annotations

import re
from typing import Any

import tvm_ffi

from goldtest.tvmapi.host import host, host_script, relax, tvm
from goldtest.tvmapi.types import Function, Module, ModuleOrFunction

_PREAMBLE = re.compile(r"\A(?:(?:# )?(?:from \S+ )?import .*\n|\n)+")
_CLASS = re.compile(r"^@\w+\.ir_module\nclass \w+:\n", re.M)


def is_ir(value: object) -> bool:
    """Whether a value is a module, a PrimFunc or a Relax function."""
    return is_module(value) or is_prim_func(value) or is_relax_function(value)


def is_module(value: object) -> bool:
    """Whether a value is an IRModule."""
    return isinstance(value, tvm.IRModule)


def is_prim_func(value: object) -> bool:
    """Whether a value is a TIR function."""
    return isinstance(value, host.classes["PrimFunc"])


def is_relax_function(value: object) -> bool:
    """Whether a value is a Relax function."""
    return bool(relax) and isinstance(value, relax.Function)


def has_relax(mod: Module) -> bool:
    """Whether a module has a Relax function."""
    return any(map(is_relax_function, mod.functions.values()))


def as_module(value: ModuleOrFunction, keep_symbol: bool = False) -> Module:
    """A shallow copy of a module, or a module whose `main` is the given function."""
    if is_module(value):
        return value.clone()
    if not keep_symbol and global_symbol(value) not in (None, "main"):
        value = value.with_attr("global_symbol", "main")
    return tvm.IRModule({"main": value})


def global_symbol(function: Function) -> str | None:
    """The name under which a function is exported; None for a private one."""
    symbol = function.attrs.get("global_symbol") if function.attrs is not None else None
    return None if symbol is None else str(symbol)


def function_names(mod: Module) -> list[str]:
    """The names of a module's functions, sorted."""
    return sorted(str(variable.name_hint) for variable in mod.get_global_vars())


def fingerprint(mod: Module) -> int:
    """A number that changes when anything in the module does, tensor contents too."""
    return int(tvm_ffi.structural_hash(mod))


def print_module(mod: Module, **options: Any) -> str:
    """TVMScript without the import comments. The options are those of TVM's printer."""
    text = host_script().printed(mod, **options)
    return _PREAMBLE.sub("", text).rstrip("\n") + "\n"


def split_at_class(text: str) -> tuple[str, str]:
    """What a printed module has above its class, and within it."""
    header = _CLASS.search(text)
    return (text[: header.start()], text[header.end() :]) if header else (text, "")


def has_function(mod: Any, function: object) -> bool:
    """Whether a module holds this very function's body, perhaps under other attributes."""
    if not is_ir(function) or is_module(function):
        return False
    body = getattr(function, "body", None)
    bodies = [getattr(own, "body", None) for own in mod.functions.values()]
    return any(own is not None and own.same_as(body) for own in bodies)
