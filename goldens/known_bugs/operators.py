# Relax operators whose legalisation does not compute what their documentation and PyTorch say.
# RUN: relax.LegalizeOps

# CASE: layer_norm_always_scales
# With scale=False and center=False, gamma and beta play no part.
# XFAIL: *, reason="the legalisation ignores both attributes", match="in 2 of 2 elements"
# EXEC: llvm
# INPUT: x=[1, 3], gamma=5, beta=7 => [-1, 1]
@R.function
def before(x: R.Tensor((2,), "float32"), gamma: R.Tensor((2,), "float32"), beta: R.Tensor((2,), "float32")):
    return R.nn.layer_norm(x, gamma, beta, axes=[0], epsilon=0.0, center=False, scale=False)

# CASE: group_norm_always_shifts
# XFAIL: *, reason="the legalisation ignores center", match="in 2 of 2 elements"
# EXEC: llvm
# INPUT: x=[[[1, 3]]], gamma=1, beta=7 => [[[-1, 1]]]
@R.function
def before(x: R.Tensor((1, 1, 2), "float32"), gamma: R.Tensor((1,), "float32"), beta: R.Tensor((1,), "float32")):
    return R.nn.group_norm(x, gamma, beta, num_groups=1, channel_axis=1, axes=[2], epsilon=0.0, center=False)

# CASE: instance_norm_always_scales
# XFAIL: *, reason="the legalisation ignores scale", match="in 2 of 2 elements"
# EXEC: llvm
# INPUT: x=[[[1, 3]]], gamma=5, beta=0 => [[[-1, 1]]]
@R.function
def before(x: R.Tensor((1, 1, 2), "float32"), gamma: R.Tensor((1,), "float32"), beta: R.Tensor((1,), "float32")):
    return R.nn.instance_norm(x, gamma, beta, channel_axis=1, axes=[2], epsilon=0.0, scale=False)

# CASE: rms_norm_sorts_its_axes
# Type inference lays the weight out in the order of `axes`, so here it is transposed.
# XFAIL: *, reason="the legalisation indexes the weight by the sorted axes", match="in 2 of 4 elements"
# EXEC: llvm
# INPUT: x=1, weight=[[1, 2], [3, 4]] => [[[1, 3], [2, 4]]]
@R.function
def before(x: R.Tensor((1, 2, 2), "float32"), weight: R.Tensor((2, 2), "float32")):
    return R.nn.rms_norm(x, weight, axes=[2, 1], epsilon=0.0)

# CASE: logical_xor_is_bitwise
# 1 and 2 are both true.
# XFAIL: *, reason="integers are not converted to bool first", match="in 1 of 2 elements"
# EXEC: llvm
# INPUT: a=[1, 1], b=[2, 0] => [0, 1]
@R.function
def before(a: R.Tensor((2,), "int32"), b: R.Tensor((2,), "int32")):
    return R.logical_xor(a, b)

# CASE: argmax_of_zeros_is_negative
# Of equal elements the first wins, also if they are the least that the type has.
# XFAIL: *, reason="the initial index, -1, wins the tie", match="in 1 of 2 elements"
# EXEC: llvm
# INPUT: x=[[0, 0, 0], [0, 4, 4]] => [0, 1]
@R.function
def before(x: R.Tensor((2, 3), "uint8")):
    return R.argmax(x, axis=1)

# CASE: pixel_shuffle_cannot_be_legalized
# XFAIL: *, reason="topi.nn does not export the function", match="no attribute 'pixel_shuffle'"
# EXEC: llvm
# INPUT: x=[[[[1]], [[2]], [[3]], [[4]]]] => [[[[1, 2], [3, 4]]]]
@R.function
def before(x: R.Tensor((1, 4, 1, 1), "float32")):
    return R.nn.pixel_shuffle(x, upscale_factor=2)

# CASE: causal_attention_with_low_scores
# The first query sees one key, which gets all the weight however low its score is.
# XFAIL: *, reason="the row's maximum includes the zeros of the mask", match="NaN or infinite on one side"
# EXEC: llvm
# INPUT: q=20, k=-20, v=1 => 1
@R.function
def before(
    q: R.Tensor((1, 2, 1, 1), "float32"),
    k: R.Tensor((1, 2, 1, 1), "float32"),
    v: R.Tensor((1, 2, 1, 1), "float32"),
):
    return R.nn.attention(q, k, v, causal_mask="TopLeft")

