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
LIFTED = """\
    R.func_attr({"num_input": 1})
    with R.dataflow():
        y = R.matmul(x, R.permute_dims(w))
        R.output(y)
    return y"""
BIND = 'relax.BindParams("main", {"w": np.ones((4, 4), "float32")})'
NEGATED = graph('x: R.Tensor((4, 4), "float32")', "R.negative(x)", "after")
CROPPED = graph(
    'x: R.Tensor((1, 1, 2, 2), "float32")',
    "R.image.resize2d(x, (2, 2), roi=(0.0, 0.0, 1.0, 0.5), "
    "coordinate_transformation_mode='tf_crop_and_resize')",
)
LONGER = """
@T.prim_func(s_tir=True)
def {}(o: T.handle, p: T.int32):
    O = T.match_buffer(o, (8 + p,), "int32")
    for i in range(8 + p):
        O[i] = {}
"""

CASES = {
    "a_parameter_in_a_shape_may_be_zero": (
        "# RUN: becomes(after)"
        + LONGER.format("before", "1")
        + LONGER.format("after", "T.Select(p == 0, 2, 1)"),
        "FAIL",
        "p=0",
    ),
    "a_finite_result_becomes_nan": (
        "# RUN: relax.LegalizeOps"
        + graph(
            'x: R.Tensor((1, 2, 2), "float32"), g: R.Tensor((2,), "float32")',
            "R.nn.group_norm(x, g, g, num_groups=1, channel_axis=1, axes=[2])",
        ),
        "FAIL",
        "overflows or cancels",
    ),
    "tvm_s_legalisation_does_not_prove_itself": (
        "# RUN: relax.LegalizeOps\n" + CROPPED,
        "FAIL",
        "no counterexample was found",
        "R.image.resize2d is defined only by TVM's own legalisation",
    ),
    "an_operator_of_tvm_s_definition_may_stay": (
        "# RUN: relax.ToNonDataflow\n" + CROPPED,
        "PASS",
        "proved exactly",
    ),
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
        "# RUN: tirx.StmtSimplify"
        + kernel(loop('B[i] = T.call_extern("float32", "cbrtf", A[T.max(i, 0)])')),
        "FAIL",
        "no counterexample was found",
        "cbrtf",
    ),
    "a_known_pass_that_changes_nothing_exempts_nothing": (
        "# RUN: both\nboth = tvm.transform.Sequential("
        "[relax.transform.DecomposeOpsForInference(), tirx.transform.UnrollLoop()])"
        + kernel("for i in T.unroll(0, 8, step=2):\n    B[i] = A[i]"),
        "FAIL",
        "starts with tirx.UnrollLoop",
    ),
    "lifted_weights_of_the_same_type": (
        "# RUN: relax.LiftTransformParams\n# EXEC: llvm"
        + SUM.replace("    return R.matmul(x, w)", LIFTED),
        "UNSUPPORTED",
        "LiftTransformParams",
    ),
    "a_function_is_made_private": (
        "# RUN: hide\nhide = lambda mod: tvm.IRModule({'main': mod['main'].without_attr('global_symbol')})"
        + kernel(COPY),
        "FAIL",
        "no longer public",
    ),
    "a_function_is_only_renamed": (
        "# RUN: rename\n# EXEC: llvm\nrename = lambda mod: tvm.IRModule({'other': mod['main']})"
        + kernel(COPY),
        "PASS",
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


def test_an_update_refuses_what_is_refuted_unless_that_is_allowed(run):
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
    assert plain.code == 1 and (run.folder / "t.py").read_text().count("def expected") == 1
    assert "7713" in plain["wrong"].message and "update:" not in plain["wrong"].message

    run.write({"allowed.py": "# ALLOW: new_meaning" + BECOMES + RARE})
    assert run.again("allowed.py", "--update-goldens").code == 0
    assert "def expected" in (run.folder / "allowed.py").read_text()

    run.write({"goldtest.toml": "prove = true"})
    assert run.again("t.py", "-k", "prove").statuses["right[prove]"] == "PASS"


def test_pytest_proves_too(pytester):
    pytester.makefile(".toml", goldtest="")
    pytester.makepyfile(t=BECOMES + "# CHECK: def main\n" + RARE)
    result = pytester.runpytest_subprocess("--goldtest-prove")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(["*7713*"])
