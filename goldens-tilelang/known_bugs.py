# Faults of TileLang 0.1.16. Each case says what should happen, and is expected to fail.

# CASE: a_pipeline_forgets_what_was_stored_before_it
# The loop reads a bias that was stored once, beside the element that each round stores.
# XFAIL: *, reason="the buffer gets two versions, and the earlier store goes to the first alone", \
#        match="uninitialised"
# RUN: tl.InjectSoftwarePipeline
# EXEC: interp
# REF: B=A + 5
@T.prim_func
def before(A: T.Tensor((4,), "int32"), B: T.Tensor((4,), "int32")):
    with T.Kernel(1, threads=1):
        staged = T.alloc_local((2,), "int32")
        staged[1] = 5
        for k in T.serial(4, annotations={"software_pipeline_stage": [0, 1], "software_pipeline_order": [0, 1]}):
            staged[0] = A[k]
            B[k] = staged[0] + staged[1]
