# The passes that take schedulable blocks down to plain loops.

@T.prim_func(s_tir=True)
def before(A: T.Buffer((4, 6), "float32"), S: T.Buffer((4,), "float32")):
    for i, k in T.grid(4, 6):
        with T.sblock("row_sum"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                S[vi] = T.float32(0)
            S[vi] = S[vi] + A[vi, vk]

# CASE: init_becomes_a_branch
# The init statement runs when the reduction axis is at its start.
# RUN: s_tir.LowerInitBlock
# VERIFY: idempotent, roundtrip
# EXEC: llvm
# REF: S=A.sum(axis=1)
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4, 6), "float32"), S: T.Buffer((4,), "float32")):
    for i, k in T.grid(4, 6):
        with T.sblock("row_sum"):
            vi, vk = T.axis.remap("SR", [i, k])
            T.reads(A[vi, vk])
            T.writes(S[vi])
            if vk == 0:
                S[vi] = T.float32(0.0)
            S[vi] = S[vi] + A[vi, vk]

# CASE: block_axes_become_loop_variables
# The block stays, but has no axes of its own.
# RUN: s_tir.LowerInitBlock | s_tir.ConvertBlocksToOpaque
# EXEC: llvm
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4, 6), "float32"), S: T.Buffer((4,), "float32")):
    for i, k in T.grid(4, 6):
        with T.sblock("row_sum"):
            T.reads(A[i, k])
            T.writes(S[i])
            if k == 0:
                S[i] = T.float32(0.0)
            S[i] = S[i] + A[i, k]

# CASE: opaque_block_dissolves
# Only loops and stores are left.
# RUN: s_tir.LowerInitBlock | s_tir.ConvertBlocksToOpaque | s_tir.LowerOpaqueBlock
# EXEC: llvm
# REF: S=A.sum(axis=1)
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4, 6), "float32"), S: T.Buffer((4,), "float32")):
    for i, k in T.grid(4, 6):
        if k == 0:
            S[i] = T.float32(0.0)
        S[i] = S[i] + A[i, k]

# CASE: block_with_axes_cannot_dissolve
# The passes must come in order.
# RUN: s_tir.LowerOpaqueBlock
# RAISES: Non-opaque blocks are not allowed

# CASE: predicate_becomes_a_branch
# T.where turns into an if, and the loop of one iteration goes.
# RUN: s_tir.LowerOpaqueBlock
# EXEC: llvm
# REF: A=np.arange(7)
@T.prim_func(s_tir=True)
def before(A: T.Buffer((7,), "int32")):
    for once, i, j in T.grid(1, 2, 4):
        with T.sblock("fill"):
            T.where(i * 4 + j < 7)
            A[i * 4 + j] = i * 4 + j + once

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((7,), "int32")):
    for i, j in T.grid(2, 4):
        if i * 4 + j < 7:
            A[i * 4 + j] = T.Add(i * 4 + j, 0)

# CASE: window_becomes_offsets
# Accesses to a matched window go to the buffer behind it.
# RUN: s_tir.LowerMatchBuffer
# EXEC: llvm
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4, 8), "int32")):
    for i in range(4):
        with T.sblock("row"):
            Tail = T.match_buffer(A[i, 5:8], (3,), "int32", offset_factor=1)
            for j in range(3):
                Tail[j] = j

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4, 8), "int32")):
    for i in range(4):
        with T.sblock("row"):
            T.reads()
            T.writes(A[i, 5:8])
            for j in range(3):
                A[i, 5 + j] = j

# CASE: allocation_moves_inwards
# A temporary that lives for one row is allocated inside the row loop.
# RUN: s_tir.PlanAndUpdateBufferAllocationLocation
# EXEC: llvm
# REF: B=A[:, ::-1] * 2
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4, 6), "int32"), B: T.Buffer((4, 6), "int32")):
    Twice = T.sblock_alloc_buffer((4, 6), "int32")
    for i in range(4):
        for j in range(6):
            with T.sblock("double"):
                Twice[i, j] = A[i, j] * 2
        for j in range(6):
            with T.sblock("mirror"):
                B[i, j] = Twice[i, 5 - j]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4, 6), "int32"), B: T.Buffer((4, 6), "int32")):
    for i in range(4):
        with T.sblock(""):
            T.reads(A[i, 0:6])
            T.writes(B[i, 0:6])
            Twice = T.sblock_alloc_buffer((4, 6), "int32")
            for j in range(6):
                with T.sblock("double"):
                    T.reads(A[i, j])
                    T.writes(Twice[i, j])
                    Twice[i, j] = A[i, j] * 2
            for j in range(6):
                with T.sblock("mirror"):
                    T.reads(Twice[i, 5 - j])
                    T.writes(B[i, j])
                    B[i, j] = Twice[i, 5 - j]

# CASE: allocation_shrinks_to_its_use
# One row of the temporary is touched at a time, so one row is allocated.
# RUN: s_tir.CompactBufferAllocation
# EXEC: llvm
# REF: B=A[:, ::-1] * 2
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4, 6), "int32"), B: T.Buffer((4, 6), "int32")):
    for i in range(4):
        with T.sblock("row"):
            Twice = T.sblock_alloc_buffer((4, 6), "int32")
            for j in range(6):
                Twice[i, j] = A[i, j] * 2
            for j in range(6):
                B[i, j] = Twice[i, 5 - j]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4, 6), "int32"), B: T.Buffer((4, 6), "int32")):
    for i in range(4):
        with T.sblock("row"):
            T.reads(A[i, 0:6])
            T.writes(B[i, 0:6])
            Twice = T.sblock_alloc_buffer((1, 6), "int32")
            for j in range(6):
                Twice[i - i, j] = A[i, j] * 2
            for j in range(6):
                B[i, j] = Twice[i - i, 5 - j]

# CASE: axis_range_decides_a_branch
# The simplifier for blocks knows that vi is less than 4.
# COM: 0.26 has only tirx.StmtSimplify.
# REQUIRES: tvm>=0.27
# RUN: s_tir.StmtSimplify
# EXEC: llvm
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    for i in range(4):
        with T.sblock("fill"):
            vi = T.axis.spatial(4, i)
            A[vi] = T.if_then_else(vi < 4, vi % 4, -1)

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4,), "int32")):
    for i in range(4):
        with T.sblock("fill"):
            vi = T.axis.spatial(4, i)
            T.reads()
            T.writes(A[vi])
            A[vi] = vi

# CASE: shared_block_axes_are_renewed
# One function under two names ends up with two sets of block axes.
# COM: 0.26 has only tirx.ConvertSSA.
# REQUIRES: tvm>=0.27
# RUN: twice | s_tir.ConvertSSA
# ALLOW: ill_formed, new_meaning
# VERIFY: well_formed, axes_differ
def twice(mod):
    private = mod["main"].without_attr("global_symbol")
    return tvm.IRModule({"first": private, "second": private})

def axes_differ(given, result):
    first, second = (result[name].body.block.body.body.body.block for name in ("first", "second"))
    return not first.iter_vars[0].var.same_as(second.iter_vars[0].var)
