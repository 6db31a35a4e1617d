"""The default tolerance follows the data, and allows for the rounding that there is."""

import pytest

from tests.checks.sources import BECOMES, change, graph, kernel, loop

HEADER = "# EXEC: llvm" + BECOMES
HALVES = {"a": "(64,), 'float16'"}
LONG = {"a": "(4096,), 'float32'", "b": "(1,), 'float32'"}
LONG_HALVES = {"a": "(2048,), 'float16'", "b": "(1,), 'float16'"}
MATRICES = 'x: R.Tensor((4, 1024), "float16"), w: R.Tensor((1024, 4), "float16")'
INTEGERS = 'x: R.Tensor((64,), "int32")'
VECTORS = 'x: R.Tensor((64,), "float32"), y: R.Tensor((64,), "float32")'


def summed(term, count, dtype="float32"):
    return f"B[0] = T.{dtype}(0)\n" + loop(f"B[0] = B[0] + {term}", count)


def graphs(parameters, old, new):
    return "# RUN: becomes(after)" + graph(parameters, old) + graph(parameters, new, "after")


MASKED = "# INPUT: y=np.repeat([0, -1e9], 32)\n"
GROUP_NORM = graph(
    'x: R.Tensor((2, 4, 8), "float32"), g: R.Tensor((4,), "float32")',
    "R.nn.group_norm(x, g, g, num_groups=2, channel_axis=1, axes=[2])",
)
CASES = {
    "large_elements_excuse_no_small_one": (
        MASKED + graphs(VECTORS, "R.add(x, y)", "R.subtract(y, x)"),
        "FAIL",
        "!looks like rounding",
    ),
    "large_elements_excuse_no_lost_precision": (
        MASKED + graphs(VECTORS, "x + y", 'R.astype(R.astype(x, "float16"), "float32") + y'),
        "FAIL",
        "looks like rounding",
    ),
    **{
        f"another_order_before_{name.removeprefix('nn.')}": (
            graphs(
                'x: R.Tensor((32, 128), "float16"), w: R.Tensor((128, 128), "float16")',
                f"R.{name}(R.matmul(x, w))",
                f"R.{name}(R.matmul(R.flip(x, 1), R.flip(w, 0)))",
            ),
            "PASS",
        )
        for name in ("nn.relu", "square", "tanh")
    },
    "a_sum_stalls": (
        "# INPUT: A=1 => B=4096"
        + kernel(summed("A[i]", 4096, "float16"), a="(4096,), 'float16'", b="(1,), 'float16'"),
        "FAIL",
        "loses most of its digits",
    ),
    "a_graph_of_halves_may_overflow_on_an_added_set": (
        '# REF: np.tanh(x.astype("float32") @ w)' + graph(MATRICES, "R.tanh(R.matmul(x, w))"),
        "PASS",
    ),
    "an_unstable_kernel_is_no_other_pass_s_fault": (
        "# RUN: relax.CanonicalizeBindings" + GROUP_NORM,
        "PASS",
    ),
    "an_unstable_kernel_is_its_legalisation_s_fault": (
        "# RUN: relax.LegalizeOps" + GROUP_NORM,
        "FAIL",
        "a large mean",
    ),
    "a_ref_asks_about_nan": (
        "# REF: np.nan_to_num(x)" + graph(VECTORS, "R.negative(R.negative(x))"),
        "FAIL",
        "for NaN",
    ),
    "a_condition_is_drawn_to_hold": (
        "# RUN: relax.LegalizeOps\n@R.function(pure=False)\n"
        'def before(x: R.Tensor((4,), "float32"), ok: R.Tensor((), "bool")):\n'
        "    R.assert_op(ok)\n    return R.add(x, x)\n",
        "PASS",
    ),
    "zeros_for_a_small_result": (
        change(
            loop("B[i] = A[i] * T.float16(0.001)", 64), loop("B[i] = T.float16(0)", 64), **HALVES
        ),
        "FAIL",
        "for values this small",
    ),
    "a_small_update_is_lost": (
        "# REF: B=B + 0.002 * A" + kernel(loop("B[i] = B[i]", 64), **HALVES),
        "FAIL",
        "differs from REF",
    ),
    "a_small_update_is_made": (
        "# REF: B=B + 0.002 * A"
        + kernel(loop("B[i] = B[i] + A[i] * T.float16(0.002)", 64), **HALVES),
        "PASS",
    ),
    "a_sum_backwards": (
        "# INPUT: A=uniform(-100, 100)\n"
        + change(summed("A[i]", 4096), summed("A[4095 - i]", 4096), **LONG),
        "PASS",
    ),
    "a_sum_of_halves_backwards": (
        change(
            summed("A[i]", 2048, "float16"), summed("A[2047 - i]", 2048, "float16"), **LONG_HALVES
        ),
        "PASS",
    ),
    "a_lost_term_hides_in_no_rounding": (
        "# INPUT: A=uniform(0, 1)\n"
        + change(summed("A[i]", 2048, "float16"), summed("A[i]", 2000, "float16"), **LONG_HALVES),
        "FAIL",
        "first step",
        "!looks like rounding",
    ),
    "halves_against_numpy": ("# REF: x @ w" + graph(MATRICES, "R.matmul(x, w)"), "PASS"),
    "halves_against_a_wrong_numpy": (
        "# REF: x[:, 1:] @ w[1:]" + graph(MATRICES, "R.matmul(x, w)"),
        "FAIL",
        "differs from REF",
    ),
    "a_written_tolerance_is_not_loosened": (
        "# EXEC: llvm, rtol=1e-4, atol=1e-4\n# REF: x @ w" + graph(MATRICES, "R.matmul(x, w)"),
        "FAIL",
        "looks like rounding",
        "would pass",
    ),
    "a_step_loses_precision": (
        graphs(VECTORS, "R.add(x, y)", 'R.astype(R.astype(R.add(x, y), "float16"), "float32")'),
        "FAIL",
        "looks like rounding",
    ),
    "a_result_that_is_only_noise": (
        graphs(VECTORS, "R.sum(x - R.mean(x))", "R.sum(R.flip(x, 0) - R.mean(x))"),
        "PASS",
    ),
    "zeros_would_pass": (
        "# EXEC: llvm, atol=2\n# REF: x * y" + graph(VECTORS, "R.multiply(x, y)"),
        "PASS",
        "warning",
        "zeros would pass",
    ),
    "zeros_would_not": (
        "# EXEC: llvm, atol=0.01\n# REF: x * y" + graph(VECTORS, "R.multiply(x, y)"),
        "PASS",
        "!warning",
    ),
    "floats_become_integers": (
        "# REF: x * y\n" + graphs(VECTORS, "x * y", 'R.astype(x * y, "int32")'),
        "FAIL",
        "from float32 to int32",
    ),
    "the_ref_says_so": (
        "# REF: (x * y).astype('int32')\n" + graphs(VECTORS, "x * y", 'R.astype(x * y, "int32")'),
        "PASS",
    ),
    "a_scalar_is_broadcast": (
        "# REF: x.max()\n" + graphs(VECTORS, "R.max(x)", "R.broadcast_to(R.max(x), (3,))"),
        "FAIL",
        "from float32[] to (3,)",
    ),
    "a_scalar_fills_another_shape": (
        "# REF: 0\n" + graphs(INTEGERS, "x - x", "R.reshape(x - x, (8, 8))"),
        "FAIL",
        "changed the shape of 'result' from int32[64] to (8, 8)",
    ),
    "a_scalar_fills_the_same_shape": (
        "# REF: 0\n" + graphs(INTEGERS, "x - x", "R.zeros_like(x)"),
        "PASS",
        "!warning",
    ),
    "an_integer_becomes_a_bool": (
        "# REF: x + x\n" + graphs(INTEGERS, "x + x", 'R.astype(x + x, "bool")'),
        "FAIL",
        "from int32 to bool",
    ),
    "a_narrower_integer": (
        "# REF: x + x\n" + graphs(INTEGERS, "x + x", 'R.astype(x + x, "int8")'),
        "FAIL",
        "from int32 to int8",
    ),
    "a_narrower_float": (
        "# REF: x + y\n" + graphs(VECTORS, "x + y", 'R.astype(x + y, "float16")'),
        "FAIL",
        "float32 to float16",
    ),
    "rightly_empty": (
        "# REF: x[5:5]" + graph(VECTORS, "R.strided_slice(x, [0], [5], [5])"),
        "PASS",
    ),
    "wrongly_empty": (
        "# REF: x[5:6]" + graph(VECTORS, "R.strided_slice(x, [0], [5], [5])"),
        "FAIL",
        "shape",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_verdict(verdict, name):
    verdict(name)
