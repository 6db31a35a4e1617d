# What TileLang's compiler makes of a kernel, and what it refuses.
@T.prim_func
def before(A: T.Tensor((64, 64), "float16"), B: T.Tensor((64, 64), "float16"), C: T.Tensor((64, 64), "float32")):
    with T.Kernel(1, threads=128):
        a = T.alloc_shared((64, 64), "float16")
        b = T.alloc_shared((64, 64), "float16")
        c = T.alloc_fragment((64, 64), "float32")
        T.copy(A, a)
        T.copy(B, b)
        T.gemm(a, b, c, clear_accum=True)
        T.copy(c, C)

# CASE: cuda_source
# EMIT: cuda(arch="sm_80"), prefix=CUDA
# CUDA: __global__
# CUDA: __syncthreads
# CUDA: mma_sync

# CASE: the_whole_pipeline
# TARGET: cuda(arch="sm_80")
# RUN: pipeline("default")
# CHECK-NOT: T.gemm
# CHECK: ptx_mma

# CASE: a_pass_that_needs_a_target
# RUN: tl.LayoutInference
# RAISES: target

# CASE: operands_that_do_not_fit
# RAISES: K shape check failed
@T.prim_func
def before(C: T.Tensor((16, 16), "float32")):
    with T.Kernel(1):
        a = T.alloc_shared((16, 8), "float16")
        b = T.alloc_shared((16, 16), "float16")
        T.gemm(a, b, C)
