# A software pipeline waits for each asynchronous stage before it uses the result.
#
# RUN: s_tir.InjectSoftwarePipeline
# PARAM: depth in [1, 3]
# EXEC: interp
# REF: C=A[::-1] + 1
# CHECK: async_wait_queue_scope
STAGES = {
    "software_pipeline_stage": [0, depth],
    "software_pipeline_order": [0, 1],
    "software_pipeline_async_stages": [0],
}

@T.prim_func(s_tir=True)
def before(A: T.Buffer((8, 6), "float32"), C: T.Buffer((8, 6), "float32")):
    for t in T.thread_binding(8, thread="threadIdx.x"):
        for i in T.serial(6, annotations=STAGES):
            with T.sblock("step"):
                Staged = T.sblock_alloc_buffer((8,), "float32", scope="shared")
                with T.sblock("fetch"):
                    Staged[t] = A[t, i]
                with T.sblock("use"):
                    T.reads(Staged[0:8])
                    C[t, i] = Staged[7 - t] + T.float32(1)
