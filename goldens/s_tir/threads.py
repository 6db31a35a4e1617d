# Thread bindings, barriers and reductions across threads.

CUDA = Target({"kind": "cuda", "arch": "sm_80"})

# CASE: bindings_share_one_variable
# Two loops over threadIdx.x become one.
# RUN: s_tir.UnifyThreadBinding
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2, 8), "int32"), B: T.Buffer((2, 8), "int32")):
    for b in T.thread_binding(2, "blockIdx.x"):
        for s in T.thread_binding(8, "threadIdx.x"):
            A[b, s] = s
        for t in T.thread_binding(8, "threadIdx.x"):
            B[b, t] = A[b, t]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((2, 8), "int32"), B: T.Buffer((2, 8), "int32")):
    for blockIdx_x in T.thread_binding(2, thread="blockIdx.x"):
        for threadIdx_x in T.thread_binding(8, thread="threadIdx.x"):
            A[blockIdx_x, threadIdx_x] = threadIdx_x
            B[blockIdx_x, threadIdx_x] = A[blockIdx_x, threadIdx_x]

# CASE: bindings_of_unequal_extent
# One kernel has one size of block.
# RUN: s_tir.UnifyThreadBinding
# RAISES: All loops that are bound to `threadIdx.x` should have the same extent
@T.prim_func(s_tir=True)
def before(A: T.Buffer((8,), "int32")):
    for b in T.thread_binding(1, "blockIdx.x"):
        for s in T.thread_binding(8, "threadIdx.x"):
            A[s] = 0
        for t in T.thread_binding(4, "threadIdx.x"):
            A[t] = 1

# CASE: binding_is_lifted
# Sibling loops over one thread axis are replaced by one loop around both bodies.
# RUN: s_tir.LiftThreadBinding
# EXEC: opencl
# REF: A=np.indices((2, 8))[1], B=np.indices((2, 8))[1]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2, 8), "int32"), B: T.Buffer((2, 8), "int32")):
    for b in T.thread_binding(2, "blockIdx.x"):
        for s in T.thread_binding(8, "threadIdx.x"):
            A[b, s] = s
        for t in T.thread_binding(8, "threadIdx.x"):
            B[b, t] = t

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((2, 8), "int32"), B: T.Buffer((2, 8), "int32")):
    for blockIdx_x in T.thread_binding(2, thread="blockIdx.x"):
        for threadIdx_x in T.thread_binding(8, thread="threadIdx.x"):
            A[blockIdx_x, threadIdx_x] = threadIdx_x
            B[blockIdx_x, threadIdx_x] = threadIdx_x

# CASE: default_bindings
# An unscheduled nest is fused, and split over blocks and threads.
# RUN: s_tir.DefaultGPUSchedule
# EXEC: opencl
# TARGET: cuda(arch="sm_80", max_num_threads=64)
@T.prim_func(s_tir=True)
def before(A: T.Buffer((8, 32), "float32")):
    for i, j in T.grid(8, 32):
        with T.sblock("clear"):
            vi, vj = T.axis.remap("SS", [i, j])
            A[vi, vj] = T.float32(0)

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((8, 32), "float32")):
    T.func_attr({"tirx.is_scheduled": True})
    for i_j_fused_0 in T.thread_binding(4, thread="blockIdx.x"):
        for i_j_fused_1 in T.thread_binding(64, thread="threadIdx.x"):
            with T.sblock("clear"):
                vi = T.axis.spatial(8, (i_j_fused_0 * 64 + i_j_fused_1) // 32)
                vj = T.axis.spatial(32, (i_j_fused_0 * 64 + i_j_fused_1) % 32)
                T.reads()
                T.writes(A[vi, vj])
                A[vi, vj] = T.float32(0.0)

# CASE: virtual_threads_are_interleaved
# Each virtual thread gets its own part of the temporary, and its own copy of each store.
# RUN: s_tir.InjectVirtualThread
# EXEC: llvm
# REF: A=A * A
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32")):
    v = T.launch_thread("vthread", 2)
    Held = T.alloc_buffer((1,), "int32")
    Held[0] = A[v]
    A[v] = Held[0] * Held[0]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((2,), "int32")):
    Held = T.alloc_buffer((2,), "int32")
    Held[0] = A[0]
    Held[1] = A[1]
    A[0] = Held[0] * Held[0]
    A[1] = Held[1] * Held[1]

# CASE: barrier_before_a_neighbours_element
# A thread reads what another has written, so all must wait in between.
# RUN: s_tir.ThreadSync("shared")
# EXEC: opencl
# REF: A=A[::-1]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((64,), "float32")):
    bx = T.launch_thread("blockIdx.x", 1)
    Tile = T.alloc_buffer((64,), "float32", scope="shared")
    tx = T.launch_thread("threadIdx.x", 64)
    Tile[tx] = A[tx]
    A[tx] = Tile[63 - tx]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((64,), "float32")):
    bx = T.launch_thread("blockIdx.x", 1)
    Tile = T.alloc_shared((64,))
    with T.launch_thread("threadIdx.x", 64) as tx:
        Tile[tx] = A[tx]
        T.Call("tirx.tvm_storage_sync", ["shared"], ret_ty="int32")
        A[tx] = Tile[63 - tx]

