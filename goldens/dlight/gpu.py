# Each GPU rule on the kind of kernel that it is for, and on one that it must leave to another rule.
#
# TARGET: "nvidia/nvidia-a100"
from _kernels import kernel

# CASE: fallback
# Elementwise work is fused and spread over blocks of 1024 threads.
# RUN: dl.ApplyDefaultSchedule(dl.gpu.Fallback())
# EXEC: opencl(max_num_threads=1024, max_threads_per_block=1024), cuda(arch="sm_80"), metal(max_num_threads=1024), rtol=1e-4, atol=1e-4
before = kernel(R.exp, (64, 48))

# EXPECT:
@T.prim_func(private=True, s_tir=True)
def expected(x: T.Buffer((T.int64(64), T.int64(48)), "float32"), compute: T.Buffer((T.int64(64), T.int64(48)), "float32")):
    T.func_attr({"tirx.is_scheduled": True, "tirx.noalias": True})
    for ax0_ax1_fused_0 in T.thread_binding(T.int64(3), thread="blockIdx.x"):
        for ax0_ax1_fused_1 in T.thread_binding(T.int64(1024), thread="threadIdx.x"):
            with T.sblock("compute"):
                v0 = T.axis.spatial(T.int64(64), (ax0_ax1_fused_0 * T.int64(1024) + ax0_ax1_fused_1) // T.int64(48))
                v1 = T.axis.spatial(T.int64(48), (ax0_ax1_fused_0 * T.int64(1024) + ax0_ax1_fused_1) % T.int64(48))
                T.reads(x[v0, v1])
                T.writes(compute[v0, v1])
                compute[v0, v1] = T.exp(x[v0, v1])

# CASE: matmul
# Both operands are staged in shared memory, and the sums are kept in registers.
# RUN: dl.ApplyDefaultSchedule(dl.gpu.Matmul())
# EXEC: opencl(max_num_threads=1024, max_threads_per_block=1024), cuda(arch="sm_80"), rtol=1e-4, atol=1e-4
# CHECK-DAG: matmul_reindex{{.*}} = T.sblock_alloc_buffer({{.*}}scope="local")
# CHECK-DAG: x_reindex{{.*}} = T.sblock_alloc_buffer({{.*}}scope="shared")
# CHECK-DAG: w_reindex{{.*}} = T.sblock_alloc_buffer({{.*}}scope="shared")
# CHECK: thread="threadIdx.x"
# CHECK: T.sblock("matmul_init")
# CHECK: T.sblock("matmul_update")
# EMIT: cuda(arch="sm_80"), prefix=CUDA
# CUDA-COUNT-2: __shared__ {{.*}}float
# CUDA: __syncthreads();
before = kernel(R.matmul, (64, 32), (32, 64))

# CASE: matmul_on_tensor_cores
# With half-precision operands, tiles of 16 x 16 go through wmma. 72 is padded to a whole block.
# RUN: dl.ApplyDefaultSchedule(dl.gpu.Matmul())
# EXEC: cuda(arch="sm_80"), rtol=1e-4, atol=1e-4
# CHECK: scope="shared.dyn"
# CHECK: T.tvm_mma_sync(
@T.prim_func(s_tir=True)
def before(A: T.Buffer((72, 72), "float16"), B: T.Buffer((72, 72), "float16"), C: T.Buffer((72, 72), "float32")):
    for i, j, k in T.grid(72, 72, 72):
        with T.sblock("matmul"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            with T.init():
                C[vi, vj] = T.float32(0)
            C[vi, vj] = C[vi, vj] + T.Cast("float32", A[vi, vk]) * T.Cast("float32", B[vj, vk])

# CASE: matmul_on_simd_groups
# On Metal, tiles of 8 x 8 are held by a SIMD-group. Small integers make every sum exact.
# TARGET: metal
# RUN: dl.ApplyDefaultSchedule(dl.gpu.Matmul())
# EXEC: metal
# INPUT: A=integers(-3, 4), B=integers(-3, 4)
# CHECK: simdgroup_multiply_accumulate(
@T.prim_func(s_tir=True)
def before(A: T.Buffer((20, 32), "float16"), B: T.Buffer((64, 32), "float16"), C: T.Buffer((20, 64), "float16")):
    for i, j, k in T.grid(20, 64, 32):
        with T.sblock("matmul"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            with T.init():
                C[vi, vj] = T.float16(0)
            C[vi, vj] = C[vi, vj] + A[vi, vk] * B[vj, vk]

# CASE: matmul_leaves_elementwise_work
# There is no reduction to tile.
# RUN: dl.ApplyDefaultSchedule(dl.gpu.Matmul())
# EXPECT: unchanged
before = kernel(R.add, (64, 64), (64, 64))

# CASE: gemv
# The long reduction is factored twice: over vector lanes and over threads.
# RUN: dl.ApplyDefaultSchedule(dl.gpu.GEMV())
# EXEC: cuda(arch="sm_80"), metal(max_num_threads=1024)
# INPUT: W=integers(-1, 2), X=integers(-1, 2)
# CHECK-COUNT-2: _rf_local{{.*}} = T.sblock_alloc_buffer(
# CHECK: thread="blockIdx.x"
# CHECK: T.vectorized(
@T.prim_func(s_tir=True)
def before(W: T.Buffer((128, 512), "float16"), X: T.Buffer((512,), "float16"), Y: T.Buffer((128,), "float16")):
    for i, k in T.grid(128, 512):
        with T.sblock("gemv"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                Y[vi] = T.float16(0)
            Y[vi] = Y[vi] + X[vk] * W[vi, vk]

# CASE: low_batch_gemv
# A dynamic batch is padded to a multiple of the bucket.
# RUN: dl.ApplyDefaultSchedule(dl.gpu.LowBatchGEMV(4))
# EXEC: cuda(arch="sm_80"), metal(max_num_threads=1024)
# INPUT: batch=2, W=integers(-1, 2), X=integers(-1, 2)
# CHECK: T.thread_binding((batch + T.int64(3)) // T.int64(4), thread="blockIdx.y")
@T.prim_func(s_tir=True)
def before(x: T.handle, W: T.Buffer((T.int64(128), T.int64(512)), "float16"), y: T.handle):
    batch = T.int64()
    X = T.match_buffer(x, (batch, T.int64(512)), "float16")
    Y = T.match_buffer(y, (batch, T.int64(128)), "float16")
    for b, i, k in T.grid(batch, T.int64(128), T.int64(512)):
        with T.sblock("gemv"):
            vb, vi, vk = T.axis.remap("SSR", [b, i, k])
            with T.init():
                Y[vb, vi] = T.float16(0)
            Y[vb, vi] = Y[vb, vi] + X[vb, vk] * W[vi, vk]

# CASE: reduction
# Each block takes a row, and each of its threads a partial sum.
# RUN: dl.ApplyDefaultSchedule(dl.gpu.Reduction())
# EXEC: opencl(max_num_threads=1024, max_threads_per_block=1024), cuda(arch="sm_80"), metal(max_num_threads=1024), rtol=1e-4, atol=1e-4
before = kernel(lambda x: R.sum(x, axis=1), (8, 2048))

# EXPECT:
@T.prim_func(private=True, s_tir=True)
def expected(x: T.Buffer((T.int64(8), T.int64(2048)), "float32"), x_red: T.Buffer((T.int64(8),), "float32")):
    T.func_attr({"tirx.is_scheduled": True, "tirx.noalias": True})
    x_red_rf_local = T.sblock_alloc_buffer((T.int64(1024), T.int64(8)), scope="local")
    for ax0_fused in T.thread_binding(T.int64(8), thread="blockIdx.x"):
        for ax1_fused_1 in T.thread_binding(T.int64(1024), thread="threadIdx.x", annotations={"pragma_auto_unroll_max_step": 256, "pragma_unroll_explicit": 1}):
            with T.sblock("x_red_rf_init"):
                vax1_fused_1, v0 = T.axis.remap("SS", [ax1_fused_1, ax0_fused])
                T.reads()
                T.writes(x_red_rf_local[vax1_fused_1, v0])
                x_red_rf_local[vax1_fused_1, v0] = T.float32(0.0)
            for ax1_fused_0, u in T.grid(T.int64(2), 1):
                with T.sblock("x_red_rf_update"):
                    vax1_fused_1, v0, vax1_fused_0 = T.axis.remap("SSR", [ax1_fused_1, ax0_fused, ax1_fused_0])
                    T.reads(x_red_rf_local[vax1_fused_1, v0], x[v0, vax1_fused_0 * T.int64(1024) + vax1_fused_1])
                    T.writes(x_red_rf_local[vax1_fused_1, v0])
                    x_red_rf_local[vax1_fused_1, v0] = x_red_rf_local[vax1_fused_1, v0] + x[v0, vax1_fused_0 * T.int64(1024) + vax1_fused_1]
        for ax1_fused in range(T.int64(1)):
            for ax0 in T.thread_binding(T.int64(1024), thread="threadIdx.x"):
                with T.sblock("x_red"):
                    vax1_fused_1, v0 = T.axis.remap("RS", [ax0, ax0_fused])
                    T.reads(x_red_rf_local[vax1_fused_1, v0])
                    T.writes(x_red[v0])
                    with T.init():
                        x_red[v0] = T.float32(0.0)
                    x_red[v0] = x_red[v0] + x_red_rf_local[vax1_fused_1, v0]

# CASE: general_reduction
# Softmax's two reductions stay in one kernel, with their results in shared memory.
# RUN: dl.ApplyDefaultSchedule(dl.gpu.GeneralReduction())
# EXEC: opencl(max_num_threads=1024, max_threads_per_block=1024), cuda(arch="sm_80"), metal(max_num_threads=1024), rtol=1e-4, atol=1e-4
# CHECK-COUNT-2: scope="shared"
# CHECK: T.thread_binding(T.int64(8), thread="blockIdx.x")
# CHECK-NOT: blockIdx
before = kernel(R.nn.softmax, (8, 300))

# CASE: transpose
# A tile goes through shared memory, so that both the reads and the writes are contiguous.
# RUN: dl.ApplyDefaultSchedule(dl.gpu.Transpose())
# EXEC: opencl(max_num_threads=1024, max_threads_per_block=1024), cuda(arch="sm_80"), metal(max_num_threads=1024), rtol=1e-4, atol=1e-4
# CHECK: x_shared = T.sblock_alloc_buffer(
# CHECK: x_shared[{{.*}}] = x[
# CHECK: T_transpose[{{.*}}] = x_shared[
before = kernel(R.permute_dims, (64, 128))

# CASE: rms_norm
# The row is read once into registers, and its sum of squares is shared.
# RUN: dl.ApplyDefaultSchedule(dl.gpu.RMSNorm())
# EXEC: opencl(max_num_threads=1024, max_threads_per_block=1024), cuda(arch="sm_80"), rtol=1e-4, atol=1e-4
# CHECK-DAG: x_local = T.sblock_alloc_buffer(
# CHECK-DAG: scope="shared"
# CHECK: thread="threadIdx.x"
before = kernel(lambda x, w: R.nn.rms_norm(x, w, axes=[-1]), (1, 4, 512), (512,))

# CASE: rms_norm_on_metal
# The rule makes vectors of 8 for every target, and Metal has none, so they stay loops here.
# TARGET: metal
# RUN: dl.ApplyDefaultSchedule(dl.gpu.RMSNorm())
# CONFIG: tirx.disable_vectorize=True
# EXEC: metal, rtol=1e-4, atol=1e-4
before = kernel(lambda x, w: R.nn.rms_norm(x, w, axes=[-1]), (1, 4, 512), (512,))

# CASE: first_rule_that_applies_wins
# Matmul declines the sum, Reduction takes it, and Fallback is not asked.
# RUN: dl.ApplyDefaultSchedule(dl.gpu.Matmul(), dl.gpu.Reduction(), dl.gpu.Fallback())
# CHECK: _rf_local
before = kernel(lambda x: R.sum(x, axis=1), (8, 2048))

# CASE: scheduled_kernel_is_left_alone
# A function can say that it has a schedule already.
# RUN: dl.ApplyDefaultSchedule(dl.gpu.Fallback())
# EXPECT: unchanged
before = kernel(R.exp, (64,)).with_attr("tirx.is_scheduled", True)
