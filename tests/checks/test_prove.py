"""PROVE, --prove, and the meaning of a golden that an update changes."""

import re

import pytest

from tests.checks.sources import BECOMES, change, graph, kernel, loop

HEADER = "# PROVE:" + BECOMES
INTS = {"a": "(8,), 'int32'"}
COPY = loop("B[i] = A[i]")
RARE = change(
    COPY, loop("B[i] = T.Select(A[i] // 100 == 77 and A[i] % 100 == 13, 0, A[i])"), **INTS
)
SIZED = """
@T.prim_func(s_tir=True)
def {}(a: T.handle):
    n = T.int32()
    A = T.match_buffer(a, (n,), "float32")
    for i in range({}):
        A[i] = A[i] + T.float32(1)
"""
UP_TO_50 = (
    "# RUN: becomes(after)" + SIZED.format("before", "n") + SIZED.format("after", "T.min(n, 50)")
)
SUM = graph('x: R.Tensor((4, 4), "float32"), w: R.Tensor((4, 4), "float32")', "R.matmul(x, w)")
BIND = 'relax.BindParams("main", {"w": np.ones((4, 4), "float32")})'
NEGATED = graph('x: R.Tensor((4, 4), "float32")', "R.negative(x)", "after")

CASES = {
    "exactly": (change(COPY, loop("B[7 - i] = A[7 - i]")), "PASS", "proved exactly"),
    "a_rare_value": (RARE, "FAIL", "7713", "# INPUT:", "becomes(after) is the first step"),
    "a_later_step_is_not_blamed": (
        RARE.replace("becomes(after)", "tirx.RemoveNoOp | becomes(after) | tirx.UnrollLoop"),
        "FAIL",
        "becomes(after) is the first step",
    ),
    "a_new_fault": (change(COPY, loop("B[i] = A[i]", 9)), "FAIL", "out of bounds"),
    "given_sizes": ("# PROVE: n=range(1, 40)\n" + UP_TO_50, "PASS", "n in {1..39}"),
    "default_sizes_follow_the_ir": (UP_TO_50, "FAIL", "n=51"),
    "an_unknown_size": (
        "# PROVE: m=range(4)\n" + UP_TO_50,
        "ERROR",
        "no size or integer parameter is named 'm'",
    ),
    "no_sizes": ("# PROVE: n=range(0)\n" + UP_TO_50, "ERROR", "whole numbers"),
    "an_unknown_function": ("# PROVE: func=mian\n" + UP_TO_50, "ERROR", "did you mean 'main'"),
    "no_steps": ("# PROVE:" + kernel(COPY), "ERROR", "with no RUN"),
    "a_graph": ("# RUN: relax.LegalizeOps" + SUM, "PASS", "proved"),
    "allowed": ("# ALLOW: new_meaning\n" + RARE, "UNSUPPORTED", "ALLOW"),
    "a_known_pass": (f"# RUN: {BIND}" + SUM, "UNSUPPORTED", "on purpose"),
    "a_known_pass_hides_no_other": (
        f"# RUN: {BIND} | becomes(after)" + SUM + NEGATED,
        "FAIL",
        "becomes(after) is the first step",
    ),
    "a_new_signature": (
        "# RUN: becomes(after)" + SUM + NEGATED,
        "FAIL",
        "changes how 'main' is called",
    ),
    "undecided": (
        "# RUN: tirx.RemoveNoOp" + kernel(loop('B[i] = T.call_extern("float32", "cbrtf", A[i])')),
        "UNSUPPORTED",
        "cbrtf",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_verdict(verdict, name):
    verdict(name)


def test_the_counterexample_fails_an_exec(run, verdict):
    (row,) = verdict("a_rare_value")
    line = re.search(r"# INPUT: .*?(?<!\\)\n", row["message"], re.S)[0].replace("\n  #", "\n#")
    out = run("# EXEC: llvm" + BECOMES + line + RARE)
    assert "'B' differs from the input module" in out["t[llvm]"].message


SUITE = (
    BECOMES
    + "# CASE: right\n# RUN: tirx.UnrollLoop"
    + kernel(loop("B[i] = A[i]", 2, "T.unroll"))
    + "# CASE: wrong\n"
    + RARE
    + '# CASE: raises\n# RUN: lambda_\n# RAISES: no\ndef lambda_(mod):\n    raise ValueError("no")'
    + kernel(COPY)
    + "# CASE: known\n# XFAIL: *\n# RUN: tirx.RemoveNoOp\n# CHECK: nothing"
    + kernel(COPY)
)


def test_an_update_with_proving_refuses_what_is_refuted_and_one_without_lists_it(run):
    proving = run(SUITE, "--update-goldens", "--prove")
    assert proving.statuses == {
        "right": "PASS",
        "right[prove]": "PASS",
        "wrong": "ERROR",
        "wrong[prove]": "FAIL",
        "raises": "PASS",
        "known": "XFAIL",
        "known[prove]": "PASS",
    }
    assert "'t.py::wrong[prove]' --prove" in proving["wrong[prove]"].message
    assert (run.folder / "t.py").read_text().count("def expected") == 1

    plain = run.again("t.py", "--update-goldens")
    assert plain.code == 0 and (run.folder / "t.py").read_text().count("def expected") == 2
    listed = plain.stdout.partition("compute something else than their inputs:")[2]
    assert "t.py::wrong" in listed and "7713" in listed and "right" not in listed

    run.write({"goldtest.toml": "prove = true"})
    assert run.again("t.py", "-k", "prove").statuses["wrong[prove]"] == "FAIL"


def test_pytest_proves_too(pytester):
    pytester.makefile(".toml", goldtest="")
    pytester.makepyfile(t=BECOMES + "# CHECK: def main\n" + RARE)
    result = pytester.runpytest_subprocess("--goldtest-prove")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*7713*"])
