# Schedules that TVM accepts and gets wrong. Refusing one would mend it too.

# CASE: partition_of_a_reduction
# The second part must go on from the sum of the first.
# XFAIL: *, reason="each part runs the block's init", \
#        match="'B' differs {{.*}} in 2 of 2 elements"
# RUN: schedule(lambda sch: sch.loop_partition(sch.get_loops("sum")[1], [2, None]))
# EXEC: llvm
# INPUT: A=1 => B=[4, 4]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2, 4), "int32"), B: T.Buffer((2,), "int32")):
    for i, k in T.grid(2, 4):
        with T.sblock("sum"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                B[vi] = 0
            B[vi] = B[vi] + A[vi, vk]

# CASE: partition_of_an_inner_loop_of_a_split
# Each copy of the block should have variables of its own.
# XFAIL: *, reason="the copies share the block's axis", \
#        match="multiple definitions of variable vi"
# RUN: schedule(lambda sch: sch.split(sch.get_loops("copy")[0], [None, 2])) | \
#      schedule(lambda sch: sch.loop_partition(sch.get_loops("copy")[1], [1, None]))
# VERIFY: well_formed
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32"), B: T.Buffer((4,), "int32")):
    for i in range(4):
        with T.sblock("copy"):
            vi = T.axis.spatial(4, i)
            B[vi] = A[vi]

# CASE: inlining_a_consumer_of_one_column
# The consumer reads column 0, so the other column must not reach the result.
# XFAIL: *, reason="the result is stored for every column", \
#        match="'C' differs {{.*}} in 2 of 2 elements"
# RUN: schedule(lambda sch: sch.reverse_compute_inline("first"))
# EXEC: llvm
# INPUT: A=[[1, 2], [3, 4]] => C=[2, 4]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2, 2), "int32"), C: T.Buffer((2,), "int32")):
    B = T.sblock_alloc_buffer((2, 2), "int32")
    for i, j in T.grid(2, 2):
        with T.sblock("add"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] = A[vi, vj] + 1
    for i in range(2):
        with T.sblock("first"):
            vi = T.axis.spatial(2, i)
            C[vi] = B[vi, 0]

# CASE: inlining_one_of_two_consumers
# The other consumer still needs the producer's buffer.
# XFAIL: *, reason="the buffer is removed all the same", \
#        match="buffer B is used"
# RUN: schedule(lambda sch: sch.reverse_compute_inline("copy"))
# VERIFY: well_formed
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32"), C: T.Buffer((2,), "int32"), D: T.Buffer((2,), "int32")):
    B = T.sblock_alloc_buffer((2,), "int32")
    for i in range(2):
        with T.sblock("double"):
            vi = T.axis.spatial(2, i)
            B[vi] = A[vi] * 2
    for i in range(2):
        with T.sblock("copy"):
            vi = T.axis.spatial(2, i)
            C[vi] = B[vi]
    for i in range(2):
        with T.sblock("add"):
            vi = T.axis.spatial(2, i)
            D[vi] = B[vi] + 1

# CASE: moving_a_consumer_that_pads
# The border reads nothing of the producer, and must be written all the same.
# XFAIL: *, reason="only the iterations that read the producer are kept", \
#        match="'C' differs {{.*}} in 2 of 4 elements"
# RUN: schedule(lambda sch: sch.reverse_compute_at("pad", sch.get_loops("copy")[0]))
# EXEC: llvm
# INPUT: A=[1, 2], C=9 => C=[0, 1, 2, 0]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32"), C: T.Buffer((4,), "int32")):
    B = T.sblock_alloc_buffer((2,), "int32")
    for i in range(2):
        with T.sblock("copy"):
            vi = T.axis.spatial(2, i)
            B[vi] = A[vi]
    for i in range(4):
        with T.sblock("pad"):
            vi = T.axis.spatial(4, i)
            C[vi] = T.if_then_else(1 <= vi and vi < 3, B[vi - 1], 0)

# CASE: merging_loops_past_a_reader
# The reader between the two loops must see the values of the first.
# XFAIL: *, reason="merge does not look at the blocks between its loops", \
#        match="'B' differs {{.*}} in 2 of 2 elements"
# RUN: schedule(lambda sch: sch.merge(sch.get_loops("fill")[0], sch.get_loops("clear")[0]))
# EXEC: llvm
# INPUT: A=5, B=9 => A=[0, 0], B=[1, 1]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32"), B: T.Buffer((2,), "int32")):
    for i in range(2):
        with T.sblock("fill"):
            vi = T.axis.spatial(2, i)
            A[vi] = 1
    for i in range(2):
        with T.sblock("read"):
            vi = T.axis.spatial(2, i)
            B[vi] = A[vi]
    for i in range(2):
        with T.sblock("clear"):
            vi = T.axis.spatial(2, i)
            A[vi] = 0

# CASE: merging_a_loop_with_itself
# The schedule should be refused, or left as it is.
# XFAIL: *, reason="merge dies if it is given one loop twice", \
#        match="SIGSEGV"
# RUN: schedule(lambda sch: sch.merge(sch.get_loops("fill")[0], sch.get_loops("fill")[0]))
# VERIFY: well_formed
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32")):
    for i in range(2):
        with T.sblock("fill"):
            vi = T.axis.spatial(2, i)
            A[vi] = 1

# CASE: cache_of_an_updated_buffer
# The block before the update must not read a cache that is filled after it.
# XFAIL: *, reason="an earlier reader is sent to the cache too", \
#        match="A_global[0] is loaded before"
# RUN: schedule(lambda sch: sch.cache_read("update", 0, "global"))
# EXEC: interp
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32"), B: T.Buffer((2,), "int32")):
    for i in range(2):
        with T.sblock("copy"):
            vi = T.axis.spatial(2, i)
            B[vi] = A[vi]
    for i in range(2):
        with T.sblock("update"):
            vi = T.axis.spatial(2, i)
            A[vi] = A[vi] + 1

# CASE: cache_in_place_of_a_parameter
# The copies should have indices of their own.
# XFAIL: *, reason="they use the axis of the block that they surround", \
#        match="undefined variable vi"
# RUN: schedule(lambda sch: sch.cache_inplace("update", 0, "local"))
# VERIFY: well_formed
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32")):
    for i in range(2):
        with T.sblock("fill"):
            vi = T.axis.spatial(2, i)
            A[vi] = 1
    for i in range(2):
        with T.sblock("update"):
            vi = T.axis.spatial(2, i)
            A[vi] = A[vi] + 1

# CASE: write_cache_of_a_blockized_reduction
# The cache must start from the sum so far.
# XFAIL: *, reason="the cache is never initialised", \
#        match="B_global[0] is loaded before"
# RUN: schedule(lambda sch: sch.blockize(sch.get_loops("sum")[1])) | \
#      schedule(lambda sch: sch.cache_write("sum", 0, "global"))
# EXEC: interp
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2, 4), "int32"), B: T.Buffer((2,), "int32")):
    for i, k in T.grid(2, 4):
        with T.sblock("sum"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                B[vi] = 0
            B[vi] = B[vi] + A[vi, vk]

# CASE: reindexed_cache_of_a_guarded_load
# The copy must not read what the condition guards.
# XFAIL: *, reason="the copy leaves the condition out", \
#        match="the load of A[-1]"
# RUN: schedule(lambda sch: sch.reindex_cache_read("pad", 0, "global", lambda i: [i]))
# EXEC: interp
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32"), B: T.Buffer((4,), "int32")):
    for i in range(4):
        with T.sblock("pad"):
            vi = T.axis.spatial(4, i)
            B[vi] = T.if_then_else(1 <= vi and vi < 3, A[vi - 1], 0)

# CASE: blockize_of_a_padded_unit_loop
# The iteration that the split added must stay switched off.
# XFAIL: *, reason="the block loses its predicate", \
#        match="the load of A[0, 1]"
# RUN: schedule(lambda sch: sch.split(sch.get_loops("copy")[1], [None, 2])) | \
#      schedule(lambda sch: sch.blockize(sch.get_loops("copy")[1], preserve_unit_iters=False))
# EXEC: interp
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2, 1), "int32"), B: T.Buffer((2, 1), "int32")):
    for i, j in T.grid(2, 1):
        with T.sblock("copy"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] = A[vi, vj]

