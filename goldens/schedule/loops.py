# Schedule primitives that reshape or annotate the loops around one block.
#
# VERIFY: trace

def loops(sch):
    return sch.get_loops(sch.get_sblock("scale"))

@T.prim_func(s_tir=True)
def before(A: T.Buffer((6, 8), "float32"), B: T.Buffer((6, 8), "float32")):
    for i, j in T.grid(6, 8):
        with T.sblock("scale"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] = A[vi, vj] * T.float32(3)

# CASE: split_evenly
# A factor that divides the extent needs no guard.
# RUN: schedule(lambda sch: sch.split(loops(sch)[1], [None, 4]))
# EXEC: llvm
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((6, 8), "float32"), B: T.Buffer((6, 8), "float32")):
    for i, j_0, j_1 in T.grid(6, 2, 4):
        with T.sblock("scale"):
            vi = T.axis.spatial(6, i)
            vj = T.axis.spatial(8, j_0 * 4 + j_1)
            T.reads(A[vi, vj])
            T.writes(B[vi, vj])
            B[vi, vj] = A[vi, vj] * T.float32(3.0)

# CASE: split_with_a_remainder
# A factor that does not divide the extent gives the block a predicate.
# RUN: schedule(lambda sch: sch.split(loops(sch)[0], [None, 4]))
# EXEC: llvm
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((6, 8), "float32"), B: T.Buffer((6, 8), "float32")):
    for i_0, i_1, j in T.grid(2, 4, 8):
        with T.sblock("scale"):
            vi = T.axis.spatial(6, i_0 * 4 + i_1)
            vj = T.axis.spatial(8, j)
            T.where(i_0 * 4 + i_1 < 6)
            T.reads(A[vi, vj])
            T.writes(B[vi, vj])
            B[vi, vj] = A[vi, vj] * T.float32(3.0)

# CASE: fuse
# One loop covers both axes, by quotient and remainder.
# RUN: schedule(lambda sch: sch.fuse(*loops(sch)))
# EXEC: llvm
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((6, 8), "float32"), B: T.Buffer((6, 8), "float32")):
    for i_j_fused in range(48):
        with T.sblock("scale"):
            vi = T.axis.spatial(6, i_j_fused // 8)
            vj = T.axis.spatial(8, i_j_fused % 8)
            T.reads(A[vi, vj])
            T.writes(B[vi, vj])
            B[vi, vj] = A[vi, vj] * T.float32(3.0)

# CASE: reorder
# The loops swap places and the block keeps its axes.
# RUN: schedule(lambda sch: sch.reorder(*reversed(loops(sch))))
# EXEC: llvm
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((6, 8), "float32"), B: T.Buffer((6, 8), "float32")):
    for j, i in T.grid(8, 6):
        with T.sblock("scale"):
            vi, vj = T.axis.remap("SS", [i, j])
            T.reads(A[vi, vj])
            T.writes(B[vi, vj])
            B[vi, vj] = A[vi, vj] * T.float32(3.0)

# CASE: parallel_and_vectorize
# Rows go to threads and columns to lanes.
# RUN: schedule(spread)
# EXEC: llvm
# REF: B=A * 3
def spread(sch):
    rows, columns = loops(sch)
    sch.parallel(rows)
    sch.vectorize(columns)

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((6, 8), "float32"), B: T.Buffer((6, 8), "float32")):
    for i in T.parallel(6):
        for j in T.vectorized(8):
            with T.sblock("scale"):
                vi, vj = T.axis.remap("SS", [i, j])
                T.reads(A[vi, vj])
                T.writes(B[vi, vj])
                B[vi, vj] = A[vi, vj] * T.float32(3.0)

# CASE: unroll
# The loop is only marked; tirx.UnrollLoop expands it later.
# RUN: schedule(lambda sch: sch.unroll(loops(sch)[0]))
# EXEC: llvm
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((6, 8), "float32"), B: T.Buffer((6, 8), "float32")):
    for i in T.unroll(6):
        for j in range(8):
            with T.sblock("scale"):
                vi, vj = T.axis.remap("SS", [i, j])
                T.reads(A[vi, vj])
                T.writes(B[vi, vj])
                B[vi, vj] = A[vi, vj] * T.float32(3.0)

