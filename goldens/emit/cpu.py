# What the LLVM and C back ends generate.

@T.prim_func(s_tir=True)
def before(A: T.Buffer((8,), "float32"), B: T.Buffer((8,), "float32")):
    T.func_attr({"tirx.noalias": True})
    for i in T.vectorized(8):
        B[i] = A[i] * A[i] + B[i]

# CASE: vector_multiply_add
# The eight lanes stay one LLVM vector, and the product and sum one intrinsic.
# EMIT: llvm(mtriple="x86_64-linux-gnu"), form=ll, prefix=LL
# LL: load <8 x float>
# LL: @llvm.fmuladd.v8f32
# LL: store <8 x float>

# CASE: instructions_follow_the_cpu
# Haswell does all eight lanes in one instruction, and NEON in two of four.
# EMIT: llvm(mtriple="x86_64-linux-gnu", mcpu="haswell"), form=asm, prefix=AVX
# AVX: vfmadd{{[0-9]+}}ps {{.*}}ymm
# EMIT: llvm(mtriple="aarch64-linux-gnu", mattr=["+neon"]), form=asm, prefix=NEON
# NEON-COUNT-2: fmla v{{[0-9]+}}.4s

# CASE: vectorizing_can_be_disabled
# The build heeds the context, so C gets a plain loop.
# CONFIG: tirx.disable_vectorize=True
# EMIT: c, prefix=SRC
# SRC: for (int32_t i = 0; i < 8; ++i) {
# SRC-NEXT: B[i] = ((A[i] * A[i]) + B[i]);
# EXEC: c
# REF: B=A * A + B

# CASE: order_of_the_lowering
# Buffers are flat before they are vectorized, and the signature is packed after the split.
# CONFIG: disabled_pass=["tirx.CommonSubexprElim"]
# EMIT: llvm, form=passes, prefix=RAN
# RAN: tirx.FlattenBuffer
# RAN: tirx.VectorizeLoop
# RAN-NOT: tirx.CommonSubexprElim
# RAN: tirx.SplitHostDevice
# RAN: tirx.MakePackedAPI

# CASE: instrument_sees_the_build
# An instrument can look between the passes of a build: no block survives its lowering.
# CONFIG: opt_level=3, instruments=[NoBlocksLeft()]
# EXEC: llvm
# REF: A=np.arange(4)
@tvm.ir.instrument.pass_instrument
class NoBlocksLeft:
    def run_after_pass(self, mod, info):
        if info.name == "s_tir.LowerOpaqueBlock":
            assert "T.sblock" not in mod.script()

@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    for i in range(4):
        with T.sblock("count"):
            v = T.axis.spatial(4, i)
            A[v] = v

# CASE: parallel_loop_is_outlined
# The body becomes a function for the runtime's thread pool.
# EMIT: llvm, form=ll, prefix=LL
# LL: @__TVMBackendParallelLaunch
# LL: define {{.*}}@__tvm_parallel_lambda
# EXEC: llvm, via=[jit, export]
# INPUT: A=integers(-100, 100)
# REF: A=A * A
@T.prim_func(s_tir=True)
def before(A: T.Buffer((37,), "int32")):
    for i in T.parallel(37):
        A[i] = A[i] * A[i]

# CASE: abs_of_special_values
# Infinities, NaN and the extremes pass through an absolute value.
# EXEC: llvm, rtol=0, atol=0
# INPUT: A=specials()
# REF: B=np.abs(A)
@T.prim_func(s_tir=True)
def before(A: T.Buffer((16,), "float32"), B: T.Buffer((16,), "float32")):
    for i in range(16):
        B[i] = T.abs(A[i])

# CASE: dynamic_size_stays_in_bounds
# The guard of a ragged split keeps every access inside, for sizes below and above the tile.
# EXEC: llvm, c
# INPUT: n=1
# INPUT: n=13
# REF: B=A[::-1], Scratch=...
@T.prim_func(s_tir=True)
def before(a: T.handle, b: T.handle, Scratch: T.Buffer((1,), "float32")):
    n = T.int32()
    A = T.match_buffer(a, (n,), "float32")
    B = T.match_buffer(b, (n,), "float32")
    for i, j in T.grid((n + 3) // 4, 4):
        if i * 4 + j < n:
            Scratch[0] = A[i * 4 + j]
            B[n - 1 - (i * 4 + j)] = Scratch[0]

# CASE: assertion_reaches_the_caller
# A failed assertion becomes an exception with its message.
# EXEC: llvm
# INPUT: index=4
# RAISES-EXEC: index is out of range
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32"), index: T.int32):
    assert index < 4, "index is out of range"
    A[index] = 0
