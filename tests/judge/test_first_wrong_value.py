"""Wrong numbers in a Relax module name a binding or a kernel, and the pass inside a step."""

import pytest

from goldtest.engine.pipeline import Stage
from goldtest.judge.stages import first_wrong_stage

HELPERS = """
import os
import tvm_ffi

def edited(word, kind, change):
    def step(mod):
        wrong = mod.clone()
        for name, function in mod.functions_items():
            if word in name.name_hint and isinstance(function, tirx.PrimFunc):
                body = tvm_ffi.structural_map(function.body, (kind, change))
                wrong[name] = function.with_body(body)
        return wrong
    return step

def named(name, step):
    return tvm.transform.module_pass(lambda mod, context: step(mod), opt_level=0, name=name)

def hidden(*steps):
    def step(mod):
        with tvm.transform.PassContext():
            for each in steps:
                mod = each(mod)
        return mod
    return step

legalize = relax.transform.LegalizeOps()
leaky = edited("relu", tirx.Max, lambda m: tirx.Max(m.a, tirx.const(0.01, "float32")))
"""

MODELS = (
    "# EXEC: llvm\n"
    + HELPERS
    + """
@R.function
def before(x: R.Tensor((8, 8), "float32"), w: R.Tensor((8, 8), "float32")):
    with R.dataflow():
        a = R.matmul(R.tanh(x), w)
        r = R.nn.relu(a)
        b = R.matmul(r, R.permute_dims(w))
        c = R.exp(b)
        R.output(c)
    return c

# CASE: kernel
# RUN: relax.LegalizeOps | leaky | relax.DeadCodeElimination

# CASE: does_nothing
# RUN: relax.LegalizeOps | identity
identity = edited("relu", tirx.Max, lambda m: m.a)

# CASE: fused_in_the_same_step
# RUN: both
both = lambda mod: leaky(relax.get_pipeline("zero")(mod))

# CASE: fused_out_of_sight
# RUN: both
both = hidden(relax.get_pipeline("zero"), leaky)

# CASE: planned_memory
# RUN: relax.LegalizeOps | relax.ToNonDataflow | relax.RemovePurityChecking \\
#   | relax.CallTIRRewrite | relax.StaticPlanBlockMemory | leaky

# CASE: sequential
# RUN: relax.Normalize | several
several = tvm.transform.Sequential([
    relax.transform.LegalizeOps(),
    tvm.transform.Sequential([named("Leak", leaky), relax.transform.AnnotateTIROpPattern()]),
    relax.transform.FuseOps(),
    relax.transform.FuseTIR(),
])

# CASE: binding
# RUN: rewritten
def rewritten(mod):
    @R.function
    def main(x: R.Tensor((8, 8), "float32"), w: R.Tensor((8, 8), "float32")):
        twice = R.add(x, x)
        half = R.multiply(twice, R.const(0.5))
        p = R.matmul(R.tanh(half), w)
        q = R.nn.relu(p)
        s = R.matmul(q, w)
        t = R.exp(s)
        return t
    return main

# CASE: tuples
# RUN: relax.LegalizeOps | leaky
@R.function
def before(x: R.Tensor(("n", 8), "float32")):
    halves = R.split(x, 2, axis=1)
    left = R.exp(halves[0])
    right = R.nn.relu(halves[1])
    return left, R.sum(right)

# CASE: layout
# RUN: both
both = hidden(relax.transform.ConvertLayout({"relax.nn.conv2d": ["NHWC", "OHWI"]}), legalize, leaky)
@R.function
def before(x: R.Tensor((1, 3, 6, 6), "float32"), w: R.Tensor((3, 3, 2, 2), "float32")):
    with R.dataflow():
        y = R.nn.conv2d(R.nn.relu(R.nn.conv2d(x, w)), w)
        R.output(y)
    return y

# CASE: cancels
# RUN: both
nearly = edited("multiply", tirx.Mul, lambda m: m * tirx.const(1 + 2**-22, "float32"))
both = hidden(legalize, nearly, leaky)
@R.function
def before(x: R.Tensor((64,), "float32"), w: R.Tensor((64,), "float32")):
    tiny = R.subtract(R.multiply(x, w), R.divide(x, R.divide(R.const(1.0), w)))
    r = R.nn.relu(x)
    return R.add(tiny, r)

# CASE: branch
# RUN: relax.LegalizeOps | leaky
@R.function
def before(x: R.Tensor((4,), "float32"), c: R.Tensor((), "bool")):
    e = R.tanh(x)
    if c:
        y = R.nn.relu(e)
    else:
        y = R.nn.relu(x)
    return R.exp(y)

# CASE: dropped
# RUN: other
@R.function
def before(x: R.Tensor((4,), "float32")):
    a = R.tanh(x)
    b = R.nn.relu(a)
    c = R.exp(b)
    return R.negative(c)
def other(mod):
    @R.function
    def main(x: R.Tensor((4,), "float32")):
        a = R.tanh(x)
        c = R.exp(a)
        return R.negative(c)
    return main

# CASE: half
# RUN: both
both = hidden(relax.transform.ToMixedPrecision(), legalize, edited("relu", tirx.Max, lambda m: m.a))
@R.function
def before(x: R.Tensor((8, 8), "float32"), w: R.Tensor((8, 8), "float32")):
    with R.dataflow():
        y = R.matmul(R.nn.relu(R.matmul(x, w)), w)
        R.output(y)
    return y

# CASE: in_the_build
# EXEC: llvm, pipeline=leaking
default = relax.get_pipeline("default_build")
leaking = tvm.transform.Sequential([legalize, named("Leak", leaky), default])
relax.pipeline.PIPELINE_MAP["leaking"] = lambda: leaking
"""
)

