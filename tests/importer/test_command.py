import json

import pytest

from goldtest.failure import UsageError
from goldtest.importer import recording
from goldtest.importer.conversion import ImportJob, convert
from goldtest.importer.model import Collected

GOOD = """
import os, signal, time
import tvm
from tvm.script import tirx as T

@T.prim_func(private=True, s_tir=True)
def idle():
    T.evaluate(0)

def check():
    mod = tvm.IRModule.from_expr(idle)
    tvm.ir.assert_structural_equal(tvm.tirx.transform.RemoveNoOp()(mod), mod)

def test_first():
    check()
"""

ROUGH = """
def test_crash():
    if os.fork() == 0:
        time.sleep(900)
    os.kill(os.getpid(), signal.SIGKILL)

def test_hang():
    time.sleep(60)

def test_last():
    check()
"""


def test_survives_crashes_and_hangs(run):
    run.write(
        {
            "test_a.py": "import os; os._exit(3)",
            "test_b.py": "import no_such_module",
            "test_c.py": GOOD + ROUGH,
        }
    )
    outcome = run.command("import", ".", "-o", "out", "-j1", "--timeout", "4", "--json", "a.json")
    assert outcome.code == 0, outcome.text
    tests = json.loads((run.folder / "a.json").read_text())["tests"]
    assert {t["test"]: [reason["text"] for reason in t["reasons"]] for t in tests} == {
        "test_a.py": ["it ends the process"],
        "test_b.py": ["pytest cannot collect it"],
        "test_c.py::test_first": [],
        "test_c.py::test_crash": ["it ends the process"],
        "test_c.py::test_hang": ["it runs past the time limit"],
        "test_c.py::test_last": [],
    }
    assert "no_such_module" in outcome.text
    assert (run.folder / "out/c.py").read_text().count("# CASE:") == 2


def test_overwrites_only_when_asked_and_never_a_test(run):
    run.write({"test_a.py": GOOD + ROUGH, "out/a.py": "# RUN: mine", "own.py": GOOD})
    refused = run.command("import", "test_a.py", "-o", "out")
    assert refused.code == 2 and "--force" in refused.text
    assert (run.folder / "out/a.py").read_text() == "# RUN: mine"

    # With its root elsewhere, pytest leaves the file out of a test's id.
    chosen = ["-k", "first", "--rootdir", "out", "--json", "a.json"]
    forced = run.command("import", *chosen, "-o", "out", "--force", "-j1", "--", "test_a.py")
    assert '"test_a.py::test_first"' in (run.folder / "a.json").read_text()
    assert forced.code == 0 and "1 of 1 test imported" in forced.text
    assert "# CASE: first" in (run.folder / "out/a.py").read_text()

    itself = run.command("import", "own.py", "-o", ".", "--force")
    assert itself.code == 2 and "is one of the tests" in itself.text
    assert (run.folder / "own.py").read_text() == GOOD


@pytest.mark.parametrize(
    "folder, words", [("", "is no golden file"), ("a.py/below", "is no folder")]
)
def test_force_spares_what_is_no_golden_file(tmp_path, monkeypatch, folder, words):
    def record(*_):
        yield Collected({"test_a.py::test": "test_a.py"})

    monkeypatch.setattr(recording, "record", record)
    (tmp_path / "a.py").write_text("# NOTE: the code under test\n")
    with pytest.raises(UsageError, match=words):
        convert(ImportJob([], tmp_path / folder, True, 1, 1), print)


def test_writes_nothing_if_nothing_can_be_imported(run):
    run.write({"test_a.py": "def test_sum():\n    assert 1 + 1 == 2\n"})
    outcome = run.command("import", "test_a.py", "-o", "out")
    assert outcome.code == 1 and "it applies no pass" in outcome.text
    assert not (run.folder / "out").exists()


def test_wrong_usage(run):
    assert run.command("import", "-o", "out").code == 2
    outcome = run.command("import", "missing.py", "-o", "out")
    assert outcome.code == 2 and "not found: missing.py" in outcome.text
