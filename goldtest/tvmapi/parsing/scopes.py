"""Gives TVMScript that is nested in a function the values that Python would.

TVM gives a definition its globals and its closure. A name that only an annotation reads is in no
closure, so a global of that name, such as a PARAM, would silently hide the function's argument.
"""

from __future__ import annotations

import inspect
import sys
from types import CodeType, FrameType
from typing import Any

from tvm.script.parser.core import utils

_plain_capture: Any = getattr(utils, "inspect_function_capture", None)


def visible_names(function: Any) -> dict[str, Any]:
    """TVM's capture, with the variables of the running functions around `function` on top."""
    names: dict[str, Any] = _plain_capture(function)
    code = function.__code__
    if "<locals>" not in function.__qualname__:
        return names
    hidden = set(names).difference(code.co_freevars)
    found: dict[str, Any] = {}
    frame: FrameType | None = sys._getframe()
    while hidden and frame is not None:
        is_function = frame.f_code.co_flags & inspect.CO_OPTIMIZED
        if is_function and frame.f_globals is function.__globals__ and _holds(frame.f_code, code):
            found = {k: v for k, v in frame.f_locals.items() if k in hidden} | found
        frame = frame.f_back
    return names | found


def _holds(outer: CodeType, inner: CodeType) -> bool:
    nested = (constant for constant in outer.co_consts if isinstance(constant, CodeType))
    return any(code is inner or _holds(code, inner) for code in nested)
