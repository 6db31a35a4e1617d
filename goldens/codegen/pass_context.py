# Everything under test runs in the PassContext of CONFIG, down to the passes inside a build.

import tempfile

from tvm.ir.instrument import pass_instrument


@T.prim_func(s_tir=True)
def before(A: T.Buffer((1536,), "float32"), B: T.Buffer((1536,), "float32")):
    for i in range(1536):
        with T.sblock("square"):
            v = T.axis.spatial(1536, i)
            B[v] = A[v] * A[v]


@pass_instrument
class Forbid:
    def __init__(self, forbidden):
        self.forbidden = forbidden

    def run_before_pass(self, mod, info):
        assert info.name != self.forbidden, f"{info.name} must not run"


def blocks_of(threads):
    def bind(sch):
        (loop,) = sch.get_loops(sch.get_sblock("square"))
        outer, inner = sch.split(loop, [None, threads])
        sch.bind(outer, "blockIdx.x")
        sch.bind(inner, "threadIdx.x")

    return bind


def tuned(fault=None):
    """A pass that lets MetaSchedule measure one schedule, and applies it."""

    def measure(*_):
        raise RuntimeError(fault)

    def tune(mod, context):
        from tvm.s_tir import meta_schedule as ms

        target = Target({"kind": "llvm", "num-cores": 1})
        builder = ms.builder.LocalBuilder(max_workers=1, timeout_sec=300)
        runner = ms.runner.LocalRunner(f_run_evaluator=measure if fault else None)
        with tempfile.TemporaryDirectory() as folder:
            database = ms.tune_tir(
                mod, target, folder, 1, builder=builder, runner=runner, cost_model="random", seed=1
            )
            records = database.get_all_tuning_records()
        # MetaSchedule records a build or a run that failed as one that took 1e10 seconds.
        times = [float(seconds) for record in records for seconds in record.run_secs]
        assert times and max(times) < 1e9, "the trial was not measured"
        sch = s_tir.Schedule(records[0].workload.mod)
        records[0].trace.apply_to_schedule(sch, remove_postproc=False)
        return sch.mod

    return tvm.transform.module_pass(tune, opt_level=0)


LIMITS = {"max_threads_per_block": 1024, "max_thread_x": 1024}

# CASE: an_instrument_sees_the_build
# COM: It stops the build at one of the last passes, which proves that it got that far.
# CONFIG: instruments=[Forbid("tirx.LowerTVMBuiltin")]
# EXEC: llvm
# RAISES-BUILD: AssertionError: tirx.LowerTVMBuiltin must not run

# CASE: a_disabled_pass_is_left_out_of_the_build
# CONFIG: disabled_pass=["tirx.VectorizeLoop"], instruments=[Forbid("tirx.VectorizeLoop")]
# EMIT: llvm, form=passes, prefix=RAN
# RAN: tirx.FlattenBuffer
# RAN: tirx.MakePackedAPI
# EXEC: llvm
# REF: B=A**2

# CASE: an_assertion_in_a_nested_build_is_not_lost
# CONFIG: instruments=[Forbid("tirx.MakePackedAPI")]
# RUN: build_on_the_side
# RAISES: AssertionError: tirx.MakePackedAPI must not run


@tvm.transform.module_pass(opt_level=0)
def build_on_the_side(mod, context):
    tvm.compile(mod, "llvm")
    return mod


# CASE: gpu_verification_accepts
# RUN: schedule(blocks_of(512)) | s_tir.ConvertBlocksToOpaque | s_tir.UnifyThreadBinding \
#      | s_tir.LowerOpaqueBlock | s_tir.VerifyGPUCode(LIMITS)
# CHECK: T.launch_thread("threadIdx.x", 512)

# CASE: gpu_verification_rejects_too_many_threads
# RUN: schedule(blocks_of(1536)) | s_tir.ConvertBlocksToOpaque | s_tir.UnifyThreadBinding \
#      | s_tir.LowerOpaqueBlock | s_tir.VerifyGPUCode(LIMITS)
# RAISES: Used threads per block (1536) is greater than the allowed maximum (1024)

# CASE: one_tuning_trial
# REQUIRES: slow
# TIMEOUT: 600
# RUN: tuned()
# EXEC: llvm
# REF: B=A**2

# CASE: a_failed_measurement_is_not_lost
# REQUIRES: slow
# TIMEOUT: 600
# RUN: tuned(fault="the board is on fire")
# RAISES: the trial was not measured
