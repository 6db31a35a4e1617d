# Kernels in which single threads work beside the tile operations, or alone.
# EXEC: interp
# TARGET: cuda(arch="sm_80")

# CASE: each_thread_reads_what_the_block_has_copied
# REF: B=A[::-1]
@T.prim_func
def before(A: T.Tensor((32,), "float32"), B: T.Tensor((32,), "float32")):
    with T.Kernel(1, threads=32):
        staged = T.alloc_shared((32,), "float32")
        T.copy(A, staged)
        tx = T.get_thread_binding()
        B[tx] = staged[31 - tx]

# CASE: lowered_to_threads_with_barriers
# RUN: bind | tl.MaterializeKernelLaunch | tl.LayoutInference | tl.LowerTileOp | tl.LegalizeSafeMemoryAccess | tl.LowerOpaqueBlock | tl.FlattenBuffer | tl.ThreadSync("shared.dyn")
# PROVE:
# CHECK: tvm_storage_sync
bind = tirx.transform.BindTarget(Target({"kind": "cuda", "arch": "sm_80"}, "c"))

@T.prim_func
def before(A: T.Tensor((30, 8), "float32"), B: T.Tensor((8, 30), "float32")):
    with T.Kernel(4, threads=32) as bx:
        staged = T.alloc_shared((8, 8), "float32")
        T.copy(A[bx * 8, 0], staged)
        for i, j in T.Parallel(8, 8):
            B[i, bx * 8 + j] = staged[j, i]

# CASE: a_statement_outside_parallel_loops_runs_in_every_thread
# XFAIL: *, match="race"
# REF: A=A + 1
@T.prim_func
def before(A: T.Tensor((1,), "int32")):
    with T.Kernel(1, threads=32):
        A[0] = A[0] + 1

# CASE: iterations_of_a_parallel_loop_race
# XFAIL: *, match="race"
# REF: B=B + A.sum()
@T.prim_func
def before(A: T.Tensor((32,), "int32"), B: T.Tensor((1,), "int32")):
    with T.Kernel(1, threads=32):
        for i in T.Parallel(32):
            B[0] += A[i]

# CASE: shared_memory_has_no_guards
# XFAIL: *, match="out of bounds"
# REF: B=A
@T.prim_func
def before(A: T.Tensor((8,), "int32"), B: T.Tensor((8,), "int32")):
    with T.Kernel(1, threads=32):
        staged = T.alloc_shared((8,), "int32")
        T.copy(A, staged)
        for i in T.Parallel(8):
            B[i] = staged[i + 1]
