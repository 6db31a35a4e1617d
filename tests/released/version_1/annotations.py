# CASE: thread_dtype
# RUN: s_tir.UnifyThreadBinding
@T.prim_func(s_tir=True)
def before(A: T.Buffer((T.int64(4),), "float32")):
    for i in T.thread_binding(T.int64(4), thread="threadIdx.x"):
        A[i] = T.float32(1)

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((T.int64(4),), "float32")):
    for threadIdx_x in T.thread_binding(T.int64(4), thread="threadIdx.x", annotations={"goldtest.thread_dtype": "int32"}):
        A[threadIdx_x] = T.float32(1.0)

# CASE: variable
# RUN: s_tir.LowerOpaqueBlock
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "float32")):
    for i in T.serial(4, annotations={"pragma_unroll_explicit": 1}):
        A[i] = T.float32(1)

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4,), "float32")):
    i = T.int32()
    T.attr(i, "pragma_unroll_explicit", 1)
    for i in T.serial(4, annotations={"goldtest.variable": i}):
        A[i] = T.float32(1.0)

# CASE: nested
# RUN: tirx.ConvertSSA
@T.prim_func(s_tir=True)
def before(A: T.Buffer((3,), "int32")):
    A[0] = 1
    with T.attr({"goldtest.nested": 1}):
        A[1] = 2
        A[2] = 3

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((3,), "int32")):
    A[0] = 1
    A[1] = 2
    A[2] = 3
