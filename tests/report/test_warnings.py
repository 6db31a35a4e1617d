"""Warnings in each report, and as errors where a run is strict."""

from xml.etree import ElementTree

import pytest

import goldtest

WARNED = """\
# PARAM: n in [1, 2]
# RUN: tirx.RemoveNoOp
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32")):
    A[0] = 1
# CASE: passes
# CHECK: A[0]
# CASE: known
# XFAIL: *
# CHECK: absent
"""
WORDS = "t.py:1:10: warning: nothing reads the PARAM 'n'"


def test_every_report_shows_a_warning(run):
    out = run(WARNED, "--junit-xml=r.xml", "--html=r.html", env={"GITHUB_ACTIONS": "true"})
    assert out.code == 0
    assert [*out.statuses.values()] == ["PASS", "PASS", "XFAIL", "XFAIL"]
    assert all(WORDS in test["message"] for test in out.tests)
    assert out.stdout.count(f"\n  {WORDS}") == 1
    assert out.stdout.count("::warning file=t.py,line=1,col=10,") == 1
    assert out.stdout.endswith("2 PASS, 2 XFAIL, 1 warning\n")
    assert WORDS in ElementTree.parse(run.folder / "r.xml").find(".//system-err").text
    assert WORDS in (run.folder / "r.html").read_text()


@pytest.mark.parametrize(("flags", "toml"), [(["--strict"], ""), ([], "strict = true")])
def test_a_strict_run_has_errors_that_no_xfail_covers(run, flags, toml):
    out = run(WARNED, *flags, files={"goldtest.toml": toml})
    assert out.code == 1 and set(out.statuses.values()) == {"ERROR"}
    assert all(WORDS in test["message"] for test in out.tests)
    linted = run.command("lint", "t.py", *flags)
    assert linted.code == 1 and "1 mistake in 1 file" in linted.stdout


def test_lint_shows_warnings(run):
    run.write({"t.py": WARNED})
    out = run.command("lint", "t.py")
    assert out.code == 0 and WORDS in out.stdout and "0 mistakes and 1 warning" in out.stdout


def test_a_strict_update_blesses_nothing_that_has_a_warning(run):
    text = WARNED.partition("# CASE")[0]
    out = run(text, "--update-goldens", "--strict")
    assert out.code == 1 and (run.folder / "t.py").read_text() == text
    out = run.again("t.py", "--update-goldens")
    assert out.code == 0 and WORDS in out.text and "EXPECT" in (run.folder / "t.py").read_text()


def test_the_python_api(tmp_path):
    (tmp_path / "t.py").write_text(WARNED)
    report = goldtest.run(tmp_path, jobs=1)
    assert report.ok and len(report.warnings) == 1
    assert not goldtest.run(tmp_path, jobs=1, strict=True).ok


@pytest.mark.parametrize("flags", [[], ["-dn1"], ["-dn1", "--update-goldens"]], ids=" ".join)
def test_pytest_shows_warnings(pytester, flags):
    pytester.makefile(".toml", goldtest="")
    pytester.makepyfile(t=WARNED)
    result = pytester.runpytest_subprocess(*flags)
    result.assert_outcomes(passed=2, xfailed=2, warnings=4)
    result.stdout.fnmatch_lines(["*t.py:1: GoldenWarning: nothing reads the PARAM 'n'*"])


def test_pytest_can_be_strict(pytester):
    pytester.makefile(".toml", goldtest="")
    pytester.makepyfile(t=WARNED)
    pytester.runpytest_subprocess("--goldtest-strict").assert_outcomes(failed=4)
