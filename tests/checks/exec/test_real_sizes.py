"""EXEC keeps its strength past the interpreter's budget, which is small here to save time."""

import pytest

from tests.checks.sources import BECOMES

HEADER = f"""\
# EXEC: llvm
{BECOMES}
from tvm import te

def edited(old, new):
    return lambda mod: tvm.script.from_source(mod.script().replace(old, new))

def matmul(rows=160, dtype="float32"):
    A, B = te.placeholder((rows, 160), dtype, "A"), te.placeholder((160, 160), dtype, "B")
    k = te.reduce_axis((0, 160), "k")
    C = te.compute((rows, 160), lambda i, j: te.sum(A[i, k] * B[k, j], k), name="C")
    return te.create_prim_func([A, B, C])

def quantized():
    q, x = te.placeholder((160, 20), "uint32", "q"), te.placeholder((160, 160), name="x")
    def weight(j, k):
        return (q[j, k // 8] >> (k % 8 * 4).astype("uint32") & 15).astype("float32")
    k = te.reduce_axis((0, 160), "k")
    y = te.compute((160, 160), lambda i, j: te.sum(x[i, k] * weight(j, k), k), name="y")
    return te.create_prim_func([q, x, y])

def tile(sch):
    i, j, k = sch.get_loops("C")
    k_outer, k_inner = sch.split(k, [None, 24])
    sch.reorder(k_inner, j, k_outer)
    sch.parallel(i)

def scheduled(function):
    sch = tvm.s_tir.Schedule(function)
    sch.split(sch.get_loops("C")[2], [None, 3])
    return sch.mod

def model(layers, dtype="float16"):
    x = relax.Var("x", R.Tensor((2, 64), dtype))
    weights = [relax.Var(f"layers.{{n}}.w", R.Tensor((64, 64), dtype)) for n in range(layers)]
    variance = relax.Var("variance", R.Tensor((64,), dtype))
    builder = relax.BlockBuilder()
    with builder.function("main", [x, *weights, variance]):
        for weight in weights:
            x = builder.emit(R.matmul(x, weight))
        builder.emit_func_output(builder.emit(R.multiply(x, R.rsqrt(variance))))
    return builder.get()
"""
CASES = """
# CASE: reordered
# PARAM: dtype in ["float32", "float16", "int32"]
# RUN: schedule(tile)
before = matmul(dtype=dtype)

# CASE: halves_lose_a_term_under_a_predicate
# RUN: schedule(tile) | edited("< 160", "< 159")
# INPUT: A=uniform(0, 1), B=uniform(0, 1)
before = matmul(320, "float16")

# CASE: the_order_of_a_sum_tips_a_floor
# RUN: relax.LegalizeOps
@R.function
def before(x: R.Tensor((320, 160), "float16"), w: R.Tensor((160, 160), "float16")):
    return R.floor(R.matmul(x, w))

# CASE: exponentials_overflow
# RUN: becomes(unstable)
@R.function
def before(x: R.Tensor((512, 1024), "float32")):
    return R.nn.softmax(x)
@R.function
def unstable(x: R.Tensor((512, 1024), "float32")):
    return R.exp(x) / R.sum(R.exp(x), axis=1, keepdims=True)

# CASE: build_is_wrong_on_both_sides
# RUN: relax.LegalizeOps
absolute = lambda builder, call: builder.call_te(tvm.topi.abs, call.args[0])
tvm.ir.register_op_attr("relax.nn.selu", "FLegalize", absolute, level=99)
@R.function
def before(x: R.Tensor((160, 160), "float32"), w: R.Tensor((160, 160), "float32")):
    return R.nn.selu(R.matmul(x, w))

# CASE: scheduled_input
# RUN: s_tir.LowerInitBlock
before = scheduled(matmul(640))

# CASE: scheduled_input_with_a_wrong_build
# RUN: s_tir.LowerInitBlock
wrong = lambda call: tirx.sin(call.args[0])
tvm.ir.register_op_attr("tirx.atan", "llvm.FLowerIntrinsic", wrong, level=99)
plain = tvm.IRModule({"main": matmul(640)})
before = scheduled(edited("* B[v_k, v_j]", "* T.atan(B[v_k, v_j])")(plain))

# CASE: stray_load_that_changes_no_number
# RUN: edited("+ A[v_i, v_k] *", "+ (A[v_i, v_k] + A[v_i, v_k + v_i // 159] * 1e-30) *")
before = matmul()

# CASE: high_nibbles
# RUN: edited("v_k % 8 * 4", "T.min(v_k % 8, 5) * 4")
before = quantized()

# CASE: wrong_from_a_size_that_no_constant_shows
# RUN: becomes(wrong)
@T.prim_func(s_tir=True)
def before(a: T.handle):
    n = T.int32()
    A = T.match_buffer(a, (n,))
    for i in range(n):
        A[i] = A[i] + A[i]
@T.prim_func(s_tir=True)
def wrong(a: T.handle):
    n = T.int32()
    A = T.match_buffer(a, (n,))
    for i in range(n):
        if i // 40 < 50:
            A[i] = A[i] + A[i]

# CASE: external
# RUN: tirx.UnrollLoop
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "float32")):
    for i in T.unroll(4):
        A[i] = T.call_extern("float32", "cbrtf", A[i]) + T.call_extern("float32", "j0f", A[i])

# CASE: deep_model
# RUN: relax.LegalizeOps
before = model(10)

# CASE: patterns
# RUN: relax.LegalizeOps
# INPUT: layers.0.w=np.eye(64), *.w=0, layers.*.w=2 * np.eye(64), variance=1
# REF: 4 * x
before = model(3)

# CASE: pattern_matches_nothing
# RUN: relax.LegalizeOps
# INPUT: *.q=1
before = model(1)
"""


