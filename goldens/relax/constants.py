# Binding parameters and sizes, and computing at compile time what is then known.

# CASE: constant_sum_is_folded
# The sum of two constants is computed by the pass; the product with x is not.
# RUN: relax.FoldConstant
# EXEC: llvm
# REF: x * [11, 22, 33]
@R.function
def before(x: R.Tensor((3,), "int32")):
    with R.dataflow():
        total = R.add(R.const([1, 2, 3], "int32"), R.const([10, 20, 30], "int32"))
        out = R.multiply(x, total)
        R.output(out)
    return out

# EXPECT:
@R.function
def expected(x: R.Tensor((3,), dtype="int32")) -> R.Tensor((3,), dtype="int32"):
    with R.dataflow():
        out: R.Tensor((3,), dtype="int32") = R.multiply(x, R.const([11, 22, 33], "int32"))
        R.output(out)
    return out

# CASE: large_weight_is_transposed_once
# The folded weight is too large to read, so the golden keeps it in a NumPy file.
# RUN: relax.FoldConstant
# EXEC: llvm
weight = relax.const(np.arange(600, dtype="int32").reshape(20, 30) % 7)

@R.function
def before(x: R.Tensor((1, 30), "int32")):
    with R.dataflow():
        out = R.matmul(x, R.permute_dims(weight))
        R.output(out)
    return out

# EXPECT:
@R.function
def expected(x: R.Tensor((1, 30), dtype="int32")) -> R.Tensor((1, 20), dtype="int32"):
    with R.dataflow():
        out: R.Tensor((1, 20), dtype="int32") = R.matmul(x, R.const(stored("constants.34c3e1d84773.npy"), "int32"), out_dtype=None)
        R.output(out)
    return out

# CASE: folding_can_be_disabled
# The pipeline would fold the sum, if the context did not forbid it.
# RUN: pipeline("zero")
# EXEC: llvm
# CONFIG: disabled_pass=["FoldConstant"]
# CHECK: def fused_add_multiply(
@R.function
def before(x: R.Tensor((3,), "int32")):
    with R.dataflow():
        total = R.add(R.const([1, 2, 3], "int32"), R.const([10, 20, 30], "int32"))
        out = R.multiply(x, total)
        R.output(out)
    return out

# CASE: parameter_becomes_a_constant
# The bound tensor leaves the signature, and fixes the size that it shares with x.
# RUN: relax.BindParams("main", {"bias": np.array([0.5, -2], "float32")})
# EXEC: llvm
# REF: x + [0.5, -2]
@R.function
def before(x: R.Tensor((3, "n"), "float32"), bias: R.Tensor(("n",), "float32")):
    out = R.add(x, bias)
    return out

# EXPECT:
@R.function
def expected(x: R.Tensor((3, 2), dtype="float32")) -> R.Tensor((3, 2), dtype="float32"):
    out: R.Tensor((3, 2), dtype="float32") = R.add(x, R.const([0.5, -2.0], "float32"))
    return out

# CASE: parameter_of_the_wrong_shape
# Types are inferred again after binding, so the sum of two elements and three is refused.
# RUN: relax.BindParams("main", {"bias": np.zeros(3, "float32")})
# RAISES: not broadcastable
@R.function
def before(x: R.Tensor((2,), "float32"), bias: R.Tensor((2,), "float32")):
    out = R.add(x, bias)
    return out

# CASE: size_is_bound
# Every shape that is computed from the size becomes static.
# RUN: relax.BindSymbolicVars({"rows": 3})
# EXEC: llvm
# REF: np.concatenate([x, x])
@R.function
def before(x: R.Tensor(("rows", 2), "float32")):
    out = R.concat([x, x])
    return out

# EXPECT:
@R.function
def expected(x: R.Tensor((3, 2), dtype="float32")) -> R.Tensor((6, 2), dtype="float32"):
    out: R.Tensor((6, 2), dtype="float32") = R.concat((x, x), axis=0)
    return out

# CASE: specializing_commutes_with_legalizing
# The kernel is the one that a function written for that size would get.
# RUN: specialize(rows=5) | relax.LegalizeOps
# EXEC: llvm
# REF: np.exp(x)
@I.ir_module
class Before:
    @R.function
    def main(x: R.Tensor(("rows", 2), "float32")):
        out = R.exp(x)
        return out

# EXPECT: after=(relax.LegalizeOps)
@I.ir_module
class Expected:
    @R.function
    def main(x: R.Tensor((5, 2), "float32")):
        out = R.exp(x)
        return out

# CASE: parameter_type_is_updated
# The new element type reaches the results that depend on it.
# RUN: relax.UpdateParamType(lambda parameter: relax.TensorType([4], "float64"))
# EXEC: llvm
# REF: x * x
@R.function
def before(x: R.Tensor((4,), "float32")):
    out = R.multiply(x, x)
    return out

# EXPECT:
@R.function
def expected(x: R.Tensor((4,), dtype="float64")) -> R.Tensor((4,), dtype="float64"):
    out: R.Tensor((4,), dtype="float64") = R.multiply(x, x)
    return out
