# Passes that expand annotated loops.

# CASE: vectorize_elementwise
# A vectorized loop becomes one store of four lanes, and the scalar is broadcast.
# RUN: tirx.VectorizeLoop
# EXEC: llvm
# REF: B=A + 2
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "float32"), B: T.Buffer((4,), "float32")):
    for i in T.vectorized(4):
        B[i] = A[i] + T.float32(2)

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4,), "float32"), B: T.Buffer((4,), "float32")):
    B[0:4] = A[T.Ramp(0, 1, 4)] + T.Broadcast(T.float32(2.0), 4)

# CASE: vectorize_strided_load
# The stride of an index becomes the stride of its ramp.
# RUN: tirx.VectorizeLoop
# EXEC: llvm
# REF: B=A[1::3]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((12,), "int32"), B: T.Buffer((4,), "int32")):
    for i in T.vectorized(4):
        B[i] = A[i * 3 + 1]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((12,), "int32"), B: T.Buffer((4,), "int32")):
    B[0:4] = A[T.Ramp(1, 3, 4)]

# CASE: vectorize_falls_back_on_a_branch
# A branch that differs between lanes makes the loop serial.
# RUN: tirx.VectorizeLoop
# EXEC: llvm
# REF: A=np.maximum(A, 0)
@T.prim_func(s_tir=True)
def before(A: T.Buffer((8,), "int32")):
    for i in T.vectorized(8):
        if A[i] < 0:
            A[i] = 0

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((8,), "int32")):
    for i_s in range(8):
        if A[i_s] < 0:
            A[i_s] = 0

# CASE: vectorize_switched_off
# With vectorizing off, the annotation is dropped and the loop stays.
# RUN: tirx.VectorizeLoop(enable_vectorize=False)
# EXEC: llvm
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    for i in T.vectorized(4):
        A[i] = i

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4,), "int32")):
    for i in range(4):
        A[i] = i

# CASE: vectorize_lane_counts
# The loop's extent is the number of lanes, whatever the element type.
# PARAM: lanes in [2, 16], dtype in ["int8", "float64"] if lanes == 2 or dtype == "int8"
# RUN: tirx.VectorizeLoop
# CHECK-NOT: for
# CHECK: B[0:[[lanes]]] =
@T.prim_func(s_tir=True)
def before(A: T.Buffer((lanes,), dtype), B: T.Buffer((lanes,), dtype)):
    for i in T.vectorized(lanes):
        B[i] = A[i]

# CASE: vectorize_needs_a_constant_extent
# A symbolic extent has no vector type.
# RUN: tirx.VectorizeLoop
# RAISES: Failed to vectorize loop with extent n
@T.prim_func(s_tir=True)
def before(A: T.Buffer((64,), "int32"), n: T.int32):
    for i in T.vectorized(n):
        A[i] = 0

# CASE: unroll_marked_loop
# Each iteration of a marked loop is written out, counting from the loop's start.
# RUN: tirx.UnrollLoop
# EXEC: llvm
# INPUT: A=[1, 2, 3, 4] => A=[1, 3, 6, 10]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    for i in T.unroll(1, 4):
        A[i] = A[i] + A[i - 1]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4,), "int32")):
    A[1] = A[1] + A[T.Sub(1, 1)]
    A[2] = A[2] + A[T.Sub(2, 1)]
    A[3] = A[3] + A[T.Sub(3, 1)]

# CASE: unroll_within_budget
# auto_max_step admits the inner loop, of 2 steps, but not the nest, of 16.
# RUN: tirx.UnrollLoop
# CONFIG: tirx.UnrollLoop={"auto_max_step": 4}
# EXEC: llvm
@T.prim_func(s_tir=True)
def before(A: T.Buffer((8, 2), "int32")):
    for i, j in T.grid(8, 2):
        A[i, j] = i - j

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((8, 2), "int32")):
    for i in range(8):
        A[i, 0] = T.Sub(i, 0)
        A[i, 1] = i - 1

# CASE: unroll_left_to_the_backend
# Without explicit_unroll the loop is only marked.
# RUN: tirx.UnrollLoop
# EXEC: llvm
# CONFIG: tirx.UnrollLoop={"auto_max_step": 4, "explicit_unroll": False}
@T.prim_func(s_tir=True)
def before(A: T.Buffer((3,), "int32")):
    for i in range(3):
        A[i] = i

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((3,), "int32")):
    for i in T.unroll(3):
        A[i] = i

# CASE: unroll_leaves_plain_loops
# By default nothing is unrolled unasked, however short.
# RUN: tirx.UnrollLoop
# EXPECT: unchanged
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32")):
    for i in range(2):
        A[i] = i

# CASE: unroll_after_specializing
# A loop over a scalar parameter can be unrolled once the parameter has a value.
# RUN: specialize(count=2) | tirx.UnrollLoop
# EXEC: llvm
# INPUT: A=0 => A=[2, 2, 0, 0, 0, 0, 0, 0]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((8,), "int32"), count: T.int32):
    for i in T.unroll(count):
        A[i] = count

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((8,), "int32")):
    A[0] = 2
    A[1] = 2
