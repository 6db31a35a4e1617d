"""The data that the importer's stages hand to each other."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from goldtest.update.new_file.draft import Draft

SYMBOL_IGNORED = "the test ignores global_symbol, and this case expects that of the input"
TRACE_AS_JSON = "the test also replays the trace as Python, and this case only through JSON"


class Unwritable(Exception):
    """Something of a test has no form in a golden file, for the given reason."""


@dataclass(frozen=True)
class Reason:
    """Why a test or one of its checks is left out. Many share a `text`; `detail` is its own."""

    text: str
    detail: str = ""


@dataclass(frozen=True)
class Recorded:
    """What came of one test, or of a module that could not be collected.

    It `compares` if it passed, applied a pass, and compared something structurally. It `schedules`
    if it passed and called a schedule primitive, by itself or through a pass.
    """

    test: str
    module: str
    drafts: tuple[Draft, ...] = ()
    reasons: tuple[Reason, ...] = ()
    compares: bool = False
    module_comment: str = ""
    schedules: bool = False


@dataclass(frozen=True)
class Collected:
    """The chosen tests, each with the path of its module."""

    modules: Mapping[str, str]


@dataclass(frozen=True)
class Started:
    """What is running now, and so what a crash is blamed on."""

    test: str
    module: str
    activity: Literal["collected", "run", "written down"]
