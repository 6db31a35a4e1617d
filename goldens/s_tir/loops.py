# Passes that normalise loops, and that move conditions out of them.

# CASE: loop_starts_at_zero
# The start and the step move into the index.
# RUN: s_tir.CanonicalizeLoop
# VERIFY: idempotent
# EXEC: llvm
# INPUT: A=0 => A=[0, 0, 2, 0, 0, 5, 0, 0, 8, 0]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((10,), "int32")):
    for i in range(2, 10, 3):
        A[i] = i

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((10,), "int32")):
    for i in range(3):
        A[i * 3 + 2] = i * 3 + 2

# CASE: loop_with_a_break_is_marked
# Only the loop that the break leaves is irregular.
# RUN: s_tir.AnnotateIrregularLoop
# EXEC: llvm
@T.prim_func(s_tir=True)
def before(A: T.Buffer((3, 5), "int32")):
    for i, j in T.grid(3, 5):
        if A[i, j] < 0:
            break
        A[i, j] = 0

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((3, 5), "int32")):
    for i in range(3):
        for j in T.serial(5, annotations={"irregular_loop_mark": 1}):
            if A[i, j] < 0:
                T.break_loop()
            A[i, j] = 0

# CASE: ragged_tail_is_peeled
# The full tiles lose their guard, and the last tile gets a loop of its own.
# RUN: s_tir.LoopPartition | tirx.StmtSimplify | tirx.RemoveNoOp
# CONFIG: s_tir.LoopPartition={"partition_const_loop": True}
# EXEC: llvm
# REF: A=A + 1
@T.prim_func(s_tir=True)
def before(A: T.Buffer((14,), "int32")):
    for i, j in T.grid(4, 4):
        if T.likely(i * 4 + j < 14):
            A[i * 4 + j] = A[i * 4 + j] + 1

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((14,), "int32")):
    for i, j in T.grid(3, 4):
        A[i * 4 + j] = A[i * 4 + j] + 1
    for j in range(2):
        A[j + 12] = A[j + 12] + 1

# CASE: constant_loop_is_not_partitioned
# Without the option, the loop stays whole and only the hint is dropped.
# RUN: s_tir.LoopPartition
# EXEC: llvm
@T.prim_func(s_tir=True)
def before(A: T.Buffer((14,), "int32")):
    for i in range(16):
        if T.likely(i < 14):
            A[i] = 1

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((14,), "int32")):
    for i in range(16):
        if i < 14:
            A[i] = 1

# CASE: invariant_branch_is_hoisted
# A condition on the outer variable is tested once a row.
# RUN: s_tir.HoistIfThenElse
# EXEC: llvm
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4, 5), "int32")):
    for i, j in T.grid(4, 5):
        if i < 2:
            A[i, j] = j
        else:
            A[i, j] = 0

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4, 5), "int32")):
    for i in range(4):
        if i < 2:
            for j in range(5):
                A[i, j] = j
        else:
            for j in range(5):
                A[i, j] = 0

# CASE: branch_on_a_parameter_leaves_the_nest
# The basic variant, too, lifts a condition past every loop that it ignores.
# RUN: s_tir.HoistIfThenElseBasic
# EXEC: llvm
# INPUT: clear=0
# INPUT: clear=1
# REF: A=A * (1 - clear)
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4, 5), "int32"), clear: T.int32):
    for i, j in T.grid(4, 5):
        if clear == 1:
            A[i, j] = 0

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4, 5), "int32"), clear: T.int32):
    if clear == 1:
        for i, j in T.grid(4, 5):
            A[i, j] = 0

# CASE: branch_on_memory_stays
# The loop writes what the condition reads.
# RUN: s_tir.HoistIfThenElse
# EXPECT: unchanged
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    for i in range(4):
        if 0 < A[0]:
            A[i] = 0

# CASE: half_of_a_conjunction_is_hoisted
# The part of the condition that ignores j leaves the loop over j.
# RUN: s_tir.HoistExpression
# EXEC: llvm
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4, 5), "int32")):
    for i, j in T.grid(4, 5):
        if i < 3 and j < 2:
            A[i, j] = 0

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4, 5), "int32")):
    for i in range(4):
        if i < 3:
            for j in range(5):
                if j < 2:
                    A[i, j] = 0

