"""Facts about the installed TVM."""

from __future__ import annotations

import os
import re
import sys

import tvm_ffi

from goldtest.tvmapi.host import host, relax, tvm
from goldtest.tvmapi.unusable import UnusableTvm
from goldtest.tvms import DEFAULT

VERSION_VARIABLE = "GOLDTEST_TVM_VERSION"

# Old spellings that people paste from tutorials, and what they are called now.
_RENAMED = {
    "tir": "`tir` is now `tirx`: `from tvm.script import tirx as T`, `@T.prim_func(s_tir=True)`",
    "block": "`T.block` is the old `tir` spelling: write `T.sblock` in `@T.prim_func(s_tir=True)`",
    "get_block": "`get_block` is the old `tir` spelling: write `get_sblock`",
    "block_attr": "`T.block_attr` is the old `tir` spelling: write `T.sblock_attr`",
    "relay": "Relay is no longer a part of TVM",
    "nd": "`tvm.nd.array` is now `tvm.runtime.tensor`",
}


def version(what: str) -> str | None:
    """The version of `tvm`, `tvm_ffi` or `llvm`; None if TVM has no LLVM."""
    if what == "llvm":
        return str(host.llvm.version_major()) if has_global_function("target.build.llvm") else None
    if what == "tvm" and (stated := stated_version()):
        return stated
    return str((host.package if what == "tvm" else tvm_ffi).__version__)


def stated_version() -> str | None:
    """The version that the user gives for TVM, if any."""
    stated = os.environ.get(VERSION_VARIABLE) or None
    if stated and not re.match(r"\d+\.\d+", stated):
        raise UnusableTvm(f"{VERSION_VARIABLE} must be a version such as 0.28, not {stated!r}")
    return stated


def version_is_stale() -> bool:
    """Whether TVM reports the fixed version of a checkout in which no build wrote the real one."""
    return host.name == DEFAULT and not os.path.exists(os.path.join(location(), "_version.py"))


def cannot_execute(feature: str) -> str | None:
    """Why goldtest cannot run this TVM's code on a target or tool; None if nothing forbids it."""
    if host.executable is None or feature in host.executable:
        return None
    return f"on {host.name}, EXEC has only {executors()}, and not {feature}"


def executors() -> str:
    """What EXEC has on a TVM that has not all, in words."""
    return ", ".join([*(host.executable or ()), "interp"])


def location() -> str:
    """The folder of TVM's Python package."""
    return os.path.dirname(str(host.package.__file__))


def has_global_function(name: str) -> bool:
    """Whether TVM has registered a global function of this name."""
    return tvm_ffi.get_global_func(name, allow_missing=True) is not None


def renaming_hint(message: str) -> str:
    """What to write now, if an error names something that TVM has renamed."""
    if host.name != DEFAULT:
        return ""
    if "BufferStore" in message and "got `ir.TensorRegion`" in message:
        return "since TVM 0.27 a slice is no vector: load `A[i : i + 4]` as `A[T.Ramp(i, 1, 4)]`"
    if not any(sign in message for sign in ("attribute", "import", "module", "defined")):
        return ""
    for old, hint in _RENAMED.items():
        if any(mark in f"{message}\n" for mark in (f"'{old}'", f".{old}'", f": {old}\n")):
            return hint
    return ""


def loaded_files() -> list[str]:
    """TVM's Python files and libraries in this process: a rebuild changes one of them."""
    roots = tuple(
        os.path.dirname(str(module.__file__)) + os.sep for module in (host.package, tvm_ffi)
    )
    files = {vars(module).get("__file__") for module in list(sys.modules.values()) if module}
    found = {file for file in files if isinstance(file, str) and file.startswith(roots)}
    if os.path.exists("/proc/self/maps"):
        with open("/proc/self/maps", encoding="utf-8", errors="replace") as maps:
            mapped = {line.rstrip("\n").split(maxsplit=5)[-1] for line in maps}
        found.update(path for path in mapped if "libtvm" in os.path.basename(path))
    else:
        found.update(str(lib._name) for lib in getattr(tvm.base, "_LOADED_LIBS", {}).values())
    return sorted(found)


def probe_saving() -> None:
    """Serialises and prints a module, which crashes if TVM and tvm-ffi do not match.

    Call it in a process of its own.
    """
    import numpy as np

    functions = {"kernel": host.classes["PrimFunc"]([], host.classes["Evaluate"](0))}
    if relax:
        functions["main"] = relax.Function([], relax.const(np.arange(4, dtype="float32")))
    mod = tvm.IRModule(functions)
    tvm.ir.save_json(mod)
    mod.script(show_meta=True)
