# Programs for which TVM computes the wrong numbers. Each case states the right ones.

# CASE: unroll_ignores_step
# A loop that visits every other element must leave the rest alone.
# XFAIL: *, reason="the pass takes every step to be 1", \
#        match="tirx.UnrollLoop is the first step"
# RUN: tirx.UnrollLoop
# EXEC: llvm
# INPUT: A=0 => A=[1, 0, 0, 1, 0, 0]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((6,), "int32")):
    for i in T.unroll(0, 6, step=3):
        A[i] = 1

# CASE: vectorize_ignores_step
# The same loop, vectorized.
# XFAIL: *, reason="the pass takes every step to be 1", \
#        match="tirx.VectorizeLoop is the first step"
# RUN: tirx.VectorizeLoop
# EXEC: llvm
# INPUT: A=0 => A=[1, 0, 1, 0]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    for i in T.vectorized(0, 4, step=2):
        A[i] = 1

# CASE: split_ignores_step
# Splitting a strided loop must visit the same elements.
# XFAIL: *, reason="the new loops lose the step", \
#        match="'A' differs {{.*}} in 4 of 8 elements"
# RUN: schedule(lambda sch: sch.split(sch.get_loops("mark")[0], [None, 2]))
# EXEC: llvm
# INPUT: A=0 => A=[1, 0, 1, 0, 1, 0, 1, 0]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((8,), "int32")):
    for i in range(0, 8, 2):
        with T.sblock("mark"):
            v = T.axis.spatial(8, i)
            A[v] = 1

# CASE: c_promotes_narrow_integers
# A sum of two int8 wraps around before it is widened.
# XFAIL: target=c, reason="C promotes the operands to int, and no cast undoes that", \
#        match="'Wide' differs {{.*}} in 1 of 2 elements"
# EXEC: llvm, c
# INPUT: A=[100, 3] => Wide=[-56, 6]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int8"), Wide: T.Buffer((2,), "int32")):
    for i in range(2):
        Wide[i] = T.Cast("int32", A[i] + A[i])

# CASE: infinity_minus_itself
# x - x is NaN for an infinite x.
# XFAIL: *, reason="the simplifier, which is in every build, turns x - x into 0", \
#        match="NaN or infinite on one side"
# EXEC: llvm
# INPUT: A=[np.inf, 1] => B=[np.nan, 0]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "float32"), B: T.Buffer((2,), "float32")):
    for i in range(2):
        B[i] = A[i] - A[i]

# CASE: layouts_that_do_not_cancel
# A transpose of a square matrix and then a copy is still a transpose.
# XFAIL: *, reason="the pass compares the shapes and not the index maps", \
#        match="relax.OptimizeLayoutTransform is the first step"
# RUN: relax.OptimizeLayoutTransform
# EXEC: llvm
# INPUT: x=[[1, 2], [3, 4]] => [[1, 3], [2, 4]]
@R.function
def before(x: R.Tensor((2, 2), "int32")):
    with R.dataflow():
        turned = R.layout_transform(x, index_map=lambda i, j: (j, i))
        out = R.layout_transform(turned, index_map=lambda i, j: (i, j))
        R.output(out)
    return out

# CASE: broadcast_sum_is_distributed
# The row b is added to each row of a, so x @ b alone has another meaning.
# XFAIL: *, reason="the pass overlooks that the sum broadcasts", \
#        match="relax.ExpandMatmulOfSum is the first step"
# RUN: relax.ExpandMatmulOfSum
# EXEC: llvm
# REF: x @ (a + b)
@R.function
def before(x: R.Tensor((2, 2), "float32"), a: R.Tensor((2, 2), "float32"), b: R.Tensor((2,), "float32")):
    with R.dataflow():
        out = R.matmul(x, R.add(a, b))
        R.output(out)
    return out

# CASE: padding_in_a_maximum
# Zeros are no neutral padding for a maximum.
# XFAIL: *, reason="pad_einsum accepts any reduction, and pads with zeros", \
#        match="'M' differs {{.*}} in 1 of 1 elements"
# RUN: schedule(lambda sch: sch.pad_einsum("peak", [1, 4]))
# EXEC: llvm
# INPUT: A=[[-3, -1, -2]] => M=[-1]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((1, 3), "int32"), M: T.Buffer((1,), "int32")):
    for i, k in T.grid(1, 3):
        with T.sblock("peak"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                M[vi] = T.min_value("int32")
            M[vi] = T.max(M[vi], A[vi, vk])

# CASE: remainder_of_a_wrapped_difference
# 1 - 5 wraps to 2^32 - 4, which leaves 2.
# XFAIL: *, reason="the pass drops a multiple of the divisor, as if nothing wrapped", \
#        match="tirx.LowerIntrin is the first step"
# RUN: tirx.BindTarget(Target("llvm")) | tirx.LowerIntrin
# EXEC: llvm
# INPUT: A=[1, 7] => B=[2, 2]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "uint32"), B: T.Buffer((2,), "uint32")):
    for i in range(2):
        B[i] = (A[i] - T.uint32(5)) % T.uint32(5)

# CASE: unrolled_break_leaves_the_outer_loop
# A zero ends its own row, and the next row is still filled.
# XFAIL: *, reason="the copies of the body keep their break, which now belongs to the loop around", \
#        match="tirx.UnrollLoop is the first step"
# RUN: tirx.UnrollLoop
# EXEC: llvm
# INPUT: A=[[1, 0], [1, 1]] => A=[[7, 0], [7, 7]]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2, 2), "int32")):
    for i in range(2):
        for j in T.unroll(2):
            if A[i, j] == 0:
                break
            A[i, j] = 7

# CASE: exp10_has_eleven_digits
# float64 has sixteen.
# XFAIL: *, reason="the constant for the logarithm of 10 is too short", match="'A' differs {{.*}} in 1 of 1 elements"
# EXEC: llvm, rtol=1e-14, atol=0
# INPUT: A=[2] => A=[100]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((1,), "float64")):
    A[0] = T.exp10(A[0])

# CASE: fixed_point_product_with_a_power_of_two
# With 30 bits after the point, 2^30 is 1.
# XFAIL: *, reason="the shortcut for 2^30 takes q to be 31", match="'A' differs {{.*}} in 1 of 1 elements"
# EXEC: llvm
# INPUT: A=[8] => A=[8]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((1,), "int32")):
    A[0] = T.q_multiply_shift(A[0], 1 << 30, 30, 0)
