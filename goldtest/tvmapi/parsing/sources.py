"""Lets TVM's decorators find the source of TVMScript that is nested in a golden file's Python.

TVM looks a class up by its qualified name, and takes the first in the file. The cases of a
golden file reuse names, so that would silently parse another case's class.

If a TVM lacks what is patched for that, nested TVMScript is refused and the rest still works.
"""

from __future__ import annotations

import functools
import inspect
import itertools
import linecache
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType, ModuleType
from typing import Any

from tvm.script.parser.core import diagnostics, entry, utils

from goldtest.tvmapi import unusable
from goldtest.tvmapi.parsing import scopes
from goldtest.tvmapi.parsing.annotations import SourceAnnotations
from goldtest.tvmapi.patches import Patches, Replacement, overlay
from goldtest.tvmapi.types import ModuleOrFunction

# TVM quotes a faulty line by `splitlines`, which counts more line ends than Python does.
_ODD_BREAKS = re.compile("[\v\f\x1c-\x1e\x85\u2028\u2029]")

_plain_source_lines = getattr(diagnostics, "getsourcelines", inspect.getsourcelines)
_plain_parser: Any = getattr(entry, "Parser", None)
_numbers = itertools.count()
_texts: dict[str, str] = {}
_lookups = 0  # How often TVM has asked `_source_lines` for a registered definition.


@contextmanager
def registered(file: str, text: str) -> Iterator[ModuleType]:
    """An empty module that `inspect` and TVM take for the import of `file` with this text."""
    module = ModuleType(f"_goldtest_case_{next(_numbers)}")
    module.__file__ = file
    previous = linecache.cache.get(file)
    # An entry with no modification time is never reloaded from the disk.
    linecache.cache[file] = (len(text), None, _lines(text), file)
    sys.modules[module.__name__] = module
    _texts[module.__name__] = text
    try:
        with _PATCHES:
            yield module
    finally:
        del _texts[module.__name__]
        sys.modules.pop(module.__name__, None)
        linecache.cache.pop(file, None)
        if previous is not None:
            linecache.cache[file] = previous


class _Located(str):
    """TVMScript that knows where in a file it stands."""

    file: str
    line: int
    namespace: dict[str, object]
    is_placed = False


def parse_at(
    source: str, file: str, line: int, namespace: dict[str, Any], **options: Any
) -> ModuleOrFunction:
    """Parses TVMScript, with errors and spans that name its place in the file."""
    located = _Located(source)
    located.file, located.line = file, line
    located.namespace = namespace
    with _PATCHES:
        parsed = entry.parse(located, namespace, **options)
    if not located.is_placed:
        # Then nothing would check where TVM finds nested TVMScript.
        raise unusable.UnusableTvm(unusable.lacking(f"{entry.__name__}.Source is not used"))
    return parsed


def _placed_source(program: Any) -> Any:
    """TVM's Source of a program, with the file and line of a `_Located` one."""
    is_nested = getattr(inspect.unwrap(program), "__module__", "") in _texts
    if is_nested and (missing := missing_for_nested()):
        raise _nested_refusal(f"it has no {missing[0]}")
    lookups = _lookups
    source = diagnostics.Source(program)
    if is_nested and _lookups == lookups:
        raise _nested_refusal(f"{diagnostics.__name__}.getsourcelines is not used")
    if isinstance(program, _Located):
        program.is_placed = True
        source.source_name, source.start_line = program.file, program.line
        source.goldtest_annotations = SourceAnnotations(program, program.namespace)
        source.full_source = "\n" * (program.line - 1) + _ODD_BREAKS.sub(" ", program)
    if source.source_name and not source.source_name.isascii():  # TVM takes only valid UTF-8.
        source.source_name = os.fsencode(source.source_name).decode(errors="replace")
    return source


