# RUN: transform
from math import floor as rounded

n = 2
value = rounded(2.5)
sizes = {"extra": 0}
transform = tirx.transform.RemoveNoOp()

def length():
    return n * 2

@T.prim_func(s_tir=True)
def before(A: T.Buffer((length(),), "int32")):
    for i in T.unroll(2):
        A[i] = value

# CASE: nothing
# CHECK: T.Buffer((4,), "int32")
# CHECK: A[i] = 2

# CASE: a_constant
# CHECK: T.Buffer((6,), "int32")
n = 3

# CASE: a_computed_value
# CHECK: T.Buffer((20,), "int32")
half = 5
n = half * 2

# CASE: the_last_of_two_values
# CHECK: T.Buffer((14,), "int32")
n = 5
n = n + 2

# CASE: a_function
# CHECK: T.Buffer((9,), "int32")
def length():
    return 9

# CASE: an_import
# CHECK: A[i] = 3
from math import ceil as rounded

# CASE: a_step
# CHECK: A[0] = 2
# CHECK-NEXT: A[1] = 2
transform = tirx.transform.UnrollLoop()

# CASE: a_param
# PARAM: value in [7, 8]
# CHECK: A[i] = [[value]]

# CASE: a_change_to_an_object
# VERIFY: changed
sizes["extra"] = 1
def changed(before, after):
    return sizes == {"extra": 1}

# CASE: the_input
# CHECK: B[0] = 5
@T.prim_func(s_tir=True)
def before(B: T.Buffer((1,), "int32")):
    B[0] = 5

# CASE: a_directive
# RUN: tirx.UnrollLoop
# CHECK: A[1] = 2
