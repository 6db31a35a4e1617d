"""TIRx kernels, each as written and once lowered, with the faults that an edit brings in."""

import re
import textwrap

import numpy as np
import pytest
import tvm

from goldtest.semantics.implied_barriers import BarrierHistory
from goldtest.semantics.outcome import Faulted, Finished, NotInterpreted

# The kernels below use the short names.
PTX_0_26 = {
    r"INIT\((.*)\)": r"T.ptx.mbarrier.init(\1)",
    r"ARRIVE\((.*)\)": r"T.ptx.mbarrier.arrive(\1)",
    r"EXPECT\((.*)\)": r"T.ptx.mbarrier.arrive.expect_tx(\1)",
    r"PASS\((.*)\)": r"T.ptx.mbarrier.try_wait(\1)",
    r"BULK_(COMMIT|WAIT)": lambda found: f"T.ptx.cp_async.bulk.{found[1].lower()}_group",
    r"(COMMIT|WAIT)": lambda found: f"T.ptx.cp_async.{found[1].lower()}_group",
    r"GLOBAL_FENCE\(\)": 'T.ptx.fence.proxy_async("global")',
    r"ELECT\(\)": "T.ptx.elect_sync()",
    r"FENCE\(\)": 'T.ptx.fence.proxy_async("shared::cta")',
    r"BAR_(\w+)\((.*), (.*)\)": r"T.ptx.bar.\1(\2, \3)",
}
PTX_0_27 = {
    r"INIT\((.*), (.*)\)": r"T.ptx.mbarrier.init.shared.b64(\1, T.uint32(\2))",
    r"ARRIVE\((.*)\)": r"T.ptx.mbarrier.arrive.shared.b64(\1, T.uint32(1))",
    r"EXPECT\((.*), (.*)\)": r"T.ptx.mbarrier.arrive.expect_tx.shared.b64(\1, T.uint32(\2))",
    r"PASS\((.*)\)": r"T.cuda.mbarrier_wait(\1)",
    r"BULK_(COMMIT|WAIT)": lambda found: f'T.ptx["cp.async.bulk.{found[1].lower()}_group"]',
    r"(COMMIT|WAIT)": lambda found: f'T.ptx["cp.async.{found[1].lower()}_group"]',
    r"GLOBAL_FENCE\(\)": 'T.ptx["fence.proxy.async.global"]()',
    r"ELECT\(\)": "T.cuda.elect_sync()",
    r"FENCE\(\)": 'T.ptx["fence.proxy.async.shared::cta"]()',
    r"BAR_(\w+)\((.*), (.*)\)": r"T.ptx.bar.\1(T.uint32(\2), T.uint32(\3))",
}
PTX = PTX_0_26 if tvm.__version__.startswith("0.26.") else PTX_0_27
HEADER = """\
from tvm.script.tirx import tile as Tx

@T.prim_func
def main(A: T.Buffer((4, 32), "float32"), B: T.Buffer((4, 32), "float32")):
    T.device_entry()
"""
A = np.arange(128, dtype="f").reshape(4, 32)