# CASE: no_barrier_before_its_own_element
# Each thread reads only what it wrote itself.
# RUN: s_tir.ThreadSync("shared")
# EXPECT: unchanged
@T.prim_func(s_tir=True)
def before(A: T.Buffer((64,), "float32")):
    bx = T.launch_thread("blockIdx.x", 1)
    Tile = T.alloc_buffer((64,), "float32", scope="shared")
    tx = T.launch_thread("threadIdx.x", 64)
    Tile[tx] = A[tx]
    A[tx] = Tile[tx] * T.float32(2)

# CASE: reduction_over_threads
# A reduction axis that is bound to threads becomes an allreduce and one write-back.
# RUN: s_tir.LowerCrossThreadReduction
# EXEC: opencl
# REF: M=A.max(axis=1)
@T.prim_func(s_tir=True)
def before(A: T.Buffer((3, 32), "float32"), M: T.Buffer((3,), "float32")):
    for i in T.thread_binding(3, "blockIdx.x"):
        for k in T.thread_binding(32, "threadIdx.x"):
            with T.sblock("peak"):
                vi, vk = T.axis.remap("SR", [i, k])
                with T.init():
                    M[vi] = T.min_value("float32")
                M[vi] = T.max(M[vi], A[vi, vk])

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((3, 32), "float32"), M: T.Buffer((3,), "float32")):
    cross_thread_M = T.sblock_alloc_buffer((1,), strides=(1,), scope="local")
    for i in T.thread_binding(3, thread="blockIdx.x"):
        for k in T.thread_binding(32, thread="threadIdx.x"):
            with T.sblock("peak_cross_thread"):
                vi, vk = T.axis.remap("SR", [i, k])
                T.reads(A[vi, vk])
                T.writes(cross_thread_M[0])
                T.attr(T.comm_reducer(lambda x0, y0: T.max(x0, y0), [T.float32(-340282346638528859811704183484516925440.0)]), "reduce_scope", 0)
                T.tvm_thread_allreduce(T.uint32(1), A[vi, vk], T.bool(True), cross_thread_M[0], k)
            with T.sblock("peak_write_back"):
                vi = T.axis.spatial(3, i)
                T.where(k == 0)
                T.reads(cross_thread_M[0])
                T.writes(M[vi])
                M[vi] = cross_thread_M[0]

# CASE: serial_reduction_needs_no_allreduce
# Only the spatial axis is bound to threads.
# RUN: s_tir.LowerCrossThreadReduction
# EXPECT: unchanged
@T.prim_func(s_tir=True)
def before(A: T.Buffer((3, 32), "float32"), S: T.Buffer((3,), "float32")):
    for i in T.thread_binding(3, "threadIdx.x"):
        for k in range(32):
            with T.sblock("total"):
                vi, vk = T.axis.remap("SR", [i, k])
                with T.init():
                    S[vi] = T.float32(0)
                S[vi] = S[vi] + A[vi, vk]

# CASE: allreduce_within_a_warp
# Eight lanes are summed by three shuffles, at distances 4, 2 and 1, with no shared memory.
# RUN: tirx.BindTarget(CUDA) | s_tir.LowerCrossThreadReduction | s_tir.ConvertBlocksToOpaque \
#      | s_tir.LowerOpaqueBlock | tirx.FlattenBuffer | s_tir.LowerThreadAllreduce
# FILECHECK: implicit_not=["shared", "tvm_thread_allreduce"]
# CHECK: T.tvm_warp_shuffle_down({{.*}}, 4, 32, 32)
# CHECK: T.tvm_warp_shuffle_down({{.*}}, 2, 32, 32)
# CHECK: T.tvm_warp_shuffle_down({{.*}}, 1, 32, 32)
# CHECK-NOT: T.tvm_warp_shuffle_down
@T.prim_func(s_tir=True)
def before(A: T.Buffer((8,), "float32"), S: T.Buffer((1,), "float32")):
    for k in T.thread_binding(8, "threadIdx.x"):
        with T.sblock("total"):
            vk = T.axis.reduce(8, k)
            with T.init():
                S[0] = T.float32(0)
            S[0] = S[0] + A[vk]

# CASE: body_is_marked_as_device_code
# The whole body goes under one attribute.
# RUN: s_tir.DecorateDeviceScope
@T.prim_func(s_tir=True)
def before(A: T.Buffer((1,), "int32")):
    A[0] = 1

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((1,), "int32")):
    T.attr({"device_scope": 0})
    A[0] = 1

# CASE: too_much_shared_memory
# The kernel needs 4096 bytes where 1024 are allowed.
# RUN: s_tir.VerifyGPUCode({"max_shared_memory_per_block": 1024})
# RAISES: Used shared memory per block (4096)
@T.prim_func(s_tir=True)
def before(A: T.Buffer((32,), "float32")):
    tx = T.launch_thread("threadIdx.x", 32)
    Tile = T.alloc_buffer((1024,), "float32", scope="shared")
    Tile[tx * 32] = A[tx]

# CASE: kernel_at_its_limit
# A block may have exactly as many threads as the limit says.
# RUN: s_tir.VerifyGPUCode({"max_threads_per_block": 32})
# EXPECT: unchanged
@T.prim_func(s_tir=True)
def before(A: T.Buffer((32,), "float32")):
    tx = T.launch_thread("threadIdx.x", 32)
    A[tx] = T.float32(0)
