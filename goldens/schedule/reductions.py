# Schedule primitives for reductions, on a small matmul.
#
# VERIFY: trace
# EXEC: llvm
# REF: C=A @ B

@T.prim_func(s_tir=True)
def before(A: T.Buffer((3, 8), "int32"), B: T.Buffer((8, 4), "int32"), C: T.Buffer((3, 4), "int32")):
    for i, j, k in T.grid(3, 4, 8):
        with T.sblock("matmul"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            with T.init():
                C[vi, vj] = 0
            C[vi, vj] = C[vi, vj] + A[vi, vk] * B[vk, vj]

# CASE: decompose_reduction
# A row is cleared by a block of its own before it is summed into.
# RUN: schedule(lambda sch: sch.decompose_reduction("matmul", sch.get_loops("matmul")[1]))
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((3, 8), "int32"), B: T.Buffer((8, 4), "int32"), C: T.Buffer((3, 4), "int32")):
    for i in range(3):
        for j_init in range(4):
            with T.sblock("matmul_init"):
                vi, vj = T.axis.remap("SS", [i, j_init])
                T.reads()
                T.writes(C[vi, vj])
                C[vi, vj] = 0
        for j, k in T.grid(4, 8):
            with T.sblock("matmul_update"):
                vi, vj, vk = T.axis.remap("SSR", [i, j, k])
                T.reads(C[vi, vj], A[vi, vk], B[vk, vj])
                T.writes(C[vi, vj])
                C[vi, vj] = C[vi, vj] + A[vi, vk] * B[vk, vj]

# CASE: rfactor
# Two partial sums are independent of each other, and a second block adds them.
# RUN: schedule(halves)
def halves(sch):
    outer, _ = sch.split(sch.get_loops("matmul")[2], [2, None])
    sch.rfactor(outer, factor_axis=0)

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((3, 8), "int32"), B: T.Buffer((8, 4), "int32"), C: T.Buffer((3, 4), "int32")):
    C_rf = T.sblock_alloc_buffer((2, 3, 4), "int32")
    for i, j, k_0, k_1 in T.grid(3, 4, 2, 4):
        with T.sblock("matmul_rf"):
            vk_0, vi, vj, vk_1 = T.axis.remap("SSSR", [k_0, i, j, k_1])
            T.reads(A[vi, vk_0 * 4 + vk_1], B[vk_0 * 4 + vk_1, vj])
            T.writes(C_rf[vk_0, vi, vj])
            with T.init():
                C_rf[vk_0, vi, vj] = 0
            C_rf[vk_0, vi, vj] = C_rf[vk_0, vi, vj] + A[vi, vk_0 * 4 + vk_1] * B[vk_0 * 4 + vk_1, vj]
    for i, j, k_0 in T.grid(3, 4, 2):
        with T.sblock("matmul"):
            vk_0, vi, vj = T.axis.remap("RSS", [k_0, i, j])
            T.reads(C_rf[vk_0, vi, vj])
            T.writes(C[vi, vj])
            with T.init():
                C[vi, vj] = 0
            C[vi, vj] = C[vi, vj] + C_rf[vk_0, vi, vj]

# CASE: pad_einsum
# Three rows are padded to four with zeros, and the extra row is not copied out.
# RUN: schedule(lambda sch: sch.pad_einsum("matmul", [4, 1, 1]))
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((3, 8), "int32"), B: T.Buffer((8, 4), "int32"), C: T.Buffer((3, 4), "int32")):
    A_pad = T.sblock_alloc_buffer((4, 8), "int32")
    C_pad = T.sblock_alloc_buffer((4, 4), "int32")
    for i0, i1 in T.grid(4, 8):
        with T.sblock("A_pad"):
            v0, v1 = T.axis.remap("SS", [i0, i1])
            T.reads(A[v0, v1])
            T.writes(A_pad[v0, v1])
            A_pad[v0, v1] = T.if_then_else(v0 < 3, A[v0, v1], 0)
    for i, j, k in T.grid(4, 4, 8):
        with T.sblock("matmul"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            T.reads(A_pad[vi, vk], B[vk, vj])
            T.writes(C_pad[vi, vj])
            with T.init():
                C_pad[vi, vj] = 0
            C_pad[vi, vj] = C_pad[vi, vj] + A_pad[vi, vk] * B[vk, vj]
    for i0, i1 in T.grid(3, 4):
        with T.sblock("C_pad"):
            v0, v1 = T.axis.remap("SS", [i0, i1])
            T.reads(C_pad[v0, v1])
            T.writes(C[v0, v1])
            C[v0, v1] = C_pad[v0, v1]

# CASE: reindex
# The second operand is copied into the order of the block's axes.
# RUN: schedule(lambda sch: sch.reindex("matmul", ("read", 1)))
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((3, 8), "int32"), B: T.Buffer((8, 4), "int32"), C: T.Buffer((3, 4), "int32")):
    B_reindex = T.sblock_alloc_buffer((4, 8), "int32")
    for ax0, ax1 in T.grid(4, 8):
        with T.sblock("B_reindex_reindex"):
            v0, v1 = T.axis.remap("SS", [ax0, ax1])
            T.reads(B[v1, v0])
            T.writes(B_reindex[v0, v1])
            B_reindex[v0, v1] = B[v1, v0]
    for i, j, k in T.grid(3, 4, 8):
        with T.sblock("matmul"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            T.reads(A[vi, vk], B_reindex[vj, vk])
            T.writes(C[vi, vj])
            with T.init():
                C[vi, vj] = 0
            C[vi, vj] = C[vi, vj] + A[vi, vk] * B_reindex[vj, vk]

# CASE: reorder_block_iter_var
# The block's axes change places, and the loops do not.
# RUN: schedule(lambda sch: sch.reorder_block_iter_var(sch.get_sblock("matmul"), [2, 0, 1]))
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((3, 8), "int32"), B: T.Buffer((8, 4), "int32"), C: T.Buffer((3, 4), "int32")):
    for i, j, k in T.grid(3, 4, 8):
        with T.sblock("matmul"):
            vk, vi, vj = T.axis.remap("RSS", [k, i, j])
            T.reads(A[vi, vk], B[vk, vj])
            T.writes(C[vi, vj])
            with T.init():
                C[vi, vj] = 0
            C[vi, vj] = C[vi, vj] + A[vi, vk] * B[vk, vj]

