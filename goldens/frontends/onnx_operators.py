# TVM's ONNX converter, held against onnxruntime.
#
# REQUIRES: module=onnx
# RUN: from_onnx
# EXEC: llvm
from _onnx_text import model

# CASE: unary
# PARAM: operator in ["Elu", "Erf", "HardSigmoid", "Log", "Round", "Selu", "Softsign"]
before = model(f"(float[3, 5] x) => (float[3, 5] y) {{ y = {operator}(x) }}")

# CASE: broadcast
# PARAM: operator in ["Sub", "Div", "Max", "PRelu"]
before = model(f"""(float[2, 4, 3] a, float[4, 1] b) => (float[2, 4, 3] y) {{
    y = {operator}(a, b)
}}""")

# CASE: gemm
# Both factors and the transpose become operators of their own.
before = model("""(float[2, 3] a, float[4, 3] b, float[4] c) => (float[2, 4] y) {
    y = Gemm<alpha = 0.5, beta = 2.0, transB = 1>(a, b, c)
}""")

# EXPECT:
@I.ir_module
class Expected:
    @R.function
    def main(a: R.Tensor((2, 3), dtype="float32"), b: R.Tensor((4, 3), dtype="float32"), c: R.Tensor((4,), dtype="float32")) -> R.Tensor((2, 4), dtype="float32"):
        R.func_attr({"num_input": 3})
        with R.dataflow():
            lv: R.Tensor((2, 3), dtype="float32") = R.multiply(a, R.const(0.5, "float32"))
            lv1: R.Tensor((3, 4), dtype="float32") = R.permute_dims(b, axes=[1, 0])
            lv2: R.Tensor((2, 4), dtype="float32") = R.matmul(lv, lv1, out_dtype=None)
            lv3: R.Tensor((4,), dtype="float32") = R.multiply(c, R.const(2.0, "float32"))
            gv: R.Tensor((2, 4), dtype="float32") = R.add(lv2, lv3)
            R.output(gv)
        return gv

# CASE: gather_counts_from_the_end
# A negative index is moved into range before the take.
# CHECK: R.where
# CHECK: R.take
before = model("(float[5, 2] x, int64[6] i) => (float[6, 2] y) { y = Gather(x, i) }")

# CASE: weights_as_parameters
# RUN: from_onnx(keep_params_in_input=True)
# CHECK: def main(x: {{.*}}, w:
# CHECK: "num_input": 1
before = model("""(float[1, 1, 5, 5] x) => (float[1, 1, 3, 3] y)
    <float[1, 1, 2, 2] w = {1, -2, 3, 0.5}> {
    y = Conv<strides = [2, 2], pads = [1, 1, 0, 0]>(x, w)
}""")

# CASE: attention_over_any_length
# RUN: from_onnx | pipeline("zero")
# CHECK: def fused_
before = model("""(float[n, 4] q, float[m, 4] k, float[m, 2] v) => (float[n, 2] y) {
    keys = Transpose(k)
    scores = MatMul(q, keys)
    bounded = Tanh(scores)
    shares = Softmax(bounded)
    y = MatMul(shares, v)
}""")

# CASE: two_results
before = model("""(float[2, 6] x) => (float[2, 2] values, int64[2, 2] places) <int64[1] k = {2}> {
    values, places = TopK(x, k)
}""")
