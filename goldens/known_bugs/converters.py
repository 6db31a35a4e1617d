# Models that TVM's front ends convert into something else.
#
# EXEC: llvm
# REQUIRES: module=onnx && module=torch
import onnx
import torch


def model(graph, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]> g {graph}')


def program(function, *arguments):
    layer = type("Layer", (torch.nn.Module,), {"forward": staticmethod(function)})
    return torch.export.export(layer(), arguments)


# CASE: dropout_mask_is_float
# XFAIL: *, reason="the mask gets the type of the data", match="but the model has bool[4]"
# RUN: from_onnx
before = model("(float[4] x) => (float[4] y, bool[4] mask) { y, mask = Dropout(x) }")

# CASE: one_hot_is_double
# XFAIL: *, reason="the two values become Python floats", match="but the model has float32[2, 3]"
# RUN: from_onnx
before = model("""(int64[2] i) => (float[2, 3] y) <int64 depth = {3}, float[2] values = {0, 1}> {
    y = OneHot(i, depth, values)
}""")

# CASE: layer_norm_has_no_mean
# XFAIL: *, reason="a scalar stands in for the mean", match="but the model has float32[2, 1]"
# RUN: from_onnx
before = model("""(float[2, 4] x, float[4] scale) => (float[2, 4] y, float[2, 1] mean) {
    y, mean = LayerNormalization(x, scale)
}""")

# CASE: running_mean_has_another_momentum
# XFAIL: *, reason="the weights of the old and the new mean are swapped", \
#        match="'result[{{1|2}}]' differs from the model"
# RUN: from_onnx
# INPUT: v=1
before = model("""(float[4, 2, 1, 1] x, float[2] s, float[2] b, float[2] m, float[2] v)
    => (float[4, 2, 1, 1] y, float[2] mean, float[2] variance) {
    y, mean, variance = BatchNormalization<training_mode = 1>(x, s, b, m, v)
}""")

# CASE: either_infinity_counts
# XFAIL: *, reason="detect_negative is ignored", match="is y = IsInf(x)"
# RUN: from_onnx
before = model("(float[8] x) => (bool[8] y) { y = IsInf<detect_negative = 0>(x) }")

# CASE: transposed_convolution_is_too_small
# XFAIL: *, reason="output_shape is ignored", match="but the model has float32[1, 1, 6, 6]"
# RUN: from_onnx
before = model("""(float[1, 1, 2, 2] x, float[1, 1, 3, 3] w) => (float[1, 1, 6, 6] y) {
    y = ConvTranspose<output_shape = [6, 6], strides = [2, 2]>(x, w)
}""")

# CASE: dilated_pool_is_too_small
# onnxruntime has the same fault, so this needs the result from ONNX's own test.
# XFAIL: *, reason="the padding leaves the dilation out", match="has the shape (1, 1, 2)"
# RUN: from_onnx
# INPUT: x=[[[1, 2, 3, 4, 5, 6]]]
# REF: [[[3, 4, 5]]]
before = model("""(float[1, 1, 6] x) => (float[1, 1, 3] y) {
    y = AveragePool<auto_pad = "SAME_UPPER", dilations = [2], kernel_shape = [3], strides = [2]>(x)
}""", 19)

# CASE: no_box_is_selected
# XFAIL: *, reason="a limit that is an input counts as 0", match="but the model has int64[1, 3]"
# RUN: from_onnx
# INPUT: boxes=[[[0, 0, 1, 1]]], scores=1, limit=3
before = model("""(float[1, 1, 4] boxes, float[1, 1, 1] scores, int64[1] limit) => (int64[1, 3] y) {
    y = NonMaxSuppression(boxes, scores, limit)
}""")

# CASE: expand_is_impure
# XFAIL: *, reason="a shape that is an input is read by an impure call", match="is not well-formed"
# RUN: from_onnx
# INPUT: shape=[3, 4]
before = model("(float[3, 1] x, int64[2] shape) => (float[3, 4] y) { y = Expand(x, shape) }")

# CASE: cast_to_float8_does_not_saturate
# XFAIL: *, reason="ONNX asks for the largest float8", match="'result' differs from the model"
# RUN: from_onnx
# INPUT: x=[1, 1000000]
before = model("(float[2] x) => (float8e4m3fn[2] y) { y = Cast<to = 17>(x) }", 19)

# CASE: equal_values_are_normalized_to_nan
# XFAIL: *, reason="ONNX adds 1e-9 to the deviation", match="is y = MeanVarianceNormalization(x)"
# RUN: from_onnx
before = model("(float[4] x) => (float[4] y) { y = MeanVarianceNormalization<axes = [0]>(x) }")

# CASE: running_count_of_booleans
# PyTorch counts in int64. GPT-2 does this where it is given no attention mask.
# XFAIL: *, reason="the sum stays a bool, which LLVM's code generator cannot add", \
#        match="building for llvm: InternalError"
# RUN: from_exported_program
before = program(lambda x: torch.cumsum(x > 0, 0), torch.zeros(4))
