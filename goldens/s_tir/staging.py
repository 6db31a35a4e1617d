# Moving data through shared memory and other fast memories.

# CASE: two_stage_pipeline
# The load of step i + 1 overlaps the use of step i, so the temporary is doubled.
# RUN: s_tir.InjectSoftwarePipeline | tirx.StmtSimplify
# EXEC: llvm
# REF: B=(A + 1) * 2
@T.prim_func(s_tir=True)
def before(A: T.Buffer((6,), "int32"), B: T.Buffer((6,), "int32")):
    for i in T.serial(6, annotations={"software_pipeline_stage": [0, 1], "software_pipeline_order": [0, 1]}):
        with T.sblock("step"):
            Held = T.sblock_alloc_buffer((1,), "int32")
            with T.sblock("load"):
                Held[0] = A[i] + 1
            with T.sblock("use"):
                B[i] = Held[0] * 2

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((6,), "int32"), B: T.Buffer((6,), "int32")):
    with T.sblock("root"):
        T.reads()
        T.writes()
        with T.sblock(""):
            T.reads(A[0:6])
            T.writes(B[0:6])
            Held = T.sblock_alloc_buffer((2, 1), "int32")
            with T.sblock("load"):
                T.reads(A[0])
                T.writes(Held[0, 0])
                Held[0, 0] = A[0] + 1
            with T.sblock(""):
                T.reads(A[1:6], Held[0:2, 0])
                T.writes(Held[0:2, 0], B[0:5])
                for i in range(5):
                    with T.sblock("load"):
                        T.reads(A[i + 1])
                        T.writes(Held[(i + 1) % 2, 0])
                        Held[(i + 1) % 2, 0] = A[i + 1] + 1
                    with T.sblock("use"):
                        T.reads(Held[i % 2, 0])
                        T.writes(B[i])
                        B[i] = Held[i % 2, 0] * 2
            with T.sblock("use"):
                T.reads(Held[1, 0])
                T.writes(B[5])
                B[5] = Held[1, 0] * 2

# CASE: pipeline_that_uses_before_it_loads
# A consumer cannot be in an earlier stage than its producer.
# RUN: s_tir.InjectSoftwarePipeline
# RAISES: in a later stage
@T.prim_func(s_tir=True)
def before(A: T.Buffer((6,), "int32"), B: T.Buffer((6,), "int32")):
    for i in T.serial(6, annotations={"software_pipeline_stage": [1, 0], "software_pipeline_order": [0, 1]}):
        with T.sblock("step"):
            Held = T.sblock_alloc_buffer((1,), "int32")
            with T.sblock("load"):
                Held[0] = A[i]
            with T.sblock("use"):
                B[i] = Held[0]

# CASE: double_buffer
# The next pair is fetched into one half while the other half is read.
# RUN: s_tir.InjectDoubleBuffer | tirx.StmtSimplify
# EXEC: llvm
# REF: B=A[0::2] - A[1::2]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((10,), "int32"), B: T.Buffer((5,), "int32")):
    for i in range(5):
        Pair = T.alloc_buffer((2,), "int32")
        with T.attr(Pair.data, "double_buffer_scope", 1):
            for j in range(2):
                Pair[j] = A[i * 2 + j]
        B[i] = Pair[0] - Pair[1]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((10,), "int32"), B: T.Buffer((5,), "int32")):
    Pair = T.alloc_buffer((4,), "int32")
    for j in range(2):
        Pair[j] = A[j]
    for i_outer in range(4):
        with T.attr(Pair.data, "double_buffer_write", 1):
            for j in range(2):
                Pair[(i_outer + 1) % 2 * 2 + j] = A[i_outer * 2 + j + 2]
        B[i_outer] = Pair[i_outer % 2 * 2] - Pair[i_outer % 2 * 2 + 1]
    B[4] = Pair[0] - Pair[1]

# CASE: dynamic_shared_buffers_are_merged
# A kernel has one dynamic shared allocation, so two buffers become offsets into it.
# RUN: s_tir.MergeSharedMemoryAllocations
@T.prim_func(s_tir=True)
def before(A: T.Buffer((16,), "float32")):
    tx = T.launch_thread("threadIdx.x", 16)
    Left = T.alloc_buffer((16,), "float32", scope="shared.dyn")
    Right = T.alloc_buffer((16,), "float32", scope="shared.dyn")
    Left[tx] = A[tx]
    Right[tx] = A[15 - tx]
    A[tx] = Left[tx] * Right[tx]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((16,), "float32")):
    tx = T.launch_thread("threadIdx.x", 16)
    buf_dyn_shmem = T.alloc_buffer((128,), "uint8", scope="shared.dyn")
    Right = T.decl_buffer((16,), data=buf_dyn_shmem.data, scope="shared.dyn")
    Left = T.decl_buffer((16,), data=buf_dyn_shmem.data, scope="shared.dyn")
    Left[tx] = A[tx]
    Right[tx + 16] = A[15 - tx]
    A[tx] = Left[tx] * Right[tx + 16]

