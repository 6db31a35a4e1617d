"""Makes the record of a call that has changed a module."""

from __future__ import annotations

import os
import sys
import sysconfig
from contextlib import suppress
from dataclasses import replace
from types import FrameType

from goldtest.process.spool import Spool
from goldtest.tvmapi.types import Module
from goldtest.tvmapi.watching import saving
from goldtest.tvmapi.watching.records import CALLS, RecordedCall
from goldtest.tvms import PACKAGES

_LIBRARIES = (
    os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep,
    *(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib")),
    "<",
    "python/tvm_ffi/",
)


class Journal:
    """Writes records to a spool."""

    def __init__(self, spool: Spool) -> None:
        self.spool = spool
        self._saver = saving.ModuleSaver(spool)
        # The milestones that a saved module has been through, if there are any.
        self._passed: dict[str, frozenset[str]] = {}

    def with_modules(self, call: RecordedCall, before: Module, after: Module) -> RecordedCall:
        """The call with its modules saved, or with the reason why they are not."""
        package = sys.modules[type(before).__module__.partition(".")[0]]
        call = replace(call, tvm=os.path.dirname(package.__file__ or ""))
        try:
            call = replace(call, before=self._saver.save(before), after=self._saver.save(after))
        except OSError as error:
            return replace(call, obstacle=f"the module cannot be stored: {error.strerror}")
        except Exception as error:
            reason = str(error).partition("\n")[0]
            return replace(call, obstacle=f"TVM cannot serialise the module: {reason}")
        if earlier := self._passed.get(call.before, frozenset()):
            self._passed[call.after] = earlier
        return replace(call, earlier=earlier)

    def note_milestone(self, name: str, output: Module) -> None:
        """Notes that a module has been through such a pass, which need not have changed it."""
        with suppress(Exception):  # The next call's record says why it cannot be saved.
            digest = self._saver.save(output)
            self._passed[digest] = self._passed.get(digest, frozenset()) | {name}

    def write(self, call: RecordedCall) -> None:
        """Sends a call to be judged."""
        try:
            if call.after:
                saving.note_origin(self.spool, call.after, call.before)
            self.spool.log(CALLS).append(call)
        except OSError as error:
            print(f"goldtest: a call of {call.name} is not recorded: {error}", file=sys.stderr)


def is_tvms(module_name: str) -> bool:
    """Whether a Python module belongs to a TVM."""
    return module_name.partition(".")[0] in PACKAGES.values()


def program_place() -> str:
    """The innermost running line that is the program's own, and no library's."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        file = frame.f_code.co_filename
        if not file.startswith(_LIBRARIES) and not is_tvms(frame.f_globals.get("__name__", "")):
            return f"{file}:{frame.f_lineno}"
        frame = frame.f_back
    return ""
