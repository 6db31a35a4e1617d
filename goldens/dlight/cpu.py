# The CPU rules. What they schedule must compute what the plain loops do.
#
# TARGET: llvm
# EXEC: llvm, rtol=1e-4, atol=1e-4
from _kernels import kernel

# CASE: gemv
# Rows are shared among threads, and the innermost loop is vectorized.
# RUN: dl.ApplyDefaultSchedule(dl.cpu.GEMV())
# CHECK: T.parallel(
# CHECK: T.vectorized(
@T.prim_func(s_tir=True)
def before(W: T.Buffer((16, 128), "float32"), X: T.Buffer((128,), "float32"), Y: T.Buffer((16,), "float32")):
    for i, k in T.grid(16, 128):
        with T.sblock("gemv"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                Y[vi] = T.float32(0)
            Y[vi] = Y[vi] + X[vk] * W[vi, vk]

# CASE: softmax
# All of softmax's stages go under one parallel loop over the rows.
# RUN: dl.ApplyDefaultSchedule(dl.cpu.Reduction())
# CHECK: T.parallel(T.int64(4)
# CHECK-NOT: T.parallel(
before = kernel(R.nn.softmax, (4, 16))
