"""How a golden file names the modules, functions and classes of installed packages."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Collection
from typing import Any

from goldtest.tvmapi.parsing import parse
from goldtest.tvmapi.recording.frames import is_library


def importable(value: Any) -> str | None:
    """The shortest dotted path of something that is no part of the tests."""
    if inspect.ismodule(value):
        return value.__name__ if _is_installed(value) else None
    if not (inspect.isroutine(value) or inspect.isclass(value)):
        return None
    parts = (getattr(value, "__module__", None) or "").split(".")
    name = getattr(value, "__name__", "")
    for length in range(1, len(parts) + 1):
        home = sys.modules.get(".".join(parts[:length]))
        found = vars(home).get(name) if home and _is_installed(home) else None
        # The recorder's wrapper stands in for a factory.
        if found is value or getattr(found, "__wrapped__", None) is value:
            return ".".join([*parts[:length], name])
    return None


def static_method(value: Any) -> tuple[Any, str] | None:
    """The importable class that has this function, and its name there."""
    owner, _, name = getattr(value, "__qualname__", "").rpartition(".")
    found = getattr(sys.modules.get(getattr(value, "__module__", "")), owner, None)
    return (found, name) if importable(found) and getattr(found, name, None) is value else None


def _is_installed(module: Any) -> bool:
    file = getattr(module, "__file__", None)
    return is_library(file) if file else not hasattr(module, "__path__")


def without_import(path: str, preloaded: Collection[str]) -> str | None:
    """A path that starts from a name which every golden file has, if there is one."""
    home, _, name = path.rpartition(".")
    if home == "builtins":
        return name
    roots = {v.__name__: k for k, v in parse.default_names().items() if inspect.ismodule(v)}
    # Further down, a package's attribute may hide its module of the same name.
    for root in sorted(roots, key=len, reverse=True):
        if f"{home}.".startswith(f"{root}.") and home in preloaded:
            short = roots[root] + path.removeprefix(root)
            try:
                eval(short, parse.default_names())
            except AttributeError:
                continue
            return short
    return None


def import_line(path: str, name: str) -> str:
    """The statement that imports a dotted path under `name`."""
    home, _, last = path.rpartition(".")
    alias = "" if last == name else f" as {name}"
    return f"from {home} import {last}{alias}\n" if home else f"import {last}{alias}\n"
