"""Tests that check less than they seem to, each beside a right one that must stay silent.

All the cases run in one command.
"""

import os

import pytest

BLOCKS = """
@T.prim_func(s_tir=True)
def before(A: T.Buffer((16,), "float32"), B: T.Buffer((16,), "float32")):
    for i in range(16):
        with T.sblock("b"):
            v = T.axis.spatial(16, i)
            B[v] = A[v]
"""
TWO_BLOCKS = """
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    X = T.alloc_buffer((4,), "int32")
    for i in range(4):
        with T.sblock("x"):
            v = T.axis.spatial(4, i)
            X[v] = 1
    for i in range(4):
        with T.sblock("a"):
            v = T.axis.spatial(4, i)
            A[v] = X[v]
"""
RELAX = """
@R.function
def before(x: R.Tensor((4,), "int32")):
    y = R.{call}=R.Tensor((4,), "int32"))
    return y
"""
HELPERS = """
def broken(mod):
    raise RuntimeError("known bug")
def unpacks(sch):
    i, j = sch.get_loops("b")
@tvm.transform.module_pass(opt_level=0)
def unpacking_pass(mod, context):
    a, b = mod.functions
"""


def kernel(name, value):
    return (
        f'@T.prim_func(s_tir=True)\ndef {name}(A: T.Buffer((2,), "int32")):\n    A[0] = {value}\n'
    )


def raises(step, pattern):
    return f"# RUN: {step}\n# RAISES: {pattern}\n"


def skipped(lines, condition="false"):
    return f"# REQUIRES: {condition}\n{lines}\n"


SKIPPED_EXEC = "# REQUIRES: false\n# EXEC: llvm\n# RUN: tirx.RemoveNoOp\n"
FAILING_EXEC = "# XFAIL: *\n# EXEC: llvm\n# RUN: broken\n"
NO_BLOCK = 'schedule(lambda sch: sch.get_loops("nope"))'
TWO_FAILURES = (
    f"# RUN: tirx.RemoveNoOp\n# CHECK: absent\n{kernel('before', 1)}{kernel('expected', 2)}"
)
WRONG_GOLDEN = TWO_FAILURES.replace("# CHECK: absent\n", "")
SCHEDULED = 'sch = s_tir.Schedule(base)\n(i,) = sch.get_loops("b")\nsch.split(i, [4, 4])\n'
BUILT = """
bb = relax.BlockBuilder()
x = relax.Var("x", R.Tensor((4,), "int32"))
with bb.function("main", [x]):
    y = bb.emit(x + x)
    bb.emit_func_output(y)
"""
TE = """
from tvm import te
A = te.placeholder((4,), name="A")
before = te.create_prim_func([A, te.compute((4,), lambda i: A[i])])
"""
MAKE = """
def make(w):
    x = relax.Var("x", R.Tensor((2,), "int32"))
    bb = relax.BlockBuilder()
    with bb.function("main", [x]):
        bb.emit_func_output(bb.emit(x + (w if isinstance(w, relax.Expr) else relax.const(w))))
    return bb.get()
"""

