"""From the text of a golden file to IR: the names it sees, and TVM's parser."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from goldtest import stored
from goldtest.failure import Unsupported
from goldtest.numeric import digests
from goldtest.tvmapi.host import host, host_script, tvm
from goldtest.tvmapi.ir.errors import ScriptError, as_script_error
from goldtest.tvmapi.parsing import sources
from goldtest.tvmapi.types import ModuleOrFunction
from goldtest.tvmapi.unusable import UnusableTvm


def default_names() -> dict[str, Any]:
    """What a golden file sees without importing it."""
    return {
        **host.file_names,
        "np": np,
        "Target": tvm.target.Target,
        "TypeVar": TypeVar,
        "digest": digests.placeholder,
    }


@contextmanager
def python_module(file: str, text: str) -> Iterator[dict[str, Any]]:
    """A fresh namespace in which code compiled from `text` behaves as if `file` were imported."""
    with sources.registered(file, text) as module, host_script().parsing():
        namespace = vars(module)
        namespace.update(default_names())
        namespace["stored"] = functools.partial(stored.load, Path(file).resolve().parent)
        yield namespace


def parse_definition(
    source: str, namespace: dict[str, Any], file: str, line: int, check_well_formed: bool = False
) -> ModuleOrFunction:
    """Parses one decorated top-level definition, which starts on `line`. Raises ScriptError."""
    try:
        with host_script().parsing():
            return host_script().parse(source, namespace, file, line, check_well_formed)
    except (UnusableTvm, Unsupported):
        raise
    except SyntaxError as error:
        place = line + (error.lineno or 1) - 1, error.offset or 1
        raise ScriptError(error.msg, file, *place, type_name=type(error).__name__) from error
    except Exception as error:
        found = as_script_error(error)
        if found is None:
            found = ScriptError(str(error), file, line, type_name=type(error).__name__)
        raise found from error


def notes() -> list[str]:
    """What goldtest cannot do with this TVM's parser."""
    return host_script().notes()
