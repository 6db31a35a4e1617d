"""Small questions about modules and functions, and about the errors that TVM raises."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any

import tvm
import tvm_ffi
from tvm import relax, s_tir, tirx

from goldtest.tvmapi.script import as_script_error

_PREAMBLE = re.compile(r"\A(?:(?:# )?(?:from \S+ )?import .*\n|\n)+")
_UNDEFINED = re.compile(r"undefined variable|Var \S+ is not defined")
_IR_START = re.compile(
    r"# (from \S+ )?import |from __future__ |@(I\.ir_module|T\.prim_func|R\.function)"
)
_INSIDE_IR = re.compile(r"\s|$|[#@^]|(class|def) \w+[(:\[]|\w+ = (TypeVar|T\.\w+)\(")
_ABOUT_IR = re.compile(r"The IR with diagnostic is:|Access path: |Note: The underlined object ")
_BACKTRACE = re.compile(
    r"^(?:Stack trace:|Traceback \(most recent call last\):)\n(?: .*\n?)*", re.M
)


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


def ill_formed(mod: Any, free_vars: bool = False) -> str | None:
    """Why a module is not well-formed; None if it is."""
    for check, subject in _checks(mod, free_vars):
        try:
            check(subject)
        except Exception as error:
            reason = _message(error).removeprefix("ValueError: ")
            if not (free_vars and _UNDEFINED.search(reason)):
                return reason
    return None


def _checks(mod: Any, each_function: bool) -> Iterator[tuple[Callable[[Any], object], Any]]:
    # 0.27 moved the verifier that knows blocks to s_tir.
    verify = getattr(s_tir.analysis, "verify_well_formed", tirx.analysis.verify_well_formed)
    yield relax.analysis.well_formed, mod
    yield verify, mod
    for function in mod.functions.values():
        if isinstance(function, tirx.PrimFunc):
            # A verifier stops at its first finding, so a tolerated one would hide the others.
            if each_function:
                yield verify, function
            if not function.attrs.get("s_tir", False):
                yield tirx.analysis.verify_tirx_well_formed, function


def fingerprint(mod: Any) -> int:
    """A number that changes when anything in the module does, tensor contents too."""
    return int(tvm_ffi.structural_hash(mod))


def print_module(mod: Any, **options: Any) -> str:
    """TVMScript without the import comments. The options are those of TVM's printer."""
    # From Python 3.12 on, TVM would print `def main[n](...)`.
    text = mod.script(extra_config={"script.use_pep695": False}, **options)
    return _PREAMBLE.sub("", text).rstrip("\n") + "\n"


def describe_error(error: BaseException) -> str:
    """`TypeName: message`, less backtraces and printed IR, in which any pattern might match."""
    if parsing := as_script_error(error):
        return f"{parsing.type_name}: {parsing.message}"
    name = type(error).__name__
    message = _message(error).removeprefix(f"{name}: ")
    return f"{name}: {message}" if message else name


def _message(error: BaseException) -> str:
    kept = []
    in_ir = False
    for line in _BACKTRACE.sub("", str(error)).split("\n"):
        if in_ir and (_INSIDE_IR.match(line) or _IR_START.match(line)):
            continue
        start = _IR_START.search(line)
        in_ir = start is not None
        prose = line[: start.start()] if start else line
        if prose.strip() and not _ABOUT_IR.match(prose):
            kept.append(prose.rstrip())
    return "\n".join(kept)
