# Primitives that go wrong on what another has made, or on unusual blocks. Refusing would mend them too.

def unchecked(primitive):
    """A step like `schedule`, without the debugging checks that users do not have."""

    def step(mod):
        sch = s_tir.Schedule(mod)
        primitive(sch)
        return sch.mod

    return step

# CASE: rfactor_of_a_padded_split
# The fourth part lies beyond the sum, and must add nothing.
# XFAIL: *, reason="the block that adds up the parts loses the split's predicate", \
#        match="uninitialised"
# RUN: schedule(lambda sch: sch.split(sch.get_loops("sum")[1], [None, 4])) | \
#      unchecked(lambda sch: sch.rfactor(sch.get_loops("sum")[2], 0))
# EXEC: interp
# INPUT: A=1 => B=[3, 3]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2, 3), "int32"), B: T.Buffer((2,), "int32")):
    for i, k in T.grid(2, 3):
        with T.sblock("sum"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                B[vi] = 0
            B[vi] = B[vi] + A[vi, vk]

# CASE: partition_of_a_loop_around_two_blocks
# XFAIL: *, reason="the primitive dies unless the loop holds one nest", match="SIGSEGV"
# RUN: schedule(lambda sch: sch.loop_partition(sch.get_loops("first")[0], [1, None]))
# VERIFY: well_formed
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32"), B: T.Buffer((2,), "int32")):
    for i in range(2):
        with T.sblock("first"):
            vi = T.axis.spatial(2, i)
            A[vi] = 1
        with T.sblock("second"):
            vi = T.axis.spatial(2, i)
            B[vi] = 2

# CASE: index_cache_of_a_constant_axis
# XFAIL: *, reason="the primitive dies on an index whose axis is bound to no loop", match="SIGSEGV"
# RUN: schedule(lambda sch: sch.cache_index("copy", "global"))
# VERIFY: well_formed
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4, 4), "int32"), B: T.Buffer((2,), "int32")):
    for j in range(2):
        with T.sblock("copy"):
            vi = T.axis.spatial(2, 1)
            vj = T.axis.spatial(2, j)
            B[vj] = A[vi * 2, vj * 2]

# CASE: index_cache_of_one_index
# XFAIL: *, reason="the primitive makes a sequence of one statement", match="SeqStmt of length 1"
# RUN: schedule(lambda sch: sch.cache_index("copy", "global"))
# VERIFY: well_formed
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32"), B: T.Buffer((2,), "int32")):
    for i in range(2):
        with T.sblock("copy"):
            vi = T.axis.spatial(2, i)
            B[vi] = A[vi * 2]

# CASE: write_cache_after_an_index_cache
# The copy out of the cache must come after the block that fills it.
# XFAIL: *, reason="after cache_index, the copy is put one statement too early", match="uninitialised"
# RUN: unchecked(lambda sch: sch.cache_index("add", "global")) | \
#      unchecked(lambda sch: sch.reindex_cache_write("add", 0, "global", lambda i: [i]))
# EXEC: interp
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32"), B: T.Buffer((2,), "int32")):
    A[0] = 1
    for i in range(2):
        with T.sblock("add"):
            vi = T.axis.spatial(2, i)
            B[vi] = A[vi * 2] + A[vi + 1]

# CASE: blockize_of_a_padded_reduction
# XFAIL: *, reason="the new init keeps a predicate about a loop that it lacks", \
#        match="undefined variable k_0"
# RUN: schedule(lambda sch: sch.blockize(sch.get_loops("sum")[1]))
# VERIFY: well_formed
@T.prim_func(s_tir=True)
def before(A: T.Buffer((3,), "int32"), B: T.Buffer((2,), "int32")):
    for i, k_0, k_1 in T.grid(2, 2, 2):
        with T.sblock("sum"):
            vi = T.axis.spatial(2, i)
            vk = T.axis.reduce(3, k_0 * 2 + k_1)
            T.where(k_0 * 2 + k_1 < 3)
            with T.init():
                B[vi] = 0
            B[vi] = B[vi] + A[vk]

# CASE: write_cache_before_a_partitioned_reader
# The copy out of the cache must come before the reader.
# XFAIL: *, reason="the blocks that loop_partition adds declare no reads", match="uninitialised"
# RUN: schedule(lambda sch: sch.loop_partition(sch.get_loops("read")[0], [1, None])) | \
#      schedule(lambda sch: sch.cache_write("write", 0, "local"))
# EXEC: interp
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32"), C: T.Buffer((2,), "int32")):
    B = T.sblock_alloc_buffer((2,), "int32")
    for i in range(2):
        with T.sblock("write"):
            vi = T.axis.spatial(2, i)
            B[vi] = A[vi] * 3
    for i in range(2):
        with T.sblock("read"):
            vi = T.axis.spatial(2, i)
            C[vi] = B[vi]

