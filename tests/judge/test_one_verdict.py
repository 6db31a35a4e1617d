"""EXEC, PROVE and the fuzzer give one verdict on a pair of functions, and blame one step."""

import pytest

from goldtest.fuzz.examiner import Examiner, Workbench
from goldtest.fuzz.model import TrialSteps
from goldtest.fuzz.step_texts import transformation
from goldtest.fuzz.trials import parsed
from goldtest.judge.baseline import Baseline
from tests.checks.sources import BECOMES, kernel, loop

F, H = "T.float32", "T.float16"
SUM = "B[0] = 0\n" + loop("B[0] = B[0] + A[{}]")
# Each row has the dtype, the input's body, the output's body, and whether that is right.
PAIRS = {
    "another_order": ("float32", loop("B[i] = A[i]"), loop("B[7 - i] = A[7 - i]"), True),
    "a_sum_backwards": ("float16", SUM.format("i"), SUM.format("7 - i"), True),
    "a_folded_constant": (
        "float32", loop(f"B[i] = A[i] * {F}(0.5) * {F}(6)"), loop(f"B[i] = A[i] * {F}(3)"), True,
    ),
    "integers_are_regrouped": ("int32", SUM.format("i"), SUM.format("7 - i"), True),
    "a_dropped_clamp": ("float32", loop(f"B[i] = T.min(A[i], {F}(6))"), loop("B[i] = A[i]"), False),
    "a_small_product_is_zero": (
        "float32", loop(f"B[i] = A[i] * {F}(1e-6)"), loop(f"B[i] = {F}(0)"), False,
    ),
    "a_constant_is_a_little_off": (
        "float32", loop(f"B[i] = A[i] * {F}(0.01)"), loop(f"B[i] = A[i] * {F}(0.010005)"), False,
    ),
    "halves_are_a_little_off": (
        "float16", loop(f"B[i] = A[i] / {H}(128)"), loop(f"B[i] = A[i] / {H}(127)"), False,
    ),
    "a_tie_goes_the_other_way": (
        "float32",
        loop(f"B[i] = T.Select(A[i] < {F}(3), A[i], {F}(0))"),
        loop(f"B[i] = T.Select(A[i] <= {F}(3), A[i], {F}(0))"),
        False,
    ),
    "an_epsilon_is_dropped": (
        "float32",
        loop(f"B[i] = A[i] / T.sqrt(A[i] * A[i] + {F}(1e-12))"),
        loop("B[i] = A[i] / T.sqrt(A[i] * A[i])"),
        False,
    ),
    "a_guard_against_nan_is_dropped": (
        "float32", loop(f"B[i] = T.Select(T.isnan(A[i]), {F}(0), A[i])"), loop("B[i] = A[i]"), False,
    ),
    "halves_overflow": (
        "float16",
        loop('B[i] = T.Cast("float16", T.sqrt(T.Cast("float32", A[i]) * T.Cast("float32", A[i])))'),
        loop("B[i] = T.sqrt(A[i] * A[i])"),
        False,
    ),
    "a_product_wraps": (
        "int32",
        loop('B[i] = T.Cast("int32", T.Cast("int64", A[i]) * T.int64(77) // T.int64(128))'),
        loop("B[i] = A[i] * 77 // 128"),
        False,
    ),
    "a_cast_leaves_its_range": (
        "float32",
        loop(f'B[i] = T.Cast("float32", T.Cast("int8", T.min(T.max(A[i], {F}(-99)), {F}(99))))'),
        loop('B[i] = T.Cast("float32", T.Cast("int8", A[i]))'),
        False,
    ),
    "out_of_bounds": ("int32", loop("B[i] = A[i]"), loop("B[i] = A[i]", 9), False),
    "a_race": ("int32", SUM.format("i"), SUM.format("i").replace("range", "T.parallel"), False),
}  # fmt: skip
STEPS = ("tirx.RemoveNoOp", "becomes(after)", "tirx.UnrollLoop")


def source(name, side):
    dtype, before, after, _ = PAIRS[name]
    return kernel(before if side == "before" else after, side, a=f"(8,), '{dtype}'")


@pytest.fixture(scope="module")
def outcome(run_module):
    header = f"# RUN: {' | '.join(STEPS)}\n# EXEC: llvm, interp\n# PROVE:{BECOMES}"
    cases = (f"# CASE: {name}{source(name, 'before')}{source(name, 'after')}" for name in PAIRS)
    return run_module(header + "".join(cases), "-j1")


def blamed_by_the_fuzzer(name):
    def resolve(step):
        if step == "becomes(after)":
            return lambda module: parsed(source(name, "after"))
        return transformation(step)

    examiner = Examiner(
        Baseline(parsed(source(name, "before"))), Workbench(resolve, lambda *_: None)
    )
    diagnosis = examiner.examine(TrialSteps(STEPS))
    return diagnosis and diagnosis.recipe.steps[-1]


@pytest.mark.parametrize("name", PAIRS)
def test_all_agree(outcome, name):
    status, step = ("PASS", None) if PAIRS[name][3] else ("FAIL", "becomes(after)")
    for judge in ("llvm", "interp", "prove"):
        test = outcome[f"{name}[{judge}]"]
        assert (test.status, test.step) == (status, step), test.message
    assert blamed_by_the_fuzzer(name) == step