TILE = """
    block = T.cta_id([1])
    t = T.thread_id([32])
    staged = T.alloc_shared((4, 32), "float32")
    Tx.cta.copy(staged[:, :], A[:, :])
    T.cuda.cta_sync()
    Tx.cta.add(staged[:, :], staged[:, :], T.float32(1))
    for i in range(4):
        B[i, t] = staged[3 - i, 31 - t]
"""
WARP_SYNC = """
    block = T.cta_id([1])
    w = T.warp_id([4])
    t = T.lane_id([32])
    staged = T.alloc_shared((4, 32), "float32")
    staged[w, t] = A[w, t]
    T.cuda.warp_sync()
    B[w, t] = staged[w, 31 - t]
"""
SHUFFLE = """
    block = T.cta_id([1])
    w = T.warp_id([4])
    t = T.lane_id([32])
    staged = T.alloc_shared((4, 32), "float32")
    own = T.alloc_local((1,), "float32")
    staged[w, t] = A[w, t]
    T.cuda.cta_sync()
    own[0] = staged[w, 31 - t]
    own[0] = T.tvm_warp_shuffle_xor(T.uint32(0xFFFFFFFF), own[0], 1, 32, 32)
    staged[w, t] = own[0]
    B[w, t] = staged[w, t]
"""
REDUCTIONS = """
    block = T.cta_id([1])
    w = T.warp_id([4])
    t = T.lane_id([32])
    scratch = T.alloc_shared((4,), "float32")
    total = T.alloc_local((1,), "float32")
    total[0] = T.cuda.cta_sum(A[w, t], 4, scratch.ptr_to([0]))
    T.cuda.cta_sync()
    B[w, t] = total[0] - T.cuda.cta_max(T.cuda.warp_sum(A[w, t]), 4, scratch.ptr_to([0]))
"""
COPIES = """
    block = T.cta_id([1])
    t = T.thread_id([32])
    staged = T.alloc_shared((2, 32), "float32")
    Tx.cta.copy_async(staged[0, :], A[0, :], dispatch="ldgsts")
    COMMIT()
    for i in range(4):
        if i < 3:
            Tx.cta.copy_async(staged[(i + 1) % 2, :], A[i + 1, :], dispatch="ldgsts")
        COMMIT()  # next
        WAIT(1)
        T.cuda.cta_sync()  # full
        B[i, t] = staged[i % 2, 31 - t]
        T.cuda.cta_sync()  # empty
"""
# One warp fills two stages by TMA, and the other empties them.
RING = """
    block = T.cta_id([1])
    w = T.warp_id([2])
    t = T.lane_id([32])
    staged = T.alloc_shared((2, 32), "float32", align=128)
    full = T.alloc_shared((2,), "uint64")
    empty = T.alloc_shared((2,), "uint64")
    if w == 0 and t < 2:
        INIT(full.ptr_to([t]), 1)
        INIT(empty.ptr_to([t]), 32)
    T.cuda.cta_sync()
    if w == 1:
        for i in range(4):
            PASS(full.ptr_to([i % 2]), i // 2)
            B[i, t] = staged[i % 2, 31 - t]
            ARRIVE(empty.ptr_to([i % 2]))
    elif t == 0:
        for i in range(4):
            PASS(empty.ptr_to([i % 2]), 1 - i // 2)
            EXPECT(full.ptr_to([i % 2]), 128)
            Tx.copy_async(staged[i % 2, :], A[i, :], dispatch="tma_auto", mbar=full.ptr_to([i % 2]))
"""
BULK_STORE = """
    block = T.cta_id([1])
    t = T.thread_id([32])
    staged = T.alloc_shared((4, 32), "float32", align=128)
    for i in range(4):
        staged[i, t] = A[i, 31 - t]
    FENCE()
    T.cuda.cta_sync()
    if t == 0:
        Tx.copy_async(B[:, :], staged[:, :], dispatch="tma_auto")
        BULK_COMMIT()
        BULK_WAIT(0)
"""
# The condition is an integer, and the second warp leaves at once.
ELECTED = """
    block = T.cta_id([1])
    w = T.warp_id([2])
    t = T.lane_id([32])
    staged = T.alloc_shared((4, 32), "float32", align=128)
    full = T.alloc_shared((1,), "uint64")
    if w == 0 and t == 0:
        INIT(full.ptr_to([0]), 1)
    T.cuda.cta_sync()
    if w:
        T.thread_return()
    if ELECT():
        EXPECT(full.ptr_to([0]), 512)
        Tx.copy_async(staged[0:2, :], A[0:2, :], dispatch="tma_auto", mbar=full.ptr_to([0]))
        Tx.copy_async(staged[2:4, :], A[2:4, :], dispatch="tma_auto", mbar=full.ptr_to([0]))
    PASS(full.ptr_to([0]), 0)
    Tx.warp.copy(B[:, :], staged[:, :])
"""
NAMED = """
    block = T.cta_id([1])
    w = T.warp_id([3])
    t = T.lane_id([32])
    staged = T.alloc_shared((4, 32), "float32")
    if w == 0:
        BAR_sync(1, 64)
        for i in range(4):
            B[i, t] = staged[i, 31 - t]
    elif w == 1:
        for i in range(4):
            staged[i, t] = A[i, t]
        BAR_arrive(1, 64)
"""
CLUSTERS = """
    x, y = T.cta_id([2, 2])
    _x, rank = T.cta_id_in_cluster([1, 2])
    t = T.thread_id([32])
    B[x * 2 + rank, t] = A[x * 2 + y, 31 - t]
    T.cuda.cluster_sync()
    if rank == 0:
        B[x * 2 + 1, t] += T.float32(0)
"""
# Each block of a cluster sends two rows to the other.
REMOTE = """
    block = T.cta_id([2])
    rank = T.cta_id_in_cluster([2])
    t = T.thread_id([32])
    own = T.alloc_shared((2, 32), "float32", align=128)
    got = T.alloc_shared((2, 32), "float32", align=128)
    full = T.alloc_shared((1,), "uint64")
    for i in range(2):
        own[i, t] = A[2 - rank * 2 + i, t]
    if t == 0:
        INIT(full.ptr_to([0]), 1)
    FENCE()
    T.cuda.cluster_sync()  # ready
    if t == 0:
        EXPECT(full.ptr_to([0]), 256)
        Tx.copy_async(got[:, :], own[:, :], mbar=full.ptr_to([0]), remote_cta_id=1 - rank)
    PASS(full.ptr_to([0]), 0)
    for i in range(2):
        B[rank * 2 + i, t] = got[i, 31 - t]
    T.cuda.cluster_sync()
"""
ATOMICS = """
    block = T.cta_id([1])
    w = T.warp_id([4])
    t = T.lane_id([32])
    total = T.alloc_shared((32,), "float32")
    if w == 0:
        total[t] = T.float32(0)
    T.cuda.cta_sync()  # cleared
    T.cuda.atomic_add(total.ptr_to([t]), A[w, t])
    T.cuda.cta_sync()  # added
    B[w, t] = total[t]
"""
NIBBLES = """
    block = T.cta_id([1])
    t = T.thread_id([32])
    words = T.alloc_shared((32,), "uint16")
    halves = T.decl_buffer((32, 4), "int4", data=words.data, scope="shared")
    tiny = T.alloc_local((2,), "float4_e2m1fn")
    for i in range(4):
        halves[t, i] = T.Cast("int4", t - i)
    tiny[t % 2] = T.Cast("float4_e2m1fn", A[0, t] - T.float32(8))
    B[0, t] = T.Cast("float32", words[t])
    B[1, t] = T.Cast("float32", halves[t, 1])
    B[2, t] = T.Cast("float32", tiny[t % 2])
    B[3, t] = T.Cast("float32", T.Shuffle([T.reinterpret("float4_e2m1fnx4", words[t])], [3]))
"""
# A word of the copy holds one element that was stored, and one that was not.
RAGGED = """
    block = T.cta_id([1])
    t = T.thread_id([32])
    staged = T.alloc_shared((32, 8), "float16")
    other = T.alloc_shared((32, 8), "float16")
    own = T.alloc_local((8,), "float16")
    for i in range(3):
        staged[t, i] = T.Cast("float16", A[i, 31 - t])
    Tx.copy(own[:], staged[t, :], dispatch="vec_128b")
    Tx.copy(other[t, :], own[:], dispatch="vec_128b")
    for i in range(4):
        B[i, t] = T.if_then_else(i < 3, T.Cast("float32", other[t, i]), A[3, 31 - t])
"""
TENSOR_MEMORY = """
D = T.decl_buffer((128, 32), "float32", scope="tmem", allocated_addr=0)
B[0, t] = D[t, 0]
"""
TICKETS = """
count = T.alloc_shared((1,), "int32")
count[0] = 0
T.cuda.cta_sync()
ticket: T.let = T.cuda.atomic_add(count.ptr_to([0]), 1)
{}
"""
LANE = np.arange(32)
E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6])
RESULTS = {
    "REMOTE": A[:, ::-1],
    "RAGGED": A[:, ::-1],
    "NIBBLES": [
        sum((LANE - i) % 16 << 4 * i for i in range(4)),
        (LANE + 7) % 16 - 8,
        np.where(abs(LANE - 8) == 5, np.sign(LANE - 8) * 4, np.clip(LANE - 8, -6, 6)),
        E2M1[(LANE - 3) % 16],
    ],
    "ELECTED": A,
    "TILE": A[::-1, ::-1] + 1,
    "SHUFFLE": A[:, ::-1][:, LANE ^ 1],
    "REDUCTIONS": np.full_like(A, A[:3].sum()),
    "ATOMICS": np.tile(A.sum(0), (4, 1)),
    **dict.fromkeys(("WARP_SYNC", "COPIES", "RING", "BULK_STORE", "NAMED", "CLUSTERS"), A[:, ::-1]),
}
NOTHING = "T.evaluate(0)"
FILLS_AND_FENCE = "for i in range(4):\n        staged[i, t] = A[i, 31 - t]\n    FENCE()"
COPIES_WITH_NO_FENCE = (
    'Tx.cta.copy_async(staged[:, :], A[:, :], dispatch="ldgsts")\n    COMMIT()\n    WAIT(0)'
)
USES_THE_COPY = "PASS(full.ptr_to([0]), 0)\n    Tx.warp.copy(B[:, :], staged[:, :])"
FAULTS = [
    ("REMOTE", "T.cuda.cluster_sync()  # ready", "T.cuda.cta_sync()", "race: .* mbarrier"),
    ("REMOTE", "PASS(full.ptr_to([0]), 0)", NOTHING, "load of got.* no wait between"),
    ("RAGGED", "i < 3", "i < 4", "uninitialised: staged"),
    ("NIBBLES", "halves[t, i] =", "halves[i * 8 + t // 4, t % 4] =", "race: the store to halves"),
    ("NIBBLES", "range(4)", "range(3)", r"uninitialised: words"),
    ("TILE", "T.cuda.cta_sync()", NOTHING, "race: "),
    ("WARP_SYNC", "T.cuda.warp_sync()", NOTHING, "race: "),
    ("WARP_SYNC", "staged[w, 31 - t]", "staged[3 - w, t]", "race: "),
    ("SHUFFLE", "staged[w, 31 - t]", "staged[3 - w, t]", "race: "),
    ("SHUFFLE", "own[0], 1, 32, 32)", "A[w, t], 1, 32, 32) + own[0]", "race: "),
    ("SHUFFLE", "B[w, t] = staged[w, t]", "B[w, t] = staged[w, 31 - t]", "race: "),
    ("REDUCTIONS", "T.cuda.cta_sync()", NOTHING, "race: .*scratch"),
    ("COPIES", "WAIT(1)", "WAIT(2)", "load of staged.* no wait between it and the asynchronous"),
    ("COPIES", "COMMIT()  # next", NOTHING, "no wait between"),
    ("COPIES", "T.cuda.cta_sync()  # full", NOTHING, "race: the load of staged"),
    ("COPIES", "T.cuda.cta_sync()  # empty", NOTHING, "race: the store to staged"),
    ("RING", "T.cuda.cta_sync()", NOTHING, "race: .* the initialisation of the mbarrier"),
    ("RING", "PASS(full.ptr_to([i % 2]), i // 2)", NOTHING, "race|deadlock"),
    ("RING", "PASS(empty.ptr_to([i % 2]), 1 - i // 2)", NOTHING, "race|deadlock"),
    ("RING", "]), i // 2)", "]), 0)", "race|deadlock"),
    ("RING", "1 - i // 2", "i // 2", "deadlock: this thread waits for ever"),
    ("RING", "[t]), 32)", "[t]), 33)", "deadlock: .* has 32 of 33 arrivals"),
    ("RING", "[t]), 32)", "[t]), 16)", "race|deadlock"),
    ("RING", "]), 128)", "]), 256)", "deadlock: .* 128 of 256 expected bytes"),
    ("RING", "B[i, t] =", "ARRIVE(empty.ptr_to([i % 2]))\n            B[i, t] =", "race|deadlock"),
    ("BULK_STORE", "FENCE()", NOTHING, "no fence.proxy.async lies between"),
    ("BULK_STORE", "FENCE()", "if t == 0:\n        FENCE()", "no fence.proxy.async lies between"),
    ("BULK_STORE", "T.cuda.cta_sync()", NOTHING, "race: "),
    ("BULK_STORE", "BULK_WAIT(0)", NOTHING, "the block ends and gives up staged"),
    ("BULK_STORE", "FENCE()", "GLOBAL_FENCE()", "no fence.proxy.async lies between"),
    ("BULK_STORE", FILLS_AND_FENCE, COPIES_WITH_NO_FENCE, "no fence.proxy.async lies between"),
    ("ELECTED", "[0]), 1)", "[0]), 2)", "deadlock: .* 1 of 2 arrivals"),
    (
        "ELECTED",
        "[0]), 1)",
        "[0]), 1)\n        full[0] = T.uint64(0)",
        "a store has overwritten it",
    ),
    ("ELECTED", "INIT(full.ptr_to([0]), 1)", NOTHING, "used before it is initialised"),
    ("ELECTED", "512", "256", "the bytes of this copy may count for phase 0"),
    ("ELECTED", USES_THE_COPY, NOTHING, "the block ends and gives up staged"),
    ("REMOTE", "31 - t]\n    T.cuda.cluster_sync()", "31 - t]", "the block ends and gives up own"),
    ("NAMED", "BAR_sync(1, 64)", NOTHING, "race: "),
    ("NAMED", "BAR_arrive(1, 64)", "BAR_arrive(2, 64)", "deadlock: .* 32 of its 64 threads"),
    ("CLUSTERS", "T.cuda.cluster_sync()", "T.cuda.cta_sync()", "race: "),
    ("CLUSTERS", "B[x * 2 + 1, t] +=", "B[3 - x * 2, t] +=", "race: .* in another block"),
    ("ATOMICS", "T.cuda.cta_sync()  # cleared", NOTHING, "race: .*atomic operation"),
    ("ATOMICS", "T.cuda.cta_sync()  # added", "T.cuda.thread_fence()", "race: .*atomic operation"),
]
both_stages = pytest.mark.parametrize("is_lowered", [False, True], ids=["written", "lowered"])


