# TileLang's own passes.
# EXEC: interp
# PROVE:

# CASE: unswitching
# RUN: tl.LoopUnswitching
# CONFIG: tl.loop_unswitching_allow_non_trivial_else=True
@T.prim_func
def before(A: T.Tensor((16,), "float32"), B: T.Tensor((16,), "float32"), flags: T.Tensor((1,), "int32")):
    for i in range(16):
        if flags[0] > 0:
            B[i] = A[i]
        else:
            B[i] = B[i] * 2

# EXPECT:
@printed.prim_func
def expected(A_handle: T.handle, B_handle: T.handle, flags_handle: T.handle):
    A = T.match_buffer(A_handle, (16,), strides=(1,))
    B = T.match_buffer(B_handle, (16,), strides=(1,))
    flags = T.match_buffer(flags_handle, (1,), "int32", strides=(1,))
    if flags[0] > 0:
        for i in range(16):
            B[i] = A[i]
    else:
        for i in range(16):
            B[i] = B[i] * T.float32(2.0)

# CASE: guards_are_placed
# RUN: tl.LegalizeSafeMemoryAccess
@T.prim_func
def before(A: T.Tensor((10,), "float32"), B: T.Tensor((12,), "float32")):
    with T.Kernel(1, threads=16):
        tx = T.get_thread_binding()
        B[tx] = A[tx] + 1

# EXPECT:
@printed.prim_func
def expected(A_handle: T.handle, B_handle: T.handle):
    A = T.match_buffer(A_handle, (10,), strides=(1,))
    B = T.match_buffer(B_handle, (12,), strides=(1,))
    for bx in T.thread_binding(1, thread="blockIdx.x"):
        tx: T.int32 = T.launch_thread_idx(0)
        ty: T.int32 = T.launch_thread_idx(1)
        tz: T.int32 = T.launch_thread_idx(2)
        with T.sblock("tilelang_root"):
            T.reads()
            T.writes()
            T.sblock_attr({"tl.launch_threads": [16, 1, 1]})
            if tx < 12 and 0 <= tx:
                B[tx] = T.if_then_else(tx < 10 and 0 <= tx, A[tx], T.float32(0.0)) + T.float32(1.0)

# CASE: a_guard_is_lost
# RUN: tl.LegalizeSafeMemoryAccess | undo
# XFAIL: *, match="out of bounds"
@T.prim_func
def before(A: T.Tensor((10,), "float32"), B: T.Tensor((16,), "float32")):
    with T.Kernel(1, threads=16):
        tx = T.get_thread_binding()
        B[tx] = A[tx] + 1

def undo(mod):
    return before.with_attr("global_symbol", "main")

# CASE: flattening
# RUN: tl.LowerOpaqueBlock | tl.FlattenBuffer
m = T.dynamic("m")

@T.prim_func
def before(A: T.Tensor((m, 4), "int32"), B: T.Tensor((4, m), "int32")):
    for i, j in T.grid(m, 4):
        B[j, i] = A[i, j]

# EXPECT:
@printed.prim_func
def expected(A_handle: T.handle, B_handle: T.handle):
    m = T.int32()
    A = T.match_buffer(A_handle, (m, 4), "int32", strides=(4, 1))
    B = T.match_buffer(B_handle, (4, m), "int32", strides=(m, 1))
    for i, j in T.grid(m, 4):
        B_1 = T.Buffer((m * 4,), "int32", data=B.data)
        A_1 = T.Buffer((m * 4,), "int32", data=A.data)
        B_1[T.Cast("int64", j) * T.Cast("int64", m) + T.Cast("int64", i)] = A_1[T.Cast("int64", i) * T.int64(4) + T.Cast("int64", j)]

# CASE: pipelining
# RUN: bind | tl.MaterializeKernelLaunch | tl.PipelinePlanning | tl.InjectSoftwarePipeline
# CHECK: (2, 16, 16)
bind = tirx.transform.BindTarget(Target({"kind": "cuda", "arch": "sm_70"}, "c"))

@T.prim_func
def before(A: T.Tensor((16, 64), "float16"), B: T.Tensor((64, 16), "float16"), C: T.Tensor((16, 16), "float32")):
    with T.Kernel(1, threads=32):
        a = T.alloc_shared((16, 16), "float16")
        b = T.alloc_shared((16, 16), "float16")
        c = T.alloc_fragment((16, 16), "float32")
        T.clear(c)
        for k in T.Pipelined(4, num_stages=2):
            T.copy(A[0, k * 16], a)
            T.copy(B[k * 16, 0], b)
            T.gemm(a, b, c)
        T.copy(c, C)

# CASE: tile_operations_in_a_golden
# RUN: tl.Simplify
@T.prim_func
def before(A: T.Tensor((16, 16), "float32"), B: T.Tensor((16,), "float32")):
    with T.Kernel(1, threads=32) as bx:
        a = T.alloc_fragment((16, 16), "float32")
        b = T.alloc_fragment((16,), "float32")
        T.copy(A[bx * 16, 0], a)
        T.reduce_sum(a, b, dim=1)
        T.copy(b, B[bx * 16])

# EXPECT:
@printed.prim_func
def expected(A_handle: T.handle, B_handle: T.handle):
    A = T.match_buffer(A_handle, (16, 16), strides=(16, 1))
    B = T.match_buffer(B_handle, (16,), strides=(1,))
    for bx in T.thread_binding(1, thread="blockIdx.x"):
        tx: T.int32 = T.launch_thread_idx(0)
        ty: T.int32 = T.launch_thread_idx(1)
        tz: T.int32 = T.launch_thread_idx(2)
        with T.sblock("tilelang_root"):
            T.reads()
            T.writes()
            T.sblock_attr({"tl.launch_threads": [32, 1, 1]})
            a = T.sblock_alloc_buffer((16, 16), scope="local.fragment")
            b = T.sblock_alloc_buffer((16,), scope="local.fragment")
            T.copy(T.region(A[0, 0], 1, 16, 16), T.region(a[0, 0], 2, 16, 16))
            T.reduce(T.region(a[0, 0], 1, 16, 16), T.region(b[0], 2, 16), "sum", 1, T.bool(True))
            T.copy(T.region(b[0], 1, 16), T.region(B[0], 2, 16))
