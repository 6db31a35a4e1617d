import json
import os
from pathlib import Path

import pytest

# Writes down each report as the process that prints them sees it.
RECORDER = """
import json, os

def pytest_runtest_logreport(report):
    if "PYTEST_XDIST_WORKER" not in os.environ and (report.when == "call" or not report.passed):
        crash = getattr(report.longrepr, "reprcrash", None)
        row = {
            "id": report.nodeid,
            "outcome": "xfailed" if hasattr(report, "wasxfail") else report.outcome,
            "text": report.longreprtext,
            "line": crash and crash.lineno,
            "seconds": report.duration,
            "worker": getattr(report, "worker_id", None),
        }
        with open(os.path.join(os.path.dirname(__file__), "reports.jsonl"), "a") as file:
            print(json.dumps(row), file=file)
"""

GOOD = """\
# CHECK: A[0] = 1
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32")):
    A[0] = 1
"""


class Project:
    """A folder in which the real pytest runs, with the plugin as it is installed."""

    good = GOOD
    verdicts = (Path(__file__).parent / "Inputs" / "verdicts.py").read_text()

    def __init__(self, pytester):
        self.pytester = pytester
        self.path = pytester.path
        self.write({"conftest.py": RECORDER, "pytest.ini": "[pytest]\n"})

    def write(self, files):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)

    def pytest(self, *arguments):
        log = self.path / "reports.jsonl"
        log.write_text("")
        done = self.pytester.runpytest_subprocess("-pno:hypothesispytest", *arguments, timeout=300)
        rows = [json.loads(line) for line in log.read_text().splitlines()]
        done.rows = {row["id"]: row for row in rows}
        done.outcomes = {row["id"]: row["outcome"] for row in rows}
        assert len(done.rows) == len(rows)
        done.text = "\n".join([*done.outlines, *done.errlines])
        return done

    def collect(self, *arguments):
        done = self.pytest("--collect-only", "-q", *arguments)
        assert done.ret == 0, done.text
        return sorted(done.outlines[: done.outlines.index("")])


@pytest.fixture
def project(pytester, monkeypatch):
    for name in list(os.environ):
        if name.startswith("PYTEST_XDIST") or name in ("TVM_TEST_TARGETS", "CI"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(pytester.path / ".cache"))
    return Project(pytester)
