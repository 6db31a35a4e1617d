import numpy as np
import pytest
import tvm

from goldtest.semantics.implied_barriers import BarrierHistory
from goldtest.semantics.outcome import FaultKind

ROTATE = """
    for t in T.thread_binding(64, "threadIdx.x"):
        S = T.alloc_buffer((64,), "float32", scope="shared")
        S[t] = A[t]
        {between}
        B[t] = S[(t + 1) % 64]
"""
BARRIER = 'T.tvm_storage_sync("shared")'
SYNCED = BarrierHistory(synced=frozenset({"shared"}))


def test_a_barrier_is_implied_until_barriers_are_placed(on_vectors):
    rotated = np.roll(np.arange(64), -1).tolist()
    assert on_vectors(ROTATE.format(between=""), 64).arguments[1].tolist() == rotated
    placed = on_vectors(ROTATE.format(between=BARRIER), 64, barriers=SYNCED)
    assert placed.arguments[1].tolist() == rotated
    fault = on_vectors(ROTATE.format(between=""), 64, barriers=SYNCED)
    assert (
        "race: the load of S[0] at t=63 has no barrier between it and the store to S[0]"
        in fault.message
    )


def test_the_barrier_of_a_warp_does_not_order_other_warps(on_vectors):
    body = ROTATE.format(between='T.tvm_storage_sync("warp")')
    assert on_vectors(body, 64, barriers=SYNCED).access == "S[0]"
    within_warps = body.replace("(t + 1) % 64", "t ^ 1")
    assert on_vectors(within_warps, 64, barriers=SYNCED).arguments[1][:2].tolist() == [1, 0]


def test_all_threads_of_a_block_have_to_reach_a_barrier(on_vectors):
    fault = on_vectors(ROTATE.format(between=f"if t < 40:\n            {BARRIER}"), 64)
    assert (fault.kind, fault.loops) == (FaultKind.DIVERGENT_BARRIER, (("t", 40),))


def test_a_barrier_orders_only_the_blocks_that_reach_it(on_vectors):
    body = """
        for b in T.thread_binding(2, "blockIdx.x"):
            for t in T.thread_binding(4, "threadIdx.x"):
                A[b * 4 + t] = 1
                if b == 0:
                    T.tvm_storage_sync("shared")
                if b < {blocks}:
                    B[b * 4 + t] = A[b * 4 + 3 - t]
    """
    assert on_vectors(body.format(blocks=1)).arguments[1].tolist() == [1] * 4 + [0] * 4
    assert on_vectors(body.format(blocks=2)).access == "A[4]"


def test_all_threads_may_store_an_element_back(on_vectors):
    assert (
        on_vectors(
            'for t in T.thread_binding(8, "threadIdx.x"):\n    A[3] = A[3]\n    B[t] = A[3]'
        ).arguments[1][7]
        == 3
    )


def test_a_statement_outside_the_thread_loops_runs_in_every_thread(on_vectors):
    body = """
        for b in T.thread_binding(1, "blockIdx.x"):
            for t in T.thread_binding(7, "threadIdx.x"):
                B[t] = A[t]
            B[7] = {}
    """
    assert on_vectors(body.format("A[7]")).arguments[1][7] == 7
    assert on_vectors(body.format("B[7] + 1")).kind is FaultKind.RACE


def test_lowering_guards_the_consumer_of_a_reduction_over_threads(kernel, lower, run):
    body = """
        S = T.sblock_alloc_buffer((1,), "int32", scope="local")
        for b in T.thread_binding(1, "blockIdx.x"):
            for t in T.thread_binding(32, "threadIdx.x"):
                with T.sblock("sum"):
                    k = T.axis.reduce(32, t)
                    with T.init():
                        S[0] = 0
                    S[0] = S[0] + A[k]
            with T.sblock("add"):
                v = T.axis.spatial(1, b)
                B[v] = B[v] + S[0]
    """
    mod = kernel('A: T.Buffer((32,), "int32"), B: T.Buffer((1,), "int32")', body)
    for stage in (mod, lower(mod, "cuda")):
        assert run(stage, np.ones(32, "i"), np.int32([5])).arguments[1].tolist() == [37]


