"""Sees which errors a test expects, and words each as a RAISES pattern."""

from __future__ import annotations

import functools
import re
import unittest.case
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pytest

from goldtest.tvmapi.ir import errors, missing
from goldtest.tvmapi.patches import Patches
from goldtest.tvmapi.recording.frames import own_frames
from goldtest.tvmapi.recording.trace import Site

_GAP = "{{(.|[[:space:]])*}}"


@dataclass(frozen=True)
class Caught:
    """An error that `pytest.raises` or `assertRaises` accepted, and the regex it had to match."""

    error: BaseException
    regex: Any
    site: Site
    has_check: bool = False


def hooks(note: Callable[[Caught], None]) -> Patches:
    """Patches that report to `note` each error that `pytest.raises` catches."""

    def watch(leave: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(leave)
        def wrapper(context: Any, kind: Any, error: Any, traceback: Any) -> Any:
            __tracebackhide__ = True
            accepted = leave(context, kind, error, traceback)
            if accepted and error is not None and (frame := next(own_frames(), None)):
                names = ("match", "match_expr", "expected_regex")
                regex = next(filter(None, (getattr(context, name, None) for name in names)), None)
                site = (frame.f_code.co_filename, frame.f_lineno)
                note(Caught(error, regex, site, getattr(context, "check", None) is not None))
            return accepted

        return wrapper

    contexts: list[Any] = [type(pytest.raises(Exception)), unittest.case._AssertRaisesContext]
    return Patches(lambda: [(kind, "__exit__", watch(kind.__exit__)) for kind in contexts])


def primitive(error: BaseException) -> str:
    """The words in which an error names the schedule primitive that raised it, if it does."""
    found = re.search(r"schedule primitive '[^']+'", errors.message(error))
    return found[0] if found else ""


def pattern(caught: Caught, first: str = "") -> tuple[str, list[str]]:
    """The pattern, and notes. FileCheck's regexes are not Python's, so it quotes what matched.

    The pattern also asks for `first`, which are words on the error's first line.
    """
    name, _, message = errors.describe_error(caught.error).partition(": ")
    notes = []
    if caught.has_check:
        notes.append("not carried over: the check= of pytest.raises")
    # A pattern that does not ask for these words earns a warning, or is a mistake.
    telling = missing.sentence(message) or ("unpack" if "values to unpack" in message else "")
    if telling:
        return f"{name}: {_GAP}{_literal(telling)}", notes
    bare = f"{name}: {{{{.*}}}}{_literal(first)}" if first else name
    if caught.regex is None:
        return bare, notes
    regex = getattr(caught.regex, "pattern", caught.regex)
    found = re.search(caught.regex, message)
    lines = [line.strip() for line in found[0].splitlines() if line.strip()] if found else []
    if not lines:
        lost = f"the test also matches {regex!r}, in a part of the error that RAISES omits"
        return bare, [*notes, lost]
    if first and found and first in message[: found.start()]:
        lines.insert(0, first)
    at_start = message.startswith(lines[0])
    lead = "" if at_start else "{{.*}}" if lines[0] in message.partition("\n")[0] else _GAP
    end = "{{ *$}}" if re.search(r"(?<!\\)\$$|\\Z$", regex) else ""
    return f"{name}: {lead}{_GAP.join(map(_literal, lines))}{end}", notes


def _literal(text: str) -> str:
    """Text in which nothing opens a regex or a variable, or continues the directive."""
    text = re.sub(r"([\[{])(?=\1|$)", lambda found: "{{[" + found[1] + "]}}", text)
    return re.sub(r"\\$", "{{.}}", text)
