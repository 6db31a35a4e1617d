import numpy as np
import pytest
import tvm

from goldtest.semantics.faults import is_defect
from goldtest.semantics.outcome import FaultKind

CALLS = """
    @I.ir_module
    class main:
        @T.prim_func(private=True, s_tir=True)
        def clamp(x: T.int32) -> T.int32:
            if x > 2:
                return 2
            return x

        @T.prim_func(s_tir=True)
        def main(A: T.Buffer((n,), "int32"), scale: T.int32) -> T.int32:
            for i in T.parallel(n):
                A[i] = main.clamp(A[i]) * scale
            return n
"""


def test_a_private_function_returns_in_each_lane(kernel, run):
    values = np.arange(5, dtype="i")
    outcome = run(kernel(CALLS), values, 10)
    assert (outcome.arguments[0].tolist(), outcome.returned) == ([0, 10, 20, 20, 20], 5)
    assert values.tolist() == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("lowered", [False, True])
def test_sizes_have_to_agree(kernel, lower, run, lowered):
    mod = kernel(
        'A: T.Buffer((n,), "int8"), B: T.Buffer((n,), "int8x2"), x: T.float32',
        "A[n - 1] = T.Cast('int8', x)",
    )
    mod = lower(mod, "llvm") if lowered else mod
    assert run(mod, np.zeros(3, "b"), np.zeros((3, 2), "b"), 7.5).arguments[0].tolist() == [0, 0, 7]
    fault = run(mod, np.zeros(3, "b"), np.zeros((4, 2), "b"), 7.5)
    assert not is_defect(fault) and "B.shape[0]" in fault.message


def test_a_block_starts_its_reduction_where_its_axis_is_least(on_vectors):
    outcome = on_vectors("""
        for k in range(4):
            with T.sblock("sum"):
                vk = T.axis.reduce(4, 3 - k)
                with T.init():
                    B[0] = T.float32(100)
                B[0] = B[0] + A[vk + 1]
    """)
    assert outcome.arguments[1][0] == 101


def test_a_matched_region_has_the_strides_and_bounds_of_its_place(kernel, run):
    body = """
        for i in range(2):
            with T.sblock("tile"):
                vi = T.axis.spatial(2, i)
                stride = T.int32()
                Tile = T.match_buffer(A[1:3, vi * 2 : vi * 2 + 2], (2, 2), "int32", strides=(stride, 1), offset_factor=1)
                Tile[1, {column}] = Tile.elem_offset * 10 + stride
    """
    signature, zeros = 'A: T.Buffer((3, 5), "int32")', np.zeros((3, 5), "i")
    assert run(kernel(signature, body.format(column=1)), zeros).arguments[0][2].tolist() == [
        0,
        55,
        0,
        75,
        0,
    ]
    assert run(kernel(signature, body.format(column=2)), zeros).kind is FaultKind.OUT_OF_BOUNDS


@pytest.mark.parametrize(
    "value",
    [
        "T.q_multiply_shift(x, 1518500250, 31, -2)",
        "T.q_multiply_shift(x, 1518500250, 31, 1)",
        "T.popcount(T.Cast('uint32', x))",
        "T.clz(x)",
        "T.reinterpret('int32', T.erf(T.Cast('float32', x) / 64)) // 64",
        "T.round(T.Cast('float32', x) / 2)",
    ],
)
def test_an_intrinsic_agrees_with_llvm(kernel, run, value):
    body = f'for i in range(41):\n    x: T.let = A[i]\n    A[i] = T.Cast("int32", {value})'
    mod, values = kernel('A: T.Buffer((41,), "int32")', body), np.arange(-99, 106, 5, dtype="i")
    tensor = tvm.runtime.tensor(values)
    tvm.compile(mod, "llvm")(tensor)
    np.testing.assert_array_equal(run(mod, values).arguments[0], tensor.numpy())
