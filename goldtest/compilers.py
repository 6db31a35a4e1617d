"""What all callers of a C++ or CUDA compiler need: its command, and whether it has died."""

from __future__ import annotations

import re
import shlex
import shutil

from goldtest.failure import Failure, Kind, Mistake

_COMPLAINT = re.compile(r"error|fatal", re.IGNORECASE)
# How g++, Clang, their linkers and nvcc say that they could not go on, whatever the source is.
_DEATH = re.compile(
    r"signal terminated program|terminated with signal|due to signal|internal compiler error"
    r"|out of memory|memory exhausted|No space left on device"
)


def command(setting: str) -> list[str] | None:
    """The words of a setting such as CXX="g++ -m64". None if its program is not there."""
    if program := shutil.which(setting):
        return [program]
    try:
        name, *flags = shlex.split(setting)
    except ValueError:
        return None
    program = shutil.which(name)
    return [program, *flags] if program else None


def has_died(output: str) -> bool:
    """Whether a compiler that failed with this output has not judged its source."""
    return bool(_DEATH.search(output) or not _COMPLAINT.search(output))


def died(compiler: str, output: str) -> Mistake:
    """The ERROR for a compiler that has died. It says nothing of the code, nor of support."""
    words = output.strip()[-1000:] or "it printed nothing"
    return Mistake(Failure(Kind.INTERNAL, f"the compiler {compiler} died: {words}"))
