"""Evaluates the Python in directives, and explains the exceptions of a golden file's code."""

from __future__ import annotations

import functools
import linecache
import os
import re
import sysconfig
import traceback
from types import CodeType
from typing import Any

from goldtest.case import imports
from goldtest.failure import Block, Failure, Kind, Mistake, Span, Verdict, suggest
from goldtest.syntax import nodes
from goldtest.tvmapi import install
from goldtest.tvmapi.ir import errors

DIRECTIVE_FILE = "<directive>"


@functools.lru_cache(maxsize=1024)
def _compiled(text: str) -> CodeType:
    return compile(text, DIRECTIVE_FILE, "eval", dont_inherit=True)


def run(value: nodes.Value, namespace: dict[str, Any]) -> Any:
    """Evaluates a directive's Python expression, and raises what that raises."""
    return eval(_compiled(value.text), namespace)


def evaluate(value: nodes.Value, namespace: dict[str, Any]) -> Any:
    """Evaluates a directive's Python expression. Raises Mistake."""
    try:
        return run(value, namespace)
    except BaseException as error:  # sys.exit() and pytest.fail() raise no Exception.
        raise as_mistake(error, value.span, namespace) from error


def call_arguments(
    arguments: tuple[nodes.Argument, ...] | None, namespace: dict[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """Evaluates a call's positional and keyword arguments."""
    positional = [evaluate(a.value, namespace) for a in arguments or () if a.key is None]
    return positional, {a.key.text: evaluate(a.value, namespace) for a in arguments or () if a.key}


def as_mistake(error: BaseException, span: Span, namespace: dict[str, Any]) -> Mistake:
    """An error that the test's own code raised, as a Mistake at its place."""
    return Mistake(explain(Kind.MISTAKE, "", error, span, namespace))


def explain(
    kind: Kind,
    lead: str,
    error: BaseException,
    span: Span,
    namespace: dict[str, Any],
) -> Failure:
    """An exception as a failure at `span`, with the lines of the user's code that led to it."""
    if isinstance(error, KeyboardInterrupt | Verdict):
        raise error
    is_in_script = isinstance(error, errors.ScriptError)
    error = errors.unwrapped(error)
    if parsing := errors.as_script_error(error):
        line = linecache.getline(parsing.file, parsing.line).rstrip("\n")
        place = Span(parsing.file, parsing.line, parsing.column, parsing.width, line)
        hint = install.renaming_hint(parsing.message)
        return Failure(
            kind,
            f"{lead}TVMScript: {parsing.message}",
            place,
            hint=hint,
        )
    message = errors.describe_error(error)
    hint = install.renaming_hint(message)
    missing = getattr(error, "name", None)
    if not hint and isinstance(error, NameError) and missing:
        hint = suggest(missing, (name for name in namespace if not name.startswith("__")))
    elif not hint and isinstance(error, AttributeError) and missing:
        hint = suggest(missing, (name for name in dir(error.obj) if not name.startswith("_")))
    stack = traceback.extract_tb(error.__traceback__)
    frames = [f for f in stack if _is_users(f.filename, span)]
    shown = [f for f in stack if f in frames or _is_third_party(f.filename)]
    blocks: tuple[Block, ...] = ()
    if is_in_script:  # The definition's own frames only lead to the line at fault.
        frames = frames[-1:]
    if len(frames) == 1 and kind is Kind.MISTAKE and frames[0].filename == span.file:
        line = linecache.getline(span.file, frames[0].lineno or 1).rstrip("\n")
        indent = len(line) - len(line.lstrip())
        span = Span(span.file, frames[0].lineno or 1, indent + 1, len(line) - indent, line)
        frames = []
    if frames or any(not _is_users(f.filename, span) for f in shown):
        lines = (f"{f.filename}:{f.lineno}: in {f.name}\n    {f.line}" for f in shown[-8:])
        blocks = (Block("raised from", "\n".join(lines), "source"),)
    return Failure(kind, lead + message, span, blocks, hint, error=message)


def is_own_error(error: BaseException, span: Span) -> bool:
    """Whether an exception shows that the test's own Python is wrong, not the code under test."""
    error = errors.unwrapped(error)
    if isinstance(error, NameError | ImportError | SyntaxError | SystemExit):
        return True
    if parsing := errors.as_script_error(error):
        return parsing.type_name != "DiagnosticError"
    if errors.is_wrong_call(error):
        return True
    frames = traceback.extract_tb(error.__traceback__)
    if not frames:
        return False
    own = [f.filename == DIRECTIVE_FILE or _is_users(f.filename, span) for f in frames]
    if (at := errors.failed_lookup(error, frames)) is not None:
        return own[at]
    on_purpose = re.search(r"\braise\b", frames[-1].line or "")
    # On its way out of a callback through C++, a NameError or the like becomes a RuntimeError.
    kinds = AttributeError | TypeError | LookupError | RuntimeError
    return (own[-1] or len(own) == 1) and not on_purpose and isinstance(error, kinds)


def is_accident(error: BaseException, span: Span) -> bool:
    """Whether the file's own Python raised an exception with no `raise` or `assert`."""
    frames = traceback.extract_tb(error.__traceback__)
    if not frames or errors.as_script_error(error):
        return False
    last = frames[-1]
    is_own = last.filename == DIRECTIVE_FILE or _is_users(last.filename, span)
    return is_own and not re.search(r"\b(raise|assert)\b", last.line or "")


def _is_third_party(file: str) -> bool:
    """Whether it is Python of another package than goldtest, TVM, NumPy and Python itself."""
    ours = os.path.dirname(os.path.dirname(__file__))
    if not file.endswith(".py") or file.startswith((ours + os.sep, install.location() + os.sep)):
        return False
    if "-packages" in file:
        return not re.search(r"-packages.(tvm_ffi|numpy)\b", file)
    return not file.startswith(sysconfig.get_path("stdlib")) and "/tvm_ffi/" not in file


def _is_users(file: str, span: Span) -> bool:
    return file == span.file or file in imports.helper_files
