"""Tells whether the definitions in TVM that a shortcut relies on are ones that it was checked with.

A fingerprint covers one function or class as it is loaded, without blank lines and comment lines.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import importlib
import inspect
import pkgutil
import re
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, ModuleType

ABSENT = "absent"
# Stands for the lines, anywhere in the parsers, that reach into the table of names.
TABLE_USES = "the uses of VarTable's fields"
_TABLE_FIELDS = re.compile(r"name2value|var_table\.frames")
_PARSERS = ("tvm.script.parser", "tvm.tirx.script.parser", "tvm.relax.script.parser")


@functools.cache
def fingerprint(name: str) -> str:
    """Identifies the source of `module:attribute`, or of all classes of `module`."""
    try:
        lines = _table_uses() if name == TABLE_USES else _source(pkgutil.resolve_name(name))
        text = "\n".join(lines)
    except (ImportError, AttributeError):
        return ABSENT
    except (OSError, ValueError):
        return "unreadable"
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _source(definition: object) -> Iterator[str]:
    if isinstance(definition, ModuleType):
        for member in vars(definition).values():
            if inspect.isclass(member) and member.__module__ == definition.__name__:
                yield from _source(member)
    elif inspect.isclass(definition):
        yield " ".join(base.__name__ for base in definition.__mro__)
        for name, member in vars(definition).items():
            if name.startswith("__annotate"):  # Newer Pythons make a function of the annotations.
                continue
            if inspect.isfunction(member) or not name.startswith("__"):
                yield name
                yield from _source(member)
    elif isinstance(definition, staticmethod | classmethod):
        yield from _source(definition.__func__)
    elif inspect.isfunction(definition):
        # The decorator's own source differs from one Python to the next.
        if definition.__globals__ is not vars(contextlib):
            yield from _function_lines(definition.__code__)
        if hasattr(definition, "__wrapped__"):
            yield from _source(definition.__wrapped__)
    else:
        yield repr(definition)


def _function_lines(code: CodeType) -> Iterator[str]:
    """The lines of a function. `inspect.getsource` would take longer than the shortcuts save."""
    lines = _file_lines(code.co_filename)
    margin = None  # That of the `def`, once it has been read.
    for line in lines[code.co_firstlineno - 1 :]:
        text = line.lstrip()
        if not text or text.startswith("#"):
            continue
        indent = len(line) - len(text)
        if margin is not None and indent <= margin and not text.startswith(")"):
            return
        if margin is None and text.startswith("def "):
            margin = indent
        yield line


@functools.cache
def _file_lines(file: str) -> list[str]:
    return Path(file).read_text(encoding="utf-8").split("\n")


def _table_uses() -> Iterator[str]:
    for package in _PARSERS:
        folder = Path(str(importlib.import_module(package).__file__)).parent
        for file in sorted(folder.rglob("*.py")):
            text = file.read_text(encoding="utf-8")
            if _TABLE_FIELDS.search(text):
                yield from filter(_TABLE_FIELDS.search, text.split("\n"))
