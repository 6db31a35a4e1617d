# Passes that go wrong on unusual indices, loops and ranks.

# CASE: remainder_of_a_falling_index
# The indices are 1, 0, 3 and 2.
# XFAIL: *, reason="the simplified index has lost its offset", \
#        match="tirx.FlattenBuffer is the first step"
# RUN: tirx.FlattenBuffer
# EXEC: llvm
# INPUT: A=0 => A=[1, 0, 3, 2]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32")):
    for i in range(4):
        A[(1 - i) % 4] = i

# CASE: inner_bound_of_a_shifted_loop
# The inner loop's extent reads the outer loop's variable.
# XFAIL: *, reason="the extent keeps the variable when the outer loop is moved to 0", \
#        match="s_tir.CanonicalizeLoop is the first step"
# RUN: s_tir.CanonicalizeLoop
# EXEC: llvm
# INPUT: A=0 => A=[0, 2, 1]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((3,), "int32")):
    for i in range(1, 3):
        for j in range(1, i + 1):
            A[j] = A[j] + 1

# CASE: quotient_of_a_negative_remainder
# 1 % -2 is -1, and -1 // 2 is -1.
# XFAIL: *, reason="the rewrite holds only for a positive modulus", \
#        match="s_tir.RenormalizeSplitPattern is the first step"
# RUN: s_tir.RenormalizeSplitPattern
# EXEC: llvm
# INPUT: A=[1, 2] => A=[-1, 0]
@T.prim_func(s_tir=True)
def before(A: T.Buffer((2,), "int32")):
    for i in range(2):
        A[i] = A[i] % -2 // 2

# CASE: vector_of_one_lane
# A loop of one iteration should become its body.
# XFAIL: *, reason="the pass makes a ramp of one lane", \
#        match="lanes > 1"
# RUN: tirx.VectorizeLoop
# VERIFY: well_formed
@T.prim_func(s_tir=True)
def before(A: T.Buffer((1,), "int32")):
    for i in T.vectorized(1):
        A[i] = 1

# CASE: binding_before_a_scalarized_branch
# The branch runs lane by lane, and still needs the value.
# XFAIL: *, reason="the binding is vectorized and the branch is not", \
#        match="undefined variable value"
# RUN: tirx.VectorizeLoop
# VERIFY: well_formed
@T.prim_func(s_tir=True)
def before(A: T.Buffer((4,), "int32"), B: T.Buffer((4,), "int32")):
    for i in T.vectorized(4):
        value: T.let[T.int32] = A[i]
        if i == 3:
            B[i] = value

# CASE: parallel_products_with_vectors
# Products with vectors should be combined or left alone. This is apache/tvm#20197.
# XFAIL: *, reason="the pass takes each right side to be a matrix", \
#        match="Index 1 out of bounds"
# RUN: relax.CombineParallelMatmul
# VERIFY: well_formed
@R.function
def before(x: R.Tensor((2, 2), "float32"), a: R.Tensor((2,), "float32"), b: R.Tensor((2,), "float32")):
    with R.dataflow():
        out = R.add(R.matmul(x, a), R.matmul(x, b))
        R.output(out)
    return out

# CASE: layout_of_a_stack
# There is no convolution, so there is nothing to convert.
# XFAIL: *, reason="the pass indexes a layout at -1", \
#        match="Index -1 out of bounds"
# RUN: relax.ConvertLayout({"relax.nn.conv2d": ["NHWC", "OHWI"]})
# VERIFY: well_formed
@R.function
def before(x: R.Tensor((2, 3), "float32")):
    with R.dataflow():
        out = R.stack((x, x), axis=1)
        R.output(out)
    return out

# CASE: product_with_a_permuted_vector
# Permuting one axis changes nothing.
# XFAIL: *, reason="the pass swaps two axes without counting them", \
#        match="list index out of range"
# RUN: relax.FuseTransposeMatmul
# VERIFY: well_formed
@R.function
def before(x: R.Tensor((2, 2), "float32"), v: R.Tensor((2,), "float32")):
    with R.dataflow():
        out = R.matmul(x, R.permute_dims(v, [0]))
        R.output(out)
    return out

# CASE: gathered_vector_in_a_product
# The indices choose along the axis that is summed, so the product cannot come first.
# XFAIL: *, reason="the pass takes a vector's only axis for the columns of a matrix", \
#        match="cannot be assigned to a variable"
# RUN: relax.ReorderTakeAfterMatmul
# VERIFY: well_formed
@R.function
def before(x: R.Tensor((1, 3), "float32"), v: R.Tensor((3,), "float32")):
    with R.dataflow():
        out = R.matmul(x, R.take(v, R.const([0, 1, 0], "int64"), axis=0))
        R.output(out)
    return out

# CASE: average_of_integers_is_widened
# Type inference says that the result is int32.
# XFAIL: *, reason="the kernel divides by a count of 64 bits", \
#        match="is int64"
# RUN: relax.LegalizeOps
# EXEC: interp
@R.function
def before(x: R.Tensor((1, 1, 2, 2), "int32")):
    return R.nn.avg_pool2d(x, pool_size=[2, 2])
