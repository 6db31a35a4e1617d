import json
import socket
import subprocess
import sys
from xml.etree import ElementTree

import pytest

OUTCOMES = {"PASS": "passed", "XFAIL": "xfailed", "UNSUPPORTED": "skipped"}
EXPECTED = {
    "rows[n=7]": "PASS",
    "rows[n=8]": "FAIL",
    "stale": "FAIL",
    "crashes": "CRASH",
    "hangs": "TIMEOUT",
    "known": "XFAIL",
    "fixed": "XPASS",
    "lacking": "UNSUPPORTED",
    "misspelt": "ERROR",
    "computes": "PASS",
    "computes[llvm]": "PASS",
}
STATUSES = {"g/empty.py": "ERROR", **{f"g/t.py::{k}": v for k, v in EXPECTED.items()}}


@pytest.fixture
def suite(project):
    project.write({"g/goldtest.toml": "", "g/t.py": project.verdicts, "g/empty.py": ""})
    return project


def assert_verdicts(done):
    assert done.outcomes == {id: OUTCOMES.get(s, "failed") for id, s in STATUSES.items()}, done.text
    for id, status in STATUSES.items():
        assert status in OUTCOMES or done.rows[id]["text"].endswith(f": {status}")
    assert done.ret == 1


def test_the_commands_verdicts_in_pytests_reports(suite):
    suite.pytester.run(sys.executable, "-m", "goldtest", "g", "--json", "r.json")
    tests = json.loads((suite.path / "r.json").read_text())["tests"]
    assert {test["id"]: test["status"] for test in tests} == STATUSES

    done = suite.pytest("g", "-rsx", "--durations=1", "--junitxml=r.xml")
    assert_verdicts(done)
    for test in tests:
        assert test["status"] in OUTCOMES or test["message"] in done.rows[test["id"]]["text"]
    assert "pytest_plugin" not in done.text and "Traceback" not in done.text
    lines = suite.verdicts.split("\n")
    assert lines[done.rows["g/t.py::rows[n=8]"]["line"] - 1] == "# CHECK: A[i] = [[n]]"
    assert done.rows["g/t.py::hangs"]["seconds"] >= 0.3
    skipped = lines.index("# CASE: lacking") + 1
    assert f"SKIPPED [1] g/t.py:{skipped}: REQUIRES: module=no_such_module" in done.text
    done.stdout.fnmatch_lines(["XFAIL g/t.py::known - *a known fault"])
    junit = ElementTree.parse(suite.path / "r.xml")
    assert "+        A[i] = 7" in junit.find(".//testcase[@name='stale']/failure").text

    suite.write({"g/empty.py": suite.good})
    again = suite.pytest("--lf", "-x")
    assert again.outcomes == {"g/empty.py::empty": "passed", "g/t.py::rows[n=8]": "failed"}


def test_xdist_gives_the_same_verdicts(suite):
    done = suite.pytest("g", "-n2", "--dist=load")
    assert_verdicts(done)
    assert {row["worker"] for row in done.rows.values()} == {"gw0", "gw1"}
    assert suite.verdicts.split("\n")[done.rows["g/t.py::stale"]["line"] - 2] == "# EXPECT:"


def test_two_socket_workers_give_the_same_verdicts(suite):
    suite.write({"pytest.ini": "[pytest]\ntestpaths = g\n"})
    servers, flags = [], []
    try:
        for _ in range(2):
            with socket.create_server(("127.0.0.1", 0)) as probe:
                address = f"127.0.0.1:{probe.getsockname()[1]}"
            command = [sys.executable, "-u", "-m", "execnet.script.socketserver", address]
            servers.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
            assert "Entering Accept loop" in servers[-1].stdout.readline()
            flags += ["--tx", f"socket={address}//chdir={suite.path}"]
        done = suite.pytest("--dist=load", *flags)
    finally:
        for server in servers:
            server.kill()
            server.wait()
            server.stdout.close()
    assert_verdicts(done)
    assert {row["worker"] for row in done.rows.values()} == {"gw0", "gw1"}


def test_flags_reach_the_workers_and_marks_keep_a_test_from_them(suite):
    conftest = """
import pytest

def pytest_collection_modifyitems(items):
    for item in items:
        if item.name == "aside":
            item.add_marker(pytest.mark.skip)
"""
    slow = "# RUN: slow\ndef slow(mod):\n    import time\n    time.sleep(600)\n"
    suite.write(
        {
            "conftest.py": (suite.path / "conftest.py").read_text() + conftest,
            "g/__init__.py": "raise SystemExit",
            "g/aside.py": "open('ran', 'w').close()\n" + suite.good,
            "g/slow.py": slow + suite.good,
        }
    )
    flags = ["--runxfail", "--goldtest-require=module=no_such_module", "--goldtest-seed=5"]
    flags += ["--goldtest-timeout=0.5", "--goldtest-jobs=1"]
    done = suite.pytest("g/t.py::known", "g/aside.py", "g/t.py::lacking", "g/slow.py", *flags)
    assert list(done.outcomes.values()) == ["failed", "skipped", "failed", "failed"], done.text
    assert "'while' not found" in done.rows["g/t.py::known"]["text"]
    assert "--seed 5 --require module=no_such_module" in done.rows["g/t.py::lacking"]["text"]
    assert "timed out after 0.5 s" in done.rows["g/slow.py::slow"]["text"]
    assert not (suite.path / "ran").exists()


def test_what_keeps_goldtest_from_running_fails_the_session(suite):
    done = suite.pytest("g/t.py::rows", "--goldtest-require=cdua")
    assert done.ret == 1 and "did you mean 'cuda'" in done.text
    suite.write({"tvm/__init__.py": "raise ImportError('half built')"})
    for flags in ((), ("--update-goldens",)):
        done = suite.pytest("g/t.py::rows", *flags)
        assert done.ret == 1 and "half built" in done.text
        assert {*done.outcomes.values()} == {"failed"}


def test_xdist_starts_workers_only_for_ordinary_tests(project):
    project.write({"g/goldtest.toml": 'excludes = ["unit"]', "g/test_a.py": project.good})
    alone = project.pytest("g", "-n2")
    assert [(row["outcome"], row["worker"]) for row in alone.rows.values()] == [("passed", None)]
    project.write({"g/unit/test_b.py": "def test_b(): pass"})
    mixed = project.pytest("g", "-n1")
    assert [(row["outcome"], row["worker"]) for row in mixed.rows.values()] == [
        ("passed", "gw0")
    ] * 2
