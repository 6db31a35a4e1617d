# The passes of apache-tvm-tirx, on the interpreter and on LLVM.
# EXEC: interp, llvm
# PROVE:

# CASE: flattening_for_all_sizes
# RUN: tirx.FlattenTensor
n = T.dynamic("n", dtype="int32")

@T.function
def before(A: T.Tensor((n, 4), "int32"), B: T.Tensor((4, n), "int32")):
    for i, j in T.grid(n, 4):
        B[j, i] = A[i, j]

# EXPECT:
n = T.dynamic("n", dtype="int32")
@T.function
def expected(A: T.Tensor((n, 4), T.int32), B: T.Tensor((4, n), T.int32)):
    A_1 = T.decl_tensor(A.data, ty_args=[T.Tensor((n * 4,), T.int32)])
    B_1 = T.decl_tensor(B.data, ty_args=[T.Tensor((n * 4,), T.int32)])
    for i in range(n):
        for j in range(4):
            B_1[j * n + i] = A_1[i * 4 + j]

# CASE: a_loop_with_a_start_and_a_step
# RUN: tirx.UnrollLoop
# XFAIL: *, reason="UnrollLoop ignores the step", match="B"
@T.function
def before(A: T.Tensor((8,), "int32"), B: T.Tensor((8,), "int32")):
    for i in T.unroll(3, 8, step=2):
        B[i] = A[i] - i

# CASE: unrolling
# RUN: tirx.UnrollLoop
@T.function
def before(A: T.Tensor((8,), "int32"), B: T.Tensor((8,), "int32")):
    for i in T.unroll(3, 5):
        B[i] = A[i] - i

# EXPECT:
@T.function
def expected(A: T.Tensor((8,), T.int32), B: T.Tensor((8,), T.int32)):
    B[3] = A[3] - 3
    B[4] = A[4] - 4

# CASE: a_temporary_and_a_view
# RUN: tirx.FlattenTensor | tirx.StorageRewrite | tirx.StmtSimplify
@I.ir_module
class Before:
    @T.function
    def main(A: T.Tensor((8,), "float32"), B: T.Tensor((2,), "float32")):
        doubled = T.alloc_tensor(ty_args=[T.Tensor((8,), "float32")])
        for i in range(8):
            doubled[i] = A[i] + A[i]
        rows = T.decl_tensor(doubled.data, ty_args=[T.Tensor((2, 4), "float32")])
        for i in range(2):
            B[i] = rows[i, 3]

# EXPECT:
@T.ir_module
class Expected:
    @T.function
    def main(A: T.Tensor((8,), T.float32), B: T.Tensor((2,), T.float32)):
        doubled = T.alloc_tensor(ty_args=[T.Tensor((8,), T.float32)])
        A_1 = T.decl_tensor(A.data, ty_args=[T.Tensor((8,), T.float32)])
        B_1 = T.decl_tensor(B.data, ty_args=[T.Tensor((2,), T.float32)])
        for i in range(8):
            doubled[i] = A_1[i] + A_1[i]
        doubled_1 = T.decl_tensor(doubled.data, ty_args=[T.Tensor((8,), T.float32)])
        for i_1 in range(2):
            B_1[i_1] = doubled_1[i_1 * 4 + 3]

# CASE: a_step_that_skips_the_last_iteration
# RUN: shortened
# XFAIL: *, match="B"
@T.function
def before(A: T.Tensor((8,), "int32"), B: T.Tensor((8,), "int32")):
    for i in range(2, 8):
        B[i] = A[i]

def shortened(mod):
    @T.function
    def main(A: T.Tensor((8,), "int32"), B: T.Tensor((8,), "int32")):
        for i in range(2, 7):
            B[i] = A[i]
    return main

# CASE: an_unsigned_loop_that_ends_before_it_starts
# RUN: tirx.RemoveNoOp
# EXEC: interp, llvm
# REF: B=A
@T.function
def before(A: T.Tensor((8,), "int32"), B: T.Tensor((8,), "int32")):
    for i in range(8):
        B[i] = A[i]
    for k in T.serial(T.uint32(5), T.uint32(3)):
        B[k] = 0