# CASE: moving_a_reduction_into_a_parallel_loop
# The iterations of a parallel loop must not add to one element.
# XFAIL: *, reason="the primitive does not look at the kind of the loop", match="race"
# RUN: schedule(lambda sch: sch.reverse_compute_at("sum", sch.get_loops("double")[0]))
# EXEC: interp
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32"), B: T.Buffer((2,), "int32"), C: T.Buffer((1,), "int32")):
    for i in T.parallel(2):
        with T.sblock("double"):
            vi = T.axis.spatial(2, i)
            B[vi] = A[vi] * 2
    for k in range(2):
        with T.sblock("sum"):
            vk = T.axis.reduce(2, k)
            with T.init():
                C[0] = 0
            C[0] = C[0] + B[vk]

# CASE: moving_a_consumer_of_one_row
# The consumer must run only where its row has just been made.
# XFAIL: *, reason="it runs for every row, on a buffer that is later shrunk to one element", \
#        match="'C' differs"
# RUN: unchecked(lambda sch: sch.reverse_compute_at("row", sch.get_loops("copy")[1]))
# EXEC: llvm, sanitize=False
# INPUT: A=[[1, 2], [3, 4]] => C=[1, 2]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2, 2), "int32"), C: T.Buffer((2,), "int32")):
    B = T.sblock_alloc_buffer((2, 2), "int32")
    for i, j in T.grid(2, 2):
        with T.sblock("copy"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] = A[vi, vj]
    for j in range(2):
        with T.sblock("row"):
            vj = T.axis.spatial(2, j)
            C[vj] = B[0, vj]

# CASE: writing_back_more_than_a_thread_has_made
# Each thread makes two elements of a row of three, and may copy only those.
# XFAIL: *, reason="the moved block covers whole rows, with no predicate", match="race"
# RUN: unchecked(lambda sch: sch.reverse_compute_at(sch.cache_write("fill", 0, "local"), sch.get_loops("fill")[0]))
# EXEC: interp
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2, 3), "int32")):
    for t in T.thread_binding(3, thread="threadIdx.x"):
        for j in range(2):
            with T.sblock("fill"):
                vi = T.axis.spatial(2, (t * 2 + j) // 3)
                vj = T.axis.spatial(3, (t * 2 + j) % 3)
                A[vi, vj] = 1

# CASE: padded_layout_of_two_writers
# XFAIL: *, reason="the loops that fill the padding share their variables", \
#        match="multiple definitions"
# RUN: schedule(lambda sch: sch.transform_layout("fill", ("write", 0), lambda i: [i // 2, i % 2], pad_value=0))
# VERIFY: well_formed
@T.prim_func(s_tir=True)
def before(A: T.Buffer((3,), "int32")):
    for i in range(3):
        with T.sblock("fill"):
            vi = T.axis.spatial(3, i)
            A[vi] = 1
    for i in range(3):
        with T.sblock("add"):
            vi = T.axis.spatial(3, i)
            A[vi] = A[vi] + 1

# CASE: aligned_buffer_that_nothing_reads
# XFAIL: *, reason="CompactBufferAllocation indexes the block's writes, which have become empty", \
#        match="IndexError"
# RUN: schedule(lambda sch: sch.storage_align("fill", 0, 0, 4, 1)) | pipeline("tirx.default")
# VERIFY: well_formed
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2, 2), "int32")):
    B = T.sblock_alloc_buffer((2, 2), "int32")
    for i, j in T.grid(2, 2):
        with T.sblock("fill"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] = A[vi, vj]

# CASE: reindex_of_a_copy_of_one_element
# XFAIL: *, reason="the primitive dies on a block that has no axis", match="SIGSEGV"
# RUN: schedule(lambda sch: sch.reindex(sch.reindex("add", ("read", 1)), ("read", 0)))
# VERIFY: well_formed
@T.prim_func(s_tir=True)
def before(A: T.Buffer((1,), "int32"), B: T.Buffer((2,), "int32"), C: T.Buffer((2,), "int32")):
    for i in range(2):
        with T.sblock("add"):
            vi = T.axis.spatial(2, i)
            C[vi] = B[vi] + A[0]
