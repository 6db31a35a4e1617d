"""Hints for code that was written for an older TVM, where the error does not name the cause."""

from __future__ import annotations

import re

_NEEDS_S_TIR = re.compile(
    r"only for s_tir PrimFuncs|verifier does not support statement s_tir\."
    r"|\bs_tir\b(?!\.).* is false|SBlock\w* is not allowed in tirx"
)
_S_TIR_DIFFERS = re.compile(r"^([-+]) *@T\.prim_func(?!.*s_tir=True)", re.M)
_NOT_ALLOCATED = re.compile(
    r"is an output block|not allocated by a block|multiple nested definitions"
    r"|^\+.*T\.sblock_alloc_buffer\(",
    re.M,
)
_STRUCT_INFO = re.compile(r"'(?:[\w.]+\.)?(\w*)StructInfo'|Undefined variable: (\w*)StructInfo")
_KEYWORDS = {"out_sinfo": "out_ty", "sinfo_args": "ty_args", "ret_struct_info": "ret_ty"}


def hint_for(failure: str, code: str) -> str:
    """What to write instead, if a failure's text follows from an old spelling in the code."""
    if found := _STRUCT_INFO.search(failure):
        kind = found[1] or found[2] or ""
        new = "tvm.ir.PrimType" if kind == "Prim" else f"relax.{kind}Type"
        return f"struct info is now called a type: write `{new}` for `{kind}StructInfo`"
    if "attribute 'struct_info'" in failure:
        return "struct info is now called a type: write `.ty` for `.struct_info`"
    for old, new in _KEYWORDS.items():
        # R.call_packed takes any keyword for an attribute, and the call is then ill-formed.
        if re.search(rf"\b{old} *=", code) and (old in failure or "well-formed" in failure):
            return f"`{old}=` is an old spelling: write `{new}=`"
    if _NEEDS_S_TIR.search(failure):
        return "a function with blocks needs `@T.prim_func(s_tir=True)`"
    if len(set(_S_TIR_DIFFERS.findall(failure))) == 1 and _has_bare_prim_func(code):
        if re.search(r"^[-+] *@T\.prim_func\(.*s_tir=True", failure, re.M):
            return "only one side has `@T.prim_func(s_tir=True)`; is `s_tir=True` missing?"
    if "T.alloc_buffer(" in code and "T.sblock(" in code and _NOT_ALLOCATED.search(failure):
        return (
            "`T.alloc_buffer` is now a plain statement, which schedules do not see: "
            "for a block's buffer, write `T.sblock_alloc_buffer`"
        )
    return ""


def _has_bare_prim_func(code: str) -> bool:
    return bool(re.search(r"@T\.prim_func(?!.*s_tir)", code))
