"""Runs the audited program in a process of its own, as Python would, with the hooks in place."""

from __future__ import annotations

import builtins
import os
import runpy
import sys
from collections.abc import Sequence
from importlib.machinery import SourceFileLoader
from types import ModuleType, TracebackType

from goldtest.process.spool import Spool
from goldtest.tvmapi.watching import imports

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
# The program's own folders must not hide goldtest, and goldtest's must not stay on its path.
_BOOT = (
    "import sys; own = sys.path[:]; sys.path[:] = [*filter(None, own), sys.argv.pop(1)];"
    "from goldtest.audit.program import main; sys.path[:] = own; main()"
)
_OUR_FILES = (_PACKAGE + os.sep, "<frozen runpy>", runpy.__file__)


def command(spool: Spool, arguments: Sequence[str]) -> list[str]:
    """The command that runs `python ARGUMENTS...`: a file or `-m MODULE`, and what it takes."""
    return [sys.executable, "-c", _BOOT, os.path.dirname(_PACKAGE), spool.folder, *arguments]


def main() -> None:
    folder, *arguments = sys.argv[1:]
    imports.watch(Spool(folder))
    try:
        if arguments[0] == "-m":
            _run_module(arguments[1], arguments[2:])
        else:
            _run_file(arguments[0], arguments[1:])
    except Exception as error:
        error.__traceback__ = _without_our_frames(error.__traceback__)
        sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(1)


def _run_module(name: str, arguments: Sequence[str]) -> None:
    sys.argv[:] = ["-m", *arguments]
    _search_first(os.getcwd())
    runpy.run_module(name, run_name="__main__", alter_sys=True)


def _run_file(path: str, arguments: Sequence[str]) -> None:
    """Unlike `runpy.run_path`, this leaves the module in place for threads and exit handlers."""
    sys.argv[:] = [path, *arguments]
    _search_first(os.path.dirname(os.path.realpath(path)))
    file = os.path.abspath(path)
    loader = SourceFileLoader("__main__", file)
    module = sys.modules["__main__"] = ModuleType("__main__")
    vars(module).update(__file__=file, __loader__=loader, __cached__=None, __builtins__=builtins)
    exec(compile(loader.get_data(file), file, "exec", dont_inherit=True), vars(module))


def _search_first(folder: str) -> None:
    """Puts a folder where `-c` has put the working one, unless Python is told to add none."""
    if sys.path[0] == "":
        sys.path[0] = folder


def _without_our_frames(traceback: TracebackType | None) -> TracebackType | None:
    kept = []
    while traceback is not None:
        if not traceback.tb_frame.f_code.co_filename.startswith(_OUR_FILES):
            kept.append(traceback)
        traceback = traceback.tb_next
    for each in reversed(kept):
        traceback = TracebackType(traceback, each.tb_frame, each.tb_lasti, each.tb_lineno)
    return traceback
