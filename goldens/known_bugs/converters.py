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

# CASE: running_count_of_booleans
# PyTorch counts in int64. GPT-2 does this where it is given no attention mask.
# XFAIL: *, reason="the sum stays a bool, which LLVM's code generator cannot add", \
#        match="building for llvm: InternalError"
# RUN: from_exported_program
before = program(lambda x: torch.cumsum(x > 0, 0), torch.zeros(4))