# CASE: bind
# Each loop takes a GPU axis.
# RUN: schedule(to_threads)
# EXEC: opencl
def to_threads(sch):
    rows, columns = loops(sch)
    sch.bind(rows, "blockIdx.x")
    sch.bind(columns, "threadIdx.x")

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((6, 8), "float32"), B: T.Buffer((6, 8), "float32")):
    for i in T.thread_binding(6, thread="blockIdx.x"):
        for j in T.thread_binding(8, thread="threadIdx.x"):
            with T.sblock("scale"):
                vi, vj = T.axis.remap("SS", [i, j])
                T.reads(A[vi, vj])
                T.writes(B[vi, vj])
                B[vi, vj] = A[vi, vj] * T.float32(3.0)

# CASE: add_unit_loop
# A loop of one iteration goes around the nest.
# RUN: schedule(lambda sch: sch.add_unit_loop(loops(sch)[0]))
# EXEC: llvm
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((6, 8), "float32"), B: T.Buffer((6, 8), "float32")):
    for u, i, j in T.grid(1, 6, 8):
        with T.sblock("scale"):
            vi, vj = T.axis.remap("SS", [i, j])
            T.reads(A[vi, vj])
            T.writes(B[vi, vj])
            B[vi, vj] = A[vi, vj] * T.float32(3.0)

# CASE: loop_partition
# The columns are cut into runs of 3 and 5, each with a block of its own.
# RUN: schedule(lambda sch: sch.loop_partition(loops(sch)[1], [3, None]))
# EXEC: llvm
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((6, 8), "float32"), B: T.Buffer((6, 8), "float32")):
    for i in range(6):
        with T.sblock("scale_j_common"):
            T.reads()
            T.writes()
            with T.sblock("scale_j0_partition"):
                T.reads()
                T.writes()
                for j0 in range(3):
                    with T.sblock("scale_j0"):
                        vi, vj = T.axis.remap("SS", [i, j0])
                        T.reads(A[0:6, 0:3])
                        T.writes(B[0:6, 0:3])
                        B[vi, vj] = A[vi, vj] * T.float32(3.0)
            with T.sblock("scale_j1_partition"):
                T.reads()
                T.writes()
                for j1 in range(3, 8):
                    with T.sblock("scale_j1"):
                        vi, vj = T.axis.remap("SS", [i, j1])
                        T.reads(A[0:6, 3:8])
                        T.writes(B[0:6, 3:8])
                        B[vi, vj] = A[vi, vj] * T.float32(3.0)

# CASE: annotate
# Loops and blocks take annotations, and unannotate takes one away.
# RUN: schedule(label)
# EXEC: llvm
def label(sch):
    block = sch.get_sblock("scale")
    sch.annotate(loops(sch)[0], "pragma_auto_unroll_max_step", 16)
    sch.annotate(block, "kept", "yes")
    sch.annotate(block, "dropped", "yes")
    sch.unannotate(block, "dropped")

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((6, 8), "float32"), B: T.Buffer((6, 8), "float32")):
    for i in T.serial(6, annotations={"pragma_auto_unroll_max_step": 16}):
        for j in range(8):
            with T.sblock("scale"):
                vi, vj = T.axis.remap("SS", [i, j])
                T.reads(A[vi, vj])
                T.writes(B[vi, vj])
                T.sblock_attr({"kept": "yes"})
                B[vi, vj] = A[vi, vj] * T.float32(3.0)

# CASE: sampled_tiles
# Whatever factors are drawn, they multiply to the extent, so no guard is needed.
# RUN: schedule(tile)
# EXEC: llvm
# VERIFY: deterministic
# CHECK: for i, j_0, j_1 in T.grid(6,
# CHECK-NOT: T.where
def tile(sch):
    columns = loops(sch)[1]
    sch.split(columns, sch.sample_perfect_tile(columns, n=2))

# CASE: blockize
# The inner loop and its block are wrapped in a block for the whole row.
# RUN: schedule(lambda sch: sch.blockize(loops(sch)[1]))
# EXEC: llvm
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((6, 8), "float32"), B: T.Buffer((6, 8), "float32")):
    for i in range(6):
        with T.sblock("scale_o"):
            vi_o = T.axis.spatial(6, i)
            vj_o = T.axis.spatial(1, 0)
            T.reads(A[vi_o, 0:8])
            T.writes(B[vi_o, 0:8])
            for j in range(8):
                with T.sblock("scale"):
                    vj_i = T.axis.spatial(8, j)
                    T.reads(A[vi_o, vj_i])
                    T.writes(B[vi_o, vj_i])
                    B[vi_o, vj_i] = A[vi_o, vj_i] * T.float32(3.0)