# CASE: copy_goes_through_registers
# The marked copy is cut into a load to local memory and a store to shared memory.
# RUN: s_tir.ManifestSharedMemoryLocalStage
# EXEC: opencl
# REF: A=A[:, ::-1]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((8, 4), "float32")):
    for tx in T.thread_binding(8, "threadIdx.x"):
        with T.sblock("tile"):
            Tile = T.sblock_alloc_buffer((8, 4), "float32", scope="shared")
            for j in range(4):
                with T.sblock("fetch"):
                    T.sblock_attr({"tirx.manifest_shared_memory_local_stage": 1})
                    Tile[tx, j] = A[tx, j]
            for j in range(4):
                with T.sblock("mirror"):
                    A[tx, j] = Tile[tx, 3 - j]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((8, 4), "float32")):
    for tx in T.thread_binding(8, thread="threadIdx.x"):
        with T.sblock("tile"):
            T.reads(A[tx, 0:4])
            T.writes(A[tx, 0:4])
            Tile = T.sblock_alloc_buffer((8, 4), scope="shared")
            Tile_local = T.sblock_alloc_buffer((4,), scope="local")
            for j in range(4):
                with T.sblock(""):
                    T.reads(A[tx, j])
                    T.writes(Tile_local[j])
                    Tile_local[j] = A[tx, j]
            for j in range(4):
                with T.sblock("fetch"):
                    T.reads(A[tx, j])
                    T.writes(Tile[tx, j])
                    Tile[tx, j] = Tile_local[j]
            for j in range(4):
                with T.sblock("mirror"):
                    T.reads(Tile[tx, 3 - j])
                    T.writes(A[tx, j])
                    A[tx, j] = Tile[tx, 3 - j]

# CASE: automatic_copy_is_spread_over_threads
# A plain copy nest is divided among the threads, in vectors of 16 bytes.
# RUN: s_tir.LowerAutoCopy
# CHECK: T.sblock("fetch")
# CHECK: T.thread_binding(16, thread="threadIdx.x")
# CHECK-NEXT: T.vectorized(4)
@T.prim_func(s_tir=True)
def before(A: T.Buffer((8, 16), "float32")):
    for tx in T.thread_binding(16, "threadIdx.x"):
        with T.sblock("tile"):
            Tile = T.sblock_alloc_buffer((8, 16), "float32", scope="shared")
            with T.sblock("fetch"):
                T.sblock_attr({"auto_copy": True, "vector_bytes": 16})
                for i, j in T.grid(8, 16):
                    Tile[i, j] = A[i, j]

# CASE: asynchronous_copy
# A vector copy from global to shared memory becomes one cp.async of 16 bytes.
# RUN: s_tir.InjectPTXAsyncCopy
# CHECK: cp_async{{.*}}16
# CHECK-NOT: = A[
@T.prim_func(s_tir=True)
def before(A: T.Buffer((128,), "float32")):
    tx = T.launch_thread("threadIdx.x", 32)
    Tile = T.alloc_buffer((128,), "float32", scope="shared")
    with T.attr("default", "async_scope", 1):
        Tile[T.Ramp(tx * 4, 1, 4)] = A[T.Ramp(tx * 4, 1, 4)]

# CASE: guarded_load_becomes_ldg32
# A load under a condition becomes a predicated PTX load.
# RUN: s_tir.InjectPTXLDG32
# CHECK: ldg32
# CHECK-NOT: T.if_then_else
@T.prim_func(s_tir=True)
def before(A: T.Buffer((30,), "float32"), B: T.Buffer((32,), "float32")):
    T.func_attr({"target": T.target({"kind": "cuda", "arch": "sm_80"})})
    tx = T.launch_thread("threadIdx.x", 32)
    Held = T.alloc_buffer((1,), "float32", scope="local")
    Held[0] = T.if_then_else(tx < 30, A[tx], T.float32(0))
    B[tx] = Held[0]

