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

# CASE: a_virtual_thread_loses_its_start
# XFAIL: *, reason="the pass keeps the loop's extent alone", match="'A' differs {{.*}} in 4 of 4 elements"
# RUN: tl.LowerOpaqueBlock
# EXEC: interp
# INPUT: A=0 => A=[0, 0, 1, 1]
@printed.prim_func
def before(A: T.Buffer((4,), "int32")):
    for i in T.thread_binding(2, 4, thread="vthread.x"):
        A[i] = 1

# CASE: quotient_by_two_negative_divisors
# 1 // -2 is -1, so the indices are 0 and 1.
# XFAIL: *, reason="the index becomes 0", match="'A' differs {{.*}} in 1 of 2 elements"
# RUN: tl.FlattenBuffer
# EXEC: interp
# INPUT: A=0 => A=[1, 1]
@printed.prim_func
def before(A: T.Buffer((2,), "int32")):
    for i in range(2):
        A[i // -2 // -1] = 1

# CASE: remainder_of_a_negated_quotient
# The indices are 0, 0 and 1.
# XFAIL: *, reason="the sign is moved out of the remainder", match="out of bounds"
# RUN: tl.Simplify
# EXEC: interp
# INPUT: A=[5, 6] => B=[5, 5, 6]
@printed.prim_func
def before(A: T.Buffer((2,), "int32"), B: T.Buffer((3,), "int32")):
    for i in range(3):
        B[i] = A[(i - i - i // 2) % 2]
