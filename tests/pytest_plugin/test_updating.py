import sys

import pytest

SOURCE = """\
# RUN: tirx.RemoveNoOp
n = 1
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32")):
    A[0] = n

# CASE: missing

# CASE: rows_agree
# PARAM: m in range(6)
# EXPECT:

# CASE: rows_disagree
# PARAM: n in [1, 2]
# EXPECT:

# CASE: other_check_fails
# CHECK: while
# EXPECT:

# CASE: known
# XFAIL: *
# CHECK: while

# CASE: lacking
# REQUIRES: module=no_such_module
# EXPECT:

# CASE: left_out
# EXPECT:
"""
# The row that is left out must still have its say.
KEYWORD = "not left_out and not 2"


@pytest.fixture(scope="module")
def by_the_command(run_module):
    outcome = run_module(SOURCE, "--update-goldens", "-k", KEYWORD)
    return (outcome.folder / "t.py").read_text()


@pytest.mark.parametrize("flags", [(), ("-n2", "--dist=load")], ids=["serial", "xdist"])
def test_writes_what_the_command_writes(project, by_the_command, flags):
    project.write({"g/goldtest.toml": "", "g/t.py": SOURCE})
    done = project.pytest("--update-goldens", "g", "-k", KEYWORD, "--junitxml=r.xml", *flags)
    assert (project.path / "g/t.py").read_text() == by_the_command
    assert by_the_command.count("def expected") == 2
    assert {id.partition("::")[2]: outcome for id, outcome in done.outcomes.items()} == {
        "missing": "passed",
        **{f"rows_agree[m={m}]": "passed" for m in (0, 1, 3, 4, 5)},
        "rows_disagree[n=1]": "failed",
        "other_check_fails": "failed",
        "known": "xfailed",
        "lacking": "skipped",
    }, done.text
    assert done.ret == 1
    done.assert_outcomes(passed=6, failed=2, xfailed=1, skipped=1)
    assert (project.path / "r.xml").read_text().count("<failure") == 2
    assert "PARAM rows that share this golden disagree" in done.text
    assert done.text.count("updated the golden of rows_agree in g/t.py") == 1


def test_updates_beside_another_owner_of_the_flag_but_not_what_is_skipped(project):
    conftest = """
import pytest

def pytest_addoption(parser):
    parser.addoption("--update-goldens", action="store_true")

def pytest_collection_modifyitems(items):
    items[-1].add_marker(pytest.mark.skip)
"""
    project.write({"g/goldtest.toml": "", "g/t.py": SOURCE, "g/conftest.py": conftest})
    done = project.pytest("g/t.py::missing", "g/t.py::left_out", "--update-goldens")
    assert done.outcomes == {"g/t.py::missing": "passed", "g/t.py::left_out": "skipped"}
    assert (project.path / "g/t.py").read_text().count("def expected") == 1
    assert (
        project.pytester.run(sys.executable, "-m", "goldtest", "lint", "g/t.py::missing").ret == 0
    )
