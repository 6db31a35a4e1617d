# Schedule primitives that add, move and remove the stages between a producer and its consumer.
#
# VERIFY: trace
# EXEC: llvm

def rows(sch, block):
    return sch.get_loops(block)[0]

@T.prim_func(s_tir=True)
def before(A: T.Buffer((4, 6), "int32"), C: T.Buffer((4, 6), "int32")):
    B = T.sblock_alloc_buffer((4, 6), "int32")
    for i, j in T.grid(4, 6):
        with T.sblock("square"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] = A[vi, vj] * A[vi, vj]
    for i, j in T.grid(4, 6):
        with T.sblock("shift"):
            vi, vj = T.axis.remap("SS", [i, j])
            C[vi, vj] = B[vi, vj] - 7

# CASE: compute_inline
# The producer's expression replaces the load, and the temporary goes.
# RUN: schedule(lambda sch: sch.compute_inline("square"))
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4, 6), "int32"), C: T.Buffer((4, 6), "int32")):
    for i, j in T.grid(4, 6):
        with T.sblock("shift"):
            vi, vj = T.axis.remap("SS", [i, j])
            T.reads(A[vi, vj])
            T.writes(C[vi, vj])
            C[vi, vj] = A[vi, vj] * A[vi, vj] - 7

# CASE: reverse_compute_inline
# The consumer moves into the producer, whose block is the one that stays.
# RUN: schedule(lambda sch: sch.reverse_compute_inline("shift"))
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4, 6), "int32"), C: T.Buffer((4, 6), "int32")):
    for i, j in T.grid(4, 6):
        with T.sblock("square"):
            vi, vj = T.axis.remap("SS", [i, j])
            T.reads(A[vi, vj])
            T.writes(C[vi, vj])
            C[vi, vj] = A[vi, vj] * A[vi, vj] - 7

# CASE: compute_at
# One row is produced just before it is consumed.
# RUN: schedule(lambda sch: sch.compute_at("square", rows(sch, "shift")))
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4, 6), "int32"), C: T.Buffer((4, 6), "int32")):
    B = T.sblock_alloc_buffer((4, 6), "int32")
    for i in range(4):
        for ax0 in range(6):
            with T.sblock("square"):
                vi, vj = T.axis.remap("SS", [i, ax0])
                T.reads(A[vi, vj])
                T.writes(B[vi, vj])
                B[vi, vj] = A[vi, vj] * A[vi, vj]
        for j in range(6):
            with T.sblock("shift"):
                vi, vj = T.axis.remap("SS", [i, j])
                T.reads(B[vi, vj])
                T.writes(C[vi, vj])
                C[vi, vj] = B[vi, vj] - 7

# CASE: reverse_compute_at
# Each element is consumed as soon as it is produced.
# RUN: schedule(lambda sch: sch.reverse_compute_at("shift", sch.get_loops("square")[1]))
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4, 6), "int32"), C: T.Buffer((4, 6), "int32")):
    B = T.sblock_alloc_buffer((4, 6), "int32")
    for i, j in T.grid(4, 6):
        with T.sblock("square"):
            vi, vj = T.axis.remap("SS", [i, j])
            T.reads(A[vi, vj])
            T.writes(B[vi, vj])
            B[vi, vj] = A[vi, vj] * A[vi, vj]
        with T.sblock("shift"):
            vi, vj = T.axis.remap("SS", [i, j])
            T.reads(B[vi, vj])
            T.writes(C[vi, vj])
            C[vi, vj] = B[vi, vj] - 7

# CASE: merge
# Two row loops of the same extent become one.
# COM: On 0.26 merging the only two loops of a function fails an internal check.
# REQUIRES: tvm>=0.27
# RUN: schedule(lambda sch: sch.merge(rows(sch, "square"), rows(sch, "shift")))
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4, 6), "int32"), C: T.Buffer((4, 6), "int32")):
    B = T.sblock_alloc_buffer((4, 6), "int32")
    for i_m in range(4):
        for j in range(6):
            with T.sblock("square"):
                vi, vj = T.axis.remap("SS", [i_m, j])
                T.reads(A[vi, vj])
                T.writes(B[vi, vj])
                B[vi, vj] = A[vi, vj] * A[vi, vj]
        for j in range(6):
            with T.sblock("shift"):
                vi, vj = T.axis.remap("SS", [i_m, j])
                T.reads(B[vi, vj])
                T.writes(C[vi, vj])
                C[vi, vj] = B[vi, vj] - 7

