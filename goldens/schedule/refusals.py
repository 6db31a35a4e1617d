# Schedules that would change the result, and what TVM says to each.

@T.prim_func(s_tir=True)
def before(A: T.Buffer((4, 6), "float32"), Q: T.Buffer((4,), "float32")):
    S = T.sblock_alloc_buffer((4,), "float32")
    for i, k in T.grid(4, 6):
        with T.sblock("total"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                S[vi] = T.float32(0)
            S[vi] = S[vi] + A[vi, vk]
    for i in range(4):
        with T.sblock("square"):
            vi = T.axis.spatial(4, i)
            Q[vi] = S[vi] * S[vi]

# CASE: parallel_reduction
# Threads would race on the sum.
# RUN: schedule(lambda sch: sch.parallel(sch.get_loops("total")[1]))
# RAISES: "parallel" cannot be fulfilled {{.*}} is not a data parallel block iter

# CASE: inline_a_reduction
# A sum is no single expression.
# RUN: schedule(lambda sch: sch.compute_inline("total"))
# RAISES: The block has init statement

# CASE: inline_the_output
# Nothing would write the result.
# RUN: schedule(lambda sch: sch.compute_inline("square"))
# RAISES: is an output block

# CASE: factors_too_small
# Two tiles of two do not cover six.
# RUN: schedule(lambda sch: sch.split(sch.get_loops("total")[1], [2, 2]))
# RAISES: product of factors is not larger than or equal to the extent

# CASE: reorder_across_nests
# The loops are not inside one another.
# RUN: schedule(lambda sch: sch.reorder(sch.get_loops("square")[0], sch.get_loops("total")[0]))
# RAISES: not in a chain

# CASE: rfactor_a_spatial_loop
# Only a loop that is summed over has partial sums.
# RUN: schedule(lambda sch: sch.rfactor(sch.get_loops("total")[0], 0))
# RAISES: required not to be touched by any data parallel block iter
