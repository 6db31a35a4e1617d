# Small, varied modules, for the tests that take them through TVM's pipelines and parser.
# ruff: noqa
# fmt: off

@T.prim_func(s_tir=True)
def scale(A: T.Buffer((16,), "float32"), B: T.Buffer((16,), "float32")):
    for i in range(4):
        for j in T.vectorized(4):
            with T.sblock("scale"):
                v = T.axis.spatial(16, i * 4 + j)
                B[v] = A[v] * T.float32(0.1)

@T.prim_func(s_tir=True)
def matmul(A: T.Buffer((8, 8), "float32"), B: T.Buffer((8, 8), "float32"), C: T.Buffer((8, 8), "float32")):
    D = T.sblock_alloc_buffer((8, 8), "float32")
    for i, j, k in T.grid(8, 8, 8):
        with T.sblock("product"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            with T.init():
                D[vi, vj] = T.float32(0)
            D[vi, vj] += A[vi, vk] * B[vk, vj]
    for i in T.parallel(8):
        for j in T.unroll(8):
            with T.sblock("relu"):
                vi, vj = T.axis.remap("SS", [i, j])
                C[vi, vj] = T.max(D[vi, vj], T.float32(0))

@T.prim_func(s_tir=True)
def dynamic(a: T.handle, b: T.handle, shift: T.int32):
    n = T.int64()
    A = T.match_buffer(a, (n,), "int32")
    B = T.match_buffer(b, (n,), "int32")
    for i in range(n):
        with T.sblock("shift"):
            v = T.axis.spatial(n, i)
            B[v] = T.if_then_else(v > 0 and v < n - 1, A[v - 1] // 3 + shift, -A[v] % 5)

@T.prim_func(s_tir=True)
def branches(A: T.Buffer((8,), "float16"), B: T.Buffer((8,), "bfloat16"), limit: T.float32):
    assert limit > 0, "limit must be positive"
    for i in range(8):
        x: T.let[T.float32] = T.Cast("float32", A[i])
        if x < limit:
            B[i] = T.Cast("bfloat16", T.exp(x))
        else:
            B[i] = B[i] + T.bfloat16(1)

@I.ir_module
class Calls:
    @T.prim_func(s_tir=True, private=True)
    def twice(x: T.int32) -> T.int32:
        return x * 2

    @T.prim_func(s_tir=True)
    def main(A: T.Buffer((4,), "int32")):
        i: T.int32 = 0
        while i < 4:
            A[i] = Calls.twice(A[i])
            i = i + 1

@T.prim_func(s_tir=True)
def gpu_shared(A: T.Buffer((128,), "float32"), B: T.Buffer((128,), "float32")):
    for b in T.thread_binding(4, "blockIdx.x"):
        with T.sblock("tile"):
            T.reads(A[b * 32 : b * 32 + 32])
            T.writes(B[b * 32 : b * 32 + 32])
            S = T.sblock_alloc_buffer((32,), "float32", scope="shared")
            for t in T.thread_binding(32, "threadIdx.x"):
                S[t] = A[b * 32 + t]
            for t in T.thread_binding(32, "threadIdx.x"):
                B[b * 32 + t] = S[31 - t]

@T.prim_func(s_tir=True)
def gpu_reduce(A: T.Buffer((4, 64), "float32"), B: T.Buffer((4,), "float32")):
    for i in T.thread_binding(4, "blockIdx.x"):
        for k in T.thread_binding(64, "threadIdx.x"):
            with T.sblock("sum"):
                vi, vk = T.axis.remap("SR", [i, k])
                with T.init():
                    B[vi] = T.float32(0)
                B[vi] = B[vi] + A[vi, vk]

@R.function
def dense(x: R.Tensor((2, 3), "float32")):
    with R.dataflow():
        y = R.matmul(x, R.const([[0.1, -2.0], [3.0, 4.5], [1e-20, 6.0]], "float32"))
        z = R.nn.relu(R.add(y, R.const(0.3, "float32")))
        R.output(z)
    return z

@R.function
def symbolic(x: R.Tensor(("n", 4), "float32")):
    n = T.int64()
    with R.dataflow():
        y = R.reshape(x, R.shape([n * 2, 2]))
        z = R.nn.softmax(y)
        R.output(z)
    return z

@R.function
def tuples(x: R.Tensor((4, 6), "int32"), y: R.Tensor((4, 3), "int32")):
    with R.dataflow():
        parts = R.split(x, 2, axis=1)
        total = R.sum(R.multiply(parts[0], y), axis=[0])
        cast = R.astype(R.permute_dims(parts[1]), "float16")
        R.output(total, cast)
    return (total, cast)

@R.function
def choice(flag: R.Tensor((), "bool"), x: R.Tensor((4,), "float32")):
    if flag:
        y = R.add(x, x)
    else:
        y = R.exp(x)
    return y

@I.ir_module
class Mixed:
    I.module_attrs({"revision": 3})

    @T.prim_func(s_tir=True, private=True)
    def negate(A: T.Buffer((T.int64(4),), "float32"), B: T.Buffer((T.int64(4),), "float32")):
        for i in range(T.int64(4)):
            with T.sblock("negate"):
                v = T.axis.spatial(T.int64(4), i)
                B[v] = -A[v]

    @R.function(pure=False)
    def main(x: R.Tensor((4,), "float32")):
        cls = Mixed
        y = R.call_tir(cls.negate, (x,), out_ty=R.Tensor((4,), "float32"))
        R.print(y, format="y = {}")
        return y