# CASE: padded_layout_of_a_moved_producer
# The consumer shares a loop with the block that gets the padding, and must stay.
# XFAIL: *, reason="the loop nest is rewritten, and the consumer is lost", \
#        match="'C' differs {{.*}} in 4 of 6 elements"
# RUN: schedule(lambda sch: sch.compute_at("double", sch.get_loops("add")[0])) | \
#      schedule(lambda sch: sch.transform_layout("double", ("write", 0), lambda i, j: [j // 2, i, j % 2], pad_value=0))
# EXEC: interp
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2, 3), "int32"), C: T.Buffer((2, 3), "int32")):
    B = T.sblock_alloc_buffer((2, 3), "int32")
    for i, j in T.grid(2, 3):
        with T.sblock("double"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] = A[vi, vj] * 2
    for i, j in T.grid(2, 3):
        with T.sblock("add"):
            vi, vj = T.axis.remap("SS", [i, j])
            C[vi, vj] = B[vi, vj] + 1

# CASE: epilogue_that_reverses
# The epilogue reads another element than it writes.
# XFAIL: *, reason="the primitive takes the epilogue to be elementwise", \
#        match="'C' differs {{.*}} in 2 of 2 elements"
# RUN: schedule(lambda sch: sch.fuse_reduction_epilogue("sum", "flip"))
# EXEC: llvm
# INPUT: A=[[1, 2], [3, 4]], C=9 => C=[7, 3]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2, 2), "int32"), C: T.Buffer((2,), "int32")):
    B = T.sblock_alloc_buffer((2,), "int32")
    for i, k in T.grid(2, 2):
        with T.sblock("sum"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                B[vi] = 0
            B[vi] = B[vi] + A[vi, vk]
    for i in range(2):
        with T.sblock("flip"):
            vi = T.axis.spatial(2, i)
            C[vi] = B[1 - vi]

# CASE: padding_is_split_from_its_producer
# The producer must stay ahead of the block that reads it.
# XFAIL: *, reason="the copy is put before the producer", \
#        match="B[0, 0] is loaded before"
# RUN: schedule(lambda sch: sch.compute_at("double", sch.get_loops("pad")[0])) | \
#      schedule(lambda sch: sch.decompose_padding("pad", sch.get_loops("pad")[0]))
# EXEC: interp
@T.prim_func(s_tir=True)
def before(A: T.Buffer((1, 1), "int32"), C: T.Buffer((2, 2), "int32")):
    B = T.sblock_alloc_buffer((1, 1), "int32")
    for i, j in T.grid(1, 1):
        with T.sblock("double"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] = A[vi, vj] * 2
    for i, j in T.grid(2, 2):
        with T.sblock("pad"):
            vi, vj = T.axis.remap("SS", [i, j])
            C[vi, vj] = T.if_then_else(vi < 1 and vj < 1, B[vi, vj], 0)

# CASE: reindex_under_a_producer
# The copy must come after the producer that shares its loops.
# XFAIL: *, reason="the copy is made before the producer has run", \
#        match="Schedule verification failed"
# RUN: schedule(lambda sch: sch.reverse_compute_at("add", sch.get_loops("double")[0])) | \
#      schedule(lambda sch: sch.reindex("add", ("read", 0)))
# EXEC: interp
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32"), C: T.Buffer((2,), "int32")):
    B = T.sblock_alloc_buffer((2,), "int32")
    for i in range(2):
        with T.sblock("double"):
            vi = T.axis.spatial(2, i)
            B[vi] = A[vi] * 2
    for i in range(2):
        with T.sblock("add"):
            vi = T.axis.spatial(2, i)
            C[vi] = B[vi] + 1

# CASE: epilogue_that_clamps
# The clamp belongs after the whole sum.
# XFAIL: *, reason="the clamp is applied to each partial sum", \
#        match="'C' differs {{.*}} in 1 of 2 elements"
# RUN: schedule(lambda sch: sch.fuse_reduction_epilogue("sum", "clamp"))
# EXEC: llvm
# INPUT: A=[[-3, 2], [1, 1]], bias=0 => C=[0, 2]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2, 2), "int32"), bias: T.Buffer((2,), "int32"), C: T.Buffer((2,), "int32")):
    B = T.sblock_alloc_buffer((2,), "int32")
    for i, k in T.grid(2, 2):
        with T.sblock("sum"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                B[vi] = 0
            B[vi] = B[vi] + A[vi, vk]
    for i in range(2):
        with T.sblock("clamp"):
            vi = T.axis.spatial(2, i)
            C[vi] = T.max(B[vi] + bias[vi], 0)

# CASE: epilogue_beside_another_consumer
# The second consumer still needs the sum.
# XFAIL: *, reason="nothing stores the sum any more", match="uninitialised"
# RUN: schedule(lambda sch: sch.fuse_reduction_epilogue("sum", "add"))
# PROVE:
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2, 2), "int32"), bias: T.Buffer((2,), "int32"), C: T.Buffer((2,), "int32"), D: T.Buffer((2,), "int32")):
    B = T.sblock_alloc_buffer((2,), "int32")
    for i, k in T.grid(2, 2):
        with T.sblock("sum"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                B[vi] = 0
            B[vi] = B[vi] + A[vi, vk]
    for i in range(2):
        with T.sblock("add"):
            vi = T.axis.spatial(2, i)
            C[vi] = B[vi] + bias[vi]
    for i in range(2):
        with T.sblock("copy"):
            vi = T.axis.spatial(2, i)
            D[vi] = B[vi]

# CASE: write_cache_of_two_guarded_stores
# Element 1 is not stored to, and has to keep its value.
# XFAIL: *, reason="the whole cache is copied back", match="uninitialised"
# RUN: schedule(lambda sch: sch.cache_write("ends", 0, "local"))
# PROVE:
@T.prim_func(s_tir=True)
def before(A: T.Buffer((3,), "int32")):
    for i in range(3):
        with T.sblock("ends"):
            vi = T.axis.spatial(3, i)
            with T.sblock("first"):
                T.where(vi < 1)
                A[vi] = 1
            with T.sblock("last"):
                T.where(1 < vi)
                A[vi] = 2

# CASE: rfactor_under_a_split_with_a_tail
# The block that adds up the partial sums needs the guard of the split too.
# XFAIL: *, reason="that block loses the predicate", match="out of bounds"
# RUN: schedule(lambda sch: sch.split(sch.get_loops("sum")[0], [None, 2])) | \
#      schedule(lambda sch: sch.rfactor(sch.get_loops("sum")[2], 0))
# PROVE:
@T.prim_func(s_tir=True)
def before(A: T.Buffer((3, 2), "int32"), B: T.Buffer((3,), "int32")):
    for i, k in T.grid(3, 2):
        with T.sblock("sum"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                B[vi] = 0
            B[vi] = B[vi] + A[vi, vk]

# CASE: rfactor_of_a_sum_shorter_than_its_tile
# A partial sum that gets no term has to be zero.
# XFAIL: *, reason="the guard of the split covers the init too", match="uninitialised"
# RUN: partial_sums
# PROVE:
def partial_sums(mod):
    sch = s_tir.Schedule(mod)  # Without the debugging checks, which would raise.
    sch.rfactor(sch.split(sch.get_loops("sum")[0], [None, 4])[1], 0)
    return sch.mod

@T.prim_func(s_tir=True)
def before(A: T.Buffer((3,), "int32"), B: T.Buffer((1,), "int32")):
    for k in range(3):
        with T.sblock("sum"):
            vk = T.axis.reduce(3, k)
            with T.init():
                B[0] = 0
            B[0] = B[0] + A[vk]
