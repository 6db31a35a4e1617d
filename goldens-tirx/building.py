# What the compiler of apache-tvm-tirx makes of a function, and what it refuses.
@T.function
def before(A: T.Tensor((8,), "float32"), B: T.Tensor((8,), "float32")):
    for i in T.vectorized(8):
        B[i] = T.exp(A[i])

# CASE: llvm_ir
# EMIT: llvm, form=ll, prefix=LL
# LL: llvm.exp

# CASE: against_numpy
# EXEC: interp, llvm, c
# REF: B=np.exp(A)

# CASE: the_whole_pipeline
# RUN: pipeline("default")
# CHECK: __tvm_ffi_main

# CASE: a_gpu_kernel_needs_threads
# RUN: tirx.BindTarget(tvm.target.Target({"kind": "cuda", "arch": "sm_80"})) | tirx.VerifyMemory
# RAISES: directly accessed by host memory

# CASE: threads_race_without_a_barrier
# EXEC: interp
# REF: B=A[::-1]
# XFAIL: *, match="race"
@T.function
def before(A: T.Tensor((32,), "float32"), B: T.Tensor((32,), "float32")):
    with T.launch_thread("blockIdx.x", 1):
        staged = T.alloc_shared((32,), "float32")
        with T.launch_thread("threadIdx.x", 32) as t:
            staged[t] = A[t]
            B[t] = staged[31 - t]
