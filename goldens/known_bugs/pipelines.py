# Software pipelines whose copies race with their uses. Each case states the right numbers.
#
# RUN: s_tir.InjectSoftwarePipeline
# EXEC: interp

def stages(stage, order):
    return {
        "software_pipeline_stage": stage,
        "software_pipeline_order": order,
        "software_pipeline_async_stages": [0],
    }

# CASE: the_wait_counts_groups_that_the_prologue_merges
# The loop commits its two copies apart, and the prologue together. The first wait must still end
# the first copies.
# XFAIL: *, reason="it leaves three groups in flight, and only three have been committed", \
#        match="has no wait between it and the asynchronous store"
# REF: C=A + B
@T.prim_func(s_tir=True)
def before(A: T.Buffer((6,), "int32"), B: T.Buffer((6,), "int32"), C: T.Buffer((6,), "int32")):
    for t in T.thread_binding(1, thread="threadIdx.x"):
        for i in T.serial(6, annotations=stages([0, 0, 2], [0, 2, 1])):
            with T.sblock("step"):
                X = T.sblock_alloc_buffer((1,), "int32", scope="shared")
                Y = T.sblock_alloc_buffer((1,), "int32", scope="shared")
                with T.sblock("x"):
                    X[t] = A[i]
                with T.sblock("y"):
                    Y[t] = B[i]
                with T.sblock("use"):
                    C[i] = X[t] + Y[t]

# CASE: a_buffer_that_threads_exchange_gets_one_version
# Each stage in flight needs its own version of the buffer, whichever thread reads it.
# XFAIL: *, reason="the regions of one thread do not overlap, so the next copy overwrites the last", \
#        match="has no wait between it and the asynchronous store"
# REF: C=A[::-1]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((8, 6), "int32"), C: T.Buffer((8, 6), "int32")):
    for t in T.thread_binding(8, thread="threadIdx.x"):
        for i in T.serial(6, annotations=stages([0, 1], [0, 1])):
            with T.sblock("step"):
                Staged = T.sblock_alloc_buffer((8,), "int32", scope="shared")
                with T.sblock("fetch"):
                    Staged[t] = A[t, i]
                with T.sblock("use"):
                    C[t, i] = Staged[7 - t]