# CASE: cache_read
# The input is copied to local memory, and read from there.
# RUN: schedule(lambda sch: sch.cache_read("square", 0, "local"))
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4, 6), "int32"), C: T.Buffer((4, 6), "int32")):
    B = T.sblock_alloc_buffer((4, 6), "int32")
    A_local = T.sblock_alloc_buffer((4, 6), "int32", scope="local")
    for ax0, ax1 in T.grid(4, 6):
        with T.sblock("A_local"):
            v0, v1 = T.axis.remap("SS", [ax0, ax1])
            T.reads(A[v0, v1])
            T.writes(A_local[v0, v1])
            A_local[v0, v1] = A[v0, v1]
    for i, j in T.grid(4, 6):
        with T.sblock("square"):
            vi, vj = T.axis.remap("SS", [i, j])
            T.reads(A_local[vi, vj])
            T.writes(B[vi, vj])
            B[vi, vj] = A_local[vi, vj] * A_local[vi, vj]
    for i, j in T.grid(4, 6):
        with T.sblock("shift"):
            vi, vj = T.axis.remap("SS", [i, j])
            T.reads(B[vi, vj])
            T.writes(C[vi, vj])
            C[vi, vj] = B[vi, vj] - 7

# CASE: cache_write
# The result is written to local memory, and copied out afterwards.
# RUN: schedule(lambda sch: sch.cache_write("shift", 0, "local"))
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4, 6), "int32"), C: T.Buffer((4, 6), "int32")):
    B = T.sblock_alloc_buffer((4, 6), "int32")
    C_local = T.sblock_alloc_buffer((4, 6), "int32", scope="local")
    for i, j in T.grid(4, 6):
        with T.sblock("square"):
            vi, vj = T.axis.remap("SS", [i, j])
            T.reads(A[vi, vj])
            T.writes(B[vi, vj])
            B[vi, vj] = A[vi, vj] * A[vi, vj]
    for i, j in T.grid(4, 6):
        with T.sblock("shift"):
            vi, vj = T.axis.remap("SS", [i, j])
            T.reads(B[vi, vj])
            T.writes(C_local[vi, vj])
            C_local[vi, vj] = B[vi, vj] - 7
    for ax0, ax1 in T.grid(4, 6):
        with T.sblock("C_local"):
            v0, v1 = T.axis.remap("SS", [ax0, ax1])
            T.reads(C_local[v0, v1])
            T.writes(C[v0, v1])
            C[v0, v1] = C_local[v0, v1]

# CASE: reindex_cache_read
# The copy of the input is transposed.
# RUN: schedule(lambda sch: sch.reindex_cache_read("square", 0, "local", lambda i, j: (j, i)))
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4, 6), "int32"), C: T.Buffer((4, 6), "int32")):
    B = T.sblock_alloc_buffer((4, 6), "int32")
    A_local = T.sblock_alloc_buffer((6, 4), "int32", scope="local")
    for i, j in T.grid(4, 6):
        with T.sblock("A_local"):
            vi, vj = T.axis.remap("SS", [i, j])
            T.reads(A[vi, vj])
            T.writes(A_local[vj, vi])
            A_local[vj, vi] = A[vi, vj]
    for i, j in T.grid(4, 6):
        with T.sblock("square"):
            vi, vj = T.axis.remap("SS", [i, j])
            T.reads(A_local[vj, vi])
            T.writes(B[vi, vj])
            B[vi, vj] = A_local[vj, vi] * A_local[vj, vi]
    for i, j in T.grid(4, 6):
        with T.sblock("shift"):
            vi, vj = T.axis.remap("SS", [i, j])
            T.reads(B[vi, vj])
            T.writes(C[vi, vj])
            C[vi, vj] = B[vi, vj] - 7

# CASE: set_scope
# The temporary moves to another kind of memory.
# RUN: schedule(lambda sch: sch.set_scope("square", 0, "local"))
# CHECK: [[B:[A-Za-z_]+]] = T.sblock_alloc_buffer((4, 6), "int32", scope="local")
# CHECK: C[vi, vj] = [[B]][vi, vj] - 7

# CASE: storage_align
# Rows of six are padded until their stride is one more than a multiple of 8.
# RUN: schedule(lambda sch: sch.storage_align("square", 0, axis=0, factor=8, offset=1)) \
#      | s_tir.ConvertBlocksToOpaque | s_tir.CompactBufferAllocation
# CHECK: T.sblock_alloc_buffer((4, 6), "int32", strides=(9, 1))