# CASE: split_pattern_is_renormalized
# A quotient of a remainder becomes a remainder of a quotient.
# RUN: s_tir.RenormalizeSplitPattern
# EXEC: llvm
# REF: A=np.arange(48) % 16 // 4
@T.prim_func(s_tir=True)
def before(A: T.Buffer((48,), "int32")):
    for i in range(48):
        A[i] = i % 16 // 4

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((48,), "int32")):
    for i in range(48):
        A[i] = i // 4 % 4

# CASE: select_that_guards_a_load
# Select evaluates both sides, so a load that may be out of bounds needs a real branch.
# RUN: s_tir.RewriteUnsafeSelect
# EXEC: llvm
# REF: B=np.append(0, A[:-1])
@T.prim_func(s_tir=True)
def before(A: T.Buffer((6,), "int32"), B: T.Buffer((6,), "int32")):
    for i in range(6):
        B[i] = T.Select(i > 0, A[i - 1], 0)

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((6,), "int32"), B: T.Buffer((6,), "int32")):
    for i in range(6):
        B[i] = T.if_then_else(i > 0, A[i - 1], 0)

# CASE: select_of_arithmetic_is_safe
# With no load on either side, the select stays.
# RUN: s_tir.RewriteUnsafeSelect
# EXPECT: unchanged
@T.prim_func(s_tir=True)
def before(B: T.Buffer((6,), "int32")):
    for i in range(6):
        B[i] = T.Select(i > 0, i - 1, 0)

# CASE: store_of_undef_is_dropped
# Padding that may hold anything need not be written.
# RUN: s_tir.RemoveStoreUndef
# EXEC: llvm
# REF: A=np.append([0, 1, 2], A[3])
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    for i in range(4):
        if i < 3:
            A[i] = i
        else:
            A[i] = T.undef(dtype="int32")

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4,), "int32")):
    for i in range(4):
        if i < 3:
            A[i] = i

# CASE: assumed_padding_needs_no_branch
# The padding of A is known to be zero, so doubling it gives the zero that B needs.
# RUN: s_tir.UseAssumeToReduceBranches
@T.prim_func(s_tir=True)
def before(A: T.Buffer((8,), "int32"), B: T.Buffer((8,), "int32")):
    T.func_attr({"op_pattern": 0})
    for i in range(8):
        with T.sblock("padding"):
            v = T.axis.spatial(8, i)
            T.assume(not 6 <= v or A[v] == 0)
    for i in range(8):
        with T.sblock("double"):
            v = T.axis.spatial(8, i)
            B[v] = T.if_then_else(6 <= v, 0, A[v] * 2)

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((8,), "int32"), B: T.Buffer((8,), "int32")):
    T.func_attr({"op_pattern": 0})
    for i in range(8):
        with T.sblock("padding"):
            v = T.axis.spatial(8, i)
            T.reads(A[v])
            T.writes()
            T.assume(not 6 <= v or A[v] == 0)
    for i in range(8):
        with T.sblock("double"):
            v = T.axis.spatial(8, i)
            T.reads(A[v])
            T.writes(B[v])
            B[v] = A[v] * 2

# CASE: bounds_are_asserted
# A store to a buffer with a declared bound is guarded by a check.
# RUN: s_tir.InstrumentBoundCheckers
# CHECK: if {{.*}}index
# CHECK: OUT OF THE BOUNDS
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32"), index: T.int32):
    with T.attr(A, "buffer_bound", T.tvm_tuple(4)):
        A[index] = 1

# CASE: function_is_timed
# The body is put between a start and an end marker.
# RUN: s_tir.InstrumentProfileIntrinsics
# CONFIG: tirx.instrument_lwp=True
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4, 5), "int32")):
    for i, j in T.grid(4, 5):
        A[i, j] = 0

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4, 5), "int32")):
    T.start_profile_intrinsic(0)
    for i, j in T.grid(4, 5):
        A[i, j] = 0
    T.end_profile_intrinsic(0)
