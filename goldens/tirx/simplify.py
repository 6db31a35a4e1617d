# Arithmetic simplification and the removal of redundant work.

# CASE: split_index_is_rejoined
# Quotient and remainder by the same number add up to the index.
# RUN: tirx.StmtSimplify
# VERIFY: idempotent
# EXEC: llvm
# REF: B=A
@T.prim_func(s_tir=True)
def before(A: T.Buffer((12,), "float32"), B: T.Buffer((12,), "float32")):
    for i in range(12):
        B[i] = A[i // 5 * 5 + i % 5]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((12,), "float32"), B: T.Buffer((12,), "float32")):
    for i in range(12):
        B[i] = A[i]

# CASE: loop_bounds_decide_a_branch
# The first condition always holds and the second never does.
# RUN: tirx.StmtSimplify
# EXEC: llvm
@T.prim_func(s_tir=True)
def before(A: T.Buffer((6,), "int32")):
    for i in range(6):
        if i < 8:
            A[i] = T.if_then_else(i > 5, -1, i)

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((6,), "int32")):
    for i in range(6):
        A[i] = i

# CASE: outer_branch_decides_inner
# Under n < 3 the test n < 10 is known.
# RUN: tirx.StmtSimplify
# EXEC: llvm
# INPUT: n=2, A=0 => A=[1]
# INPUT: n=3, A=0 => A=[0]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((1,), "int32"), n: T.int32):
    if n < 3:
        if n < 10:
            A[0] = 1
        else:
            A[0] = 2

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((1,), "int32"), n: T.int32):
    if n < 3:
        A[0] = 1

# CASE: needed_guard_stays
# The guard of a ragged split is false for the last two iterations.
# RUN: tirx.StmtSimplify
# EXPECT: unchanged
@T.prim_func(s_tir=True)
def before(A: T.Buffer((10,), "int32")):
    for i, j in T.grid(3, 4):
        if i * 4 + j < 10:
            A[i * 4 + j] = 0

# CASE: transitive_inequality
# With the option on, a < b and b < c prove a < c.
# RUN: tirx.StmtSimplify
# EXEC: llvm
# INPUT: a=-1, b=2, c=3, O=False => O=[True]
# INPUT: a=2, b=1, c=3, O=False => O=[False]
# CONFIG: tirx.StmtSimplify={"transitively_prove_inequalities": True}
@T.prim_func(s_tir=True)
def before(O: T.Buffer((1,), "bool"), a: T.int32, b: T.int32, c: T.int32):
    if a < b and b < c:
        O[0] = a < c

# EXPECT:
@T.prim_func(s_tir=True)
def expected(O: T.Buffer((1,), "bool"), a: T.int32, b: T.int32, c: T.int32):
    if a < b and b < c:
        O[0] = T.bool(True)

# CASE: empty_loops_vanish
# Loops with no effect or no iterations go, and the store stays.
# RUN: tirx.RemoveNoOp
# EXEC: llvm
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    for i, j in T.grid(4, 4):
        T.evaluate(i + j)
    for i in range(0):
        A[i] = 9
    A[3] = 1

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4,), "int32")):
    A[3] = 1

# CASE: empty_then_branch
# When only the else branch does anything, the condition is negated.
# RUN: tirx.RemoveNoOp
# EXEC: llvm
# REF: A=np.abs(A)
@T.prim_func(s_tir=True)
def before(A: T.Buffer((8,), "int32")):
    for i in range(8):
        if A[i] > 0:
            T.evaluate(0)
        else:
            A[i] = 0 - A[i]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((8,), "int32")):
    for i in range(8):
        if not A[i] > 0:
            A[i] = 0 - A[i]

# CASE: store_of_own_value
# Writing back what was just read does nothing.
# RUN: tirx.RemoveNoOp
# EXEC: llvm
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32"), B: T.Buffer((4,), "int32")):
    for i in range(4):
        A[i] = A[i]
        B[i] = A[i]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((4,), "int32"), B: T.Buffer((4,), "int32")):
    for i in range(4):
        B[i] = A[i]

# CASE: external_call_stays
# A call whose result is unused may still have effects.
# RUN: tirx.RemoveNoOp
# EXPECT: unchanged
@T.prim_func(s_tir=True)
def before():
    for i in range(4):
        T.evaluate(T.call_extern("int32", "tick", i))

# CASE: repeated_index_is_named
# An index that is used twice is computed once.
# RUN: tirx.CommonSubexprElim
# VERIFY: deterministic
# EXEC: llvm
# REF: B=-A
@T.prim_func(s_tir=True)
def before(A: T.Buffer((12,), "int32"), B: T.Buffer((12,), "int32")):
    for i, j in T.grid(3, 4):
        B[i * 4 + j] = 0 - A[i * 4 + j]

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((12,), "int32"), B: T.Buffer((12,), "int32")):
    for i, j in T.grid(3, 4):
        cse_v1: T.let[T.int32] = i * 4 + j
        B[cse_v1] = 0 - A[cse_v1]

# CASE: loads_are_not_shared
# A store lies between the two sums, so they differ.
# RUN: tirx.CommonSubexprElim
# EXPECT: unchanged
@T.prim_func(s_tir=True)
def before(A: T.Buffer((3,), "int32")):
    A[0] = A[0] + A[1]
    A[2] = A[0] + A[1]

# CASE: assertion_is_skipped
# Without its assertion the function accepts a value that it would refuse.
# RUN: tirx.SkipAssert
# EXEC: llvm
# INPUT: n=-4 => A=[-4]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((1,), "int32"), n: T.int32):
    assert n >= 0, "negative count"
    A[0] = n

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((1,), "int32"), n: T.int32):
    A[0] = n

# CASE: assumption_is_removed
# T.assume only informs earlier passes; no code generator knows it.
# RUN: tirx.RemoveAssume
# EXEC: llvm
# INPUT: n=8 => A=[2]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((1,), "int32"), n: T.int32):
    T.assume(n % 4 == 0)
    A[0] = n // 4

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((1,), "int32"), n: T.int32):
    A[0] = n // 4

# CASE: fragment_with_a_free_variable
# A statement can be simplified without the function that defines its variables.
# RUN: tirx.StmtSimplify
# ALLOW: free_vars
@T.prim_func(s_tir=True, check_well_formed=False)
def before(A: T.Buffer((1,), "int32")):
    offset = T.int32()
    A[0] = (offset + 6) * 2 - offset - 12

# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((1,), "int32")):
    offset = T.int32()
    A[0] = offset
