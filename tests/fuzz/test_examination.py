"""What the fuzzer makes of one module and its steps, in this process."""

import math
import time
from random import Random

import pytest

from goldtest.engine.pipeline import Stage
from goldtest.fuzz import batches, pipelines, step_texts
from goldtest.fuzz.examiner import Examiner, StepRefused, Workbench
from goldtest.fuzz.model import FuzzSettings, SeedCase, TrialSteps
from goldtest.fuzz.programs import elementwise, kernels, loops, operators, variation
from goldtest.fuzz.trials import parsed
from goldtest.judge.baseline import Baseline, CannotJudge
from goldtest.reduce.causes import Cause, Effect
from goldtest.tvmapi.fuzzing import gpu_schedules, graphs
from goldtest.tvmapi.passes import builtin_steps, catalog, context

ROW_SUM = """\
@T.prim_func(s_tir=True)
def main(A: T.Buffer((2, 4), "int32"), B: T.Buffer((2,), "int32")):
    for i, k in T.grid(2, 4):
        with T.sblock("sum"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                B[vi] = 0
            B[vi] = B[vi] + A[vi, vk]
"""


def loop(statement, dtype="int32", iterator="range(4)"):
    return parsed(
        f'@T.prim_func(s_tir=True)\ndef main(A: T.Buffer((4,), "{dtype}")):\n'
        f"    for i in {iterator}:\n        {statement}\n"
    )


def primitive(name, position, *arguments):
    operands = ", ".join([f'sch.get_loops("sum")[{position}]', *arguments])
    return f"schedule(lambda sch: sch.{name}({operands}))"


def examine(module, *chosen, lowering=()):
    return Examiner(Baseline(module), step_texts.workbench((), ())).examine(
        TrialSteps(chosen, lowering)
    )


def test_the_guilty_primitive_is_named_and_the_others_are_dropped():
    guilty = primitive("loop_partition", 1, "[2, None]")
    diagnosis = examine(parsed(ROW_SUM), primitive("unroll", 0), guilty)
    assert diagnosis.cause == Cause("loop_partition", Effect.WRONG)
    assert diagnosis.recipe.steps == (guilty,)


def test_the_guilty_pass_of_the_lowering_is_named():
    lowering = pipelines.tir_lowering(has_threads=False).steps
    diagnosis = examine(loop("A[(1 - i) % 4] = i"), lowering=lowering)
    assert diagnosis.cause == Cause("tirx.FlattenBuffer", Effect.WRONG)
    assert examine(parsed(ROW_SUM), primitive("split", 1, "[None, 3]"), lowering=lowering) is None


def test_the_operator_that_is_legalised_wrongly_is_named():
    module = parsed(
        '@R.function\ndef main(a: R.Tensor((8,), "int32"), b: R.Tensor((8,), "int32")):\n'
        "    return R.logical_xor(R.add(a, a), b)\n"
    )
    diagnosis = examine(module, lowering=pipelines.relax_lowering().steps)
    assert diagnosis.cause == Cause(pipelines.LEGALIZE, Effect.WRONG, "relax.logical_xor")


def test_a_build_is_blamed_with_its_operation(need):
    need("metal_on_cpu")

    def cause(statement, kind, dtype, iterator="range(4)"):
        examiner = Examiner(
            Baseline(loop(statement, dtype, iterator)), step_texts.workbench((), ())
        )
        diagnosis = examiner.examine_build(TrialSteps(build=kind))
        return diagnosis and str(diagnosis.cause)

    assert cause("A[i] = A[i] // 3", "llvm", "int32") is None
    wrong = cause("A[i] = (A[i] * T.int8(100)) >> T.int8(1)", "c", "int8")
    assert wrong == "the code generator for c changes the result of T.shift_right"
    threads = 'T.thread_binding(4, "threadIdx.x")'
    invalid = cause("A[i] = T.atan2(A[i], A[i])", "metal", "float32", threads)
    assert invalid == "the build for metal gives no code that runs"
    with pytest.raises(CannotJudge, match="holds no kernel"):
        cause("A[i] = 1", "metal", "int32")


def test_schedules_by_hand_bind_threads():
    bench = step_texts.workbench((), ())
    texts = []
    for seed in range(6):
        steps = tuple(gpu_schedules.by_hand(parsed(ROW_SUM), Random(seed)))
        texts.append(bench.output(TrialSteps(steps), parsed(ROW_SUM)).script())
    assert all("blockIdx.x" in text and "threadIdx.x" in text for text in texts)
    assert any('scope="shared"' in text for text in texts)


def test_a_schedule_error_is_no_finding():
    with pytest.raises(StepRefused):
        examine(parsed(ROW_SUM), primitive("parallel", 1))


@pytest.mark.parametrize(
    ("statement", "iterator"), [("A[i + 1] = 0", "range(4)"), ("A[0] = i", "T.parallel(4)")]
)
def test_a_faulty_input_is_not_judged(statement, iterator):
    with pytest.raises(CannotJudge):
        Baseline(loop(statement, iterator=iterator))


def test_rounding_is_no_deviation_but_a_small_error_is():
    baseline = Baseline(loop("A[i] = A[i] + T.float32(1e6) - T.float32(1e6)", "float32"))
    assert baseline.failure([Stage("right", loop("A[i] = A[i]", "float32"))]) is None
    wrong = Stage("wrong", loop("A[i] = A[i] + T.float32(0.01)", "float32"))
    assert baseline.failure([wrong]).step == "wrong"


@pytest.mark.parametrize("wait", [lambda: time.sleep(60), lambda: any(iter(int, 1))])
def test_a_step_that_hangs_costs_only_its_trial(wait):
    def resolve(step):
        return (lambda module: wait()) if step == "stall" else step_texts.transformation(step)

    settings = FuzzSettings((SeedCase("sum", ROW_SUM),), aim=("stall",), step_seconds=0.1)
    bench = Workbench(resolve, lambda recipe, position: None, settings.aim)
    harvest = batches.run_batch(settings, bench, batches.Batch(range(5, 8), math.inf))
    hangs = [f.trial for f in harvest.findings if f.cause == Cause("stall", Effect.HANG)]
    assert len(hangs) >= 2
    assert not harvest.own_errors


@pytest.mark.parametrize(
    "make",
    [
        lambda random: parsed(kernels.random_kernel(random)),
        lambda random: parsed(elementwise.random_elementwise(random, has_threads=True)),
        lambda random: parsed(loops.random_loops(random)),
        lambda random: parsed(variation.varied(ROW_SUM, random)),
        lambda random: graphs.random_graph(random, operators.random_call),
    ],
)
def test_most_random_programs_are_defined(make):
    defined = 0
    for seed in range(20):
        try:
            Baseline(make(Random(seed)))
        except CannotJudge:
            continue
        defined += 1
    assert defined >= 15


def test_the_lowering_is_in_the_order_of_tvms_own():
    import tvm

    ran = []

    @tvm.ir.instrument.pass_instrument
    class Recorder:
        def run_before_pass(self, mod, info):
            ran.append(str(info.name))

    with context.pass_context(context.Settings(instruments=[Recorder()])):
        builtin_steps.pipeline("tirx.default", {})(parsed(ROW_SUM))
    remaining = iter(ran)
    for step in pipelines.tir_lowering(has_threads=True).steps[1:]:
        assert catalog.own_name(step_texts.transformation(step)) in remaining, step
