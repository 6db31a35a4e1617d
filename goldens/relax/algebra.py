# Rewrites that rest on an identity of linear algebra. Each result is compared with the input's.
#
# EXEC: llvm, rtol=1e-4, atol=1e-4

# CASE: cheaper_matmul_order
# Going through the thin side first avoids the 8 x 8 product.
# RUN: relax.AdjustMatmulOrder
@R.function
def before(x: R.Tensor((1, 8), "float32"), a: R.Tensor((8, 2), "float32"), b: R.Tensor((2, 8), "float32")):
    with R.dataflow():
        weight = R.matmul(a, b)
        out = R.matmul(x, weight)
        R.output(out)
    return out

# EXPECT:
@R.function
def expected(x: R.Tensor((1, 8), dtype="float32"), a: R.Tensor((8, 2), dtype="float32"), b: R.Tensor((2, 8), dtype="float32")) -> R.Tensor((1, 8), dtype="float32"):
    with R.dataflow():
        lv: R.Tensor((1, 2), dtype="float32") = R.matmul(x, a, out_dtype=None)
        out: R.Tensor((1, 8), dtype="float32") = R.matmul(lv, b, out_dtype=None)
        R.output(out)
    return out

# CASE: matmul_distributes_over_a_sum
# x @ (a + b) becomes x @ a + x @ b.
# RUN: relax.ExpandMatmulOfSum
@R.function
def before(x: R.Tensor((2, 4), "float32"), a: R.Tensor((4, 3), "float32"), b: R.Tensor((4, 3), "float32")):
    with R.dataflow():
        weight = R.add(a, b)
        out = R.matmul(x, weight)
        R.output(out)
    return out

# EXPECT:
@R.function
def expected(x: R.Tensor((2, 4), dtype="float32"), a: R.Tensor((4, 3), dtype="float32"), b: R.Tensor((4, 3), dtype="float32")) -> R.Tensor((2, 3), dtype="float32"):
    with R.dataflow():
        lv: R.Tensor((2, 3), dtype="float32") = R.matmul(x, a, out_dtype=None)
        lv1: R.Tensor((2, 3), dtype="float32") = R.matmul(x, b, out_dtype=None)
        out: R.Tensor((2, 3), dtype="float32") = R.add(lv, lv1)
        R.output(out)
    return out

# CASE: matmuls_of_one_input_are_combined
# The weights are concatenated, and one product is split.
# RUN: relax.CombineParallelMatmul
@R.function
def before(x: R.Tensor((2, 4), "float32"), a: R.Tensor((4, 3), "float32"), b: R.Tensor((4, 5), "float32")):
    with R.dataflow():
        first = R.matmul(x, a)
        second = R.matmul(x, b)
        out = (first, second)
        R.output(out)
    return out

# EXPECT:
@R.function
def expected(x: R.Tensor((2, 4), dtype="float32"), a: R.Tensor((4, 3), dtype="float32"), b: R.Tensor((4, 5), dtype="float32")) -> R.Tuple(R.Tensor((2, 3), dtype="float32"), R.Tensor((2, 5), dtype="float32")):
    with R.dataflow():
        lv: R.Tensor((4, 8), dtype="float32") = R.concat((a, b), axis=1)
        lv1: R.Tensor((2, 8), dtype="float32") = R.matmul(x, lv, out_dtype="float32")
        lv2: R.Tuple(R.Tensor((2, 3), dtype="float32"), R.Tensor((2, 5), dtype="float32")) = R.split(lv1, indices_or_sections=[3], axis=1)
        first: R.Tensor((2, 3), dtype="float32") = lv2[0]
        second: R.Tensor((2, 5), dtype="float32") = lv2[1]
        out: R.Tuple(R.Tensor((2, 3), dtype="float32"), R.Tensor((2, 5), dtype="float32")) = first, second
        R.output(out)
    return out

# CASE: columns_are_taken_after_the_matmul
# Selecting columns of the weight is selecting columns of the product.
# RUN: relax.ReorderTakeAfterMatmul
# INPUT: columns=[4, 0]
@R.function
def before(x: R.Tensor((2, 4), "float32"), w: R.Tensor((4, 5), "float32"), columns: R.Tensor((2,), "int64")):
    with R.dataflow():
        chosen = R.take(w, columns, axis=1)
        out = R.matmul(x, chosen)
        R.output(out)
    return out

# EXPECT:
@R.function
def expected(x: R.Tensor((2, 4), dtype="float32"), w: R.Tensor((4, 5), dtype="float32"), columns: R.Tensor((2,), dtype="int64")) -> R.Tensor((2, 2), dtype="float32"):
    with R.dataflow():
        lv: R.Tensor((2, 5), dtype="float32") = R.matmul(x, w, out_dtype=None)
        out: R.Tensor((2, 2), dtype="float32") = R.take(lv, columns, axis=1, mode="fast")
        R.output(out)
    return out