KERNELS = (
    HELPERS
    + """
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32"), B: T.Buffer((4,), "int32")):
    for i in T.unroll(2):
        B[i] = A[i + 1] * 2

def several(step):
    unroll, simplify = tirx.transform.UnrollLoop(), tirx.transform.RemoveNoOp()
    return tvm.transform.Sequential([named("Faulty", step), unroll, simplify])

def refuse(mod):
    raise ValueError("no")

# CASE: sanitizer
# RUN: several(edited("main", tirx.Add, lambda add: add + 3))
# EXEC: interp

# CASE: proof
# RUN: several(edited("main", tirx.Mul, lambda mul: mul.a))
# PROVE:

# CASE: raises
# RUN: late
# CHECK: B
late = tvm.transform.Sequential([tirx.transform.UnrollLoop(), named("Faulty", refuse)])

# CASE: crashes
# RUN: several(lambda mod: os.abort())
# CHECK: B

# CASE: pipeline
# RUN: pipeline("tirx.default")
# CHECK: main
"""
)


@pytest.fixture(scope="module", params=["interpreted", "built"])
def models(request, run_module):
    budget = "interpreter_budget = 0" if request.param == "built" else ""
    return run_module(MODELS, "-j1", files={"goldtest.toml": budget})


@pytest.mark.parametrize(
    ("case", "step", "words"),
    [
        ("kernel", "leaky", "is r, from the kernel 'relu'\n  its inputs: a (8, 8)"),
        ("kernel", "leaky", "'relu' across leaky"),
        ("kernel", "leaky", "T.float32(0.01)"),
        ("does_nothing", "identity", "from the kernel 'relu'"),
        ("fused_in_the_same_step", "both", "from the kernel 'fused_matmul_relu'"),
        ("fused_out_of_sight", "both", "from the kernel 'fused_matmul_relu'"),
        ("planned_memory", "leaky", "from the kernel 'relu'"),
        ("sequential", "several", "inside it, that starts with Leak\n"),
        ("sequential", "several", "'relu' across Leak"),
        ("cancels", "both", "is r, from the kernel 'relu'"),
        ("layout", "both", "from the kernel 'relu'"),
        ("branch", "leaky", "the first wrong value in 'main' is y"),
        ("branch", "leaky", "T.float32(0.01)"),
        ("dropped", "other", "-b = R.nn.relu(a)"),
        ("half", "both", "('relu')"),
        ("in_the_build", None, "is r, from relax.nn.relu"),
        ("binding", "rewritten", "is s, from relax.matmul"),
        ("tuples", "leaky", "is right, from the kernel 'relu'"),
    ],
)
def test_the_first_wrong_value_is_named(models, case, step, words):
    (test,) = [models[name] for name in models.rows if name.startswith(f"{case}[")]
    assert (test.status, test.step) == ("FAIL", step), test.message
    assert words in test.message


def test_a_refuted_proof_names_the_kernel(run):
    source = MODELS.partition("# CASE: does_nothing")[0].replace("EXEC: llvm", "PROVE:")
    (test,) = run(source, "-j1").tests
    assert "from the kernel 'relu'" in test["message"]


@pytest.fixture(scope="module")
def kernels(run_module):
    return run_module(KERNELS, "-j1", "--print-after-all")


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("sanitizer", "has this fault\n  inside it, that starts with Faulty"),
        ("proof", "something else\n  inside it, that starts with Faulty"),
        ("raises", "inside late, it was Faulty that raised"),
        ("crashes", "while running several(lambda mod: os.abort()), in Faulty"),
    ],
)
def test_the_inner_pass_is_named(kernels, case, words):
    (test,) = [test for name, test in kernels.rows.items() if name.startswith(case)]
    assert words in test["message"]
    assert test["step"].startswith(("several(", "late"))


def test_print_after_all_shows_inner_passes(kernels):
    assert 'after pipeline("tirx.default"): tirx.MakePackedAPI' in kernels.text
    assert "after late: tirx.UnrollLoop" in kernels.text


@pytest.mark.parametrize("first_wrong", [0, 1, 37, 99])
def test_a_long_list_is_bisected(first_wrong):
    stages = [Stage(str(number), number) for number in range(100)]
    asked = []

    def agrees(stage):
        asked.append(stage.module)
        return None if stage.module == 36 else stage.module < first_wrong

    found = first_wrong_stage(stages, agrees)
    assert found.stage.module == first_wrong
    assert [stage.module for stage in found.unknown] == ([36] if first_wrong == 37 else [])
    assert len(asked) <= 8


def test_a_short_list_gives_the_first_wrong_stage_though_a_later_one_is_right():
    stages = [Stage(str(number), number) for number in range(4)]
    assert first_wrong_stage(stages, lambda stage: stage.module in (1, 2)).stage.module == 0