# CASE: shared_tile_is_swizzled
# Columns are permuted by an XOR with the row, against bank conflicts.
# RUN: s_tir.InjectPermutedLayout
@T.prim_func(s_tir=True)
def before(A: T.Buffer((8, 64), "float16")):
    Tile = T.sblock_alloc_buffer((8, 64), "float16", scope="shared.dyn")
    for i, j in T.grid(8, 64):
        with T.sblock("fetch"):
            T.sblock_attr({"permuted_layout": 1})
            Tile[i, j] = A[i, j]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((8, 64), "float16")):
    Tile = T.sblock_alloc_buffer((8, 64), "float16", scope="shared.dyn")
    for i, j in T.grid(8, 64):
        with T.sblock("fetch"):
            T.reads(A[i, j])
            T.writes(Tile[i, j])
            Tile[i, (j // 8 ^ i) * 8 + j % 8] = A[i, j]

# CASE: mma_operand_layout
# A 32 x 8 operand of the m16n8k8 instruction is reshaped to what one thread holds.
# COM: On 0.26 the pointer to the operand has another scope.
# REQUIRES: tvm>=0.27
# RUN: s_tir.TransformMmaBufferLayout
@T.prim_func(s_tir=True)
def before():
    Left = T.sblock_alloc_buffer((32, 8), "float16", scope="m16n8k8.matrixA")
    T.evaluate(T.call_extern("int32", "load_operand", Left.data))

# EXPECT:
@T.prim_func(s_tir=True)
def expected():
    Left = T.sblock_alloc_buffer((1, 1, 4, 2), "float16", scope="local")
    T.call_extern("int32", "load_operand", T.Call("tirx.buffer_data", [Left], ret_ty=T.handle("float16", "m16n8k8.matrixA").ty))

# CASE: fragment_shape_is_inferred
# A tensor-core fragment learns its shape from the call that fills it.
# RUN: s_tir.InferFragment
# COM: See fragment_allocation_loses_its_scope in known_bugs/invariants.py.
# ALLOW: ill_formed
# CHECK: "fragment_shape", "32, 8, 16"
@T.prim_func(s_tir=True)
def before():
    Sum = T.alloc_buffer((256,), "float32", scope="wmma.accumulator")
    T.tvm_fill_fragment(Sum.data, 32, 8, 16, 0, T.float32(0))

# CASE: vtcm_is_allocated_by_the_runtime
# Hexagon's tightly coupled memory is not on the stack.
# RUN: s_tir.LowerVtcmAlloc
@T.prim_func(s_tir=True)
def before(A: T.Buffer((128,), "int8")):
    Near = T.alloc_buffer((128,), "int8", scope="global.vtcm")
    for i in range(128):
        Near[i] = A[i]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((128,), "int8")):
    Near = T.decl_buffer((128,), "int8", data=T.Call("tirx.nd_mem_alloc_with_scope", ["global.vtcm", T.int64(1), T.tvm_stack_make_shape(128)], ret_ty=T.handle("int8", "global.vtcm").ty), scope="global.vtcm")
    for i in range(128):
        Near[i] = A[i]

# CASE: vtcm_is_too_small
# The buffer has 2048 bytes and the target 1024.
# RUN: s_tir.VerifyVTCMLimit(Target({"kind": "hexagon", "vtcm-capacity": 1024}))
# RAISES: memory allocation limit has been exceeded{{.*}}2048
@T.prim_func(s_tir=True)
def before(A: T.Buffer((512,), "float32")):
    Near = T.alloc_buffer((512,), "float32", scope="global.vtcm")
    for i in range(512):
        Near[i] = A[i]

# CASE: copy_loop_becomes_dma
# A contiguous copy in an asynchronous scope becomes one transfer of 256 bytes.
# RUN: s_tir.LowerAsyncDMA
# CHECK: T.dma_copy({{.*}}256
# CHECK-NOT: for
@T.prim_func(s_tir=True)
def before(A: T.Buffer((64,), "float32"), B: T.Buffer((64,), "float32")):
    with T.attr(0, "async_commit_queue_scope", 0):
        with T.attr(0, "async_scope", 1):
            for i in range(64):
                B[i] = A[i]

# CASE: weight_rewrite_is_removed
# For timing, the weight is taken to arrive in its packed layout already.
# RUN: s_tir.RemoveWeightLayoutRewriteBlock(skip_tensor_rewrite=True)
@T.prim_func(s_tir=True)
def before(W: T.Buffer((4, 6), "float32"), B: T.Buffer((6, 4), "float32")):
    T.func_attr({"layout_free_buffers": [0]})
    Packed = T.sblock_alloc_buffer((6, 4), "float32")
    for i, j in T.grid(4, 6):
        with T.sblock("pack"):
            vi, vj = T.axis.remap("SS", [i, j])
            T.sblock_attr({"meta_schedule.layout_rewrite_preproc": True})
            Packed[vj, vi] = W[vi, vj]
    for j, i in T.grid(6, 4):
        with T.sblock("use"):
            vj, vi = T.axis.remap("SS", [j, i])
            B[vj, vi] = Packed[vj, vi]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(Packed: T.Buffer((6, 4), "float32"), B: T.Buffer((6, 4), "float32")):
    T.func_attr({"layout_free_buffers": [0]})
    for i, j in T.grid(4, 6):
        with T.sblock("pack"):
            vi, vj = T.axis.remap("SS", [i, j])
            T.reads()
            T.writes()
            T.sblock_attr({"meta_schedule.layout_rewrite_preproc": True})
            T.evaluate(0)
    for j, i in T.grid(6, 4):
        with T.sblock("use"):
            vj, vi = T.axis.remap("SS", [j, i])
            T.reads(Packed[vj, vi])
            T.writes(B[vj, vi])
            B[vj, vi] = Packed[vj, vi]
