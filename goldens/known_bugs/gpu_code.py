# Kernels whose generated code a GPU refuses, or runs beyond its buffers.

# CASE: cuda_has_no_sinh_of_halves
# XFAIL: *, reason="the name gets the prefix for half, whether or not CUDA has it", match="hsinh"
# EXEC: cuda(arch="sm_80")
# REF: B=np.sinh(A)
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "float16"), B: T.Buffer((2,), "float16")):
    for t in T.thread_binding(2, thread="threadIdx.x"):
        B[t] = T.sinh(A[t])

# CASE: cuda_stores_booleans_as_shorts
# A bool has one byte in memory.
# XFAIL: *, reason="a vector of them is stored as a ushort4", \
#        match="{{out-of-bounds write|'B' differs}}"
# EXEC: cuda(arch="sm_80")
# REF: B=A > 0
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "float32"), B: T.Buffer((4,), "bool")):
    for t in T.thread_binding(1, thread="threadIdx.x"):
        for v in T.vectorized(4):
            B[v] = A[v] > 0

# CASE: an_empty_grid_runs_a_block
# XFAIL: *, reason="the runtime launches 1 block for 0, and the kernel has no guard", \
#        match="{{out-of-bounds write|'A' differs}}"
# EXEC: cuda(arch="sm_80")
# INPUT: A=0, n=0 => A=[0, 0]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32"), n: T.int32):
    for b in T.thread_binding(n, thread="blockIdx.x"):
        A[b] = 1

# CASE: wgsl_has_no_bytes
# The build should pack them, or refuse.
# XFAIL: *, reason="the code generator makes up the type's name", match="i8"
# EXEC: webgpu
# REF: B=A
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int8"), B: T.Buffer((4,), "int32")):
    for t in T.thread_binding(4, thread="threadIdx.x"):
        B[t] = T.Cast("int32", A[t])

# CASE: webgpu_binds_one_buffer_twice
# WebGPU refuses a buffer that one dispatch has both as read-only and as writable.
# XFAIL: tvm>=0.27, reason="StorageRewrite computes the second kernel in place", match="conflicting usages"
# EXEC: webgpu
# REF: D=A * 2 + 1
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32"), D: T.Buffer((4,), "int32")):
    B = T.sblock_alloc_buffer((4,), "int32")
    C = T.sblock_alloc_buffer((4,), "int32")
    for t in T.thread_binding(4, thread="threadIdx.x"):
        B[t] = A[t] * 2
    for t in T.thread_binding(4, thread="threadIdx.x"):
        C[t] = B[t] + 1
    for t in T.thread_binding(4, thread="threadIdx.x"):
        D[t] = C[t]

# CASE: wgsl_has_no_literal_for_the_least_integer
# It is where a maximum starts. WGSL reads the digits before it negates them.
# XFAIL: *, reason="2147483648i is out of range", match="-2147483648i"
# EXEC: webgpu
# REF: A=-(2**31)
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32")):
    for t in T.thread_binding(2, thread="threadIdx.x"):
        A[t] = T.min_value("int32")