@pytest.fixture(scope="module")
def outcome(run_module):
    return run_module(HEADER + CASES, files={"goldtest.toml": "interpreter_budget = 5_000_000\n"})


def message(outcome, case, status):
    (row,) = (row for row in outcome.rows.values() if row["case"] == case)
    assert row["status"] == status, row["message"]
    return row["message"]


def test_a_right_schedule_passes_with_every_check_on(outcome):
    rows = [row for row in outcome.rows.values() if row["case"] == "reordered"]
    assert [row["status"] for row in rows] == ["PASS"] * 3, outcome.text
    assert not any("sanitized" in row["message"] or "from TVM" in row["message"] for row in rows)


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("build_is_wrong_on_both_sides", "differs from the input module"),
        ("scheduled_input_with_a_wrong_build", "differs from the input module in 12 of"),
        ("stray_load_that_changes_no_number", "the load of A[159, 160] is outside"),
        ("halves_lose_a_term_under_a_predicate", "differs from the input module"),
        ("exponentials_overflow", "large magnitudes"),
        ("high_nibbles", "full-width integers"),
        ("wrong_from_a_size_that_no_constant_shows", "n=2001"),
    ],
)
def test_a_fault_is_found_at_any_size(outcome, case, words):
    assert words in message(outcome, case, "FAIL")


def test_the_order_in_which_the_reference_adds_accuses_no_step(outcome):
    assert "within the rounding" in message(outcome, "the_order_of_a_sum_tips_a_floor", "PASS")


def test_the_summary_counts_what_was_compared_with_tvm_alone(outcome):
    assert "both sides came from TVM" in message(outcome, "external", "PASS")
    assert "a sample of 12 elements" in message(outcome, "scheduled_input", "PASS")
    assert "1 compared with TVM alone" in outcome.stdout.splitlines()[-1]


def test_a_deep_model_gets_weights_on_which_it_is_finite(outcome):
    assert "warning" not in message(outcome, "deep_model", "PASS")


def test_a_name_wins_over_patterns_and_a_later_pattern_over_an_earlier(outcome):
    message(outcome, "patterns", "PASS")
    assert "named '*.q'" in message(outcome, "pattern_matches_nothing", "ERROR")