@pytest.fixture
def run_body(kernel, run):
    def run_body(body, is_lowered=False):
        for pattern, spelling in PTX.items():
            body = re.sub(pattern, spelling, body)
        mod = kernel(HEADER + textwrap.indent(textwrap.dedent(body), "    "))
        if is_lowered:
            with tvm.target.Target({"kind": "cuda", "arch": "sm_100a"}, host="llvm") as target:
                mod = tvm.tirx.transform.LowerTIRx()(tvm.tirx.transform.BindTarget(target)(mod))
        return run(mod, A, np.zeros_like(A), barriers=BarrierHistory(never="the pipeline is tirx"))

    return run_body


@both_stages
@pytest.mark.parametrize("name", RESULTS)
def test_a_right_kernel_gives_its_result(run_body, name, is_lowered):
    ending = run_body(globals()[name], is_lowered)
    assert isinstance(ending, Finished), ending
    np.testing.assert_array_equal(ending.arguments[1], RESULTS[name])


@both_stages
@pytest.mark.parametrize(("name", "old", "new", "words"), FAULTS)
def test_an_edit_is_found(run_body, name, old, new, words, is_lowered):
    assert globals()[name].count(old) == 1
    ending = run_body(globals()[name].replace(old, new), is_lowered)
    assert isinstance(ending, Faulted), ending
    assert re.search(words, ending.message)


