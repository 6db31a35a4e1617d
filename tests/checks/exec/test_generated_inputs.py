"""Generated inputs fit the program, and added sets reach its code."""

import re

import pytest

from tests.checks.sources import BECOMES, change, graph, kernel, loop

HEADER = "# EXEC: llvm" + BECOMES
INTS = {"a": "(8,), 'int32'"}
REDUCTION = {"a": "(64,), 'float32'", "b": "(1,), 'float32'"}
NOP = "# RUN: tirx.RemoveNoOp\n"
GATHER = kernel(loop("B[i] = A[K[i]]"), more=", K: T.Buffer((8,), 'int32')")
LOOKUP = graph(
    'table: R.Tensor((5, 3), "float32"), ids: R.Tensor((2, 9), "int64")',
    "R.take(table, R.reshape(ids, (18,)), axis=0)",
)
TIE = change(
    loop("B[i] = T.Select(A[i] > 40, 1, 2)", 64),
    loop("B[i] = T.Select(A[i] >= 40, 1, 2)", 64),
    a="(64,), 'int32'",
)
SYMBOLIC = """
@T.prim_func(s_tir=True)
def before(a: T.handle):
    n = T.int32()
    A = T.match_buffer(a, (n,), "float32")
    {}
    for i in range({}):
        A[i] = A[i] + T.float32(1)
"""
TWO = """
# RUN: triple
def make(factor):
    @I.ir_module
    class Model:
        @R.function
        def main(x: R.Tensor((8,), "float32")):
            return R.add(x, x)

        @R.function
        def decode(x: R.Tensor((8,), "float32")):
            return R.multiply(x, R.const(factor, "float32"))
    return Model
def triple(mod):
    return make(3)
Before = make(2)
"""

