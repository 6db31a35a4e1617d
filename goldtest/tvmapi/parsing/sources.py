"""Lets TVM's decorators find the source of TVMScript that is nested in a golden file's Python.

TVM looks a class up by its qualified name, and takes the first in the file. The cases of a
golden file reuse names, so that would silently parse another case's class.
"""

from __future__ import annotations

import ast
import functools
import inspect
import itertools
import linecache
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType, ModuleType
from typing import Any

from goldtest.failure import Verdict
from goldtest.tvmapi.ir.errors import ScriptError, as_script_error

# TVM quotes a faulty line by `splitlines`, which counts more line ends than Python does.
_ODD_BREAKS = re.compile("[\v\f\x1c-\x1e\x85\u2028\u2029]")

_numbers = itertools.count()
_texts: dict[str, str] = {}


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
        yield module
    finally:
        del _texts[module.__name__]
        sys.modules.pop(module.__name__, None)
        linecache.cache.pop(file, None)
        if previous is not None:
            linecache.cache[file] = previous


def is_registered(definition: Any) -> bool:
    """Whether a function or class is from a registered text."""
    return getattr(inspect.unwrap(definition), "__module__", "") in _texts


def run_definition(
    source: str, namespace: dict[str, Any], file: str, line: int, flags: int = 0
) -> Any:
    """What Python makes of one decorated definition, which starts on `line`.

    For a TVM whose decorators must see a real function or class. Raises ScriptError.
    """
    tree = ast.increment_lineno(ast.parse(source), line - 1)
    definition = tree.body[-1]
    if not isinstance(definition, ast.FunctionDef | ast.ClassDef):
        raise SyntaxError("expected a decorated 'def' or 'class'")
    names = dict(namespace)
    with ExitStack() as stack:
        if names.get("__file__") != file or names.get("__name__") not in _texts:
            module = stack.enter_context(registered(file, "\n" * (line - 1) + source))
            names.update(__name__=module.__name__, __file__=file)
        try:
            exec(compile(tree, file, "exec", flags, dont_inherit=True), names)
        except Verdict:
            raise
        except Exception as error:
            raise _placed(error, file, line) from error
    return names[definition.name]


def _placed(error: Exception, file: str, line: int) -> ScriptError:
    """An error at the last line of `file` that it passed through."""
    if isinstance(error, SyntaxError) and error.filename == file:
        return ScriptError(error.msg, file, error.lineno or line, type_name="SyntaxError")
    if found := as_script_error(error):
        return found
    frames = traceback.extract_tb(error.__traceback__)
    lines = [line, *(frame.lineno or line for frame in frames if frame.filename == file)]
    placed = ScriptError(str(error), file, lines[-1], type_name=type(error).__name__)
    placed.original = error
    return placed


@functools.lru_cache(maxsize=4)
def _lines(text: str) -> list[str]:
    return [line.removesuffix("\r") + "\n" for line in text.removeprefix("\ufeff").split("\n")]


@functools.lru_cache(maxsize=4)
def without_odd_breaks(text: str) -> str:
    return _ODD_BREAKS.sub(" ", text)


def source_lines(definition: Any) -> tuple[list[str], int]:
    """`inspect.getsourcelines`, from the registered text if the definition is in one."""
    if not is_registered(definition):
        return inspect.getsourcelines(definition)
    definition = inspect.unwrap(definition)
    lines = _lines(_texts[definition.__module__])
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


def source_text(definition: Any) -> str:
    """`inspect.getsource`, which for a class would parse the whole file, broken cases too."""
    if inspect.ismodule(definition) and definition.__name__ in _texts:
        return without_odd_breaks(_texts[definition.__name__])
    if getattr(definition, "__module__", "") in _texts:
        return "".join(source_lines(definition)[0])
    return inspect.getsource(definition)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")