# For each file: its header, and each case's text, status, and words of its message.
# A case with no words has no warning.
FILES = {
    "errors": (BLOCKS + HELPERS, {
        "unpacking": (raises("schedule(unpacks)", "ValueError"), "ERROR", "values to unpack"),
        "unpacking_in_a_pass": (raises("unpacking_pass", "Error"), "ERROR", "values to unpack"),
        "unpacking_asked_for": (raises("schedule(unpacks)", "values to unpack"), "PASS", ""),
        "own_value_error": (raises('schedule(lambda sch: int("x"))', "ValueError"), "ERROR", "the expected error comes from the test's own"),
        "on_purpose": (raises("broken", "RuntimeError"), "PASS", ""),
        "no_block": (raises(NO_BLOCK, "ScheduleError"), "ERROR", "the expected error is only about a name"),
        "no_block_asked_for": (raises(NO_BLOCK, "Cannot find a block"), "PASS", ""),
        "no_function": (raises('schedule(lambda sch: [sch.work_on("f"), sch.get_loops("b")])', "ValueError"), "ERROR", "the expected error is only about a name"),
        "the_lookup_is_the_test": (raises('schedule(lambda sch: sch.work_on("f"))', "ValueError"), "PASS", ""),
        "refused": (raises('schedule(lambda sch: sch.compute_inline("b"))', "ScheduleError"), "PASS", ""),
    }),
    "hidden": (BLOCKS + HELPERS, {
        "one_of_two": (f'# XFAIL: *, match="absent"\n{TWO_FAILURES}', "FAIL", "describes 1 of its 2 failures"),
        "both": ('# XFAIL: *, match="{{absent|differs from}}"\n' + TWO_FAILURES, "XFAIL", ""),
        "only_ir": (f'# XFAIL: *, match="T.prim_func"\n{WRONG_GOLDEN}', "XFAIL", "warning: XFAIL's 'T.prim_func' matches only the printed IR"),
        "early_raise": ('# XFAIL: *, match="known bug"\n' + raises("broken | RemoveNoOp", "x"), "XFAIL", ""),
        "pass": (skipped("# RUN: tirx.RemoveNoOpp\n# CHECK: A"), "ERROR", "did you mean 'tirx.RemoveNoOp'"),
        "namespace": (skipped("# RUN: relax.RemoveNoOp\n# CHECK: A"), "ERROR", "did you mean 'tirx.RemoveNoOp'"),
        "own_step": (skipped("# RUN: brokn\n# CHECK: A"), "ERROR", "did you mean 'broken'"),
        "future_pass": (skipped("# RUN: tirx.Novel\n# CHECK: A", "tvm>=99"), "UNSUPPORTED", "warning: this TVM has no pass"),
        "guarded_pass": (skipped("# RUN: tirx.Novel\n# CHECK: A", "func=tirx.transform.Novel"), "UNSUPPORTED", ""),
        "absent_package": (skipped("# RUN: absent.Pass\n# CHECK: A\nimport absent", "module=absent"), "UNSUPPORTED", ""),
        "skipped_input[llvm]": (f"{SKIPPED_EXEC}# INPUT: Z=1\n", "ERROR", "named 'Z'"),
        "skipped_ref[llvm]": (f"{SKIPPED_EXEC}# REF: B=AA\n", "ERROR", "'AA' is not defined"),
        "skipped_numpy[llvm]": (f"{SKIPPED_EXEC}# REF: B=np.epx(A)\n", "UNSUPPORTED", "warning: this NumPy has no 'epx'"),
        "skipped_right[llvm]": (f"{SKIPPED_EXEC}# INPUT: A=uniform(0, 1)\n# REF: B=[abs(a) for a in A]\n", "UNSUPPORTED", ""),
        "skipped_local[llvm]": (f"{SKIPPED_EXEC}# REF: B=v\n", "ERROR", "'v' is not defined"),
        "skipped_te[llvm]": (f"{SKIPPED_EXEC}# REF: C=A\n{TE}", "UNSUPPORTED", "warning: no parameter or size is named 'C'"),
        "skipped_te_right[llvm]": (f"{SKIPPED_EXEC}# REF: compute=A\n{TE}", "UNSUPPORTED", ""),
        "pipeline": (skipped('# RUN: pipeline("zerro")\n# CHECK: A'), "UNSUPPORTED", "warning: this TVM has no pipeline"),
        "failing_input[llvm]": (f"{FAILING_EXEC}# INPUT: Z=1\n", "ERROR", "named 'Z'"),
        "failing_ref[llvm]": (f"{FAILING_EXEC}# REF: C=A\n", "ERROR", "named 'C'"),
        "failing_right[llvm]": (f"{FAILING_EXEC}# INPUT: A=1 => B=A\n", "XFAIL", ""),
    }),
    "messages": (BLOCKS, {
        "package": ("# RUN: mine.passes.broken\n# CHECK: A\n", "FAIL", "passes.py:2: in broken"),
        "no_package": ("# RUN: yours.Pass\n# CHECK: A\n", "ERROR", "cannot import the module 'yours'"),
        "old_namespace": ("# RUN: tir.RemoveNoOp\n# CHECK: A\n", "ERROR", "did you mean 'tirx.RemoveNoOp'"),
        "out_sinfo": ("# CHECK: x" + RELAX.format(call='call_dps_packed("f", (x,), out_sinfo'), "ERROR", "write `out_ty=`"),
        "sinfo_args": ("# CHECK: x" + RELAX.format(call='call_pure_packed("f", x, sinfo_args'), "ERROR", "write `ty_args=`"),
        "struct_info": ("# CHECK: A\nrelax.TensorStructInfo\n", "ERROR", "write `relax.TensorType`"),
        "struct_info_import": ("# CHECK: A\nfrom tvm.relax import TensorStructInfo\n", "ERROR", "write `relax.TensorType`"),
        "s_tir": ("# CHECK: A" + BLOCKS.replace("(s_tir=True)", ""), "ERROR", "needs `@T.prim_func(s_tir=True)`"),
        "s_tir_in_golden": ("# RUN: RemoveNoOp\n" + kernel("before", 1) + kernel("expected", 1).replace("(s_tir=True)", ""), "FAIL", "is `s_tir=True` missing?"),
        "alloc": ('# RUN: schedule(lambda sch: sch.compute_inline("x"))\n# CHECK: A' + TWO_BLOCKS, "FAIL", "write `T.sblock_alloc_buffer`"),
        "alloc_in_golden": ("# RUN: schedule(lambda sch: None)" + TWO_BLOCKS.replace("T.alloc", "T.sblock_alloc") + TWO_BLOCKS.replace("before", "expected"), "FAIL", "write `T.sblock_alloc_buffer`"),
        "required": ('# RUN: p\n# CHECK: A\np = tvm.transform.module_pass(lambda m, c: m, 0, "p", ["tirx.RemoveNoOp"])\n', "PASS", "note: p ran without its required passes"),
    }),
    "functions": (f'# RUN: RemoveNoOp\n{kernel("main", 1)}{kernel("other", 2)}Before = tvm.IRModule({{"main": main, "other": other}})\n', {
        "only": (kernel("main", 9) + 'Expected = tvm.IRModule({"main": main})\n', "ERROR", "the golden is made of 'main'"),
        "new_name": (kernel("f", 9) + 'Expected = tvm.IRModule({"main": f.with_attr("global_symbol", "main")})\n', "ERROR", "the golden is made of 'f'"),
        "both": (kernel("main", 9) + kernel("other", 9) + 'Expected = tvm.IRModule({"main": main, "other": other})\n', "ERROR", "the golden is made of 'main'"),
        "in_part": (kernel("main", 9) + kernel("other", 9) + 'Expected = tvm.IRModule({"main": main})\n', "ERROR", "give it another name"),
        "another_name": (kernel("f", 9) + "Expected = f\n", "ERROR", "call it Expected"),
        "by_the_input": (kernel("main", 9) + kernel("other", 9) + "Expected = Before\n", "PASS", ""),
        "own_names": (kernel("a", 1) + kernel("b", 2) + 'Expected = tvm.IRModule({"main": a.with_attr("global_symbol", "main"), "other": b.with_attr("global_symbol", "other")})\n', "PASS", ""),
    }),
    "arrays": (f'# RUN: relax.FoldConstant{MAKE}n = 1\nw = np.full(2, n, "int32")\nBefore = make(w)\n', {
        "array": ('w = np.zeros(2, "int32")\nExpected = make(w)\n', "ERROR", "the golden is made of 'w'"),
        "constant": ('w = relax.const([5, 5])\nExpected = make(w)\n', "ERROR", "the golden is made of 'w'"),
        "size": ('n = 3\nExpected = make(np.full(2, n, "int32"))\n', "PASS", ""),
        "attribute_added": ('# RUN: tag\ntag = lambda mod: mod.with_attr("a", 1)\nw = np.zeros(2, "int32")\nExpected = make(w).with_attr("a", 1)\n', "PASS", ""),
    }),
    "schedules": (f"# RUN: RemoveNoOp{BLOCKS.replace('before', 'base')}{SCHEDULED}Before = sch.mod\n", {
        "again": (f"{SCHEDULED}Expected = sch.mod\n", "ERROR", "rename the case's 'i' and 'sch'"),
        "renamed": (SCHEDULED.replace("sch.", "s.").replace("sch =", "s =").replace("(i,", "(j,") + "Expected = s.mod\n", "PASS", ""),
        "only_the_schedule": (SCHEDULED.replace("sch.", "s.").replace("sch =", "s =") + "Expected = s.mod\n", "ERROR", "rename the case's 'i'"),
    }),
    "builders": (f"# RUN: relax.Normalize{BUILT}Before = bb.get()\n", {
        "again": (f"{BUILT}Expected = bb.get()\n", "ERROR", "rename the case's 'bb'"),
        "only_the_builder": (BUILT.replace("bb", "b2") + "Expected = b2.get()\n", "PASS", ""),
    }),
}  # fmt: skip
CASES = [(file, name) for file, (_, cases) in FILES.items() for name in cases]


