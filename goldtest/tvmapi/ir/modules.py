"""Small questions about modules and functions."""

from __future__ import annotations

import re
from typing import Any

import tvm
import tvm_ffi
from tvm import relax, tirx

_PREAMBLE = re.compile(r"\A(?:(?:# )?(?:from \S+ )?import .*\n|\n)+")


def is_ir(value: object) -> bool:
    return isinstance(value, tvm.IRModule | tirx.PrimFunc | relax.Function)


def is_module(value: object) -> bool:
    return isinstance(value, tvm.IRModule)


def as_module(value: Any, keep_symbol: bool = False) -> Any:
    """A module of one's own to add functions to. A bare function becomes its `main`."""
    if is_module(value):
        return value.clone()
    if not keep_symbol and global_symbol(value) not in (None, "main"):
        value = value.with_attr("global_symbol", "main")
    return tvm.IRModule({"main": value})


def global_symbol(function: Any) -> str | None:
    symbol = function.attrs.get("global_symbol") if function.attrs is not None else None
    return None if symbol is None else str(symbol)


def function_names(mod: Any) -> list[str]:
    return sorted(str(variable.name_hint) for variable in mod.get_global_vars())


def fingerprint(mod: Any) -> int:
    """A number that changes when anything in the module does, tensor contents too."""
    return int(tvm_ffi.structural_hash(mod))


def print_module(mod: Any, **options: Any) -> str:
    """TVMScript without the import comments. The options are those of TVM's printer."""
    # From Python 3.12 on, TVM would print `def main[n](...)`.
    text = mod.script(extra_config={"script.use_pep695": False}, **options)
    return _PREAMBLE.sub("", text).rstrip("\n") + "\n"
