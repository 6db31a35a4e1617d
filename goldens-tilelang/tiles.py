# Each tile operation against NumPy.
# EXEC: interp

# CASE: matmul_with_ragged_edges
# REF: C=A @ B
@T.prim_func
def before(A: T.Tensor((20, 24), "float32"), B: T.Tensor((24, 18), "float32"), C: T.Tensor((20, 18), "float32")):
    with T.Kernel(2, 2, threads=128) as (bx, by):
        a = T.alloc_shared((16, 16), "float32")
        b = T.alloc_shared((16, 16), "float32")
        c = T.alloc_fragment((16, 16), "float32")
        T.clear(c)
        for k in T.Pipelined(2, num_stages=2):
            T.copy(A[by * 16, k * 16], a)
            T.copy(B[k * 16, bx * 16], b)
            T.gemm(a, b, c)
        T.copy(c, C[by * 16, bx * 16])

# CASE: transposed_operands
# PARAM: left, right in [(True, False), (False, True), (True, True)]
# REF: C=(A.T if left else A) @ (B.T if right else B)
@T.prim_func
def before(A: T.Tensor((16, 16), "float32"), B: T.Tensor((16, 16), "float32"), C: T.Tensor((16, 16), "float32")):
    with T.Kernel(1, threads=32):
        a = T.alloc_shared((16, 16), "float32")
        b = T.alloc_shared((16, 16), "float32")
        c = T.alloc_fragment((16, 16), "float32")
        T.copy(A, a)
        T.copy(B, b)
        T.gemm(a, b, c, transpose_A=left, transpose_B=right, clear_accum=True)
        T.copy(c, C)

# CASE: reductions
# PARAM: kind, axis in [(k, a) for k in ("sum", "max", "min", "abssum", "absmax") for a in (0, 1)]
# REF: B=getattr(np, kind[-3:])(abs(A) if kind.startswith("abs") else A, axis)
@T.prim_func
def before(A: T.Tensor((8, 8), "float32"), B: T.Tensor((8,), "float32")):
    with T.Kernel(1, threads=32):
        a = T.alloc_fragment((8, 8), "float32")
        b = T.alloc_fragment((8,), "float32")
        T.copy(A, a)
        T.reduce(a, b, kind, axis, True)
        T.copy(b, B)

# CASE: a_reduction_that_keeps_its_start
# REF: B=np.maximum(A.max(1), 3)
@T.prim_func
def before(A: T.Tensor((4, 8), "int32"), B: T.Tensor((4,), "int32")):
    with T.Kernel(1, threads=32):
        a = T.alloc_fragment((4, 8), "int32")
        b = T.alloc_fragment((4,), "int32")
        T.copy(A, a)
        T.fill(b, 3)
        T.reduce_max(a, b, dim=1, clear=False)
        T.copy(b, B)

# CASE: softmax_of_any_number_of_rows
# REF: B=np.exp(A - A.max(1, keepdims=True)) / np.exp(A - A.max(1, keepdims=True)).sum(1, keepdims=True)
n = T.dynamic("n")

@T.prim_func
def before(A: T.Tensor((n, 16), "float32"), B: T.Tensor((n, 16), "float32")):
    with T.Kernel(T.ceildiv(n, 4), threads=32) as bx:
        x = T.alloc_fragment((4, 16), "float32")
        top = T.alloc_fragment((4,), "float32")
        total = T.alloc_fragment((4,), "float32")
        T.copy(A[bx * 4, 0], x)
        T.reduce_max(x, top, dim=1)
        for i, j in T.Parallel(4, 16):
            x[i, j] = T.exp(x[i, j] - top[i])
        T.reduce_sum(x, total, dim=1)
        for i, j in T.Parallel(4, 16):
            B[bx * 4 + i, j] = x[i, j] / total[i]

# CASE: a_load_outside_global_memory_gives_zero
# REF: B=np.concatenate([[0], A[:-1]]) + A[-1]
@T.prim_func
def before(A: T.Tensor((8,), "int32"), B: T.Tensor((8,), "int32")):
    with T.Kernel(1, threads=32):
        for i in T.Parallel(8):
            B[i] = A[i - 1] + A[-1]

# CASE: a_variable_starts_at_zero
# REF: B=np.cumsum(A)
@T.prim_func
def before(A: T.Tensor((8,), "int32"), B: T.Tensor((8,), "int32")):
    with T.Kernel(1, threads=1):
        total = T.alloc_var("int32")
        for i in range(8):
            total += A[i]
            B[i] = total