def test_no_barrier_orders_two_blocks(on_vectors):
    fault = on_vectors(
        f'for b in T.thread_binding(8, "blockIdx.x"):\n    A[b] = 1\n    {BARRIER}\n    B[b] = A[7 - b]'
    )
    assert "is in another block than the store to A[0]" in fault.message


def test_a_shuffle_from_a_thread_that_does_not_exist_is_poison(on_vectors):
    body = """
        for t in T.thread_binding(8, "threadIdx.x"):
            x: T.let = T.tvm_warp_shuffle_down(T.tvm_warp_activemask(), A[t], 4, 32, 32)
            if t < {threads}:
                B[t] = x
    """
    assert on_vectors(body.format(threads=4)).arguments[1][:4].tolist() == [4, 5, 6, 7]
    assert "shuffle" in on_vectors(body.format(threads=5)).message


LANES = np.arange(64)


@pytest.mark.parametrize(
    "call, sources",
    [
        ("shuffle(ALL, A[t], 9, 8, 32)", LANES // 8 * 8 + 1),
        ("shuffle_up(ALL, A[t], 3, 8, 32)", np.where(LANES % 8 < 3, LANES, LANES - 3)),
        ("shuffle_down(ALL, A[t], 3, 8, 32)", np.where(LANES % 8 > 4, LANES, LANES + 3)),
        ("shuffle_xor(ALL, A[t], 8, 8, 32)", LANES & ~8),
        ("shuffle_xor(ALL, A[t], 33, 32, 32)", LANES ^ 1),
    ],
)
def test_a_shuffle_keeps_to_its_group(on_vectors, call, sources):
    call = call.replace("ALL", "T.uint32(0xFFFFFFFF)")
    body = f'for t in T.thread_binding(64, "threadIdx.x"):\n    B[t] = T.tvm_warp_{call}'
    assert on_vectors(body, 64).arguments[1].tolist() == sources.tolist()


@pytest.mark.parametrize("mask, source, is_defined", [(15, 3, True), (15, 4, False), (7, 0, False)])
def test_both_threads_of_a_shuffle_have_to_be_in_its_mask(on_vectors, mask, source, is_defined):
    body = f"""
        for t in T.thread_binding(8, "threadIdx.x"):
            x: T.let = T.tvm_warp_shuffle(T.uint32({mask}), A[t], {source}, 32, 32)
            if t < 4:
                B[t] = x
    """
    assert ("not in its mask" not in getattr(on_vectors(body), "message", "")) == is_defined


def test_the_active_mask_has_the_threads_of_the_warp_that_run(on_vectors):
    body = """
        for t in T.thread_binding(36, "threadIdx.x"):
            if t % 32 < 6 and t != 1:
                B[t] = T.Cast("float32", T.tvm_warp_activemask())
    """
    assert on_vectors(body, 36).arguments[1][[0, 35]].tolist() == [0b111101, 0b1111]


@pytest.mark.parametrize("rows, width", [(3, 12), (2, 32), (1, 100), (4, 64), (1, 1024)])
def test_a_reduction_over_threads_at_each_stage(kernel, lower, run, rows, width):
    mod = kernel(
        f'A: T.Buffer((2, {rows}, {width}), "int32"), B: T.Buffer((2, {rows}), "int32")',
        f"""
        for b in T.thread_binding(2, "blockIdx.x"):
            for y in T.thread_binding({rows}, "threadIdx.y"):
                for x in T.thread_binding({width}, "threadIdx.x"):
                    with T.sblock("sum"):
                        vb, vy, vx = T.axis.remap("SSR", [b, y, x])
                        with T.init():
                            B[vb, vy] = 0
                        B[vb, vy] = B[vb, vy] + A[vb, vy, vx]
        """,
    )
    values = np.random.default_rng(0).integers(-99, 99, (2, rows, width), "i")
    for stage in (mod, tvm.s_tir.transform.LowerCrossThreadReduction()(mod), lower(mod, "cuda")):
        outcome = run(stage, values, np.ones((2, rows), "i"))
        np.testing.assert_array_equal(outcome.arguments[1], values.sum(axis=2))


def test_a_reduction_over_threads_of_two_values(kernel, run):
    mod = kernel(
        'A: T.Buffer((40,), "int32"), Most: T.Buffer((1,), "int32"), Where: T.Buffer((1,), "int32")',
        """
        for x in T.thread_binding(64, "threadIdx.x"):
            with T.sblock("argmax"):
                k = T.axis.reduce(40, x)
                T.where(x < 40)
                with T.init():
                    Most[0] = -1
                    Where[0] = -1
                place: T.let = T.Select(Most[0] >= A[k], Where[0], k)
                value: T.let = T.Select(Most[0] >= A[k], Most[0], A[k])
                Where[0] = place
                Most[0] = value
        """,
    )
    values = np.random.default_rng(0).permutation(40).astype("i")
    outcome = run(mod, values, np.zeros(1, "i"), np.zeros(1, "i"))
    assert [int(result[0]) for result in outcome.arguments[1:]] == [39, values.argmax()]


WMMA = """
    a = T.alloc_buffer((256,), "float16", scope="wmma.matrix_a")
    b = T.alloc_buffer((256,), "float16", scope="wmma.matrix_b")
    c = T.alloc_buffer((256,), "float32", scope="wmma.accumulator")
    T.tvm_fill_fragment(c.data, 16, 16, 16, 0, T.float32(0))
    for k in range(2):
        T.tvm_load_matrix_sync(a.data, 16, 16, 16, 0, T.address_of(A[y * 16, k * 16]), 32, "row_major")
        T.tvm_load_matrix_sync(b.data, 16, 16, 16, 0, T.address_of(B[x * 16, k * 16]), 32, "col_major")
        T.tvm_mma_sync(c.data, 0, a.data, 0, b.data, 0, c.data, 0)
    T.tvm_store_matrix_sync(c.data, 16, 16, 16, 0, T.address_of(C[y * 16, x * 16]), 32, "row_major")
"""
SIMDGROUP = """
    a = T.alloc_buffer((64,), "float16", scope="metal.simdgroup")
    b = T.alloc_buffer((64,), "float16", scope="metal.simdgroup")
    c = T.alloc_buffer((64,), "float32", scope="metal.simdgroup")
    T.metal.make_filled_simdgroup_matrix(c.data, 0, T.float32(0), 8, 8)
    for k in range(4):
        T.metal.simdgroup_load(a.data, 0, T.address_of(A[y * 8, k * 8]), 32, 8, 8, False)
        T.metal.simdgroup_load(b.data, 0, T.address_of(B[x * 8, k * 8]), 32, 8, 8, True)
        T.metal.simdgroup_multiply_accumulate(c.data, 0, a.data, 0, b.data, 0, c.data, 0)
    T.metal.simdgroup_store(c.data, 0, T.address_of(C[y * 8, x * 8]), 32, 8, 8, False)
"""


@pytest.mark.parametrize("tiles, body", [(2, WMMA), (4, SIMDGROUP)], ids=["wmma", "simdgroup"])
def test_a_matmul_on_the_matrix_units_of_warps(kernel, run, tiles, body):
    launches = f"""
    x = T.launch_thread("blockIdx.x", {tiles})
    y = T.launch_thread("threadIdx.y", {tiles})
    lane = T.launch_thread("threadIdx.x", 32)"""
    signature = 'A: T.Buffer((32, 32), "float16"), B: T.Buffer((32, 32), "float16"), C: T.Buffer((32, 32), "float32")'
    a, b = np.random.default_rng(0).integers(-3, 4, (2, 32, 32)).astype("float16")
    outcome = run(kernel(signature, launches + body), a, b, np.zeros((32, 32), "f"))
    np.testing.assert_array_equal(outcome.arguments[2], a @ b.T)