@pytest.fixture(scope="module")
def outcome(run_module):
    files = {"_lib/mine/passes.py": "def broken(mod):\n    return {}['key']\n"}
    for file, (header, cases) in FILES.items():
        texts = [f"# CASE: {name.partition('[')[0]}\n{case[0]}" for name, case in cases.items()]
        files[f"suite/{file}.py"] = header + "".join(texts)
    run_module.write(files)
    path = os.pathsep.join([str(run_module.folder / "_lib"), os.environ.get("PYTHONPATH", "")])
    return run_module.again("suite", "-j1", env={"PYTHONPATH": path})


@pytest.mark.parametrize(("file", "name"), CASES)
def test_verdict(outcome, file, name):
    _, status, words = FILES[file][1][name]
    (test,) = (test for test in outcome.tests if test["id"] == f"suite/{file}.py::{name}")
    assert test["status"] == status, test["message"]
    assert words in test["message"]
    assert ("warning" in test["message"]) == ("warning" in words), test["message"]


COPY = """
@I.ir_module
class Before:
    @T.prim_func(s_tir=True)
    def f(A: T.Buffer((2,), "int32"), B: T.Buffer((2,), "int32")):
        for i in range(2):
            B[i] = A[i]
    @T.prim_func(s_tir=True)
    def g(A: T.Buffer((2,), "int32"), B: T.Buffer((2,), "int32")):
        for i in range(2):
            B[i] = A[i]
W = np.ones(2, "int32")
box = {"w": [1, 1]}
rng = np.random.default_rng(0)
first = np.random.default_rng(0).integers(0, 99, 2)
def doubled():
    W[:] *= 2
    return W
def spoil(*pair):
    W[:] = _weights.V[:] = box["w"][0] = 7
# RUN: tirx.RemoveNoOp
# EXEC: llvm, func=f
# EXEC: llvm, func=g
# CASE: verify
# VERIFY: spoil
# INPUT: A=W + _weights.V + box["w"] => B=3
# CASE: input
# INPUT: A=doubled() => B=2
# CASE: ref
# INPUT: A=2
# REF: B=doubled()
# CASE: generator
# INPUT: A=rng.integers(0, 99, 2) => B=first
# CASE: golden
# INPUT: A=W => B=1
def Expected():
    doubled()
    return Before
"""


def test_a_helpers_changes_reach_no_other_test(run):
    helper = {"_weights.py": "import numpy\nV = numpy.ones(2, 'int32')\n"}
    out = run(f"import _weights{COPY}", "-j1", files=helper)
    assert [*out.statuses.values()] == ["PASS"] * 12, out.text
