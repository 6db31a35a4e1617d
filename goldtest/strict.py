"""What `--strict`, or `strict = true` in goldtest.toml, makes of a result."""

from __future__ import annotations

from dataclasses import replace

from goldtest.result import Result, Status


def with_warnings_as_errors(result: Result) -> Result:
    """Turns a result's warnings into failures. A good status becomes ERROR, and a bad one stays."""
    if not result.warnings:
        return result
    failures = result.warnings
    status = Status.ERROR
    if result.status.bad:
        failures = (*result.failures, *failures)
        status = result.status
    notes = (*result.notes, "this run is strict, so a warning is an error")
    return replace(result, status=status, failures=failures, warnings=(), reason="", notes=notes)
