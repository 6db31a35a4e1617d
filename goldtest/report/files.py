"""The reports that go to files."""

from __future__ import annotations

import importlib
import os
from pathlib import Path

from goldtest.failure import UsageError
from goldtest.result import Report

# Each flag's module has `render(report) -> str`.
WRITERS = {
    "json": "goldtest.report.as_json",
    "junit_xml": "goldtest.report.as_junit",
    "html": "goldtest.report.as_html",
}


def prepare(path: str) -> None:
    """Fails before the run if the report cannot be written, and leaves no stale one to be read."""
    try:
        if path.endswith(".py") or os.path.isdir(path):
            raise OSError(0, "it is a folder or a Python file, not a report")
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        is_new = not os.path.lexists(path)
        if is_new or os.path.isfile(path):
            Path(path).write_bytes(b"")
        if is_new:
            os.remove(path)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def write(kind: str, path: str, report: Report) -> None:
    """Writes the report in one of the formats of WRITERS. Raises UsageError."""
    text = importlib.import_module(WRITERS[kind]).render(report)
    try:
        Path(path).write_text(text, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
