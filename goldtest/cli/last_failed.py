"""Remembers which tests were bad at their last run, for `--last-failed`.

Each golden file with a bad test has one small record in the user's cache folder, so that runs of
different files do not disturb each other and the working directory does not matter.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import platformdirs

from goldtest.plan import selection
from goldtest.plan.model import Test, Unit
from goldtest.plan.selection import Plan
from goldtest.result import Report


def narrow(plan: Plan) -> Plan | None:
    """The plan's tests that were bad last time. None if there are none."""
    failed = {t.id for path, tests in _files(plan.everything).items() for t in _failed(path, tests)}
    if not any(test.id in failed for test in plan.tests):
        return None
    # A file that has gone wrong as a whole may be why the others fail.
    units = selection.narrow(plan.units, lambda test: test.id in failed or test.case is None)
    return Plan(units, plan.everything)


def remember(plan: Plan, report: Report) -> None:
    """A test that did not run keeps its record. A cache that cannot be written costs no run."""
    is_bad = {result.id: result.status.bad for result in report.results}
    for path, tests in _files(plan.everything).items():
        before = {test.id for test in _failed(path, tests)}
        # A case that is wrong has one test, which stands for all that it will have once fixed.
        names = [
            f"{test.name}[]" if test.mistakes else test.name
            for test in tests
            if is_bad.get(test.id, test.id in before)
        ]
        record = _record(path)
        with contextlib.suppress(OSError):
            if names:
                record.parent.mkdir(parents=True, exist_ok=True)
                record.write_text(json.dumps(names), encoding="ascii")
            elif before:
                record.unlink()


def _files(units: Iterable[Unit]) -> dict[str, list[Test]]:
    files: dict[str, list[Test]] = defaultdict(list)
    for unit in units:
        files[unit.source.path] += unit.tests
    return files


def _record(path: str) -> Path:
    name = hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:32]
    return platformdirs.user_cache_path("goldtest") / "last-failed" / f"{name}.json"


def _failed(path: str, tests: Sequence[Test]) -> Sequence[Test]:
    """Fixing a test may change its id. Then its case stands for it, or else its whole file."""
    try:
        names = {str(name) for name in json.loads(_record(path).read_bytes())}
    except OSError:
        return ()
    except (ValueError, TypeError):
        return tests
    cases = {name.partition("[")[0] for name in names - {test.name for test in tests}}
    if not cases <= {test.case for test in tests}:
        return tests
    return [test for test in tests if test.name in names or test.case in cases]
