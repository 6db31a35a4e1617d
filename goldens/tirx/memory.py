# How buffers are addressed and where they are stored.

# CASE: flatten_row_major
# Three indices become one offset into a flat view of the parameter.
# RUN: tirx.FlattenBuffer
# EXEC: llvm
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2, 3, 5), "int32")):
    for i, j, k in T.grid(2, 3, 5):
        A[i, j, k] = i + j - k

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((2, 3, 5), "int32")):
    A_1 = A.view(30)
    for i, j, k in T.grid(2, 3, 5):
        A_1[i * 15 + j * 5 + k] = i + j - k

# CASE: flatten_padded_rows
# The offset follows a buffer's strides and not its shape.
# RUN: tirx.FlattenBuffer
@T.prim_func(s_tir=True)
def before(A: T.Buffer((3, 5), "int32", strides=(8, 1))):
    for i, j in T.grid(3, 5):
        A[i, j] = 0

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((3, 5), "int32", strides=(8, 1))):
    A_1 = T.decl_buffer((24,), "int32", data=A.data)
    for i, j in T.grid(3, 5):
        A_1[i * 8 + j] = 0

# CASE: flatten_temporary
# A two-dimensional allocation becomes a flat one of the same size.
# RUN: tirx.FlattenBuffer
# EXEC: llvm
# REF: A=A.reshape(2, 3).T.ravel()
@T.prim_func(s_tir=True)
def before(A: T.Buffer((6,), "int32")):
    Tile = T.alloc_buffer((3, 2), "int32")
    for i, j in T.grid(2, 3):
        Tile[j, i] = A[i * 3 + j]
    for i, j in T.grid(3, 2):
        A[i * 2 + j] = Tile[i, j]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((6,), "int32")):
    A_1 = T.decl_buffer((6,), "int32", data=A.data)
    Tile = T.alloc_buffer((6,), "int32")
    for i, j in T.grid(2, 3):
        Tile[j * 2 + i] = A_1[i * 3 + j]
    for i, j in T.grid(3, 2):
        A_1[i * 2 + j] = Tile[i * 2 + j]

# CASE: storage_is_reused
# Two temporaries whose lives do not overlap share one allocation.
# RUN: tirx.StorageRewrite
# EXEC: llvm
# REF: A=A * 2 + 1
@T.prim_func(s_tir=True)
def before(A: T.Buffer((64,), "int32")):
    First = T.alloc_buffer((64,), "int32")
    Second = T.alloc_buffer((64,), "int32")
    for i in range(64):
        First[i] = A[63 - i] * 2
    for i in range(64):
        A[i] = First[i]
    for i in range(64):
        Second[i] = A[63 - i] + 1
    for i in range(64):
        A[i] = Second[i]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((64,), "int32")):
    First = T.alloc_buffer((64,), "int32")
    First_1 = T.decl_buffer((64,), "int32", data=First.data)
    for i in range(64):
        First[i] = A[63 - i] * 2
    for i in range(64):
        A[i] = First[i]
    for i in range(64):
        First_1[i] = A[63 - i] + 1
    for i in range(64):
        A[i] = First_1[i]

# CASE: live_storage_is_not_reused
# Both temporaries are read by the last loop, so both are allocated.
# RUN: tirx.StorageRewrite
# CHECK-COUNT-2: T.alloc_buffer((64,), "int32")
# EXEC: llvm
# REF: A=A[::-1] * 2 + A
@T.prim_func(s_tir=True)
def before(A: T.Buffer((64,), "int32")):
    Doubled = T.alloc_buffer((64,), "int32")
    Copied = T.alloc_buffer((64,), "int32")
    for i in range(64):
        Doubled[i] = A[i] * 2
    for i in range(64):
        Copied[i] = A[i]
    for i in range(64):
        A[i] = Doubled[63 - i] + Copied[i]

# CASE: allocation_leaves_a_serial_loop
# A temporary is allocated once, and not in each iteration.
# RUN: tirx.StorageRewrite
# EXEC: llvm
@T.prim_func(s_tir=True)
def before(A: T.Buffer((8,), "int32")):
    for i in range(4):
        Pair = T.alloc_buffer((2,), "int32")
        Pair[0] = A[i]
        Pair[1] = A[i + 4]
        A[i] = Pair[0] * Pair[1]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((8,), "int32")):
    Pair = T.alloc_buffer((2,), "int32")
    for i in range(4):
        Pair[0] = A[i]
        Pair[1] = A[i + 4]
        A[i] = Pair[0] * Pair[1]

# CASE: allocation_stays_in_a_parallel_loop
# Each thread needs a temporary of its own.
# RUN: tirx.StorageRewrite
# EXEC: llvm
# CHECK-NOT: T.alloc_buffer
# CHECK: T.parallel(4)
# CHECK-NEXT: T.alloc_buffer((2,), "int32")
@T.prim_func(s_tir=True)
def before(A: T.Buffer((8,), "int32")):
    for i in T.parallel(4):
        Pair = T.alloc_buffer((2,), "int32")
        Pair[0] = A[i]
        Pair[1] = A[i + 4]
        A[i] = Pair[0] * Pair[1]

# CASE: pointer_takes_the_vector_type
# A buffer that is only accessed four lanes at a time becomes a buffer of vectors.
# RUN: tirx.PointerValueTypeRewrite
@T.prim_func(s_tir=True)
def before(A: T.Buffer((8,), "float32")):
    for i in range(2):
        A[T.Ramp(i * 4, 1, 4)] = T.Broadcast(T.float32(1), 4)

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((2,), "float32x4")):
    for i in range(2):
        A[T.Div(i * 4, 4)] = T.Broadcast(T.float32(1.0), 4)

# CASE: host_touches_device_memory
# In a GPU function, an access outside every thread binding is an error.
# RUN: tirx.BindTarget(Target({"kind": "cuda", "arch": "sm_80"})) | tirx.VerifyMemory
# RAISES: Memory verification failed
@T.prim_func(s_tir=True)
def before(A: T.Buffer((8,), "float32")):
    for i in range(8):
        A[i] = T.float32(0)

# CASE: kernel_touches_device_memory
# The same store is in order inside a kernel.
# RUN: tirx.VerifyMemory
# EXPECT: unchanged
@T.prim_func(s_tir=True)
def before(A: T.Buffer((8,), "float32")):
    T.func_attr({"target": T.target({"kind": "cuda", "arch": "sm_80"})})
    tx = T.launch_thread("threadIdx.x", 8)
    A[tx] = T.float32(0)

# CASE: warp_buffer_becomes_a_shuffle
# Each thread keeps its own element in a register and gets its neighbour's by a shuffle.
# RUN: tirx.LowerWarpMemory
@T.prim_func(s_tir=True)
def before(A: T.Buffer((32,), "float32")):
    T.func_attr({"target": T.target({"kind": "cuda", "arch": "sm_80"})})
    Lanes = T.alloc_buffer((32,), "float32", scope="warp")
    tx = T.launch_thread("threadIdx.x", 32)
    Lanes[tx] = A[tx]
    A[tx] = Lanes[(tx + 1) % 32]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((32,), "float32")):
    T.func_attr({"target": T.target({"arch": "sm_80", "keys": ["cuda", "gpu"], "kind": "cuda", "max_num_threads": 1024, "tag": "", "thread_warp_size": 32})})
    Lanes = T.alloc_local((1,))
    with T.launch_thread("threadIdx.x", 32) as tx:
        Lanes[0] = A[tx]
        A[tx] = T.tvm_warp_shuffle(T.tvm_warp_activemask(), Lanes[0], (tx + 1) % 32, 32, 32)
