# RUN: tirx.RemoveNoOp
# EXEC: llvm
# REF: snapshot

# CASE: plain
@T.prim_func(s_tir=True)
def before(A: T.Buffer((5,), "float32"), K: T.Buffer((5,), "int32"), O: T.Buffer((5,), "float32")):
    for i in range(5):
        O[i] = T.max(A[i], T.float32(0)) + T.Cast("float32", K[i])

# CASE: fitted_indices
@T.prim_func(s_tir=True)
def before(A: T.Buffer((3,), "float32"), K: T.Buffer((8,), "int32"), O: T.Buffer((8,), "float32")):
    for i in range(8):
        O[i] = A[K[i]]

# CASE: fitted_indices_and_drawn_sizes
@T.prim_func(s_tir=True)
def before(a: T.handle, k: T.handle, o: T.handle):
    m, n = T.int32(), T.int32()
    A = T.match_buffer(a, (m,), "float32")
    K = T.match_buffer(k, (n,), "int32")
    O = T.match_buffer(o, (n,), "float32")
    for i in range(n):
        O[i] = A[K[i]]

# CASE: relax_take
# RUN: relax.LegalizeOps
@R.function
def before(x: R.Tensor(("n", 3), "float32"), k: R.Tensor((6,), "int64")):
    return R.take(x, k, axis=1)

# CASE: rows
# PARAM: dtype in ["int8", "float64"]
# INPUT: A=one_of([0, 6, 7]), B=magnitudes(8)
@T.prim_func(s_tir=True)
def before(A: T.Buffer((6,), dtype), B: T.Buffer((6,), dtype), O: T.Buffer((6,), dtype)):
    for i in range(6):
        O[i] = A[i] * B[i]
