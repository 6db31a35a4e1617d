"""One message for a TVM that goldtest cannot use. This module does not import TVM."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from goldtest import tvm_choice
from goldtest.tvms import PACKAGES, RELEASES

_HERE = os.path.dirname(__file__) + os.sep


class UnusableTvm(Exception):
    """This TVM lacks something that goldtest needs. The message is complete."""


def lacking(what: str) -> str:
    """The message for a loaded TVM in which `what` is the matter."""
    name = tvm_choice.chosen()
    tvm = sys.modules[PACKAGES[name]]
    version = getattr(tvm, "__version__", "of unknown version")
    folder = os.path.dirname(tvm.__file__ or "")
    return f"TVM {version} in {folder} differs from {RELEASES[name]}, which goldtest knows: {what}"


def arose_on_import(error: Exception) -> bool:
    """Whether an error came from importing TVM, or a module of goldtest's that adapts it."""
    frames = traceback.extract_tb(error.__traceback__)
    return any(frame.name == "<module>" and frame.filename.startswith(_HERE) for frame in frames)


def explain(error: Exception) -> str:
    """The message for an error that was raised while TVM was loaded or first used."""
    if isinstance(error, UnusableTvm):
        return str(error)
    last = traceback.extract_tb(error.__traceback__)[-1]
    cause = f"{type(error).__name__}: {error} (at {last.filename}:{last.lineno})"
    is_imported = PACKAGES[tvm_choice.chosen()] in sys.modules
    return lacking(cause) if is_imported else f"TVM cannot be imported: {cause}"


@contextmanager
def explained() -> Iterator[None]:
    """Ends the process with one message, in place of a traceback, if the block raises."""
    try:
        yield
    except Exception as error:
        sys.exit(explain(error))