# CASE: transform_layout
# The temporary is stored in tiles of three columns, and both blocks index it so.
# RUN: schedule(lambda sch: sch.transform_layout("square", ("write", 0), lambda i, j: (j // 3, i, j % 3)))
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4, 6), "int32"), C: T.Buffer((4, 6), "int32")):
    B = T.sblock_alloc_buffer((2, 4, 3), "int32")
    for i, j in T.grid(4, 6):
        with T.sblock("square"):
            vi, vj = T.axis.remap("SS", [i, j])
            T.reads(A[vi, vj])
            T.writes(B[vj // 3, vi, vj % 3])
            B[vj // 3, vi, vj % 3] = A[vi, vj] * A[vi, vj]
    for i, j in T.grid(4, 6):
        with T.sblock("shift"):
            vi, vj = T.axis.remap("SS", [i, j])
            T.reads(B[vj // 3, vi, vj % 3])
            T.writes(C[vi, vj])
            C[vi, vj] = B[vj // 3, vi, vj % 3] - 7

# CASE: transform_layout_with_padding
# Tiles of four do not divide six columns, so the producer also writes the padding.
# RUN: schedule(lambda sch: sch.transform_layout("square", ("write", 0), lambda i, j: (i, j // 4, j % 4), pad_value=0))
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4, 6), "int32"), C: T.Buffer((4, 6), "int32")):
    B = T.sblock_alloc_buffer((4, 2, 4), "int32")
    for i, axis1, axis2 in T.grid(4, 2, 4):
        with T.sblock("square"):
            v_i, v_axis1, v_axis2 = T.axis.remap("SSS", [i, axis1, axis2])
            T.reads(A[v_i, v_axis1 * 4 + v_axis2])
            T.writes(B[v_i, v_axis1, v_axis2])
            B[v_i, v_axis1, v_axis2] = T.if_then_else(v_axis1 == 1 and 2 <= v_axis2, 0, A[v_i, v_axis1 * 4 + v_axis2] * A[v_i, v_axis1 * 4 + v_axis2])
    for i, j in T.grid(4, 6):
        with T.sblock("shift"):
            vi, vj = T.axis.remap("SS", [i, j])
            T.reads(B[vi, vj // 4, vj % 4])
            T.writes(C[vi, vj])
            C[vi, vj] = B[vi, vj // 4, vj % 4] - 7

# CASE: transform_block_layout
# The consumer iterates over one flat axis, and the buffers keep their shapes.
# RUN: schedule(lambda sch: sch.transform_block_layout("shift", lambda i, j: (i * 6 + j,)))
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4, 6), "int32"), C: T.Buffer((4, 6), "int32")):
    B = T.sblock_alloc_buffer((4, 6), "int32")
    for i, j in T.grid(4, 6):
        with T.sblock("square"):
            vi, vj = T.axis.remap("SS", [i, j])
            T.reads(A[vi, vj])
            T.writes(B[vi, vj])
            B[vi, vj] = A[vi, vj] * A[vi, vj]
    for ax0 in range(24):
        with T.sblock("shift"):
            v0 = T.axis.spatial(24, ax0)
            T.reads(B[v0 // 6, v0 % 6])
            T.writes(C[v0 // 6, v0 % 6])
            C[v0 // 6, v0 % 6] = B[v0 // 6, v0 % 6] - 7

# CASE: rolling_buffer
# A window of three slides over the temporary, so four elements are enough for a tile of two.
# RUN: schedule(roll)
def roll(sch):
    outer, _ = sch.split(rows(sch, "window"), [None, 2])
    sch.compute_at("square", outer)
    sch.rolling_buffer("square", 0)

@T.prim_func(s_tir=True)
def before(A: T.Buffer((10,), "int32"), C: T.Buffer((8,), "int32")):
    B = T.sblock_alloc_buffer((10,), "int32")
    for i in range(10):
        with T.sblock("square"):
            vi = T.axis.spatial(10, i)
            B[vi] = A[vi] * A[vi]
    for i, k in T.grid(8, 3):
        with T.sblock("window"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                C[vi] = 0
            C[vi] = C[vi] + B[vi + vk]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((10,), "int32"), C: T.Buffer((8,), "int32")):
    B = T.sblock_alloc_buffer((4,), "int32")
    for i_0 in range(4):
        for ax0 in range(4):
            with T.sblock("square"):
                vi = T.axis.opaque(10, i_0 * 2 + ax0)
                T.where(i_0 < 1 or 2 <= ax0)
                T.reads(A[vi])
                T.writes(B[vi % 4])
                B[vi % 4] = A[vi] * A[vi]
        for i_1, k in T.grid(2, 3):
            with T.sblock("window"):
                vi = T.axis.opaque(8, i_0 * 2 + i_1)
                vk = T.axis.reduce(3, k)
                T.reads(B[(vi + vk) % 4])
                T.writes(C[vi])
                with T.init():
                    C[vi] = 0
                C[vi] = C[vi] + B[(vi + vk) % 4]

# CASE: decompose_padding
# One block fills in the padding and another copies the interior, so neither has a branch.
# RUN: schedule(lambda sch: sch.decompose_padding("pad", rows(sch, "pad")))
@T.prim_func(s_tir=True)
def before(A: T.Buffer((5,), "int32"), P: T.Buffer((9,), "int32")):
    for i in range(9):
        with T.sblock("pad"):
            v = T.axis.spatial(9, i)
            P[v] = T.if_then_else(2 <= v and v < 7, A[v - 2], 0)

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((5,), "int32"), P: T.Buffer((9,), "int32")):
    for i in range(9):
        with T.sblock("pad_pad_const"):
            v = T.axis.spatial(9, i)
            T.reads()
            T.writes(P[v])
            P[v] = 0
    for i in range(5):
        with T.sblock("pad"):
            v = T.axis.spatial(5, i)
            T.reads(A[v])
            T.writes(P[v + 2])
            P[v + 2] = A[v]