# CASE: one_transpose_after_the_concat
# Two transposes become one, and the axis of the concatenation changes to match.
# RUN: relax.ReorderPermuteDimsAfterConcat
@R.function
def before(a: R.Tensor((3, 4), "float32"), b: R.Tensor((5, 4), "float32")):
    with R.dataflow():
        out = R.concat([R.permute_dims(a), R.permute_dims(b)], axis=1)
        R.output(out)
    return out

# EXPECT:
@R.function
def expected(a: R.Tensor((3, 4), dtype="float32"), b: R.Tensor((5, 4), dtype="float32")) -> R.Tensor((4, 8), dtype="float32"):
    with R.dataflow():
        lv: R.Tensor((8, 4), dtype="float32") = R.concat((a, b), axis=0)
        out: R.Tensor((4, 8), dtype="float32") = R.permute_dims(lv, axes=None)
        R.output(out)
    return out

# CASE: transpose_is_fused_into_the_matmul
# One kernel reads the weight with its indices swapped.
# RUN: relax.FuseTransposeMatmul | relax.DeadCodeElimination
# REF: x @ w.T
@I.ir_module
class Before:
    @R.function
    def main(x: R.Tensor((2, 4), "float32"), w: R.Tensor((3, 4), "float32")):
        with R.dataflow():
            out = R.matmul(x, R.permute_dims(w))
            R.output(out)
        return out

# EXPECT:
@I.ir_module
class Expected:
    @T.prim_func(private=True, s_tir=True)
    def NT_matmul(x: T.Buffer((T.int64(2), T.int64(4)), "float32"), w: T.Buffer((T.int64(3), T.int64(4)), "float32"), NT_matmul: T.Buffer((T.int64(2), T.int64(3)), "float32")):
        T.func_attr({"tirx.noalias": True})
        for i0, i1, k in T.grid(T.int64(2), T.int64(3), T.int64(4)):
            with T.sblock("NT_matmul"):
                v_i0, v_i1, v_k = T.axis.remap("SSR", [i0, i1, k])
                T.reads(x[v_i0, v_k], w[v_i1, v_k])
                T.writes(NT_matmul[v_i0, v_i1])
                with T.init():
                    NT_matmul[v_i0, v_i1] = T.float32(0.0)
                NT_matmul[v_i0, v_i1] = NT_matmul[v_i0, v_i1] + x[v_i0, v_k] * w[v_i1, v_k]

    @R.function
    def main(x: R.Tensor((2, 4), dtype="float32"), w: R.Tensor((3, 4), dtype="float32")) -> R.Tensor((2, 3), dtype="float32"):
        cls = Expected
        with R.dataflow():
            gv = R.call_tir(cls.NT_matmul, (x, w), out_ty=R.Tensor((2, 3), dtype="float32"))
            R.output(gv)
        return gv

# CASE: batch_norm_is_folded_into_the_weights
# What is left is a convolution with scaled weights, and a bias.
# RUN: relax.FoldBatchnormToConv2D | relax.FoldConstant
# FILECHECK: implicit_not=["batch_norm"]
# CHECK: R.nn.conv2d(x,
# CHECK-NEXT: R.add(
def channels(*values):
    return relax.const(np.array(values, "float32"))

weight = relax.const(np.array([2, -1], "float32").reshape(2, 1, 1, 1))
gamma, beta, mean, variance = channels(1, 3), channels(0.5, -1), channels(0.25, 1), channels(4, 9)

@R.function
def before(x: R.Tensor((1, 1, 2, 2), "float32")):
    with R.dataflow():
        y = R.nn.conv2d(x, weight)
        normal = R.nn.batch_norm(y, gamma, beta, mean, variance, axis=1, training=False)
        out = normal[0]
        R.output(out)
    return out

# CASE: batch_norm_for_inference
# The stored statistics are applied by elementwise operators.
# RUN: relax.DecomposeOpsForInference
# INPUT: variance=uniform(0.5, 2)
# REF: (x - mean) / np.sqrt(variance + 1e-5) * scale + scale
# CHECK-NOT: batch_norm
# CHECK: R.subtract(x,
# CHECK: R.sqrt(
# CHECK-NOT: R.mean
@R.function
def before(x: R.Tensor((4, 3), "float32"), scale: R.Tensor((3,), "float32"), mean: R.Tensor((3,), "float32"), variance: R.Tensor((3,), "float32")):
    with R.dataflow():
        normal = R.nn.batch_norm(x, scale, scale, mean, variance, axis=1)
        out = normal[0]
        R.output(out)
    return out