def _nested_refusal(what: str) -> unusable.UnusableTvm:
    advice = "TVMScript inside Python cannot be read safely; define it at the top level of the case"
    return unusable.UnusableTvm(f"{unusable.lacking(what)}. So {advice}")


def _parser(source: Any, annotations: object, *args: object, **options: object) -> Any:
    annotations = getattr(source, "goldtest_annotations", annotations)
    return _plain_parser(source, annotations, *args, **options)


@functools.lru_cache(maxsize=4)
def _lines(text: str) -> list[str]:
    return [line.removesuffix("\r") + "\n" for line in text.removeprefix("\ufeff").split("\n")]


@functools.lru_cache(maxsize=4)
def _without_odd_breaks(text: str) -> str:
    return _ODD_BREAKS.sub(" ", text)


def _source_lines(definition: Any) -> tuple[list[str], int]:
    """`inspect.getsourcelines`, from the registered text if the definition is in one."""
    global _lookups
    definition = inspect.unwrap(definition)
    text = _texts.get(getattr(definition, "__module__", ""))
    if text is None:
        found: tuple[list[str], int] = _plain_source_lines(definition)
        return found
    _lookups += 1
    lines = _lines(text)
    if inspect.isclass(definition):
        start = _class_start(definition, lines)
    else:
        start = definition.__code__.co_firstlineno - 1
    block = inspect.getblock(lines[start:])
    # TVM dedents by cutting columns off, which would turn the rest of a comment into code.
    margin = _indent(block[0])
    block = ["\n" if _is_comment(line) and _indent(line) < margin else line for line in block]
    return block, start + 1


def _class_start(cls: type, lines: list[str]) -> int:
    """The index of a class's own `class` line: above its methods, or where it is being made."""
    header = re.compile(rf"\s*class\s+{re.escape(cls.__name__)}\b")
    for member in vars(cls).values():
        if inspect.isfunction(member) and member.__qualname__.startswith(cls.__qualname__ + "."):
            first = member.__code__.co_firstlineno - 1
            for index in range(first, -1, -1):
                if header.match(lines[index]) and _indent(lines[index]) < _indent(lines[first]):
                    return index
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__") != cls.__module__:
        frame = frame.f_back
    if frame is not None and lines[frame.f_lineno - 1].lstrip().startswith(("@", "class")):
        for index in range(frame.f_lineno - 1, len(lines)):
            if header.match(lines[index]):
                return index
    raise OSError(f"cannot tell which 'class {cls.__name__}' is meant: decorate it directly")


def _source(definition: Any) -> str:
    """`inspect.getsource`, which for a class would parse the whole file, broken cases too."""
    if inspect.ismodule(definition) and definition.__name__ in _texts:
        return _without_odd_breaks(_texts[definition.__name__])
    if getattr(definition, "__module__", "") in _texts:
        return "".join(_source_lines(definition)[0])
    return inspect.getsource(definition)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


@functools.cache
def _patches_for_nested() -> list[Replacement]:
    ours = overlay(inspect, getsource=_source)
    return [
        (diagnostics, "getsourcelines", _source_lines),
        (diagnostics, "inspect", ours),
        (utils, "inspect", ours),
        (utils, "inspect_function_capture", scopes.visible_names),
    ]


def missing_for_nested() -> list[str]:
    """What this TVM lacks of the names that are patched for nested TVMScript."""
    patches = _patches_for_nested()
    return [f"{owner.__name__}.{name}" for owner, name, _ in patches if name not in vars(owner)]


@functools.cache
def _replacements() -> list[Replacement]:
    if "Source" not in vars(entry):
        raise unusable.UnusableTvm(unusable.lacking(f"it has no {entry.__name__}.Source"))
    # Without the last, a shape such as `cfg["n"]` gets the parser's own error.
    wanted = [*_patches_for_nested(), (entry, "Source", _placed_source), (entry, "Parser", _parser)]
    return [(owner, name, value) for owner, name, value in wanted if name in vars(owner)]


_PATCHES = Patches(_replacements)
