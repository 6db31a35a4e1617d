"""`--json`"""

from __future__ import annotations

import json

from goldtest.result import Report

VERSION = 1


def render(report: Report) -> str:
    """The report as JSON, with one test a line."""
    tests = [
        {
            "id": result.id,
            "file": result.file,
            "line": result.line,
            "case": result.case,
            "target": result.target,
            "status": result.status.value,
            "step": result.step,
            "seconds": round(result.seconds, 4),
            "message": result.message,
        }
        for result in report.results
    ]
    rows = ",\n".join(json.dumps(test) for test in tests)
    return f'{{"version": {VERSION}, "tests": [\n{rows}\n]}}\n'
