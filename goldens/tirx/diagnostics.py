# What the TVMScript parser says about mistakes, and which line it blames.

@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    # A loop variable ends with its loop.
    for i in range(4):
        A[i] = 0
    # RAISES@+1: Undefined variable: i
    A[i] = 1

# -----

@T.prim_func(s_tir=True)
def before(A: T.Buffer((4, 4), "int32")):
    # A matrix takes two indices.
    # RAISES@+1: 2-dimensional, cannot be indexed with the 1-dimensional indices
    A[0] = 1

# -----

@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    # An axis belongs to a block.
    for i in range(4):
        # RAISES@+1: The last frame is not SBlockFrame
        v = T.axis.spatial(4, i)
        A[v] = 1