# CASE: tensorize
# The reduction loop is recognised as a dot product, and replaced by its unrolled form.
# RUN: schedule(use_dot)
@T.prim_func(s_tir=True)
def dot(X: T.Buffer((2,), "int32", offset_factor=1), Y: T.Buffer((2, 1), "int32", offset_factor=1), S: T.Buffer((), "int32", offset_factor=1)):
    with T.sblock("root"):
        T.reads(S[()], X[0:2], Y[0:2, 0])
        T.writes(S[()])
        for k in range(2):
            with T.sblock("step"):
                vk = T.axis.reduce(2, k)
                S[()] = S[()] + X[vk] * Y[vk, 0]

@T.prim_func(s_tir=True)
def dot_unrolled(X: T.Buffer((2,), "int32", offset_factor=1), Y: T.Buffer((2, 1), "int32", offset_factor=1, strides=(4, 1)), S: T.Buffer((), "int32", offset_factor=1)):
    with T.sblock("root"):
        T.reads(S[()], X[0:2], Y[0:2, 0])
        T.writes(S[()])
        S[()] = S[()] + X[0] * Y[0, 0] + X[1] * Y[1, 0]

def use_dot(sch):
    s_tir.TensorIntrin.register("goldens.dot2", dot, dot_unrolled, override=True)
    outer, inner = sch.split(sch.get_loops("matmul")[2], [None, 2])
    sch.decompose_reduction("matmul", outer)
    sch.tensorize(inner, "goldens.dot2")

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((3, 8), "int32"), B: T.Buffer((8, 4), "int32"), C: T.Buffer((3, 4), "int32")):
    for i, j in T.grid(3, 4):
        with T.sblock("matmul_init"):
            vi, vj = T.axis.remap("SS", [i, j])
            T.reads()
            T.writes(C[vi, vj])
            C[vi, vj] = 0
        for k_0 in range(4):
            with T.sblock("matmul_update_o"):
                vi_o, vj_o, vk_o = T.axis.remap("SSR", [i, j, k_0])
                T.reads(C[vi_o, vj_o], A[vi_o, vk_o * 2:vk_o * 2 + 2], B[vk_o * 2:vk_o * 2 + 2, vj_o])
                T.writes(C[vi_o, vj_o])
                X = T.match_buffer(A[vi_o, vk_o * 2:vk_o * 2 + 2], (2,), "int32", offset_factor=1)
                Y = T.match_buffer(B[vk_o * 2:vk_o * 2 + 2, vj_o], (2, 1), "int32", strides=(4, 1), offset_factor=1)
                S = T.match_buffer(C[vi_o, vj_o], (), "int32", offset_factor=1)
                S[()] = S[()] + X[0] * Y[0, 0] + X[1] * Y[1, 0]

# CASE: tiles_of_any_size
# Tiling, caching and decomposing compose, whether or not the tiles divide the extents.
# PARAM: tile in [2, 3]
# RUN: schedule(tiled, tile)
# CHECK: T.sblock("matmul_init")
# CHECK: T.sblock("matmul_update")
# CHECK: T.sblock("C_local")
def tiled(sch, size):
    i, j, k = sch.get_loops("matmul")
    i0, i1 = sch.split(i, [None, size])
    j0, j1 = sch.split(j, [None, size])
    sch.reorder(i0, j0, k, i1, j1)
    sch.reverse_compute_at(sch.cache_write("matmul", 0, "local"), j0)
    sch.decompose_reduction("matmul", k)

# CASE: fuse_reduction_epilogue
# The bias becomes the initial value of the sum, which goes straight to the output.
# RUN: schedule(lambda sch: sch.fuse_reduction_epilogue("matmul", "bias"))
# REF: C=A @ B + D
@T.prim_func(s_tir=True)
def before(A: T.Buffer((3, 8), "int32"), B: T.Buffer((8, 4), "int32"), D: T.Buffer((3, 4), "int32"), C: T.Buffer((3, 4), "int32")):
    P = T.sblock_alloc_buffer((3, 4), "int32")
    for i, j, k in T.grid(3, 4, 8):
        with T.sblock("matmul"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            with T.init():
                P[vi, vj] = 0
            P[vi, vj] = P[vi, vj] + A[vi, vk] * B[vk, vj]
    for i, j in T.grid(3, 4):
        with T.sblock("bias"):
            vi, vj = T.axis.remap("SS", [i, j])
            C[vi, vj] = P[vi, vj] + D[vi, vj]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((3, 8), "int32"), B: T.Buffer((8, 4), "int32"), D: T.Buffer((3, 4), "int32"), C: T.Buffer((3, 4), "int32")):
    P = T.sblock_alloc_buffer((3, 4), "int32")
    for i, j, k in T.grid(3, 4, 8):
        with T.sblock("matmul"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            T.reads(D[vi, vj], A[vi, vk], B[vk, vj])
            T.writes(C[vi, vj])
            with T.init():
                C[vi, vj] = D[vi, vj]
            C[vi, vj] = C[vi, vj] + A[vi, vk] * B[vk, vj]
