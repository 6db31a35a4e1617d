"""The text of an error that TVM raises."""

from __future__ import annotations

import re
import traceback
from collections.abc import Sequence

_IR_START = re.compile(
    r"# (from \S+ )?import |from __future__ "
    r"|@(I\.ir_module|T\.prim_func|[RT]\.function|T\.ir_module)"
)
_INSIDE_IR = re.compile(r"\s|$|[#@^]|(class|def) \w+[(:\[]|\w+ = (TypeVar|T\.\w+)\(")
_NOISE = re.compile(r"\n# Metadata omitted\. Use show_meta=True .*? to show it\.")
_ABOUT_IR = re.compile(
    r"The IR with diagnostic is:|Location \(TVMScript\):|Access path: |Note: The underlined object "
)
_WRONG_ARGUMENTS = re.compile(
    r"Mismatched (type on|number of)|\S+\(\) (takes|missing|got an unexpected|got multiple) "
)
_BACKTRACE = re.compile(
    r"^(?:Stack trace:|Traceback \(most recent call last\):)\n(?: .*\n?)*", re.M
)


_DIAGNOSTIC = re.compile(
    r"error: (?P<message>.*?)\n --> (?P<file>[^\n]*):(?P<line>\d+):(?P<column>\d+)\n(?P<quote>.*)",
    re.DOTALL,
)
_QUOTED_LINE = re.compile(r"\|  (?P<text>.*)\n *\|  *(?P<carets>\^+)")


class ScriptError(Exception):
    """TVMScript that does not parse. The place counts from 1, in the golden file."""

    def __init__(
        self,
        message: str,
        file: str,
        line: int,
        column: int = 1,
        width: int = 0,
        type_name: str = "DiagnosticError",
    ) -> None:
        super().__init__(message, file, line, column, width, type_name)
        self.message = message
        self.file = file
        self.line = line
        self.column = column
        self.width = width
        self.type_name = type_name
        #: What Python raised, if this TVM's decorators run the definition as Python.
        self.original: BaseException | None = None

    def __str__(self) -> str:
        return self.message


def unwrapped(error: BaseException) -> BaseException:
    """The exception of Python's that a ScriptError stands for, if any; else the error itself."""
    return (error.original or error) if isinstance(error, ScriptError) else error


def as_script_error(error: BaseException) -> ScriptError | None:
    """The message and the place of an error of TVM's parser; None for any other error."""
    if isinstance(error, ScriptError):
        return error
    found = _DIAGNOSTIC.match(str(error)) if type(error).__name__ == "DiagnosticError" else None
    if found is None:
        return None
    column, width = int(found["column"]), 0
    if quoted := _QUOTED_LINE.search(found["quote"]):
        # TVM counts bytes, as Python's `ast` does.
        text, start = quoted["text"].encode(), column - 1
        end = start + len(quoted["carets"])
        end = len(text) if end >= len(quoted["text"]) else end
        width = len(text[start:end].decode(errors="ignore"))
        column = len(text[:start].decode(errors="ignore")) + 1
    return ScriptError(found["message"].strip(), found["file"], int(found["line"]), column, width)


def describe_error(error: BaseException) -> str:
    """`TypeName: message`, less backtraces and printed IR, in which any pattern might match."""
    if parsing := as_script_error(error):
        return f"{parsing.type_name}: {parsing.message}"
    name = type(error).__name__
    text = message(error).removeprefix(f"{name}: ")
    return f"{name}: {text}" if text else name


def message(error: BaseException) -> str:
    """An error's text without backtraces and printed IR."""
    kept = []
    in_ir = False
    for line in _NOISE.sub("", _BACKTRACE.sub("", str(error))).split("\n"):
        if in_ir and (_INSIDE_IR.match(line) or _IR_START.match(line)):
            continue
        start = _IR_START.search(line)
        in_ir = start is not None
        prose = line[: start.start()] if start else line
        if prose.strip() and not _ABOUT_IR.match(prose):
            kept.append(prose.rstrip())
    return "\n".join(kept)


def is_wrong_call(error: BaseException) -> bool:
    """Whether a function was refused its arguments before it ran."""
    if not isinstance(error, TypeError):
        return False
    frames = traceback.extract_tb(error.__traceback__)
    in_wrapper = bool(frames) and frames[-1].filename.endswith(("inspect.py", "_type_checker.py"))
    return in_wrapper or bool(_WRONG_ARGUMENTS.match(str(error)))


def failed_lookup(error: BaseException, frames: Sequence[traceback.FrameSummary]) -> int | None:
    """The index of the frame that asked for a function or an attribute that is not there."""
    if isinstance(error, AttributeError):
        names = [frame.name for frame in frames]
        if "__getattr__" in names[1:]:
            return names.index("__getattr__", 1) - 1
    if "Cannot find global var" in str(error):
        for index in range(len(frames) - 1, 0, -1):
            if frames[index].name == "__getitem__" and frames[index].filename.endswith("module.py"):
                return index - 1
    return None
