import json
import os
import pty
import re
import subprocess
import sys

import pytest

import goldtest

GOLDEN = """
# RUN: tirx.RemoveNoOp
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    A[0] = 1

# CASE: good
# EXPECT: unchanged

# CASE: bad
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4,), "int32")):
    A[0] = 2

# CASE: skipped
# REQUIRES: module=no_such_module
# EXPECT: unchanged
"""


@pytest.mark.parametrize("arguments", [["--help"], ["--list", "t.py"], ["lint", "t.py"]])
def test_these_never_import_tvm(run, arguments):
    run.write({"t.py": GOLDEN, "lib/tvm.py": "open('imported', 'w')"})
    out = run.command(*arguments, env={"PYTHONPATH": str(run.folder / "lib")})
    assert out.code == 0, out.text
    assert not (run.folder / "imported").exists()


def test_a_tvm_that_cannot_be_imported_is_explained(run):
    run.write({"t.py": GOLDEN, "lib/tvm.py": "raise ImportError('libtvm.so is missing')"})
    env = {"PYTHONPATH": str(run.folder / "lib")}
    out = run.command("t.py", env=env)
    assert (out.code, "libtvm.so is missing" in out.stderr) == (2, True)
    doctor = run.command("doctor", env=env)
    assert doctor.code == 1
    assert "libtvm.so is missing" in doctor.text
    assert "your own build" in doctor.text and "pip install" not in doctor.text


def test_a_log_has_plain_lines_and_a_summary(run):
    out = run(GOLDEN, "-j1")
    assert out.code == 1
    assert "\x1b" not in out.text
    assert out.stdout.startswith("PASS t.py::good\nUNSUPPORTED t.py::skipped\nFAIL t.py::bad\n")
    assert "   1  REQUIRES: module=no_such_module" in out.text
    assert out.stdout.endswith(" s: 1 PASS, 1 UNSUPPORTED, 1 FAIL\n")
    shown = "".join(f"  {line}".rstrip() + "\n" for line in out["bad"].message.split("\n"))
    assert shown in out.stdout
    row = out.tests[0] | {"seconds": 0}
    assert json.dumps(row) == json.dumps(
        {"id": "t.py::good", "file": "t.py", "line": 7, "case": "good", "target": None}
        | {"status": "PASS", "step": None, "seconds": 0, "message": ""}
    )


def test_quiet_shows_the_totals_alone_when_all_is_well(run):
    out = run(GOLDEN, "-q", "-k", "not bad")
    assert out.code == 0
    assert len(out.stdout.splitlines()) == 1


@pytest.mark.parametrize("coloured", [True, False])
def test_a_terminal_gets_a_bar_and_colours(run, coloured):
    run.write({"t.py": GOLDEN})
    ours, theirs = pty.openpty()
    env = run.environment({"TERM": "xterm"} | ({} if coloured else {"NO_COLOR": "1"}))
    command = [sys.executable, "-m", "goldtest", "t.py"]
    with subprocess.Popen(command, cwd=run.folder, env=env, stdout=theirs, stderr=theirs):
        os.close(theirs)
        screen = b""
        while True:
            try:
                screen += os.read(ours, 4096)
            except OSError:
                break
    os.close(ours)
    assert b"0/3" in screen
    assert b"PASS t.py::good" not in screen
    assert (b"\x1b[32m    +    A[0] = 1" in screen) == coloured
    assert (b"\x1b[3" in screen) == coloured


def test_lint_reports_mistakes_and_runs_no_code(run):
    run.write({"t.py": "open('ran', 'w')\n" + GOLDEN + "# CHEKC: a\n"})
    out = run.command("lint", ".")
    assert (out.code, out.stdout.splitlines()[-1]) == (1, "1 mistake in 1 file")
    assert not (run.folder / "ran").exists()


def test_passes_lists_names_and_coverage(run):
    run.write({"t.py": GOLDEN})
    assert "s_tir.VerifyGPUCode" in run.command("passes", "gpu").stdout
    covered, _, rest = run.command("passes", "--coverage", ".").stdout.partition("not run:")
    assert covered.split()[-2:] == ["3", "tirx.RemoveNoOp"]
    assert "tirx.UnrollLoop" in rest


def test_doctor_finds_this_install_sound(run):
    out = run.command("doctor")
    assert out.code == 0, out.text
    assert re.search(r"^  llvm +yes", out.stdout, re.M)


def test_the_api_returns_results(run, capfd):
    run.write({"t.py": GOLDEN})
    report = goldtest.run(run.folder, keyword="not skipped")
    assert [(r.case, r.status) for r in report.results] == [
        ("good", goldtest.Status.PASS),
        ("bad", goldtest.Status.FAIL),
    ]
    assert not report.ok
    assert "A[0] = 2" in report.results[1].message
    assert capfd.readouterr() == ("", "")
    with pytest.raises(goldtest.UsageError, match="no such file"):
        goldtest.run([run.folder / "missing"])
    assert all(getattr(goldtest, name) for name in goldtest.__all__)
