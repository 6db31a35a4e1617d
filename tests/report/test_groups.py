"""Many changed goldens are shown by the shape of their change, and the odd one stands out."""

import json
import os
import pty
import re
import subprocess
import sys

import pytest

from goldtest.grouping import details_of, shape_of

COUNT = 60
HEADER = """
# RUN: unroll
def unroll(mod):
    after = tirx.transform.UnrollLoop()(mod)
    if mod["main"].params[0].name == "Odd":
        return mod["main"].with_body(tirx.SeqStmt(list(after["main"].body.seq)[1:]))
    return after
"""


def case(number):
    name, size = ("Odd" if number == 7 else f"A{number}"), 3 + number % 5
    body = f'({name}: T.Buffer(({size},), "int32")):\n    for i in T.unroll({size}):\n        {name}[i] = {number}\n'
    head = "@T.prim_func(s_tir=True)\ndef "
    return f"# CASE: c{number}\n{head}before{body}{head}expected{body}"


SOURCE = HEADER + "".join(map(case, range(COUNT)))


@pytest.fixture(scope="module")
def failing(run_module):
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": "summary.md"}
    return run_module(SOURCE, "--html", "report.html", env=env)


def test_the_common_change_is_shown_once_and_the_odd_one_last(failing):
    log = [line for line in failing.stdout.splitlines() if not line.startswith("::")]
    text = "\n".join(log)
    common = text.index(f"{COUNT - 1} tests: this change, with the meaning proved, as in:")
    assert (
        common
        < text.index("1 test: this change, with the meaning refuted:")
        < text.index("FAIL t.py::c7\n")
    )
    assert len(log) < 80 and text.count("+++ actual") == 2
    assert [test["status"] for test in failing.tests] == ["FAIL"] * COUNT
    assert all("+++ actual" in test["message"] for test in failing.tests)


def test_github_gets_one_annotation_a_group_and_a_summary(failing):
    titles = re.findall(r"^::error .*?title=(.*?)::", failing.stdout, re.M)
    assert titles == ["FAIL t.py%3A%3Ac7", f"FAIL t.py%3A%3Ac0%2C and {COUNT - 2} more like it"]
    summary = (failing.folder / "summary.md").read_text()
    assert f"{COUNT} FAIL" in summary and summary.count("<details>") == 2


def test_the_page_has_the_same_groups(failing):
    page = (failing.folder / "report.html").read_text()
    data = json.loads(re.search(r'application/json">(.*?)</script>', page)[1])
    assert [len(group["tests"]) for group in data["groups"]] == [COUNT - 1, 1]
    assert "computes something else" in data["tests"][7]["proof"]


def review(run, source, answers):
    run.write({"t.py": source})
    ours, theirs = pty.openpty()
    os.write(ours, answers)
    command = [sys.executable, "-m", "goldtest", "t.py", "--update-goldens", "--review"]
    done = subprocess.run(
        command,
        cwd=run.folder,
        env=run.environment(),
        stdin=theirs,
        capture_output=True,
        text=True,
        timeout=300,
    )
    os.close(ours)
    os.close(theirs)
    return done


def test_refuted_changes_are_not_offered(run):
    source = HEADER + "".join(case(7).replace("c7", f"odd{n}") for n in range(3))
    done = review(run, source, b"g\nq\n")
    assert "[q]uit?" not in done.stdout + done.stderr and "update:" not in done.stdout
    assert (run.folder / "t.py").read_text() == source


def test_an_unproved_change_that_is_cut_short_stands_alone(run):
    cases = "".join(case(1).replace("c1", f"c{n}").replace("4", "40") for n in range(3))
    out = run("# ALLOW: new_meaning" + HEADER + cases)
    assert out.stdout.count("more lines") == 3 and "3 tests: this change" not in out.stdout


def test_a_review_accepts_a_whole_group_and_the_log_of_a_green_run_is_short(run):
    done = review(run, SOURCE, b"g\n")
    assert (done.stdout + done.stderr).count("[q]uit?") == 1
    assert done.stdout.count("updated the golden of") == 1
    assert (run.folder / "t.py").read_text().count("T.unroll") == COUNT + 1

    green = run.again("t.py", "-k", "not c7")
    assert green.code == 0 and len(green.stdout.splitlines()) < 15


def diff(old, new):
    return "\n".join(
        ["--- a", "+++ b", "@@", *(f"-{line}" for line in old), *(f"+{line}" for line in new)]
    )


def test_a_shape_ignores_names_and_sizes_and_nothing_else():
    first = shape_of(
        diff(["A[i] = B[i] + T.float32(1.0)"], ["A[i] = T.max(B[i], 0) + T.float32(1.0)"])
    )
    assert first == shape_of(
        diff(["Y[k] = X[k] + T.float32(5.0)"], ["Y[k] = T.max(X[k], 9) + T.float32(5.0)"])
    )
    for other in (
        "T.min(B[i], 0) + T.float32(1.0)",
        "T.max(B[i], 0) - T.float32(1.0)",
        "T.max(B[i], 0) + T.float32(2.0)",
    ):
        assert first != shape_of(diff(["A[i] = B[i] + T.float32(1.0)"], [f"A[i] = {other}"]))
    assert shape_of(diff(["A[i] = 1"], ["A[i] = 2"])) != shape_of(
        diff(["A[i] = B[0]"], ["A[i] = C[0]"])
    )


@pytest.mark.parametrize(
    "old, common, odd",
    [
        ("A[i] = B[i] - C[i]", "A[i] = T.abs(B[i] - C[i])", "A[i] = T.abs(C[i] - B[i])"),
        ("A[i] = B[i] * 2", "A[i] = T.abs(B[i] * 2)", "A[i] = T.abs(B[i] * 3)"),
        ("A[i] = B[i]", "A[i] = T.max(B[i], 0.0)", "A[i] = T.max(B[i], 1.0)"),
        ("A[i] = T.abs(4) + 1", "A[i] = T.abs(8) + 1", "A[i] = T.abs(4) + 2"),
        ('T.alloc(B, "global")', 'T.alloc(B, "shared")', 'T.alloc(B, "local")'),
        ("    A[i] = B[i]", "    A[i] = -B[i]", "A[i] = -B[i]"),
        ("A[i] = 1;B[i] = 1", "A[i] = -1;B[i] = -1", "A[i] = -1;B[i] = -2"),
    ],
)
def test_the_details_of_a_change_tell_near_misses_apart(old, common, odd):
    def details(new, rename=str):
        return details_of(diff(rename(old).split(";"), rename(new).split(";")))

    assert details(common) != details(odd)
    assert details(common) == details(common, lambda text: text.replace("B", "Y"))
