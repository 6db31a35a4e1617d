"""EXEC and PROVE give one verdict on barriers, errors, prints and tensors with gaps."""

import textwrap

import pytest

from tests.checks.sources import BECOMES

SYNC = 'T.tvm_storage_sync("shared")'
SHUFFLED = """
t = T.launch_thread("threadIdx.x", 64)
S = T.alloc_buffer((64,), "int32", scope="{scope}")
for k in range(2):
    S[t] = A[k, t]
    {first}
    A[k, t] = S[63 - t]
    {second}
"""
IN_THE_LOOP = """
t = T.launch_thread("threadIdx.x", 64)
for k in range(2):
    S = T.alloc_buffer((64,), "int32", scope="shared")
    S[t] = A[k, t]
    T.tvm_storage_sync("shared")
    A[k, t] = S[63 - t]
"""
# Both stores go to S[0], and TVM's ThreadSync puts no barrier between two stores.
TWO_STORES = """
t = T.launch_thread("threadIdx.x", 64)
S = T.alloc_buffer((1,), "int32", scope="shared")
if t == 63:
    S[0] = 1
if t == 0:
    S[0] = 2
"""
REDUCED = """
t = T.launch_thread("threadIdx.x", 64)
S = T.alloc_buffer((64,), "int32", scope="shared")
L = T.alloc_buffer((1,), "int32", scope="local")
S[t] = A[0, t] % 8
with T.attr(T.comm_reducer(lambda x, y: x + y, [0]), "reduce_scope", 0):
    T.tvm_thread_allreduce(T.uint32(1), S[63 - t], True, L[0], t)
A[1, t] = L[0]
"""
STRIDED = """
s = T.int32()
A = T.match_buffer(a, (2, 2), "int32", strides=(s, 1))
flat = T.decl_buffer((99,), "int32", data=A.data)
A[0, 0] = flat[{}]
"""
GUARDED = 'assert A[0, 0] != 0, "zero"\nA[0, 1] = 1'
SOME_SIZES = "\n# PROVE: n=range(1, 9)"
CAST = 'y = R.match_cast(x, R.Tensor((2,), "int32"))'
ASSERTED = "R.assert_op(R.not_equal(R.max(x), R.const(0)))"


def kernel(body, name="before", parameters='A: T.Buffer((2, 64), "int32")'):
    lines = textwrap.indent(body.strip(), "    ")
    return f"\n@T.prim_func(s_tir=True)\ndef {name}({parameters}):\n{lines}\n"


def shuffled(first="", second="", scope="shared", name="before"):
    return kernel(SHUFFLED.format(first=first, second=second, scope=scope), name)


def graph(*lines, name="before"):
    body = "".join(f"    {line}\n" for line in (*lines, "return R.abs(x)"))
    return f'\n@R.function(pure=False)\ndef {name}(x: R.Tensor(("n",), "int32")):\n{body}'


def strided(index, name="before"):
    return kernel(STRIDED.format(index), name, "a: T.handle")


