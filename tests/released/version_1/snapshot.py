# RUN: tirx.RemoveNoOp
# EXEC: llvm
# REF: snapshot

# CASE: drawn_sizes
@T.prim_func(s_tir=True)
def before(scale: T.float32, x: T.handle, y: T.handle):
    n = T.int32()
    X = T.match_buffer(x, (n,), "float32")
    Y = T.match_buffer(y, (n,), "float32")
    for i in range(n):
        Y[i] = scale * X[i] + Y[i]

# CASE: generators
# INPUT: A=normal(0, 10), K=integers(4)
# INPUT: A=uniform(-2, 2), K=[3, 2, 1, 0]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "float16"), K: T.Buffer((4,), "int32"), O: T.Buffer((4,), "float16")):
    for i in range(4):
        O[i] = A[K[i]]

# CASE: a_tuple
@R.function
def before(x: R.Tensor((2, 3), "float32"), k: R.Tensor((3,), "int8")):
    return (R.nn.relu(x), R.add(k, k))