CASES = {
    "indices": ("# REF: B=A[K]" + GATHER, "PASS"),
    "indices_are_shown": ("# REF: B=-A[K]" + GATHER, "FAIL", "K=["),
    "written_indices_are_obeyed": ("# INPUT: K=8\n" + NOP + GATHER, "FAIL", "out of bounds"),
    "a_missing_clamp": ("# REF: B=A[np.clip(K, 0, 7)]" + GATHER, "FAIL", "out of bounds"),
    "indices_of_a_graph": ("# RUN: relax.LegalizeOps" + LOOKUP, "PASS", "!both sides"),
    "a_divisor": (
        "# REF: B=100 // (A - 3)"
        + kernel(loop("B[i] = 100 // (A[i] - 3)", 64), a="(64,), 'int32'"),
        "PASS",
    ),
    "an_assumption": (
        "# RUN: tirx.RemoveAssume"
        + kernel(loop("T.assume(A[i] >= 0)\n    B[i] = A[i] * 2"), **INTS),
        "PASS",
        "!both sides",
    ),
    "sizes_that_are_assumed": (
        "# RUN: tirx.RemoveAssume\n# REF: A=A + 1"
        + SYMBOLIC.format("T.assume(n % 8 == 0)", "n // 8 * 8"),
        "PASS",
    ),
    "sizes_excuse_no_overrun": (
        "# REF: A=A + 1" + SYMBOLIC.format("", "(n + 7) // 8 * 8"),
        "FAIL",
        "out of bounds",
    ),
    "sizes_for_a_window": (
        "# RUN: relax.LegalizeOps"
        + graph('x: R.Tensor((1, 1, "h", 30), "float32")', "R.nn.max_pool2d(x, (30, 30))"),
        "PASS",
    ),
    "a_size_of_one": (
        "# REF: A=A + 1" + SYMBOLIC.format("", "T.Select(n > 1, n, 0)"),
        "FAIL",
        "n=1",
    ),
    "a_tie": (TIE, "FAIL", "the constants of the IR", "first step"),
    "written_values_are_not_varied": (
        "# INPUT: A=integers(9)\n" + TIE,
        "PASS",
        "warning",
        "no input set made",
    ),
    "a_large_value": (
        "# REF: B=np.minimum(A, np.float32(90) + np.float32(70))"
        + kernel(loop("B[i] = A[i]", 64), a="(64,), 'float32'"),
        "FAIL",
        "large magnitudes",
    ),
    "high_bits": (
        change(
            loop("B[i] = A[i]"),
            loop('B[i] = T.Cast("uint32", T.Cast("uint16", A[i]))'),
            a="(8,), 'uint32'",
        ),
        "FAIL",
        "full-width",
    ),
    "a_ref_that_wraps": (
        "# REF: B=A * A"
        + kernel(
            loop('B[i] = T.Cast("int32", A[i]) * T.Cast("int32", A[i])'),
            a="(8,), 'int8'",
            b="(8,), 'int32'",
        ),
        "PASS",
    ),
    "a_ref_that_is_infinite": ("# REF: B=np.log(np.exp(A))" + kernel(loop("B[i] = A[i]")), "PASS"),
    "a_maximum_that_starts_from_zero": (
        "# REF: B=A.max()"
        + kernel("B[0] = T.float32(0)\n" + loop("B[0] = T.max(B[0], A[i])", 64), **REDUCTION),
        "FAIL",
        "negative values alone",
    ),
    "a_minimum_that_starts_from_zero": (
        "# REF: B=A.min()"
        + kernel("B[0] = T.float32(0)\n" + loop("B[0] = T.min(B[0], A[i])", 64), **REDUCTION),
        "FAIL",
        "positive values alone",
    ),
    "a_tie_in_a_scalar": (
        change(
            loop("B[i] = T.Select(k < 37, A[i], 0)"),
            loop("B[i] = T.Select(k <= 37, A[i], 0)"),
            more=", k: T.int32",
            **INTS,
        ),
        "FAIL",
        "k=37",
    ),
    "a_tie_of_few_elements": (
        "# REF: x > y"
        + graph('x: R.Tensor((2,), "float32"), y: R.Tensor((2,), "float32")', "x >= y"),
        "FAIL",
        "an added set",
    ),
    "a_large_clamp_in_halves": (
        "# REF: B=np.minimum(A, 2000)" + kernel(loop("B[i] = A[i]"), a="(8,), 'float16'"),
        "FAIL",
        "large constants",
    ),
    "a_lost_clamp_before_a_cast": (
        change(
            loop('B[i] = T.Cast("int8", T.max(T.min(A[i] * 10.0, 127.0), -128.0))'),
            loop('B[i] = T.Cast("int8", A[i] * 10.0)'),
            b="(8,), 'int8'",
        ),
        "FAIL",
        "int8",
        "becomes(after) is the first step whose output has this fault",
    ),
    "integers_by_way_of_floats": (
        change(
            loop("B[i] = A[i]"), loop('B[i] = T.Cast("int32", T.Cast("float32", A[i]))'), **INTS
        ),
        "FAIL",
        "full-width integers",
    ),
    "a_tile_of_1024": (
        "# REF: A=A + 1" + SYMBOLIC.format("", "T.min(n, 1024)"),
        "FAIL",
        "n=1025",
    ),
    "a_ref_that_divides_in_floats": (
        "# REF: B=np.trunc(A / 3)"
        + kernel(loop("B[i] = T.truncdiv(A[i], T.int64(3))"), a="(8,), 'int64'"),
        "PASS",
    ),
    "a_ref_that_orders_ties_at_will": (
        "# TARGET: llvm\n# RUN: relax.backend.DispatchSortScan()\n# REF: np.argsort(x)"
        + graph('x: R.Tensor((64,), "float32")', "R.argsort(x)"),
        "PASS",
    ),
    "a_ref_that_slices_by_a_count": (
        "# REF: B=A[:k].sum()"
        + kernel(
            "B[0] = T.float32(0)\n" + loop("B[0] = B[0] + A[i]", "k"),
            more=", k: T.int32",
            **REDUCTION,
        ),
        "PASS",
    ),
    "a_constant_reference": (
        "# REF: B=A > 1e30" + kernel(loop("B[i] = A[i] > T.float32(1e30)"), b="(8,), 'bool'"),
        "PASS",
        "warning",
        "False everywhere",
    ),
    "a_constant_on_purpose": (
        "# REF: B=7" + kernel(loop("B[i] = T.float32(7)")),
        "PASS",
        "!warning",
    ),
    "another_function_is_wrong": (TWO, "FAIL", "also changed 'decode'", "triple is the first step"),
    "another_function_is_meant_to_change": ("# ALLOW: new_meaning" + TWO, "PASS", "!warning"),
    "another_function_has_a_golden": (TWO + "Expected = make(3)", "PASS", "!warning"),
    "another_function_is_gone": (
        TWO.replace("return make(3)", "return tvm.IRModule({'main': mod['main']})"),
        "FAIL",
        "triple changes how 'decode' is called: the output lacks it",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_verdict(verdict, name):
    verdict(name)


def test_the_line_of_an_added_set_repeats_its_failure(run, verdict):
    (row,) = verdict("a_tie")
    line = re.search(r"# INPUT: .*?(?<!\\)\n", row["message"], re.S)[0].replace("\n  #", "\n#")
    out = run(HEADER + line + TIE, "--seed", "7", files={"goldtest.toml": "probe = false"})

    def table(message):
        return message.partition("compared exactly")[2].partition("inputs:")[0]

    assert table(out["t[llvm]"].message) == table(row["message"]) != ""


def test_without_the_interpreter_the_added_set_finds_gross_errors_alone(run):
    matrices = 'x: R.Tensor((64, 1024), "float32"), w: R.Tensor((1024, 64), "float32")'
    model = graph(matrices, "R.tanh(R.matmul(x, w))")
    source = HEADER + "# CASE: right\n# REF: np.tanh(x @ w)" + model
    source += "# CASE: wrong\n# REF: np.tanh(np.minimum(x, 6) @ w)" + model
    out = run(source, files={"goldtest.toml": "interpreter_budget = 1000"})
    assert list(out.statuses.values()) == ["PASS", "FAIL"], out.text
    assert "larger values" in out.text


def test_without_the_interpreter_indices_still_fit_and_probes_can_be_off(run):
    source = HEADER + "# CASE: graph\n# REF: table[ids.ravel()]" + LOOKUP
    source += "# CASE: legalized\n# REF: table[ids.ravel()]" + LOOKUP.replace("before", "plain")
    source += "before = relax.transform.LegalizeOps()(tvm.IRModule({'plain': plain}))\n"
    source += "# CASE: kernel\n# REF: B=A[K]" + GATHER + "# CASE: tie\n" + TIE
    out = run(source, files={"goldtest.toml": "interpreter_budget = 0\nprobe = false"})
    assert set(out.statuses.values()) == {"PASS"} and len(out.tests) == 4, out.text