NOP = "# RUN: tirx.StmtSimplify"
CHANGE = "# RUN: tirx.StmtSimplify | becomes(after) | tirx.RemoveNoOp"
BLAMED = "becomes(after) is the first step"
CASES = {
    "barriers_are_still_to_come": (NOP + shuffled(), "PASS"),
    "thread_sync_places_them": ('# RUN: s_tir.ThreadSync("shared")' + shuffled(), "PASS"),
    "one_scope_at_a_time": ('# RUN: s_tir.ThreadSync("shared")' + shuffled(scope="shared.dyn"), "PASS"),
    "thread_sync_places_none": ('# RUN: s_tir.ThreadSync("shared") | tirx.StmtSimplify' + kernel(TWO_STORES), "FAIL", "ThreadSync has run", 'ThreadSync("shared") is the first step'),
    "a_scope_in_a_variable": ('# RUN: s_tir.ThreadSync(scope)\nscope = "shared.dyn"' + shuffled(), "PASS"),
    "it_places_none_for_a_variable": ('# RUN: s_tir.ThreadSync(scope)\nscope = "shared"' + kernel(TWO_STORES), "FAIL", "ThreadSync has run"),
    "thread_sync_inside_a_function": ('# RUN: sync | becomes(after)\nsync = lambda mod: s_tir.transform.ThreadSync("shared")(mod)' + shuffled() + shuffled(name="after"), "FAIL", "ThreadSync has run", BLAMED),
    "a_renamed_kernel_drops_them": ('# RUN: rename\nrename = lambda mod: tvm.IRModule({"other": after.with_attr("global_symbol", "main")})' + shuffled(SYNC, SYNC) + shuffled(name="after"), "FAIL", "the input places its own"),
    "a_step_places_too_few": (CHANGE + shuffled() + shuffled(SYNC, name="after"), "FAIL", "the kernel has its own", BLAMED),
    "iterations_share_an_allocation": (CHANGE + shuffled() + kernel(IN_THE_LOOP, "after"), "FAIL", "race", BLAMED),
    "iterations_that_share_one_wait": (CHANGE + shuffled() + kernel(IN_THE_LOOP + "    " + SYNC, "after"), "PASS"),
    "too_few_for_dynamic_memory": (CHANGE + shuffled(scope="shared.dyn") + shuffled(SYNC, "", "shared.dyn", "after"), "FAIL", "race", BLAMED),
    "a_step_drops_them_all": (CHANGE + shuffled(SYNC, SYNC) + shuffled(name="after"), "FAIL", "the input places its own", BLAMED),
    "the_pass_is_disabled": ('# CONFIG: disabled_pass=["s_tir.ThreadSync"]\n' + NOP + shuffled(), "FAIL", "race", "s_tir.ThreadSync, which would place"),
    "an_allreduce_brings_only_its_own": ('# RUN: tirx.BindTarget(Target({"kind": "cuda", "arch": "sm_80"})) | s_tir.LowerThreadAllreduce' + kernel(REDUCED), "PASS"),
    "an_assert_is_kept": (NOP + kernel(GUARDED), "PASS"),
    "an_assert_is_dropped": (CHANGE + kernel(GUARDED) + kernel("A[0, 1] = 1", "after"), "FAIL", "raises none", BLAMED),
    "a_ref_hides_no_dropped_assert": (CHANGE + "\n# REF: A=np.where(np.arange(128).reshape(2, 64) == 1, 1, A)" + kernel(GUARDED) + kernel("A[0, 1] = 1", "after"), "FAIL", "raises none", BLAMED),
    "an_assert_is_skipped_on_purpose": ("# RUN: tirx.SkipAssert" + kernel(GUARDED), "PASS"),
    "a_cast_is_lowered": ("# RUN: relax.LegalizeOps | relax.VMShapeLower\n# INPUT: n=2" + SOME_SIZES + graph(CAST, "R.print(y)"), "PASS"),
    "a_cast_is_dropped": (CHANGE + graph(CAST) + graph(name="after"), "FAIL", "the match_cast to y", BLAMED),
    "an_unused_cast_is_dead_code": ("# RUN: relax.DeadCodeElimination" + SOME_SIZES + graph(CAST), "PASS"),
    "an_assert_op_is_never_dead": ("# RUN: becomes(after) | relax.DeadCodeElimination" + graph(ASSERTED) + graph(name="after"), "FAIL", "raises none", BLAMED),
    "a_print_is_kept": ("# RUN: relax.LegalizeOps" + SOME_SIZES + graph("R.print(R.abs(x))"), "PASS"),
    "a_print_is_added": (CHANGE + graph() + graph("R.print(x)", name="after"), "FAIL", "R.print 1", BLAMED),
    "another_value_is_printed": (CHANGE + graph("R.print(x)") + graph("R.print(R.bitwise_not(x))", name="after"), "FAIL", "R.print 1: values[0]", BLAMED),
    "a_stride_is_heeded": ("# RUN: tirx.FlattenBuffer" + strided("s + 1"), "PASS"),
    "a_stride_is_ignored": (CHANGE + strided("s + 1") + strided("3", "after"), "FAIL", "leave gaps", BLAMED),
}  # fmt: skip
IN_BUILD = f"""
# CASE: the_build_places_none
# EXEC: cuda(arch="sm_80"), sanitize=True
# REF: A=A{kernel(TWO_STORES)}
# CASE: the_pipeline_places_none
# EXEC: cuda(arch="sm_80"), pipeline=tirx
# REF: A=A[:, ::-1]{shuffled()}
"""


@pytest.fixture(scope="module")
def results(run_module):
    cases = "".join(f"\n# CASE: {name}\n{case[0]}" for name, case in CASES.items())
    outcome = run_module(f"# EXEC: interp\n# PROVE:{BECOMES}{cases}")
    return {test["id"].partition("::")[2]: test for test in outcome.tests}


@pytest.mark.parametrize("check", ["interp", "prove"])
@pytest.mark.parametrize("name", CASES)
def test_verdict(results, name, check):
    _, status, *words = CASES[name]
    test = results[f"{name}[{check}]"]
    assert test["status"] == status, test["message"]
    assert [word for word in words if word not in test["message"]] == [], test["message"]


def test_the_build_is_blamed_for_its_own_barriers(run, need):
    need("cuda_on_cpu")
    in_build, in_pipeline = (test["message"] for test in run(IN_BUILD).tests)
    assert "the fault is in s_tir.ThreadSync" in in_build
    assert "pipeline=tirx does not run s_tir.ThreadSync, which" in in_pipeline
