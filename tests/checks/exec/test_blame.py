"""Wrong numbers are traced to the input, a step or a target."""

import pytest

HEADER = """
# EXEC: llvm
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "float32"), B: T.Buffer((4,), "float32")):
    for i in range(4):
        B[i] = A[i] + T.float32(1)

def becomes(add=1, size=4, loop=4, dtype="float32"):
    @T.prim_func(s_tir=True)
    def main(X: T.Buffer((size,), dtype), Y: T.Buffer((size,), dtype)):
        for i in range(loop):
            Y[i] = X[i] + T.Cast(dtype, add)

    return tvm.transform.module_pass(lambda mod, ctx: tvm.IRModule({"main": main}), opt_level=0)
"""

NARROWED = """
# RUN: narrow
@R.function
def before(x: R.Tensor((4,), "float32")):
    return x

def narrow(mod):
    @R.function
    def main(x: R.Tensor((4,), "float32")):
        return R.astype(x, "float16")

    return tvm.IRModule({"main": main})
"""

CASES = {
    "renamed_parameters": ("# RUN: becomes()\n# INPUT: A=3\n# REF: B=4", "PASS"),
    "packed_signature": (
        '# RUN: tirx.BindTarget(Target("llvm", host="llvm")) | pipeline("tirx.default")',
        "PASS",
    ),
    "middle_step": ("# RUN: tirx.RemoveNoOp | becomes(2) | becomes(3)", "FAIL", "first step"),
    "overrun": ("# RUN: becomes(loop=5) | tirx.RemoveNoOp", "FAIL", "out of bounds", "X[4]"),
    "overrun_of_a_guard_band": (
        "# RUN: becomes(loop=5) | tirx.RemoveNoOp\n# EXEC: llvm, sanitize=False",
        "FAIL",
        "past the end of 'B'",
    ),
    "input": ("# RUN: becomes()\n# REF: B=A", "FAIL", "the input already disagrees with REF"),
    "other_shape": ("# RUN: becomes(size=5)", "FAIL", "was float32[4] and is float32[5]"),
    "other_dtype": ('# RUN: becomes(dtype="float64")', "FAIL", "and is float64[4]"),
    "other_shape_with_reference": ("# RUN: becomes(size=3, loop=3)\n# REF: Y=X + 1", "PASS"),
    "other_result_dtype": (NARROWED, "FAIL", "is float16[4], but the input module has float32[4]"),
    "config": (
        """
        # CONFIG: tirx.disable_assert=True
        # INPUT: A=[1, 2, 3, 4], B=0 => B=[2, 3, 4, 6]
        """,
        "FAIL",
        "also on the interpreter: llvm is not at fault",
    ),
    "bound_parameter": (
        """
        # RUN: relax.BindParams("main", {"w": np.ones(3, "float32")})
        @R.function
        def before(x: R.Tensor((3,), "float32"), w: R.Tensor((3,), "float32")):
            return R.add(x, w)
        """,
        "FAIL",
        "if the steps bound w",
    ),
}

STEPS = {
    "middle_step": "becomes(2)",
    "overrun": "becomes(loop=5)",
    "overrun_of_a_guard_band": "becomes(loop=5)",
    "input": None,
    "config": None,
}


@pytest.mark.parametrize("name", CASES)
def test_verdict(verdict, name):
    verdict(name)


@pytest.mark.parametrize("name", STEPS)
def test_blamed_step(verdict, name):
    assert [row["step"] for row in verdict(name)] == [STEPS[name]]
