"""A verdict on a TileLang kernel holds whichever thread runs which iteration."""

import textwrap

import pytest

from goldtest import tvm_choice

pytestmark = pytest.mark.skipif(tvm_choice.chosen() != "tilelang", reason="needs TileLang")

# The reference, the body of a kernel of 32 threads, the status, and words of the message.
KERNELS = {
    "variable_across_iterations": (
        "B=np.cumsum(A)",
        "s = T.alloc_var('int32', init=0)\nfor i in T.Parallel(32):\n    s += A[i]\n    B[i] = s",
        ("UNSUPPORTED", "depends on which thread"),
    ),
    "variable_after_the_loop": (
        "B=A[-1]",
        "s = T.alloc_var('int32')\nfor i in T.Parallel(32):\n    s = A[i]\nT.fill(B, s)",
        ("UNSUPPORTED", "depends on which thread"),
    ),
    "variable_as_a_temporary": (
        "B=3 * A",
        "for i in T.Parallel(32):\n    s = T.alloc_var('int32', init=0)\n"
        "    for j in T.serial(3):\n        s += A[i]\n    B[i] = s",
        ("PASS", ""),
    ),
    "race_beside_a_fragment": (
        "B=A.sum()",
        "f = T.alloc_fragment((32,), 'int32')\nfor i in T.Parallel(32):\n    f[i] = A[i]\n    B[0] = f[i]",
        ("FAIL", "race"),
    ),
    "race_beside_a_temporary": (
        "B=np.cumsum(A)",
        "s = T.alloc_shared((32,), 'int32')\nt = T.alloc_var('int32')\nT.copy(A, s)\n"
        "for i in T.Parallel(31):\n    t = s[i]\n    s[i + 1] += t\nT.copy(s, B)",
        ("FAIL", "race"),
    ),
    "the_holder_of_an_element_adds_in_order": (
        "B=A.sum()",
        "f = T.alloc_fragment((32,), 'int32')\nT.clear(f)\n"
        "for i, j in T.Parallel(32, 32):\n    f[i] += A[j]\nT.copy(f, B)",
        ("PASS", ""),
    ),
    "global_memory_with_no_barrier": (
        "A=A + 1, B=A[::-1] + 1",
        "for i in T.Parallel(32):\n    A[i] += 1\nfor i in T.Parallel(32):\n    B[i] = A[31 - i]",
        ("UNSUPPORTED", "through A with no T.sync_threads()"),
    ),
    "global_memory_with_a_barrier": (
        "A=A + 1, B=A[::-1] + 1",
        "for i in T.Parallel(32):\n    A[i] += 1\nT.sync_threads()\n"
        "for i in T.Parallel(32):\n    B[i] = A[31 - i]",
        ("PASS", ""),
    ),
    "update_in_place": (
        "B=A + B",
        "f = T.alloc_fragment((32,), 'int32')\nT.copy(B, f)\nfor i in T.Parallel(32):\n    B[i] = f[i] + A[i]",
        ("PASS", ""),
    ),
    "negative_indices": (
        "B=A[::-1] + A[-1]",
        "for i in T.Parallel(32):\n    B[i] = A[-1 - i] + A[-1]",
        ("PASS", ""),
    ),
    "negative_index_of_a_thread": (
        "B=A[::-1]",
        "t = T.get_thread_binding()\nB[-1 - t] = A[t]",
        ("PASS", ""),
    ),
}
CASE = """
# CASE: {}
# REF: {}
@T.prim_func
def before(A: T.Tensor((32,), "int32"), B: T.Tensor((32,), "int32")):
    with T.Kernel(1, threads=32):
{}
"""
STEPS = """
from tvm.tirx.stmt_functor import ir_transform

def rewriting(kind, change):
    def step(module):
        function = module["main"]
        return function.with_body(ir_transform(function.body, None, change, [kind]))
    return step

# CASE: dropped_barrier
# RUN: drop
# PROVE:
# EXEC: interp
drop = rewriting("tirx.Evaluate", lambda _: tirx.Evaluate(0))

@printed.prim_func
def before(A: T.Buffer((64,), "int32"), B: T.Buffer((64,), "int32")):
    block = T.launch_thread("blockIdx.x", 1)
    staged = T.alloc_buffer((64,), "int32", scope="shared")
    t = T.launch_thread("threadIdx.x", 64)
    staged[t] = A[t]
    T.tvm_storage_sync("shared")
    B[t] = staged[63 - t]

# CASE: recurrence
# PARAM: loop, kind in [("serial", "PARALLEL"), ("Parallel", "SERIAL")]
# RUN: other_kind
# PROVE:
other_kind = rewriting(
    "tirx.For",
    lambda s: None if s.thread_binding is not None else tirx.For(s.loop_var, s.min, s.extent, getattr(tirx.ForKind, kind), s.body),
)

@T.prim_func
def before(A: T.Tensor((32,), "int32"), B: T.Tensor((32,), "int32")):
    with T.Kernel(1, threads=32):
        s = T.alloc_var("int32", init=0)
        for i in getattr(T, loop)(32):
            s += A[i]
            B[i] = s

# CASE: moved_variable
# RUN: tl.MaterializeKernelLaunch | tl.PlanAndUpdateBufferAllocationLocation
# EXEC: interp
@T.prim_func
def before(A: T.Tensor((8, 4), "int32"), B: T.Tensor((8, 4), "int32")):
    with T.Kernel(1, threads=8):
        t = T.get_thread_binding()
        s = T.alloc_var("int32")
        for j in T.serial(4):
            s += A[t, j]
            B[t, j] = s
"""


@pytest.fixture(scope="module")
def verdicts(run_module):
    kernels = "".join(
        CASE.format(name, reference, textwrap.indent(body, " " * 8))
        for name, (reference, body, _) in KERNELS.items()
    )
    run_module.write({"kernels.py": f"# EXEC: interp\n{kernels}", "steps.py": STEPS})
    return run_module.again(".")


@pytest.mark.parametrize("name", KERNELS)
def test_kernel(verdicts, name):
    status, words = KERNELS[name][2]
    test = verdicts[f"{name}[interp]"]
    assert (test.status, words in test.message) == (status, True), test.message


def test_a_step_may_not_drop_a_barrier_that_is_needed(verdicts):
    for check in ("interp", "prove"):
        test = verdicts[f"dropped_barrier[{check}]"]
        assert (test.status, "race" in test.message) == ("FAIL", True), test.message


def test_a_recurrence_is_not_proved_to_be_parallel(verdicts):
    proofs = [test for test in verdicts.tests if test["case"] == "recurrence"]
    assert [test["status"] for test in proofs] == ["FAIL", "FAIL"]
    for test in proofs:
        assert "depends on which thread" in test["message"]


def test_a_pass_that_moves_a_variable_into_a_loop_is_not_accused(verdicts):
    test = verdicts["moved_variable[interp]"]
    assert (test.status, "with no init" in test.message) == ("UNSUPPORTED", True), test.message
