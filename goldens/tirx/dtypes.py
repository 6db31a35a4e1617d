# Narrower indices, and float types that the hardware lacks.

# CASE: small_range_is_narrowed
# An int64 loop whose indices all fit becomes an int32 loop.
# RUN: tirx.NarrowDataType(32)
# EXEC: llvm
@T.prim_func(s_tir=True)
def before(A: T.Buffer((T.int64(10),), "float32")):
    for i in range(T.int64(5)):
        A[i * T.int64(2)] = T.float32(0)

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((T.int64(10),), "float32")):
    for i in range(5):
        A[i * 2] = T.float32(0.0)

# CASE: large_range_is_not_narrowed
# An index that reaches past 2**31 must stay int64.
# RUN: tirx.NarrowDataType(32)
# EXPECT: unchanged
@T.prim_func(s_tir=True)
def before(A: T.Buffer((T.int64(2**33),), "int8")):
    for i in range(T.int64(2**33)):
        A[i] = T.int8(0)

# CASE: forced_narrowing
# Shapes are narrowed as well as loops.
# RUN: tirx.ForceNarrowIndexToInt32
# EXEC: llvm
@T.prim_func(s_tir=True)
def before(A: T.Buffer((T.int64(3), T.int64(4)), "float32")):
    for i, j in T.grid(T.int64(3), T.int64(4)):
        A[i, j] = A[i, j] + T.float32(1)

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((3, 4), "float32")):
    for i, j in T.grid(3, 4):
        A[i, j] = A[i, j] + T.float32(1.0)

# CASE: forced_narrowing_refuses_int64_data
# The caller's elements cannot be made narrower.
# RUN: tirx.ForceNarrowIndexToInt32
# RAISES: The buffer {{.*}}A {{.*}}has dtype {{.*}}int64
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int64")):
    A[0] = T.int64(1)

# CASE: bfloat16_computes_in_float32
# Operands are widened by a shift, and the result is rounded to nearest even.
# RUN: tirx.BF16ComputeLegalize
# EXEC: llvm
# INPUT: A=[1.5, -2, 256, 3], B=[2, 0.25, 3, -3] => A=[3, -0.5, 768, -9]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "bfloat16"), B: T.Buffer((4,), "bfloat16")):
    for i in range(4):
        A[i] = A[i] * B[i]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4,), "bfloat16"), B: T.Buffer((4,), "bfloat16")):
    for i in range(4):
        A[i] = T.reinterpret("bfloat16", T.Cast("uint16", T.reinterpret("uint32", T.reinterpret("float32", T.Cast("uint32", T.reinterpret("uint16", A[i])) << T.uint32(16)) * T.reinterpret("float32", T.Cast("uint32", T.reinterpret("uint16", B[i])) << T.uint32(16))) + ((T.reinterpret("uint32", T.reinterpret("float32", T.Cast("uint32", T.reinterpret("uint16", A[i])) << T.uint32(16)) * T.reinterpret("float32", T.Cast("uint32", T.reinterpret("uint16", B[i])) << T.uint32(16))) >> T.uint32(16) & T.uint32(1)) + T.uint32(32767)) >> T.uint32(16)))

# CASE: bfloat16_is_stored_as_uint16
# Pointers and buffers take the integer type of the same width.
# RUN: tirx.BF16StorageLegalize
@T.prim_func(s_tir=True)
def before(source: T.handle("bfloat16"), result: T.handle("bfloat16")):
    A = T.decl_buffer((4,), "bfloat16", data=source)
    B = T.decl_buffer((4,), "bfloat16", data=result)
    for i in range(4):
        B[i] = A[3 - i]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(source: T.handle("uint16", "global"), result: T.handle("uint16", "global")):
    A = T.decl_buffer((4,), "uint16", data=source)
    B = T.decl_buffer((4,), "uint16", data=result)
    for i in range(4):
        B[i] = A[3 - i]

# CASE: float8_computes_in_a_wider_type
# The sum is taken in the promoted type, between two conversions by bit operations.
# PARAM: wide in ["float16", "float32"]
# RUN: tirx.BindTarget(Target("llvm")) | tirx.FP8ComputeLegalize(wide)
# CHECK: T.reinterpret("[[wide]]",
# CHECK-NOT: A[i] + B[i]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "float8_e5m2"), B: T.Buffer((4,), "float8_e5m2")):
    for i in range(4):
        A[i] = A[i] + B[i]

# CASE: float8_is_stored_as_uint8
# On a target without float8, pointers and buffers become bytes.
# RUN: tirx.FP8StorageLegalize
@T.prim_func(s_tir=True)
def before(source: T.handle("float8_e5m2"), result: T.handle("float8_e5m2")):
    T.func_attr({"target": T.target("c")})
    A = T.decl_buffer((4,), "float8_e5m2", data=source)
    B = T.decl_buffer((4,), "float8_e5m2", data=result)
    for i in range(4):
        B[i] = A[3 - i]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(source: T.handle("uint8", "global"), result: T.handle("uint8", "global")):
    T.func_attr({"target": T.target({"keys": ["cpu"], "kind": "c", "tag": ""})})
    A = T.decl_buffer((4,), "uint8", data=source)
    B = T.decl_buffer((4,), "uint8", data=result)
    for i in range(4):
        B[i] = A[3 - i]
