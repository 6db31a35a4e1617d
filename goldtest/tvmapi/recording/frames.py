"""Tells the tests' own running code from that of libraries."""

from __future__ import annotations

import glob
import os
import sys
import sysconfig
from collections.abc import Iterator
from types import FrameType

import tvm
import tvm_ffi

from goldtest.tvmapi.passes.context import Settings
from goldtest.tvmapi.recording.trace import Caller

_PACKAGES = tuple(
    os.path.join(folder, "")
    for folder in (
        os.path.dirname(tvm.__file__),
        os.path.dirname(tvm_ffi.__file__),
        os.path.dirname(os.path.dirname(__file__)),
        # Packages may be installed anywhere, as by `pip install --target`.
        *(entry for entry in sys.path if entry and glob.glob("*.dist-info", root_dir=entry)),
        *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    )
)


def is_library(file: str) -> bool:
    """Whether a file belongs to Python or an installed package, and not to the tests."""
    return file.startswith((*_PACKAGES, "<frozen")) or f"{os.sep}site-packages{os.sep}" in file


def own_frames() -> Iterator[FrameType]:
    """The running code of the tests themselves, innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        if not is_library(frame.f_code.co_filename):
            yield frame
        frame = frame.f_back


def caller_of(frame: FrameType) -> Caller:
    """The line that a frame is running, and the names that it sees now."""
    return Caller((frame.f_code.co_filename, frame.f_lineno), {**frame.f_globals, **frame.f_locals})


def current_settings() -> Settings:
    """The PassContext under which the test is running."""
    current = tvm.transform.PassContext.current()
    return Settings(
        opt_level=int(current.opt_level),
        required_pass=tuple(map(str, current.required_pass)),
        disabled_pass=tuple(map(str, current.disabled_pass)),
        instruments=tuple(current.instruments),
        config={str(key): value for key, value in current.config.items()},
    )