def test_each_thread_draws_another_ticket(run_body):
    body = "t = T.thread_id([32])" + TICKETS.format("B[0, ticket] = A[0, ticket]")
    np.testing.assert_array_equal(run_body(body).arguments[1][0], A[0])


def test_a_missing_wait_has_both_places(run_body):
    ending = run_body(COPIES.replace("WAIT(1)", NOTHING))
    assert None not in (ending.site.statement, ending.other.statement)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (TICKETS.format("B[0, ticket] = A[0, t]"), "whose order decides the results"),
        (TENSOR_MEMORY, "which is in tensor memory"),
        (
            'B[0, t] = T.cuda.func_call("f", t, source_code="", return_type="float32")',
            "CUDA source",
        ),
    ],
)
def test_what_has_no_model_is_named(run_body, line, words):
    ending = run_body(f"block = T.cta_id([1])\nt = T.thread_id([32])\n{line}")
    assert isinstance(ending, NotInterpreted)
    assert words in ending.construct


@pytest.mark.skipif(PTX is PTX_0_26, reason="these are 0.27's spellings")
@pytest.mark.parametrize(
    ("lines", "words"),
    [
        (
            [("red.global.add.s32", "WORD, 1"), ("red.global.max.s32", "WORD, 9")],
            "an atomic add and",
        ),
        ([("red.relaxed.cta.global.add.s32", "WORD, 1")], "the modifier .cta"),
        ([("barrier.cluster.arrive", ""), *[("barrier.cluster.wait", "")] * 2], "deadlock"),
        (
            [("cp.async.bulk.global.shared::cta.bulk_group", "WORD, S.ptr_to([0]), T.uint32(20)")],
            "no multiple of 16",
        ),
    ],
)
def test_ptx_that_has_no_one_result_does_not_finish(run_body, lines, words):
    calls = "\n".join(f'T.ptx["{name}"]({arguments})' for name, arguments in lines)
    start = 'block = T.cta_id([1])\nt = T.thread_id([32])\nS = T.alloc_shared((8,), "float32")\n'
    ending = run_body(start + calls.replace("WORD", "B.ptr_to([0, 0])"))
    assert words in (ending.message if isinstance(ending, Faulted) else ending.construct)
