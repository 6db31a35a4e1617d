"""Reads the stack without `inspect`, which searches all loaded modules for each frame."""

from __future__ import annotations

import importlib
import inspect
import linecache
import sys
from types import FrameType

from goldtest.tvmapi.patches import Replacement, overlay

_READERS = (
    "tvm.script.parser.core.parser",
    "tvm.script.parser.ir.entry",
    "tvm.tirx.script.parser.entry",
    "tvm.relax.script.parser.entry",
)


def replacements() -> list[Replacement]:
    quick = overlay(inspect, stack=_stack, getouterframes=_outer_frames)
    return [(importlib.import_module(name), "inspect", quick) for name in _READERS]


class _FrameInfo:
    """Acts as `inspect.FrameInfo`, but looks at the source only when it is asked to."""

    __slots__ = ("frame", "lineno")

    def __init__(self, frame: FrameType) -> None:
        self.frame = frame
        self.lineno = frame.f_lineno

    @property
    def code_context(self) -> list[str] | None:
        line = linecache.getline(self.frame.f_code.co_filename, self.lineno, self.frame.f_globals)
        return [line] if line else None

    def __getattr__(self, name: str) -> object:
        return getattr(inspect.getframeinfo(self.frame), name)

    def __getitem__(self, index: int | slice) -> object:
        found = inspect.getframeinfo(self.frame)
        fields = (self.frame, found.filename, self.lineno, found.function, self.code_context)
        return (*fields, found.index)[index]


def _outer_frames(frame: FrameType | None, context: int = 1) -> list[object]:
    if context != 1:
        return list(inspect.getouterframes(frame, context))
    found: list[object] = []
    while frame is not None:
        found.append(_FrameInfo(frame))
        frame = frame.f_back
    return found


def _stack(context: int = 1) -> list[object]:
    return _outer_frames(sys._getframe(1), context)