# CASE: layer_norm_for_training
# The statistics are spelt out, so that they can be differentiated.
# RUN: relax.DecomposeOpsForTraining
@R.function
def before(x: R.Tensor((2, 5), "float32"), scale: R.Tensor((5,), "float32"), shift: R.Tensor((5,), "float32")):
    with R.dataflow():
        out = R.nn.layer_norm(x, scale, shift, axes=[1])
        R.output(out)
    return out

# EXPECT:
@R.function
def expected(x: R.Tensor((2, 5), dtype="float32"), scale: R.Tensor((5,), dtype="float32"), shift: R.Tensor((5,), dtype="float32")) -> R.Tensor((2, 5), dtype="float32"):
    with R.dataflow():
        lv: R.Tensor((2, 1), dtype="float32") = R.mean(x, axis=[1], keepdims=True)
        lv1: R.Tensor((2, 5), dtype="float32") = R.subtract(x, lv)
        lv2: R.Tensor((2, 1), dtype="float32") = R.variance(x, axis=[1], keepdims=True)
        lv3: R.Tensor((2, 1), dtype="float32") = R.add(lv2, R.const(1e-05, "float32"))
        lv4: R.Tensor((2, 1), dtype="float32") = R.sqrt(lv3)
        lv5: R.Tensor((2, 5), dtype="float32") = R.divide(lv1, lv4)
        lv6: R.Tensor((2, 5), dtype="float32") = R.multiply(lv5, scale)
        out: R.Tensor((2, 5), dtype="float32") = R.add(lv6, shift)
        R.output(out)
    return out

# CASE: fast_tanh
# A rational approximation stands in for the library call.
# RUN: relax.FastMathTransform
# INPUT: x=normal(0, 4)
# REF: np.tanh(x)
# CHECK: R.call_tir(cls.fast_tanh,
@R.function
def before(x: R.Tensor((32,), "float32")):
    out = R.tanh(x)
    return out

# CASE: gradient_of_a_weighted_square
# The adjoint returns the value and its derivative by x.
# RUN: relax.Gradient("main", require_grads=[Before["main"].params[0]])
# EXEC: llvm, func=main_adjoint
# REF: ((x * x * w).sum(), (2 * x * w,))
@I.ir_module
class Before:
    @R.function
    def main(x: R.Tensor((3,), "float32"), w: R.Tensor((3,), "float32")):
        with R.dataflow():
            loss = R.sum(R.multiply(R.multiply(x, x), w))
            R.output(loss)
        return loss

# EXPECT: func=main_adjoint
@I.ir_module
class Expected:
    @R.function
    def main_adjoint(x: R.Tensor((3,), dtype="float32"), w: R.Tensor((3,), dtype="float32")) -> R.Tuple(R.Tensor((), dtype="float32"), R.Tuple(R.Tensor((3,), dtype="float32"))):
        with R.dataflow():
            lv: R.Tensor((3,), dtype="float32") = R.multiply(x, x)
            lv1: R.Tensor((3,), dtype="float32") = R.multiply(lv, w)
            loss: R.Tensor((), dtype="float32") = R.sum(lv1, axis=None, keepdims=False)
            loss_adjoint: R.Tensor((), dtype="float32") = R.ones(R.shape([]), dtype="float32")
            lv1_adjoint: R.Tensor((3,), dtype="float32") = R.broadcast_to(loss_adjoint, R.shape([3]))
            lv_adjoint: R.Tensor((3,), dtype="float32") = R.multiply(lv1_adjoint, w)
            x_adjoint: R.Tensor((3,), dtype="float32") = R.multiply(lv_adjoint, x)
            lv_1: R.Tensor((3,), dtype="float32") = R.multiply(lv_adjoint, x)
            x_adjoint1: R.Tensor((3,), dtype="float32") = R.add(x_adjoint, lv_1)
            x_adjoint_out: R.Tensor((3,), dtype="float32") = x_adjoint1
            R.output(loss, x_adjoint_out)
        return (loss, (x_adjoint_out,))

# CASE: matmul_in_half_precision
# The operands are cast to float16 and the sum is kept in float32.
# RUN: relax.ToMixedPrecision
# EXEC: llvm, rtol=1e-2, atol=1e-2
@R.function
def before(x: R.Tensor((2, 4), "float32"), w: R.Tensor((4, 3), "float32")):
    with R.dataflow():
        out = R.matmul(x, w)
        R.output(out)
    return out

# EXPECT:
@R.function
def expected(x: R.Tensor((2, 4), dtype="float32"), w: R.Tensor((4, 3), dtype="float32")) -> R.Tensor((2, 3), dtype="float32"):
    with R.dataflow():
        lv: R.Tensor((2, 4), dtype="float16") = R.astype(x, dtype="float16")
        lv1: R.Tensor((4, 3), dtype="float16") = R.astype(w, dtype="float16")
        out: R.Tensor((2, 3), dtype="float32") = R.matmul(lv, lv1, out_dtype="float32")
        R.output(out)
    return out