# CASE: dynamic_slice_that_ends_before_it_begins
# Such a slice is empty.
# XFAIL: *, reason="its length is not clamped at 0", match="must be non-negative"
# EXEC: llvm
# INPUT: begin=3, end=1, strides=1
# REF: x[3:1]
@R.function
def before(
    x: R.Tensor((4,), "float32"),
    begin: R.Tensor((1,), "int64"),
    end: R.Tensor((1,), "int64"),
    strides: R.Tensor((1,), "int64"),
):
    return R.dynamic_strided_slice(x, begin, end, strides)

# CASE: dynamic_slice_that_begins_from_the_end
# REQUIRES: tvm<0.27
# XFAIL: *, reason="only the length counts a negative start from the end", match="out of bounds"
# EXEC: llvm
# INPUT: begin=-3, end=4, strides=1
# REF: x[-3:]
@R.function
def before(
    x: R.Tensor((4,), "float32"),
    begin: R.Tensor((1,), "int64"),
    end: R.Tensor((1,), "int64"),
    strides: R.Tensor((1,), "int64"),
):
    return R.dynamic_strided_slice(x, begin, end, strides)

# CASE: layer_norm_sorts_its_axes
# Type inference lays gamma out in the order of `axes`, so here it is transposed.
# XFAIL: *, reason="the legalisation indexes gamma by the sorted axes", match="in 2 of 4 elements"
# EXEC: llvm
# INPUT: x=[[[-1, 1], [-1, 1]]], gamma=[[1, 2], [3, 4]], beta=0 => [[[-1, 3], [-2, 4]]]
@R.function
def before(x: R.Tensor((1, 2, 2), "float32"), gamma: R.Tensor((2, 2), "float32"), beta: R.Tensor((2, 2), "float32")):
    return R.nn.layer_norm(x, gamma, beta, axes=[2, 1], epsilon=0.0)

# CASE: group_norm_of_a_large_mean
# The variance of 9999 and 10001 is 1.
# XFAIL: *, reason="it is computed as the difference of two large squares", match="in 2 of 2 elements"
# EXEC: llvm
# INPUT: x=[[[9999, 10001]]], gamma=1, beta=0 => [[[-1, 1]]]
@R.function
def before(x: R.Tensor((1, 1, 2), "float32"), gamma: R.Tensor((1,), "float32"), beta: R.Tensor((1,), "float32")):
    return R.nn.group_norm(x, gamma, beta, num_groups=1, channel_axis=1, axes=[2], epsilon=0.0)

# CASE: slice_scatter_from_the_end
# As in a slice, a negative bound counts from the end.
# XFAIL: *, reason="the legalisation compares positions with the bounds as they are", match="in 2 of 4 elements"
# EXEC: llvm
# INPUT: x=0, new=[8, 9] => [0, 8, 9, 0]
@R.function
def before(x: R.Tensor((4,), "int32"), new: R.Tensor((2,), "int32")):
    return R.slice_scatter(x, new, -3, -1, 1, axis=0)

# CASE: nearest_pixel_is_rounded
# The nearest pixel is a copy. float32 does not hold 2^31 - 1.
# XFAIL: *, reason="every pixel goes through float32", match="{{in 2 of 2 elements|cast out of range}}"
# EXEC: llvm
# INPUT: x=2147483647 => 2147483647
@R.function
def before(x: R.Tensor((1, 1, 1, 1), "int32")):
    return R.image.resize2d(x, (1, 2), method="nearest_neighbor")

# CASE: matmul_of_no_terms
# A sum of no products is 0.
# XFAIL: *, reason="the kernel clears the result in the first iteration over k", match="uninitialised"
# EXEC: llvm
# INPUT: k=0
# REF: a @ b
@R.function
def before(a: R.Tensor((2, "k"), "float32"), b: R.Tensor(("k", 2), "float32")):
    return R.matmul(a, b)

# CASE: group_norm_cancels
# The variance is the mean of the squares less the square of the mean, which leaves no digit of it here.
# XFAIL: *, reason="the legalisation takes the variance in one pass", match="in 2 of 2 elements"
# EXEC: llvm
# INPUT: x=[[[8191.5, 8192.5]]], gamma=1, beta=0 => [[[-1, 1]]]
@R.function
def before(x: R.Tensor((1, 1, 2), "float32"), gamma: R.Tensor((1,), "float32"), beta: R.Tensor((1,), "float32")):
    return R.nn.group_norm(x, gamma, beta, num_groups=1, channel_axis=1, axes=[2], epsilon=0.0)
