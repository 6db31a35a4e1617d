# ruff: noqa: F821
# One test or more of each status.
# RUN: tirx.UnrollLoop
# TIMEOUT: 120


@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32")):
    for i in range(2):
        A[i] = 7


# CASE: rows
# PARAM: n in [7, 8]
# CHECK: A[i] = [[n]]


# CASE: stale
# EXPECT:
@T.prim_func(s_tir=True)
def expected(A: T.Buffer((2,), "int32")):
    for i in range(2):
        A[i] = 8


# CASE: crashes
# RUN: abort
# VERIFY: well_formed
def abort(mod):
    import os

    os.abort()


# CASE: hangs
# RUN: sleep
# TIMEOUT: 0.3
# VERIFY: well_formed
def sleep(mod):
    import time

    time.sleep(600)


# CASE: known
# XFAIL: *, reason="a known fault"
# CHECK: while

# CASE: fixed
# XFAIL: *
# CHECK: for

# CASE: lacking
# REQUIRES: module=no_such_module
# CHECK: for

# CASE: misspelt
# CHEKC: for

# CASE: computes
# EXPECT: unchanged
# EXEC: llvm
# REF: A=7
