# RUN: tirx.RemoveNoOp
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32"), B: T.Buffer((2,), "int32")):
    for i in range(2):
        B[i] = A[i] + 1

# CASE: fails
# CHECK: no such text

# CASE: wrong_numbers
# RUN: other
# EXEC: llvm
@T.prim_func(s_tir=True)
def wrong(A: T.Buffer((2,), "int32"), B: T.Buffer((2,), "int32")):
    for i in range(2):
        B[i] = A[i] + 2
def other(mod):
    return wrong.with_attr("global_symbol", "main")

# CASE: is_expected_to_fail
# XFAIL: *, match="no such text"
# CHECK: no such text

# CASE: passes_unexpectedly
# XFAIL: *
# CHECK: B[i]

# CASE: cannot_run
# REQUIRES: false
# CHECK: B[i]

# CASE: is_wrong
# RUN: tirx.NoSuchPass
# CHECK: B[i]
