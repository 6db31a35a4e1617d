"""INPUT and REF on Relax functions, through the real command."""

import pytest

HEADER = """
# EXEC: llvm
@R.function
def before(x: R.Tensor(("n", 2), "float32")):
    return (x, (R.negative(x), R.shape_of(x)))
"""

FILL = """
# EXEC: llvm, vm=[bytecode, compiled], sanitize=False
# REF: np.zeros(8)
@I.ir_module
class Before:
    @T.prim_func(private=True, s_tir=True)
    def fill(A: T.Buffer((8,), "float32"), B: T.Buffer((8,), "float32")):
        for i in range({}):
            B[i] = T.float32(0)

    @R.function
    def main(x: R.Tensor((8,), "float32")):
        return R.call_tir(Before.fill, (x,), R.Tensor((8,), "float32"))
"""

TWO = """
@I.ir_module
class Before:
    @T.prim_func(s_tir=True)
    def one(B: T.Buffer((1,), "int32")):
        B[0] = 1

    @R.function
    def left(x: R.Tensor((3,), "int32")):
        return x

    @R.function
    def right(x: R.Tensor((3,), "int32")):
        return R.add(x, x)
"""

CASES = {
    "nested": ("# REF: (x, (-x, (n, 2)))", "PASS"),
    "without_parentheses": ("# REF: x, (-x, ...)", "PASS"),
    "nested_is_wrong": ("# REF: (x, (x, x.shape))", "FAIL", "'result[1][0]' differs"),
    "shape_is_wrong": ("# REF: (x, (-x, (2, n)))", "FAIL", "'result[1][1]' differs"),
    "flattened": ("# REF: (x, -x, x.shape)", "FAIL", "a tuple of 2, but REF has a tuple of 3"),
    "tensor_for_tuple": ("# REF: x", "FAIL", "is a tuple of 2"),
    "tuple_for_tensor": ("# INPUT: n=2 => (tuple(x), ...)", "FAIL", "has a tuple of 2"),
    "all_fields_ignored": ("# REF: (..., ...)", "ERROR", "checks nothing"),
    "named": ("# REF: x=x", "ERROR", "takes no names"),
    "bound_size": ('# RUN: relax.BindSymbolicVars({"n": 4})', "PASS"),
    "every_kind_of_parameter": (
        """
        # INPUT: s=(3, 5), p=4, pair=(1, [True, False]) => (np.full((3, 5), 1), [1, 0], 4)
        # INPUT: pair=(uniform(2, 3), True)
        # REF: (np.full((a, b), pair[0]), pair[1], p)
        @R.function
        def before(
            s: R.Shape(["a", "b"]),
            pair: R.Tuple(R.Tensor((), "float32"), R.Tensor((2,), "bool")),
            p: R.Prim("int64"),
        ):
            a, b = T.int64(), T.int64()
            return (R.full(R.shape([a, b]), pair[0]), pair[1], p)
        """,
        "PASS",
    ),
    "only_a_rank": (
        '# REF: x\n@R.function\ndef before(x: R.Tensor(ndim=2, dtype="int8")):\n    return x',
        "PASS",
    ),
    "no_rank": (
        "# REF: x\n@R.function\ndef before(x: R.Tensor):\n    return x",
        "ERROR",
        "nothing can be generated",
    ),
    "upper_bound": (
        """
        # REF: (x + x) * x
        @R.function
        def before(x: R.Tensor(("n",), "float32")):
            R.func_attr({"tir_var_upper_bound": {"n": 8}})
            return R.multiply(R.add(x, x), x)
        """,
        "PASS",
    ),
    "filled": (FILL.format("8"), "PASS"),
    "result_left_unwritten": (FILL.format("7"), "FAIL", "1 of 8 elements"),
    "result_overrun": (FILL.format("9"), "FAIL", "past the end of storage"),
    "result_underrun": (FILL.format("-1, 8"), "FAIL", "before the start of storage"),
    "which_function": ("# REF: x" + TWO, "ERROR", "left, right"),
    "chosen_function": ("# EXEC: llvm, func=right\n# REF: 2 * x" + TWO, "PASS"),
    "chosen_kernel": ("# EXEC: llvm, func=one\n# REF: B=1" + TWO, "PASS"),
}


@pytest.mark.parametrize("name", CASES)
def test_verdict(verdict, name):
    verdict(name)
